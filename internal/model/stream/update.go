package stream

import (
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Add takes a row that is in range, at a positive weight.
func (t *Tracker) Add(w *parallel.Worker, x []float64, y, weight float64) {
	if t.Stage == Current {
		t.update(w, x, y, weight)
	}
	t.Sums.Add(w, x, y, weight)
	t.outgrowSearch()
	if t.Stage == Factored || t.Stage == Current && (t.CheckProper() != nil || t.hasDrifted()) {
		t.Stage = Outrun
	}
}

// hasDrifted reports whether it is time to factorise again.
func (t *Tracker) hasDrifted() bool {
	// A double-double factor hardly drifts, but float64 may have come to suffice.
	// After this many updates, trying it costs little beside them.
	retryAfter := 64 + 8*t.Sums.Features()
	sol, d, freeRows := &t.Solution, &t.Drift, t.Solution.FreeRows()
	noise := math.Sqrt(sol.Noise.MisfitScale(freeRows, sol.Misfit) / max(1, freeRows))
	return !(d.Relative <= driftError && d.Absolute <= meanDriftError*noise) ||
		sol.Precision == linalg.Extended && d.Updates >= retryAfter
}

// outgrowSearch forgets how the search for each λ ended, which was true of the rows it saw.
func (t *Tracker) outgrowSearch() {
	t.Solution.Bound, t.Solution.Exact, t.Solution.Groups = 0, false, t.unbounded
}

// update is recursive least squares on the inverse factor. Under an intercept the
// row is measured from the old mean, at the weight that leaves it.
func (t *Tracker) update(w *parallel.Worker, x []float64, y, weight float64) {
	defer w.Release(w.Mark())
	sol, n := &t.Solution, len(x)
	if sol.Centered {
		weight *= sol.Weight.Hi / (sol.Weight.Hi + weight)
	}
	row, root, gain := linalg.RawVector(w, n, sol.Precision), linalg.RawVector(w, n, sol.Precision), linalg.RawVector(w, n, sol.Precision)
	row.SetDifference(x, sol.Center)
	scale := math.Sqrt(weight)
	if scale != 1 {
		row.Scale(dd.Of(scale))
	}
	var growth float64
	for j, variance := range t.Drift.Variances {
		growth += row.Hi[j] * row.Hi[j] * variance
	}
	t.Drift.Loss += growth
	surprise := dd.Of(y).Sub(sol.Mean(x)).Scale(scale)

	t.Primal.InvFactor.LowerMulVec(root, row)
	step := surprise.Div(linalg.UpdateInverse(w, &t.Primal.InvFactor, root, gain))
	sol.Slope.AddScaled(step, gain)
	sol.Misfit += step.Hi * surprise.Hi

	err := sol.Precision.Epsilon() * math.Sqrt(t.Drift.Loss)
	t.Drift.Relative += err
	t.Drift.Absolute += err * math.Abs(surprise.Hi)
	t.Drift.Updates++
}

// AddBatch takes a few rows one by one, and many at once for the next read to factorise.
func (t *Tracker) AddBatch(data *form.Data) error {
	rows, features := data.Rows, data.Features
	if rows.X.Rows > 1+features/8 { // where the two cost about the same (BenchmarkOnline)
		err := AddBatch(parallel.NewTeam(t.Workers, nil), t.Sums, data)
		if err == nil && data.N > 0 {
			t.Stage = Stale
			t.outgrowSearch()
		}
		return err
	}
	w := parallel.Borrow()
	defer w.Return()
	block := rows.X.Block(w, 0, rows.X.Rows, 0, features)
	for i, y := range data.Y {
		if j := moments.OutOfRange(block.Row(i).Hi, y, rows.WeightOf(i)); j >= 0 {
			return data.Blame(check.Overflow(j, features))
		}
	}
	for i, y := range data.Y {
		if weight := rows.WeightOf(i); weight > 0 {
			t.Add(w, block.Row(i).Hi, y, weight)
		}
	}
	return nil
}

// Decay raises the likelihood of the rows so far to the power gamma.
func (t *Tracker) Decay(gamma float64) {
	if gamma == 1 || t.Sums.N == 0 {
		return
	}
	t.Sums.Decay(gamma)
	t.Stage = Stale
	// The prior stays, so A is at least gamma times what it was, unless the rows are gone.
	for j := range t.Drift.Variances {
		if t.Drift.Variances[j] /= gamma; t.Sums.N == 0 {
			t.Drift.Variances[j] = math.Inf(1)
		}
	}
}
