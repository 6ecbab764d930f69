package groups

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
)

// quadratic is the objective to second order.
type quadratic struct {
	gradient  []float64
	curvature *mat.SymDense // minus the Hessian
	params    []float64
	overlap   *mat.Dense
	mackay    []float64 // each group's step in ρ by MacKay's fixed point, or 0
	scales    []float64 // the roots of the sizes of the curvatures, which can be 1e15 apart
	hasPrior  func(k int) bool
}

// expand returns the objective about the point that the form last factorised.
func (p *Problem) expand(here *Peak) *quadratic {
	// A scale is at least this share of its terms, and never 0, so that it can divide.
	const leastBendShare, leastBend = 1e-4, 1e-30
	n := len(here.LogRatios)
	s := Derivatives{make([]float64, n), make([]float64, n), mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)}
	p.Regression.Derivatives(&s)
	if p.MaxEvidence && p.absorbed == nil {
		p.findAbsorbed(here, s.Params)
	}
	noise := p.noiseAt(here.LogRatios).Variance(p.FreeRows, here.Misfit)
	q := &quadratic{make([]float64, n), mat.NewSymDense(n, nil), s.Params, s.Overlap, make([]float64, n), make([]float64, n), p.hasPrior}
	for k, rho := range here.LogRatios {
		signal := s.PriorMisfit[k] / noise
		for l := k; l < n; l++ {
			bend := -s.Overlap.At(k, l)/2 - s.Coupling.At(k, l)/noise
			if p.Noise.IsIntegrated() {
				bend -= signal * (s.PriorMisfit[l] / noise) / (2 * p.Noise.DoF(p.FreeRows))
			}
			q.curvature.SetSym(k, l, bend)
		}
		size := (math.Abs(s.Params[k]) + signal) / 2
		slope, bend := (s.Params[k]-signal)/2, q.curvature.At(k, k)+size
		if p.Noise.Var == 0 && !p.Noise.IsIntegrated() { // σn² grows with the only λ
			misfit := here.Misfit / noise
			slope, bend, size = slope+(misfit-p.FreeRows)/2, bend+misfit/2-signal, size+misfit/2
		}
		if p.hasPrior(k) {
			share := 1 / (1 + math.Exp(-rho))
			slope, bend, size = slope+0.5-share, bend+share*(1-share), size+0.5
		}
		if math.Abs(slope) > sumRounding*size { // on a plateau, its sign is mere rounding
			q.gradient[k] = slope
		}
		if s.Overlap.At(k, k) > s.Params[k]/2 && slope > -signal/2 && signal > 0 {
			q.mackay[k] = math.Log1p(2 * slope / signal)
		}
		q.curvature.SetSym(k, k, bend)
		q.scales[k] = math.Sqrt(max(math.Abs(bend), leastBendShare*size, leastBend))
	}
	for k, muted := range p.muted {
		if muted {
			q.hold(k)
		}
	}
	return q
}

// hold makes every step leave group k where it is.
func (q *quadratic) hold(k int) {
	for l := range q.gradient {
		q.curvature.SetSym(k, l, 0)
	}
	q.curvature.SetSym(k, k, 1)
	q.gradient[k], q.mackay[k], q.scales[k] = 0, 0, 1
}

// axes returns directions among the free groups whose outer products sum to the
// inverse of the curvature. Eigenvalues of the wrong sign are flipped, and none
// is taken to be under least.
func (q *quadratic) axes(logRatios, floor []float64, least float64) (axes [][]float64) {
	var free []int
	for k, end := range bounds(logRatios, floor) {
		if end == 0 || float64(end)*q.gradient[k] < 0 {
			free = append(free, k)
		}
	}
	if free == nil {
		return nil
	}
	scaled := mat.NewSymDense(len(free), nil)
	for i, k := range free {
		for j, l := range free {
			scaled.SetSym(i, j, q.curvature.At(k, l)/q.scales[k]/q.scales[l])
		}
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	if !check.IsFinite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return nil
	}
	eigen.VectorsTo(&vectors)
	for i, value := range eigen.Values(nil) {
		axis := make([]float64, len(logRatios))
		for j, k := range free {
			axis[k] = vectors.At(j, i) / q.scales[k] / math.Sqrt(max(math.Abs(value), least))
		}
		axes = append(axes, axis)
	}
	return axes
}

// newtonStep returns the step to the peak of q, of at most maxStep.
func (q *quadratic) newtonStep(logRatios, floor []float64) []float64 {
	const leastCurvature = 1e-7 // where groups stand in for each other, there is none
	step := make([]float64, len(logRatios))
	for _, axis := range q.axes(logRatios, floor, leastCurvature) {
		floats.AddScaled(step, floats.Dot(axis, q.gradient), axis)
	}
	for k, end := range bounds(logRatios, floor) {
		if float64(end)*step[k] > 0 {
			step[k] = 0
		}
	}
	if length := floats.Norm(step, math.Inf(1)); length > maxStep {
		floats.Scale(maxStep/length, step)
	}
	q.skew(step)

	// Where a group has next to no say, the evidence is a parabola in its variance,
	// and steps in ρ would crawl. A step over ½ means that the peak is at no variance,
	// and one near −1 that it is at a far larger one.
	const mute, overHalf, nearMinusOne = 0.02, 0.6, -0.9
	for k, params := range q.params {
		switch {
		case params < mute && step[k] > overHalf && q.gradient[k] > 0 && !q.hasPrior(k): // the prior would turn it back
			step[k] = highest - lowest
		case params < mute/10 && params > 0 && step[k] < nearMinusOne && q.gradient[k] < 0:
			step[k] = min(step[k], math.Log(params/mute))
		}
		step[k] = min(step[k], highest-logRatios[k]+lastStep/2)
	}
	return step
}

// skew corrects the short entries of a step for the third derivative, as Halley's method does, which
// often saves a factorisation. If each of a group's coefficients keeps the share w = Tₖₖ/eₖ of
// its estimate, then near the peak the third derivative is 4w − 3 times the second.
func (q *quadratic) skew(step []float64) {
	const short, mostCost = 0.3, 0.1 // The cost is a share of the step's gain.
	change := make([]float64, len(step))
	for k, length := range step {
		if w := min(1, q.overlap.At(k, k)/q.params[k]); w > 0.5 && math.Abs(length) < short {
			change[k] = length/(1+(4*w-3)*length/2) - length
		}
	}
	// Along a ridge the groups must move together, and a change to each apart would leave it.
	if v := mat.NewVecDense(len(change), change); math.Abs(mat.Inner(v, q.curvature, v)) < mostCost*floats.Dot(q.gradient, step) {
		floats.Add(step, change)
	}
}

// mackayStep returns a longer step than Newton's, or nil. Where the data decide a group's
// coefficients, its variance is near their mean square (MacKay, 1992), but
// Newton's steps towards that from a small one are never much over 1.
func (q *quadratic) mackayStep(step []float64) (longer []float64) {
	const far = -0.3
	for k, length := range q.mackay {
		if length < far && length < step[k] {
			if longer == nil {
				longer = slices.Clone(step)
			}
			longer[k] = length
		}
	}
	return longer
}
