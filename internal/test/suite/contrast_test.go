package suite

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

func TestContrastsAndTotalsFollowTheCovariance(t *testing.T) {
	rng := testkit.Seeded(1)
	x, y := testkit.RandomData(rng, 20, 5)
	at := testkit.NormalMatrix(rng, 7, 5)
	for _, opts := range [][]blr.Option{
		{blr.Penalty(2)},
		{blr.Intercept(), blr.Weights(testkit.RandomWeights(rng, 20))},
		{blr.Intercept(), blr.Flat(1), blr.Groups([]int{0, 0, 0, 1, 1})},
	} {
		onEachRung(t, x, y, opts, func(post *blr.Posterior) {
			_, params := post.Dims()
			c := mat.NewVecDense(params, testkit.Normals(rng, params))
			got, dof := testkit.Must(post.Contrast(c.RawVector().Data)), post.DoF()
			variance := mat.Inner(c, testkit.Must(post.Covariance()), c) * (dof - 2) / dof
			testkit.CheckClose(t, "contrast", []float64{got.Mean, got.Scale, got.DoF}, []float64{floats.Dot(c.RawVector().Data, post.Mean()), math.Sqrt(variance), dof}, 1e-10)

			joint := testkit.Must(post.PredictJoint(at))
			latent := mat.Sum(joint.Latent)
			testkit.CheckClose(t, "total", testkit.Fields(testkit.Must(post.PredictSum(at))),
				[]float64{floats.Sum(joint.Mean), math.Sqrt(latent + 7*joint.NoiseVar), math.Sqrt(latent)}, 1e-10)

			for _, w := range []float64{0.25, 1, 9} {
				own := joint.Latent.At(0, 0)
				testkit.CheckClose(t, "weighted", testkit.Fields(testkit.Must(post.PredictWeighted(at.RawRowView(0), w))),
					[]float64{joint.Mean[0], math.Sqrt(own + joint.NoiseVar/w), math.Sqrt(own)}, 1e-10)
			}
			if pred := testkit.Must(post.PredictWeighted(at.RawRowView(0), 0)); !math.IsInf(pred.Scale, 1) {
				t.Errorf("at weight 0 the scale is %v, want +Inf", pred.Scale)
			}
		})
	}
}

func TestContrastsAndTotalsIgnoreAnOffset(t *testing.T) {
	rng := testkit.Seeded(2)
	x, y := testkit.RandomData(rng, 20, 3)
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(8 * v) }, x)
	var want []float64
	for _, offset := range []float64{0, 1e12} {
		var moved mat.Dense
		moved.Apply(func(_, _ int, v float64) float64 { return v + offset }, x)
		onEachRung(t, &moved, y, []blr.Option{blr.Intercept(), blr.Penalty(1)}, func(post *blr.Posterior) {
			c := testkit.Must(post.Contrast([]float64{3, 3*offset + 1, 3 * offset, 3*offset - 2}))
			got := append(testkit.Fields(testkit.Must(post.PredictSum(moved.Slice(0, 7, 0, 3)))), c.Mean, c.Scale)
			if want == nil {
				want = got
			}
			testkit.CheckClose(t, fmt.Sprint("offset ", offset), got, want, 1e-10)
		})
	}
}

func TestAnAggregateIsItsRows(t *testing.T) {
	rng := testkit.Seeded(3)
	var rows, cells blr.Stats
	for cell := range 12 {
		x, y := testkit.Normals(rng, 3), testkit.Normals(rng, cell%5)
		mean, squares := floats.Sum(y)/float64(max(1, len(y))), 0.0
		for _, v := range y {
			squares += (v - mean) * (v - mean)
			testkit.OK(rows.Add(x, v))
		}
		testkit.OK(cells.AddAggregate(x, float64(len(y)), mean, squares))
		if cell == 6 {
			testkit.OK(errors.Join(rows.Decay(0.5), cells.Decay(0.5)))
		}
	}
	testkit.CheckNear(t, "count", cells.Count(), rows.Count(), 0)
	at := [][]float64{{1, 2, 3}}
	answer := testkit.AnswerOf(testkit.Must(reloaded(&cells).Fit(blr.Intercept(), blr.Penalty(1))), at)
	testkit.CheckAnswer(t, answer, testkit.AnswerOf(testkit.Must(rows.Fit(blr.Intercept(), blr.Penalty(1))), at), 1e-12)
}

func TestBadContrastsAndAggregates(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(4), 9, 2)
	post, row, nan := testkit.Must(blr.Fit(x, y, blr.Intercept())), []float64{1, 2}, math.NaN()
	refusal(t, "unfitted", blr.ErrNoData, "fitted")(new(blr.Posterior).Contrast(row))
	refusal(t, "short c", blr.ErrShape, "intercept")(post.Contrast(row))
	refusal(t, "NaN in c", blr.ErrNotFinite, "c[1]")(post.Contrast([]float64{0, nan, 1}))
	refusal(t, "negative weight", blr.ErrOption, "w is")(post.PredictWeighted(row, -1))
	refusal(t, "NaN weight", blr.ErrNotFinite, "w is")(post.PredictWeighted(row, nan))
	refusal(t, "NaN in a total", blr.ErrNotFinite, "x[3][1]")(post.PredictSum(withEntry(x, 3, 1, nan)))
	var s blr.Stats
	for _, c := range []struct {
		count, mean, squares float64
		want                 error
	}{
		{-1, 0, 0, blr.ErrOption}, {2, 0, -1, blr.ErrOption}, {1, 3, 9, blr.ErrOption},
		{nan, 0, 0, blr.ErrNotFinite}, {2, nan, 0, blr.ErrNotFinite}, {2, 0, nan, blr.ErrNotFinite},
		{1e300, 0, 0, blr.ErrNotFinite}, {2, 1e200, 0, blr.ErrNotFinite}, {2, 0, 1e300, blr.ErrNotFinite},
	} {
		if err := s.AddAggregate(row, c.count, c.mean, c.squares); !errors.Is(err, c.want) || s.Count() != 0 {
			t.Errorf("%+v: got %v and a count of %v", c, err, s.Count())
		}
	}
}
