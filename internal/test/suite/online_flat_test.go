package suite

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// checkReadsAs compares online, and a saved copy, with want. A nil want is ErrNoData.
func checkReadsAs(t *testing.T, online *blr.Online, want *blr.Posterior, at []float64) {
	t.Helper()
	for _, o := range []*blr.Online{reloaded(online), online} {
		post, postErr := o.Posterior()
		pred, err := o.Predict(at)
		if want == nil {
			if !errors.Is(err, blr.ErrNoData) || !errors.Is(postErr, blr.ErrNoData) {
				t.Fatalf("got %v and %v, want ErrNoData", err, postErr)
			}
			continue
		}
		testkit.OK(errors.Join(err, postErr))
		testkit.CheckPrediction(t, 0, pred, testkit.Must(want.Predict(at)), 1e-9)
		testkit.CheckClose(t, "mean", reloaded(post).Mean(), want.Mean(), 1e-9)
	}
}

func TestOnlineWaitsForItsFlatColumns(t *testing.T) {
	for _, more := range [][]blr.Option{nil, {blr.Intercept()}, {blr.NoiseVar(2)}, {blr.NoiseVar(2), blr.Intercept()}, {blr.NoisePrior(3, 1)}} {
		opts := append(more, blr.Penalty(2), blr.Flat(0, 2))
		x, y := testkit.RandomData(testkit.Seeded(5), 40, 4)
		online, at := testkit.Must(blr.NewOnline(4, opts...)), []float64{1, 2, 3, 4}
		var stats blr.Stats
		for i, row := range testkit.RowsOf(x) {
			var want *blr.Posterior
			if i == 20 { // which leaves less than a row
				testkit.OK(errors.Join(online.Decay(0.01), stats.Decay(0.01)))
			}
			if i > 6 {
				want, _ = stats.Fit(opts...)
			}
			if (i > 6 && i < 20 || i > 23) && want == nil {
				t.Fatalf("no batch fit to %d rows", i)
			}
			checkReadsAs(t, online, want, at)
			if i < 6 {
				row[2] = 2 * row[0]
			}
			testkit.OK(errors.Join(online.Add(row, y[i]), stats.Add(row, y[i])))
		}
		for range 1500 { // until column 2 has decayed away
			at[0], at[2] = -at[0], 0
			testkit.OK(online.Decay(0.5))
			for k := range 4 {
				at[1] = float64(k)
				testkit.OK(online.Add(at, y[k]))
			}
		}
		checkReadsAs(t, online, nil, at)
	}
}

func TestOnlineWaitsForYToLeaveItsFlatColumns(t *testing.T) {
	online := testkit.Must(blr.NewOnline(2, blr.Penalty(1), blr.Intercept(), blr.Flat(0)))
	for i := range 9 {
		row := []float64{float64(i), math.Sin(float64(i))}
		testkit.OK(online.Add(row, 3+7*row[0]))
		checkReadsAs(t, online, nil, row)
	}
	testkit.OK(online.Add([]float64{1, 1}, 0))
	testkit.Must(online.Predict([]float64{1, 1}))
}

func TestOnlineCarriesOnFromGroups(t *testing.T) {
	const n, more, d = 30, 10, 5
	rng := testkit.Seeded(6)
	x := testkit.NormalMatrix(rng, n+more, d)
	y := testkit.Observe(rng, x, []float64{1, 2, -1, 0, 0}, 1)
	for i := range n { // which sends the second group to its bound
		x.Set(i, 3, 0)
		x.Set(i, 4, 0)
	}
	x.Set(0, 3, 1)
	x.SetRow(1, []float64{x.At(0, 0), x.At(0, 1), x.At(0, 2), -1, 0})
	y[1] = y[0]
	opts := []blr.Option{blr.Intercept(), blr.Flat(0), blr.Groups([]int{0, 0, 0, 1, 1}), blr.MaxEvidence()}
	onEachRung(t, x.Slice(0, n, 0, d), y[:n], opts, func(post *blr.Posterior) {
		saved, shape := testkit.Must(post.MarshalJSON()), post.PriorVars()
		for j := range shape {
			shape[j] /= post.NoiseVar()
		}
		shape[0] = 1
		online := testkit.Must(post.Online())
		for i := n; i < n+more; i++ {
			testkit.OK(online.Add(x.RawRowView(i), y[i]))
			want := testkit.Must(blr.Fit(x.Slice(0, i+1, 0, d), y[:i+1], blr.Intercept(), blr.Flat(0), blr.Penalty(1), blr.PriorShape(mat.NewDiagDense(d, shape))))
			checkReadsAs(t, online, want, x.RawRowView(0))
		}
		unbounded := []byte(`"bounds":[0,0]`)
		if bytes.Contains(saved, unbounded) || !bytes.Contains(testkit.Must(online.MarshalJSON()), unbounded) {
			t.Error("want a bound in the fit, and none after more rows")
		}
		if !bytes.Equal(saved, testkit.Must(post.MarshalJSON())) {
			t.Error("the stream changed the fit that it began from")
		}
	})
}
