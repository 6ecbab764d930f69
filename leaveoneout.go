package blr

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/linalg"
)

// LeaveOneOut predicts each row from all the others, in closed form. It equals
// N fits at the λ and S of the fit to every row, and costs about two. A row is
// predicted at its own weight: at weight 0 its Scale is +Inf.
func LeaveOneOut(x mat.Matrix, y []float64, opts ...Option) ([]Prediction, error) {
	prob, err := newProblem(x, y, opts, "LeaveOneOut", noOptions)
	if err != nil {
		return nil, err
	}
	preds, err := prob.leaveOneOut()
	if err = prob.finish(err); err != nil {
		return nil, err
	}
	return preds, nil
}

func (p *problem) leaveOneOut() ([]Prediction, error) {
	post, err := p.part(0, 0.5).posterior()
	if err != nil {
		return nil, err
	}
	if dof := post.DoF(); dof > 0 && dof <= 1 {
		return nil, check.Errorf(ErrNoData, "leaving out one of %v rows leaves no degrees of freedom for the noise", p.count)
	}
	preds, refit := post.downdate(p.part(0.5, 0.9))
	for done, i := range refit {
		part := p.part(0.9+0.1*float64(done)/float64(len(refit)), 0.9+0.1*float64(done+1)/float64(len(refit)))
		part.fixTo(post)
		if err := part.predictHeldOut(preds, []int{i}); err != nil {
			return nil, fmt.Errorf("%w (leaving out row %d)", err, i)
		}
	}
	return preds, nil
}

// downdate takes each row out of the fit. With leverage h and residual r, the
// others miss it by r/(1−h), with a variance 1/(1−h) times larger, and their
// misfit is less by w·r²/(1−h). It also lists the rows for which one of those
// differences cancels: the few that alone decide a coefficient, or the noise.
func (p *Posterior) downdate(prob *problem) (preds []Prediction, refit []int) {
	const leastMisfit, perfect = 1e-3, 1e-28
	data, leastSlack := prob.data, min(1e-2, max(1e-5, p.fit.err/refuseError))
	preds = make([]Prediction, data.X.Rows)
	spreads, subtracted := make([]float64, len(preds)), make([]float64, len(preds))
	inputs := p.inputs(data.X, func(i int, mean dd.Float) {
		preds[i].Mean, subtracted[i] = mean.Hi, dd.Of(prob.ys[i]).Sub(mean).Hi
	})
	p.eachRoot(prob.team, len(preds), p.fit.form.precision(), inputs, func(i int, root linalg.Vector) {
		spreads[i] = p.spread(root)
	})
	slacks, residuals := p.fit.form.leftOut(data)

	for i, spread := range spreads {
		weight, rows, misfit, slack := data.WeightOf(i), p.rows, p.fit.Misfit, 1.0
		if weight > 0 {
			residual, least := subtracted[i], leastSlack
			slack = 1 - weight*spread*spread
			if slacks != nil {
				slack, residual, least = slacks[i], residuals[i], 0
			}
			rows, misfit = rows-1, misfit-weight*residual*(residual/slack)
			preds[i].Mean -= weight * spread * spread * (residual / slack)
			decidesNoise := p.noise.IsIntegrated() && p.fit.Misfit > perfect*p.fit.total && misfit+2*p.noise.B < leastMisfit*p.fit.Misfit
			if !(slack > least) || decidesNoise {
				refit = append(refit, i)
				continue
			}
		}
		noiseVar := p.noise.Variance(rows, max(0, misfit))
		preds[i].DoF, preds[i].LatentScale = p.noise.DoF(rows), math.Sqrt(noiseVar)*spread/math.Sqrt(slack)
		preds[i] = preds[i].atWeight(weight, noiseVar)
		if !check.IsFinite(preds[i].Mean) || !check.IsFinite(preds[i].LatentScale) {
			refit = append(refit, i) // which will say what overflows
		}
	}
	return preds, refit
}
