// Package groups learns a penalty λₖ for each group of columns, by Newton's
// method in ρₖ = log(λₖ/ēₖ) with the exact gradient. The Hessian is exact too,
// unless a form has so many levels that it estimates a small part of T.
//
// With whitened columns, Λ the diagonal of their penalties and A = G + Λ, the
// evidence depends on ρ through log det(A/Λ) and the misfit Q. Let
// M = I − Λ^½A⁻¹Λ^½, and φₖ be φ with zeros outside group k. Then
//
//	∂ log det = −eₖ      ∂² log det = δₖₗeₖ − Tₖₗ      eₖ = trace Mₖₖ     Tₖₗ = ‖Mₖₗ‖²
//	∂Q = pₖ              ∂²Q = δₖₗpₖ − 2Uₖₗ            pₖ = φₖᵀΛφₖ        Uₖₗ = φₖᵀΛA⁻¹Λφₗ
//
// A [Regression] computes these four in its own way, and the search is the same for all.
package groups

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/learn/evidence"
)

// Regression is data that can be factorised at any penalties.
type Regression interface {
	// At factorises, and reports whether the factorisation went through.
	At(penalties []float64) (p Point, ok bool)
	// Derivatives fills in dst, which is zero, for the latest call of At.
	Derivatives(dst *Derivatives)
}

// Point is what a factorisation shows.
type Point struct {
	LogDet, Misfit float64
	Error          float64 // relative, of the variances
	MisfitError    float64
	GrowthError    float64 // of each pₖ, where the form finds it by subtraction
}

// Problem is one search.
type Problem struct {
	Regression      Regression
	MeanEigenvalues []float64 // ēₖ
	Sizes           []float64 // the columns of each group, for [Problem.Reconsider]
	Noise           evidence.Noise
	FreeRows        float64
	MaxEvidence     bool // maximise the evidence without the prior on each g
	// MaxError is the most Point.Error at which a search may go on. With Retreat, the
	// ρ that passes it becomes a lower bound; without, the search gives up there.
	MaxError float64
	Retreat  bool
	// LastStep ends a search at a longer step than lastStep, for a coarse answer.
	LastStep float64

	// A group that the flat columns span has no bearing on the evidence, and so
	// keeps the prior on its g even under MaxEvidence.
	absorbed []bool
	muted    []bool // the groups that are held at no variance, or nil
	latest   Peak   // where the form is factorised
}

// Peak is where a search ended.
type Peak struct {
	Point
	LogRatios []float64 // ρ
	Bounds    []int     // −1 or +1 for a group at that end of its range
	// Axes has a row for each independent direction in which ρ is uncertain, one
	// standard deviation long.
	Axes [][]float64
	// Error is the relative error of the objective's terms, and +Inf if it gave up.
	Error float64

	value float64
	model *quadratic // the last of the search
}

const (
	// A step changes no log ratio by more than maxStep. One under lastStep leaves
	// an error of about its square, and is taken without another look.
	maxStep, lastStep = 5, 3e-6
	// Two searches that come this near in every ρ have the same peak.
	samePeak = 0.2
	// A later peak must be this much higher, so that the same one twice is not a toss-up.
	leastLead = 1e-6
	// A sum in float64 is unsure by this share of its terms.
	sumRounding = 1e-14
	// Among many groups on few rows there are ridges with no top to speak of. A
	// search ends after so many steps in a row have each gained this little.
	idleSteps, idleGain = 12, 1e-9
	// Most searches take 3 to 30 steps; this only guarantees an end.
	maxSteps = 200
)

var lowest, highest = math.Log(evidence.LeastRatio), math.Log(evidence.GreatestRatio)

// Search maximises from each start, a list of ρ, and returns the highest peak.
func (p *Problem) Search(starts ...[]float64) Peak {
	best := Peak{Error: math.Inf(1), value: math.Inf(-1)}
	for _, start := range starts {
		best = p.improve(best, start)
	}
	return best
}

// improve returns the peak above a start if that is higher than best.
func (p *Problem) improve(best Peak, start []float64) Peak {
	if peak := p.maximize(start, best.LogRatios); peak.value > best.value+leastLead {
		return peak
	}
	return best
}

// MisfitIsRounding reports whether the misfit at ρ is too near 0 to learn from.
func (p *Problem) MisfitIsRounding(logRatios []float64) bool {
	_, misfitError, ok := p.factorize(logRatios)
	return ok && misfitError > evidence.RangeTolerance
}

// factorize also returns the relative error that the misfit leaves in the noise variance.
func (p *Problem) factorize(logRatios []float64) (point Point, misfitError float64, ok bool) {
	penalties := make([]float64, len(logRatios))
	for k, rho := range logRatios {
		penalties[k] = p.MeanEigenvalues[k] * math.Exp(rho)
	}
	point, ok = p.Regression.At(penalties)
	return point, point.MisfitError / p.noiseAt(logRatios).MisfitScale(p.FreeRows, point.Misfit), ok
}

// SearchWidely starts with the usual log g in all groups. It stops at that peak if the data decide every group
// there, unless least is far down: that is the sign of columns of unlike sizes, which make peaks of their own.
// Otherwise it searches the whole range of a single group. For several it tries other shared values at wide
// steps down to least, and starts again from each that beats its neighbours.
func (p *Problem) SearchWidely(usual, least float64) Peak {
	const step, decided = 5, 100 // effective parameters
	everywhere := func(rho float64) []float64 { return slices.Repeat([]float64{rho}, len(p.MeanEigenvalues)) }
	atUsual := p.at(everywhere(usual)).value
	best := p.Search(everywhere(usual))
	if least > usual-2*step && best.model != nil && !math.IsInf(best.Error, 1) && slices.Min(best.model.params) > decided {
		return best
	}
	if len(p.MeanEigenvalues) == 1 {
		return p.highestPeak(best)
	}
	values := []float64{math.Inf(-1), p.at(everywhere(usual + step)).value, atUsual}
	for rho := usual - step; rho >= max(least, lowest); rho -= step {
		values = append(values, p.at(everywhere(rho)).value)
	}
	values = append(values, math.Inf(-1))
	for i := 1; i+1 < len(values); i++ {
		if i != 2 && values[i] > max(values[i-1], values[i+1]) {
			best = p.improve(best, everywhere(usual-step*float64(i-2)))
		}
	}
	return best
}

// at evaluates the objective. Its value is −Inf where the digits do not suffice.
func (p *Problem) at(logRatios []float64) (here Peak) {
	if slices.Equal(logRatios, p.latest.LogRatios) {
		return p.latest
	}
	defer func() { p.latest = here }()
	here = Peak{LogRatios: logRatios, value: math.Inf(-1), Error: math.Inf(1)}
	point, misfitError, ok := p.factorize(logRatios)
	if !ok || !(point.Error <= p.MaxError && misfitError <= evidence.RangeTolerance) {
		return here
	}
	here.Point, here.Error = point, max(point.Error, misfitError)
	here.value = p.objective(logRatios, point.LogDet, point.Misfit)
	return here
}

// objective returns the log evidence, up to a constant, plus the log prior on each g.
func (p *Problem) objective(logRatios []float64, logDet, misfit float64) float64 {
	value := p.noiseAt(logRatios).LogLikelihood(p.FreeRows, misfit) - logDet/2
	for k, rho := range logRatios {
		if p.hasPrior(k) {
			value += logPrior(rho)
		}
	}
	return value
}

// noiseAt returns the noise, which can depend on λ only if there is just one.
func (p *Problem) noiseAt(logRatios []float64) evidence.Noise {
	return p.Noise.At(p.MeanEigenvalues[0] * math.Exp(logRatios[0]))
}

func (p *Problem) hasPrior(k int) bool { return !p.MaxEvidence || p.absorbed != nil && p.absorbed[k] }

func logPrior(rho float64) float64 { return rho/2 - math.Log1p(math.Exp(rho)) }

// findAbsorbed looks, at the first point of a search, for groups with no say at all.
func (p *Problem) findAbsorbed(here *Peak, params []float64) {
	const rounding = 1e-11
	p.absorbed = make([]bool, len(params))
	for k, rho := range here.LogRatios {
		if p.absorbed[k] = math.Abs(params[k])*(1+math.Exp(rho)) < rounding; p.absorbed[k] {
			here.value += logPrior(rho)
		}
	}
	p.latest = *here
}

// maximize runs Newton's method from start. It ends early, with no result, near a known peak.
func (p *Problem) maximize(start, known []float64) Peak {
	floor := slices.Repeat([]float64{lowest}, len(start))
	here := p.at(clamp(slices.Clone(start), floor))
	var model *quadratic
	for steps, idle := 0, 0; steps < maxSteps && idle < idleSteps && here.value > math.Inf(-1); steps++ {
		model = p.expand(&here)
		step := model.newtonStep(here.LogRatios, floor)
		next := moved(here.LogRatios, step, floor)
		if known != nil && floats.Distance(next, known, math.Inf(1)) < samePeak {
			return Peak{value: math.Inf(-1)}
		}
		if floats.Norm(step, math.Inf(1)) < max(lastStep, p.LastStep) {
			here.LogRatios = next
			break
		}
		if longer := model.mackayStep(step); longer != nil {
			if landed := p.at(moved(here.LogRatios, longer, floor)); landed.value > here.value+idleGain {
				here = landed
				continue
			}
		}
		better, imprecise := p.lineSearch(&here, step, floor)
		switch {
		case imprecise && !p.Retreat:
			here.Error, steps = math.Inf(1), maxSteps
		case imprecise:
			steepest := floats.MinIdx(step)
			floor[steepest] = here.LogRatios[steepest]
			here = p.at(here.LogRatios)
		case better == nil:
			steps = maxSteps
		default:
			if idle++; better.value-here.value > idleGain {
				idle = 0
			}
			here = *better
		}
	}
	if model != nil {
		const leastCurvature = 1e-3
		here.model = model
		here.Bounds, here.Axes = bounds(here.LogRatios, floor), model.axes(here.LogRatios, floor, leastCurvature)
	}
	return here
}

// lineSearch halves the step until the objective rises, as far as rounding can
// tell. imprecise reports that even a short step runs out of digits.
func (p *Problem) lineSearch(here *Peak, step, floor []float64) (better *Peak, imprecise bool) {
	const shortStep = 0.7
	rounding := here.Error*(1+p.FreeRows+p.Noise.DoF(0)) + sumRounding*(1+math.Abs(here.value)+here.LogDet)
	// A given noise variance can be far below the misfit, and magnifies its error.
	rounding += here.MisfitError / p.noiseAt(here.LogRatios).Variance(p.FreeRows, here.Misfit)
	for length := floats.Norm(step, math.Inf(1)); length >= lastStep; length /= 2 {
		switch next := p.at(moved(here.LogRatios, step, floor)); {
		case next.value >= here.value-rounding:
			return &next, false
		case math.IsInf(next.value, -1) && length <= shortStep:
			return nil, true
		}
		floats.Scale(0.5, step)
	}
	return nil, false
}

func moved(logRatios, step, floor []float64) []float64 {
	return clamp(floats.AddTo(make([]float64, len(step)), logRatios, step), floor)
}

func clamp(logRatios, floor []float64) []float64 {
	for k, rho := range logRatios {
		logRatios[k] = min(highest, max(floor[k], rho))
	}
	return logRatios
}

func bounds(logRatios, floor []float64) []int {
	ends := make([]int, len(logRatios))
	for k, rho := range logRatios {
		switch rho {
		case floor[k]:
			ends[k] = -1
		case highest:
			ends[k] = +1
		}
	}
	return ends
}
