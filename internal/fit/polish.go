package fit

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn/evidence"
)

// foundPeak is a peak of the evidence, and what it was found for.
type foundPeak struct {
	evidence.Peak
	target evidence.Target
}

// isRough reports whether the spectrum had too few digits to place the peak.
func (p *foundPeak) isRough() bool { return p != nil && !p.Holds && p.Bound == 0 }

// isDoubtful reports whether rounding may even have made the peak. Often it has
// not, as equal rows round alike, but only a solve can tell.
func (p *foundPeak) isDoubtful() bool { return p != nil && p.GrowthError > form.RefuseError }

// furthestStep is the longest step in log λ that a solve is trusted for.
const furthestStep = 1e-2

// moved returns m after a step in log λ.
func (p *foundPeak) moved(m form.Model, step float64) form.Model {
	m.Penalty *= 1 + step
	m.Noise = p.target.Noise.At(m.Penalty)
	return m
}

// penalizedParams returns the effective number of parameters that λ bears on.
func penalizedParams(sol *form.Solution) float64 {
	return sol.Factor.EffectiveParams() - float64(len(sol.Prior.Flat))
}

// polish improves a λ from near the bottom of its range, where even
// double-double leaves a spectrum few digits. A Cholesky factor does not mind
// the units, and a refined solve has the misfit.
func polish(sys form.System, data *form.Data, target int, m form.Model, rough *foundPeak) (form.Model, error) {
	sol, err := sys.Solve(target, m, form.RefuseError)
	if err != nil {
		return m, nil // the solve that follows will say why
	}
	params := penalizedParams(sol)
	if data.Rows == nil && rough.Shift(rough.target, params, sol.Misfit, sol.PriorMisfit, sol.MisfitError) > form.RefuseError {
		return m, form.ErrCloseFit
	}
	if step := rough.Step(rough.target, m.Penalty, params, sol.Misfit, sol.PriorMisfit); math.Abs(step) < furthestStep {
		m = rough.moved(m, step)
	}
	return m, nil
}

// confirm closes in on a doubtful peak by solves, which have the prior's share of
// the misfit with no subtraction. It fails if they show no peak there.
func confirm(sys form.System, target int, m form.Model, doubtful *foundPeak) (form.Model, error) {
	const maxSteps, lastStep = 6, 1e-9
	var step, before float64
	for i := range maxSteps {
		sol, err := sys.Solve(target, m, form.RefuseError)
		if err != nil {
			break
		}
		newton := doubtful.Step(doubtful.target, m.Penalty, penalizedParams(sol), sol.Misfit, sol.PriorMisfit)
		if i == 0 {
			step = newton
		} else { // a secant, as the peak's curvature has few digits
			step *= newton / (before - newton)
		}
		if !(math.Abs(step) < furthestStep) {
			break
		}
		m, before = doubtful.moved(m, step), newton
		if math.Abs(step) < lastStep {
			return m, nil
		}
	}
	return m, form.ErrNoiseTooSmall
}
