package blr

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// CrossValidate predicts each row from a fit to the rows of the other folds,
// row i being in fold[i] ≥ 0. Everything is learned afresh for each fold. A row
// is predicted at its own weight: at weight 0 its Scale is +Inf.
func CrossValidate(x mat.Matrix, y []float64, fold []int, opts ...Option) ([]Prediction, error) {
	j, err := newJob(x, y, opts, "CrossValidate", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	if err := check.Len("fold", len(fold), len(y)); err != nil {
		return nil, err
	}
	members := make(map[int][]int)
	for i, f := range fold {
		if f < 0 {
			return nil, check.Errorf(ErrOption, "fold[%d] is %d, want 0 or more", i, f)
		}
		members[f] = append(members[f], i)
	}
	preds := make([]Prediction, len(y))
	for done, f := range slices.Sorted(maps.Keys(members)) {
		team := j.team.Part(float64(done)/float64(len(members)), float64(done+1)/float64(len(members)))
		if err := j.predictHeldOut(team, *j.spec, preds, members[f]); err != nil {
			return fit.Finish(j.team, preds, fmt.Errorf("%w (leaving out fold %d)", err, f))
		}
	}
	return fit.Finish(j.team, preds, nil)
}

// predictHeldOut fits without the given rows, and sets their entries of preds.
// They are left out by weight, which needs no copy of x.
func (j *job) predictHeldOut(team *parallel.Team, spec form.Spec, preds []Prediction, heldOut []int) error {
	all, weights := j.data.Rows, make([]float64, len(preds))
	for i := range weights {
		weights[i] = all.WeightOf(i)
	}
	for _, i := range heldOut {
		weights[i] = 0
	}
	if err := team.Report(0); err != nil {
		return err
	}
	data, err := j.data.Reweighted(weights)
	if err != nil {
		return err
	}
	if data.N == 0 {
		return data.Blame(check.Errorf(ErrNoData, "no row of positive weight is left to fit"))
	}
	j.Replan(&spec, data, chooseForm(j.Config, data))
	post, err := j.posterior(team.Part(0, 0.8), data, &spec)
	if err != nil {
		return err
	}

	team, reader := team.Part(0.8, 1), post.state().Reader
	reader.StdErrs(team, all.X, heldOut, reader.Precision, func(i int, mean dd.Float, stdErr float64) {
		preds[i] = prediction(reader, mean.Hi, stdErr)
	})
	for _, i := range heldOut {
		if !preds[i].isFinite() {
			return check.PredictionAt("x", data.X, i)
		}
		preds[i].Scale = heldOutScale(preds[i].LatentScale, post.NoiseVar(), all.WeightOf(i))
	}
	return team.Err()
}

// heldOutScale is the scale of a held-out row of the given weight. model.AddNoise
// would round its last bit differently.
func heldOutScale(latentScale, noiseVar, weight float64) float64 {
	if weight == 0 {
		return math.Inf(1)
	}
	return math.Hypot(latentScale, math.Sqrt(noiseVar)/math.Sqrt(weight))
}

// KFold deals n rows at random into the folds 0 to k−1, whose sizes differ by
// at most 1. A nil src is the global source.
func KFold(n, k int, src rand.Source) ([]int, error) {
	if k < 2 || k > n {
		return nil, check.Errorf(ErrOption, "KFold of %d rows into %d folds; want from 2 folds to one for each row", n, k)
	}
	if err := check.Size("the folds", n, 1); err != nil {
		return nil, err
	}
	fold := rand.New(orGlobal(src)).Perm(n)
	for i := range fold {
		fold[i] %= k
	}
	return fold, nil
}
