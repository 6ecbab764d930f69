package blr

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/studentt"
)

// A Posterior is the distribution of φ given the data: normal if the noise
// variance is fixed, and Student-t if it is integrated out. It never changes,
// owns its memory, and is safe for concurrent use.
//
// A Posterior that was never fitted returns [ErrNoData] from the methods that
// can fail, and zeros from the others.
type Posterior struct {
	fit      solution
	estimate Estimate
	noise    evidence.Noise
	rows     float64 // N − F
}

// newPosterior completes the solution for one target with the problem's noise.
func newPosterior(prob *problem, sol *solution) (*Posterior, error) {
	noise, rows := prob.noise.At(sol.Penalty), prob.freeRows()
	post := &Posterior{fit: *sol, noise: noise, rows: rows}
	estimate, err := newEstimate(sol, noise.Variance(rows, sol.Misfit), prob.workers)
	if err != nil {
		return nil, err
	}
	post.estimate = *estimate
	if !check.IsFinite(post.LogEvidence()) {
		return nil, check.Errorf(ErrNotFinite, "the residuals overflow when measured against the noise; rescale y or the variances")
	}
	return post, nil
}

func (p *Posterior) isFitted() bool { return p != nil && p.fit.form != nil }

// point returns the estimate, or nil, whose methods know what to say.
func (p *Posterior) point() *Estimate {
	if p == nil {
		return nil
	}
	return &p.estimate
}

// MAP returns the most probable φ, which is also the mean. It is for programs
// that need means alone, and does not keep the rest of p in memory.
func (p *Posterior) MAP() *Estimate {
	estimate := new(Estimate)
	if p != nil {
		*estimate = p.estimate
	}
	return estimate
}

// Dims returns D, the length of an input, and P, the length of φ.
func (p *Posterior) Dims() (features, params int) { return p.point().Dims() }

// Mean returns the mean of φ. Under [Intercept], the intercept comes first.
func (p *Posterior) Mean() []float64 { return p.point().Coef() }

// NoiseVar returns σn², or its estimate s² if it is integrated out.
func (p *Posterior) NoiseVar() float64 { return p.point().NoiseVar() }

// Form returns the form in use, [Primal] or [Dual].
func (p *Posterior) Form() Form {
	if !p.isFitted() {
		return Auto
	}
	return p.fit.form.kind()
}

// Penalty returns λ = σn²/σp², as given or learned.
func (p *Posterior) Penalty() float64 {
	if !p.isFitted() {
		return 0
	}
	return p.fit.Penalty
}

// DoF returns the degrees of freedom ν of a Student-t posterior, or 0 for a normal one.
func (p *Posterior) DoF() float64 {
	if !p.isFitted() {
		return 0
	}
	return p.noise.DoF(p.rows)
}

// PriorVars returns the prior variance of each of the D coefficients: the
// diagonal of σp²·S. It is +Inf under Penalty(0), and 0 where [ARD] pruned.
func (p *Posterior) PriorVars() []float64 {
	if !p.isFitted() {
		return nil
	}
	vars := make([]float64, p.fit.Slope.Len())
	for j := range vars {
		vars[j] = math.Inf(1)
		if p.fit.Penalty > 0 {
			vars[j] = p.fit.Prior.Variance(j) / p.fit.Penalty * p.NoiseVar()
		}
	}
	return vars
}

// LogEvidence returns log p(y | x), with every constant. A flat prior counts as
// density 1 and the default noise prior as 1/σn², so evidences compare between
// models with the same flat-prior parameters. A perfect fit, whose evidence is
// unbounded, gets a large finite value.
func (p *Posterior) LogEvidence() float64 {
	if !p.isFitted() {
		return 0
	}
	logDet := p.fit.logDet
	if p.fit.Centered {
		logDet += studentt.Log(p.fit.Weight.Hi)
	}
	return (p.fit.LogWeight-logDet)/2 + p.noise.LogLikelihood(p.rows, p.fit.Misfit)
}

// Marginals returns the distribution of each entry of φ. In the dual form it
// costs about as much as the fit.
func (p *Posterior) Marginals() []Dist {
	if !p.isFitted() {
		return nil
	}
	sigma, marginals := math.Sqrt(p.NoiseVar()), make([]Dist, 0, p.fit.Slope.Len()+1)
	var viaRoots []int // the entries of φ whose variance the form does not give
	if p.fit.Centered {
		marginals, viaRoots = append(marginals, Dist{Mean: p.fit.Offset.Hi, DoF: p.DoF()}), []int{0}
	}
	first := len(marginals)
	variances, unsure := p.fit.form.variances(p.estimate.team())
	for j, v := range variances {
		marginals = append(marginals, Dist{p.fit.Slope.Hi[j], sigma * math.Sqrt(v), p.DoF()})
	}
	for _, j := range unsure {
		viaRoots = append(viaRoots, first+j)
	}
	directions := p.directions(func(i int) int { return viaRoots[i] })
	p.eachRoot(p.estimate.team(), len(viaRoots), p.fit.form.precision(), directions, func(i int, root linalg.Vector) {
		marginals[viaRoots[i]].Scale = sigma * root.Norm()
	})
	if p.fit.Centered {
		marginals[0].Scale = math.Hypot(marginals[0].Scale, sigma*p.levelScale())
	}
	return marginals
}

// Covariance returns the P×P covariance of φ. For a Student-t posterior that is
// ν/(ν−2) times the scale matrix, and ν ≤ 2 is [ErrNoData].
func (p *Posterior) Covariance() (*mat.SymDense, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	variance := p.NoiseVar()
	switch dof := p.DoF(); {
	case dof > 2:
		variance *= dof / (dof - 2)
	case dof > 0:
		return nil, check.Errorf(ErrNoData, "a Student-t with %v degrees of freedom has no covariance; use Marginals, or add rows", dof)
	}
	features, params := p.Dims()
	directions := p.directions(func(i int) int { return i })
	return p.scaleMatrix("the covariance", params, params-features, variance, p.fit.form.precision(), directions)
}

// Sample draws one φ, into dst if it has room. A nil src is the global source.
func (p *Posterior) Sample(dst []float64, src rand.Source) ([]float64, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	src = orGlobal(src)
	rng, sigma := rand.New(src), math.Sqrt(p.NoiseVar())
	if dof := p.DoF(); dof > 0 && sigma > 0 {
		half := max(dof/2, 1e-300) // gonum panics at 0
		sigma /= math.Sqrt(distuv.Gamma{Alpha: half, Beta: half, Src: src}.Rand())
	}

	w := parallel.Borrow()
	defer w.Return()
	features, params := p.Dims()
	deviation, offset := linalg.ScratchVector(w, features, p.fit.precision), p.fit.Offset
	p.fit.form.draw(w, deviation, rng)
	deviation.Scale(dd.Of(sigma))
	if p.fit.Centered {
		offset = offset.Add(dd.Of(sigma * p.levelScale() * rng.NormFloat64())).Sub(p.fit.center.Dot(deviation))
	}
	deviation.Add(p.fit.Slope)
	if !check.IsFinite(offset.Hi) || !deviation.IsFinite() {
		return nil, check.Errorf(ErrNotFinite, "the sample overflows: the posterior's tails are too heavy")
	}
	dst = resize(dst, params)
	dst[0] = offset.Hi
	copy(dst[params-features:], deviation.Hi)
	return dst, nil
}
