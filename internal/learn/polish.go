package learn

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn/evidence"
)

// spectralPeak is a peak of the evidence in a spectrum, and the target that has it.
type spectralPeak struct {
	evidence.Peak
	target evidence.Target
}

// isDoubtful reports whether rounding may even have made the peak. Equal rows
// round alike and so often leave a true peak, but only a solve can tell.
func (p spectralPeak) isDoubtful() bool { return p.GrowthError > form.RefuseError }

// furthestStep is the longest step in log λ that a solve is trusted for.
const furthestStep = 1e-2

// moved returns m after a step in log λ.
func (p spectralPeak) moved(m form.Model, step float64) form.Model {
	m.Penalty *= 1 + step
	m.Noise = p.target.Noise.At(m.Penalty)
	return m
}

// penalizedParams returns the effective number of parameters that λ bears on.
func penalizedParams(sol *form.Solution) float64 {
	return sol.Form.EffectiveParams() - float64(len(sol.Prior.Flat))
}

// polish improves a λ from near the bottom of its range, where even
// double-double leaves a spectrum few digits. A Cholesky factor does not mind
// the units, and a refined solve has the misfit.
func (l *Learner) polish(target int, m form.Model, peak spectralPeak) (form.Model, error) {
	if peak.isDoubtful() {
		return l.confirm(target, m, peak)
	}
	if peak.Holds || peak.Bound != 0 {
		return m, nil
	}
	sol, err := l.sys.Solve(target, m, form.RefuseError)
	if err != nil {
		return m, nil // the solve that follows will say why
	}
	params := penalizedParams(sol)
	if l.Data.Rows == nil && peak.StepError(peak.target, params, sol.Misfit, sol.PriorMisfit, sol.MisfitError) > form.RefuseError {
		return m, form.ErrCloseFit
	}
	if step := peak.Step(peak.target, m.Penalty, params, sol.Misfit, sol.PriorMisfit); math.Abs(step) < furthestStep {
		m = peak.moved(m, step)
	}
	return m, nil
}

// confirm closes in on a doubtful peak by solves, which have the prior's share of
// the misfit with no subtraction. It fails if they show no peak there.
func (l *Learner) confirm(target int, m form.Model, doubtful spectralPeak) (form.Model, error) {
	const maxSteps, lastStep = 6, 1e-9
	var step, before float64
	for i := range maxSteps {
		sol, err := l.sys.Solve(target, m, form.RefuseError)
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
