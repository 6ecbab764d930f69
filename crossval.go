package blr

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/parallel"
)

// CrossValidate predicts each row from a fit to the rows of the other folds,
// row i being in fold[i] ≥ 0. Everything is learned afresh for each fold. A row
// is predicted at its own weight: at weight 0 its Scale is +Inf.
func CrossValidate(x mat.Matrix, y []float64, fold []int, opts ...Option) ([]Prediction, error) {
	prob, err := newProblem(x, y, opts, "CrossValidate", 0)
	if err != nil {
		return nil, err
	}
	if err := checkLen("fold", len(fold), len(y)); err != nil {
		return nil, err
	}
	members := make(map[int][]int)
	for i, f := range fold {
		if f < 0 {
			return nil, errorf(ErrOption, "fold[%d] is %d, want 0 or more", i, f)
		}
		members[f] = append(members[f], i)
	}
	preds := make([]Prediction, len(y))
	for done, f := range slices.Sorted(maps.Keys(members)) {
		part := prob.part(float64(done)/float64(len(members)), float64(done+1)/float64(len(members)))
		if err := part.predictHeldOut(preds, members[f]); err != nil {
			return nil, prob.finish(fmt.Errorf("%w (leaving out fold %d)", err, f))
		}
	}
	if err := prob.finish(nil); err != nil {
		return nil, err
	}
	return preds, nil
}

// part returns a copy of p whose progress is the given stretch of p's.
func (p *problem) part(from, to float64) *problem {
	part, c := *p, *p.config
	if c.progress != nil {
		c.progress = func(fraction float64) error {
			if fraction == 1 {
				return nil // the next part, or the whole, reports that
			}
			return p.team.Report(from + (to-from)*fraction)
		}
	}
	part.config, part.team = &c, parallel.NewTeam(c.workers, c.progress)
	return &part
}

// predictHeldOut fits without the given rows, and sets their entries of preds.
// They are left out by weight, which needs no copy of x. It spends p.
func (p *problem) predictHeldOut(preds []Prediction, heldOut []int) error {
	all := p.data
	weights, x := make([]float64, len(preds)), mat.NewDense(len(heldOut), p.features, nil)
	for i := range weights {
		weights[i] = all.WeightOf(i)
	}
	for k, i := range heldOut {
		weights[i] = 0
		all.X.Read(x.RawRowView(k), p.features, i, i+1, 0, p.features)
	}
	if err := p.team.Report(0); err != nil {
		return err
	}
	if err := p.weigh(all.Y, weights); err != nil {
		return err
	}
	if p.count = p.data.N; p.count == 0 {
		return p.blame(errorf(ErrNoData, "no row of positive weight is left to fit"))
	}
	post, err := p.posterior()
	if err != nil {
		return err
	}
	held, err := post.predictBatch(nil, "the rows left out", x)
	for k, pred := range held {
		preds[heldOut[k]] = pred.atWeight(all.WeightOf(heldOut[k]), post.NoiseVar())
	}
	return err
}

// atWeight returns the prediction for an observation of the given weight.
func (p Prediction) atWeight(weight, noiseVar float64) Prediction {
	if p.Scale = math.Inf(1); weight > 0 {
		p.Scale = math.Hypot(p.LatentScale, math.Sqrt(noiseVar)/math.Sqrt(weight))
	}
	return p
}

// KFold deals n rows at random into the folds 0 to k−1, whose sizes differ by
// at most 1. A nil src is the global source.
func KFold(n, k int, src rand.Source) ([]int, error) {
	if k < 2 || k > n {
		return nil, errorf(ErrOption, "KFold of %d rows into %d folds; want from 2 folds to one for each row", n, k)
	}
	if err := checkSize("the folds", n, 1); err != nil {
		return nil, err
	}
	fold := rand.New(orGlobal(src)).Perm(n)
	for i := range fold {
		fold[i] %= k
	}
	return fold, nil
}
