package blr

// The posterior is the prior times the likelihood. With A = XᵀWX + λS⁻¹,
//
//	mean         μ = m + A⁻¹XᵀW(y − Xm)                         Mean
//	covariance   σn²A⁻¹                                         Covariance, Marginals, Sample
//	misfit       Q = Σw(y − xᵀμ)² + λ(μ − m)ᵀS⁻¹(μ − m)
//	evidence     √(Πw/det(SA/λ))·(2πσn²)^(−N/2)·exp(−Q/2σn²)    LogEvidence
//
// Integrating σn² out under InvGamma(a, b) turns the normal into a Student-t.
// If F parameters have a flat prior, then
//
//	ν = N − F + 2a      s² = (Q + 2b)/ν                         DoF, NoiseVar
//
// and s² stands for σn² in its scale matrix.

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Posterior is the distribution of φ given the data: normal if the noise
// variance is fixed, and Student-t if it is integrated out. It never changes,
// owns its memory, and is safe for concurrent use.
//
// A Posterior that was never fitted returns [ErrNoData] from the methods that
// can fail, and zeros from the others.
type Posterior struct{ handle }

// The alias keeps the name of the embedded field unexported.
type handle = model.Handle

// state returns nil for a Posterior that was never fitted.
func (p *Posterior) state() *model.Posterior {
	if p == nil {
		return nil
	}
	return model.Unwrap(p.handle)
}

func (p *Posterior) isFitted() bool { return p.state() != nil }

// MAP returns the most probable φ, which is also the mean. It is for programs
// that need means alone, and does not keep the rest of p in memory.
func (p *Posterior) MAP() *Estimate {
	state := p.state()
	if state == nil {
		return new(Estimate)
	}
	return newEstimate(state.Solution, p.NoiseVar(), state.Workers)
}

// Dims returns D, the length of an input, and P, the length of φ.
func (p *Posterior) Dims() (features, params int) { return p.MAP().Dims() }

// Mean returns the mean of φ. Under [Intercept], the intercept comes first.
func (p *Posterior) Mean() []float64 { return p.MAP().Coef() }

// NoiseVar returns σn², or its estimate s² if it is integrated out.
func (p *Posterior) NoiseVar() float64 {
	if !p.isFitted() {
		return 0
	}
	return p.state().NoiseVar()
}

// Form returns the form in use, [Primal] or [Dual].
func (p *Posterior) Form() Form {
	switch state := p.state(); {
	case state == nil:
		return Auto
	case state.Form.Kind() == form.DualForm:
		return Dual
	}
	return Primal
}

// Penalty returns λ = σn²/σp², as given or learned.
func (p *Posterior) Penalty() float64 {
	if !p.isFitted() {
		return 0
	}
	return p.state().Penalty
}

// DoF returns the degrees of freedom ν of a Student-t posterior, or 0 for a normal one.
func (p *Posterior) DoF() float64 {
	if !p.isFitted() {
		return 0
	}
	return p.state().DoF()
}

// PriorVars returns the prior variance of each of the D coefficients: the
// diagonal of σp²·S. It is +Inf for a flat prior, and 0 where [ARD] pruned.
func (p *Posterior) PriorVars() []float64 {
	state := p.state()
	if state == nil {
		return nil
	}
	vars := make([]float64, state.Slope.Len())
	for j := range vars {
		vars[j] = math.Inf(1)
		if state.Penalty > 0 && !state.Prior.IsFlat(j) {
			vars[j] = state.Prior.Variance(j) / state.Penalty * p.NoiseVar()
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
	return p.state().LogEvidence()
}

// Marginals returns the distribution of each entry of φ. In the dual form it
// costs about as much as the fit.
func (p *Posterior) Marginals() []Dist {
	state := p.state()
	if state == nil {
		return nil
	}
	sigma, marginals := math.Sqrt(p.NoiseVar()), make([]Dist, 0, state.Slope.Len()+1)
	var viaRoots []int // the columns whose variance the form does not give, or −1 for the intercept
	if state.Centered {
		marginals, viaRoots = append(marginals, Dist{Mean: state.Offset.Hi, DoF: p.DoF()}), []int{-1}
	}
	first := len(marginals)
	variances, unsure := state.Inverse.Variances(state.Team())
	for j, v := range variances {
		marginals = append(marginals, Dist{state.Slope.Hi[j], sigma * math.Sqrt(v), p.DoF()})
	}
	viaRoots = append(viaRoots, unsure...)
	directions := state.Directions(func(i int) int { return viaRoots[i] })
	state.EachRoot(state.Team(), len(viaRoots), state.Form.Precision(), directions, func(i int, root linalg.Vector) {
		marginals[first+viaRoots[i]].Scale = sigma * root.Norm()
	})
	if state.Centered {
		marginals[0].Scale = math.Hypot(marginals[0].Scale, sigma*state.CenterStdErr())
	}
	return marginals
}

// Contrast returns the distribution of c·φ, such as the difference between two
// coefficients. c has P entries: under [Intercept], the first is the intercept's,
// and is 0 in a comparison. Predict(c).Latent() is no substitute, as it always
// adds the intercept and its uncertainty.
func (p *Posterior) Contrast(c []float64) (Dist, error) {
	if !p.isFitted() {
		return Dist{}, check.ErrNotFitted
	}
	features, params := p.Dims()
	if params > features && len(c) == features {
		return Dist{}, check.Errorf(ErrShape, "c has %d entries, want %d, the first for the intercept", len(c), params)
	}
	if err := cmp.Or(check.Len("c", len(c), params), check.Finite("c", c)); err != nil {
		return Dist{}, err
	}
	var intercepts float64
	if params > features {
		intercepts, c = c[0], c[1:]
	}
	w := parallel.Borrow()
	defer w.Return()
	mean, stdErr := p.state().Combination(w, intercepts, linalg.Floats(c))
	scale := math.Sqrt(p.NoiseVar()) * stdErr
	if !check.IsFinite(mean) || !check.IsFinite(scale) {
		return Dist{}, check.Errorf(ErrNotFinite, "the contrast overflows; scale c down")
	}
	return Dist{mean, scale, p.DoF()}, nil
}

// Covariance returns the P×P covariance of φ. For a Student-t posterior that is
// ν/(ν−2) times the scale matrix, and ν ≤ 2 is [ErrNoData].
func (p *Posterior) Covariance() (*mat.SymDense, error) {
	state := p.state()
	if state == nil {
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
	directions := state.Directions(func(i int) int { return i - (params - features) })
	return state.ScaleMatrix(state.Team(), "the covariance", params, params-features, variance, state.Form.Precision(), directions)
}

// Sample draws one φ, into dst if it has room. A nil src is the global source.
func (p *Posterior) Sample(dst []float64, src rand.Source) ([]float64, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	return sample(p.state().Reader, dst, orGlobal(src))
}

func sample(r model.Reader, dst []float64, src rand.Source) ([]float64, error) {
	rng, sigma := rand.New(src), math.Sqrt(r.NoiseVar())
	if dof := r.DoF(); dof > 0 && sigma > 0 {
		const leastShape = 1e-300 // gonum panics at 0
		half := max(dof/2, leastShape)
		sigma /= math.Sqrt(distuv.Gamma{Alpha: half, Beta: half, Src: src}.Rand())
	}

	w := parallel.Borrow()
	defer w.Return()
	deviation, offset, first := linalg.ScratchVector(w, r.Slope.Len(), r.Precision), r.Offset, 0
	r.Inverse.Draw(w, deviation, rng)
	deviation.Scale(dd.Of(sigma))
	if r.Centered {
		offset, first = offset.Add(dd.Of(sigma*r.CenterStdErr()*rng.NormFloat64())).Sub(r.Center.Dot(deviation)), 1
	}
	deviation.Add(r.Slope)
	if !check.IsFinite(offset.Hi) || !deviation.IsFinite() {
		return nil, check.Errorf(ErrNotFinite, "the sample overflows: the posterior's tails are too heavy")
	}
	dst = resize(dst, first+deviation.Len())
	dst[0] = offset.Hi
	copy(dst[first:], deviation.Hi)
	return dst, nil
}

func orGlobal(src rand.Source) rand.Source {
	if check.IsNil(src) {
		return globalSource{}
	}
	return src
}

type globalSource struct{}

func (globalSource) Uint64() uint64 { return rand.Uint64() }
