package blr

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// LeaveOneOut predicts each row from all the others, in closed form. It equals
// N fits at the λ and S of the fit to every row, and costs two to five fits. A row
// is predicted at its own weight: at weight 0 its Scale is +Inf.
func LeaveOneOut(x mat.Matrix, y []float64, opts ...Option) ([]Prediction, error) {
	j, err := newJob(x, y, opts, "LeaveOneOut", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	preds, err := j.leaveOneOut()
	return fit.Finish(j.team, preds, err)
}

func (j *job) leaveOneOut() ([]Prediction, error) {
	post, err := j.posterior(j.team.Part(0, 0.5), j.data, j.spec)
	if err != nil {
		return nil, err
	}
	if dof := post.DoF(); dof > 0 && dof <= 1 {
		return nil, check.Errorf(ErrNoData, "leaving out one of %v rows leaves no degrees of freedom for the noise", j.data.N)
	}
	preds, refit := post.downdate(j.team.Part(0.5, 0.95), j.data)
	for done, i := range refit {
		team := j.team.Part(0.95+0.05*float64(done)/float64(len(refit)), 0.95+0.05*float64(done+1)/float64(len(refit)))
		if err := j.predictHeldOut(team, j.spec.At(post.state().Model), preds, []int{i}); err != nil {
			return nil, fmt.Errorf("%w (leaving out row %d)", err, i)
		}
	}
	return preds, nil
}

// downdate takes each row out of the fit. With leverage h and residual r, the
// others miss it by r/(1−h), with a variance 1/(1−h) times larger, and their
// misfit is less by w·r²/(1−h). It also lists the rows for which one of those
// differences cancels: the few that alone decide a flat coefficient, or the noise.
func (p *Posterior) downdate(team *parallel.Team, training *form.Data) (preds []Prediction, refit []int) {
	const (
		leastLeft     = 1e-3  // the share of the misfit that must be left, for subtraction to keep its digits
		roundingOfFit = 1e-28 // the share of y's squares under which the misfit has none to keep
	)
	state, data := p.state(), training.Rows
	preds = make([]Prediction, data.X.Rows)
	stdErrs, residuals := make([]float64, len(preds)), make([]float64, len(preds))
	state.StdErrs(team.Part(0, 0.9), data.X, nil, state.Form.Precision(), func(i int, mean dd.Float, stdErr float64) {
		preds[i].Mean, residuals[i], stdErrs[i] = mean.Hi, dd.Of(training.Y[i]).Sub(mean).Hi, stdErr
	})
	slacks := state.LeftOut(team.Part(0.9, 1), data, stdErrs, residuals)

	for i, stdErr := range stdErrs {
		weight, freeRows, misfit, slack := data.WeightOf(i), state.FreeRows(), state.Misfit, 1.0
		if weight > 0 {
			residual := residuals[i]
			slack = slacks[i]
			freeRows, misfit = freeRows-1, misfit-weight*residual*(residual/slack)
			preds[i].Mean -= weight * stdErr * stdErr * (residual / slack)
			decidesNoise := state.Noise.IsIntegrated() && state.Misfit > roundingOfFit*state.Total && misfit+2*state.Noise.B < leastLeft*state.Misfit
			if !(slack > 0) || decidesNoise {
				refit = append(refit, i)
				continue
			}
		}
		noiseVar := state.Noise.Variance(freeRows, max(0, misfit))
		preds[i].DoF, preds[i].LatentScale = state.Noise.DoF(freeRows), math.Sqrt(noiseVar)*stdErr/math.Sqrt(slack)
		preds[i].Scale = heldOutScale(preds[i].LatentScale, noiseVar, weight)
		if !check.IsFinite(preds[i].Mean) || !check.IsFinite(preds[i].LatentScale) {
			refit = append(refit, i) // which will say what overflows
		}
	}
	return preds, refit
}
