package fit

import (
	"math"

	"github.com/blr/blr/internal/evidence"
)

// foundPeak is a peak of the evidence, and what it was found for.
type foundPeak struct {
	evidence.Peak
	target evidence.Target
}

// isRough reports whether the spectrum had too few digits to place the peak.
func (p *foundPeak) isRough() bool { return p != nil && (!p.Holds && p.Bound == 0 || p.isDoubtful()) }

// isDoubtful reports whether rounding may even have made the peak. Often it has
// not, as equal rows round alike, but only a solve can tell.
func (p *foundPeak) isDoubtful() bool { return p.GrowthError > refuseError }

// polish improves a λ where even double-double leaves a spectrum few digits: near
// the bottom of its range, or beside a misfit that dwarfs a given noise. A Cholesky
// factor does not mind the units, and a solve has the misfit and the prior's share.
func polish(sys system, data *Data, target int, m Model, rough *foundPeak) (Model, error) {
	const maxSteps, furthest, lastStep = 6, 1e-2, 1e-9
	var step, before float64
	for range maxSteps {
		sol, err := sys.solve(target, m, refuseError)
		if err != nil {
			break // the solve that follows will say why
		}
		params := sol.Factor.EffectiveParams() - float64(len(m.Prior.Flat))
		if data.Rows == nil && rough.Shift(rough.target, params, sol.Misfit, sol.PriorMisfit, sol.MisfitError) > refuseError {
			return m, errCloseFit
		}
		newton := rough.Step(rough.target, m.Penalty, params, sol.Misfit, sol.PriorMisfit)
		if step == 0 {
			step = newton
		} else { // a secant, as the curvature of a doubtful peak has few digits
			step *= newton / (before - newton)
		}
		if before = newton; !(math.Abs(step) < furthest) {
			break
		}
		m.Penalty *= 1 + step
		m.Noise = rough.target.Noise.At(m.Penalty)
		if !rough.isDoubtful() || math.Abs(step) < lastStep {
			return m, nil
		}
	}
	if rough.isDoubtful() {
		return m, errNoiseTooSmall
	}
	return m, nil
}
