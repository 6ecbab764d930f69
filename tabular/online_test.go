package tabular_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type arrival struct {
	Y, X, Z, W, Clicked, Count, Price float64
	User, Item, Plan                  string
}

// arrivals repeats its numbers every 40 rows, so that any multiple of 40 has the same centres. Levels keep arriving.
func arrivals(seed, n, users int) []arrival {
	rng, rows := testkit.Seeded(seed), make([]arrival, n)
	for i := range rows {
		user, item := rng.IntN(users/2+i*users/n), rng.IntN(4+6*i/n)
		r := arrival{X: 1000 + float64(i%8), Z: float64(i%5) - 2, W: 1 + float64(i%2), User: fmt.Sprint("u", user), Item: fmt.Sprint("i", item), Plan: fmt.Sprint("p", rng.IntN(3))}
		eta := 0.3*r.Z + math.Sin(float64(item)) + math.Cos(float64(3*user)) + 0.3*math.Sin(float64(user))*r.Z + 0.1*(r.X-1004)
		r.Y = 50 + eta + 0.3*rng.NormFloat64()
		if r.Price = math.Exp(r.Y - 48); rng.Float64() < 1/(1+math.Exp(-eta)) {
			r.Clicked = 1
		}
		for t := rng.ExpFloat64(); t < math.Exp(eta); t += rng.ExpFloat64() {
			r.Count++
		}
		rows[i] = r
	}
	return rows
}

func succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func goOnline[T any](rows []T, target string, parts ...tabular.Part) *tabular.Online[T] {
	return testkit.Must(testkit.Must(tabular.Fit(rows, target, parts...)).Online())
}

type forecaster interface {
	Outcome(arrival) (tabular.Outcome, error)
}

// gap returns the most by which the means and the intervals of two models differ.
func gap(a, b forecaster, rows []arrival) (most float64) {
	figures := func(f forecaster, row arrival) []float64 {
		o := testkit.Must(f.Outcome(row))
		lo, hi := o.MeanInterval(0.9)
		return []float64{o.Mean(), lo, hi, o.Quantile(0.9)}
	}
	for _, row := range rows {
		most = max(most, floats.Distance(figures(a, row), figures(b, row), math.Inf(1)))
	}
	return most
}

func probes(rows []arrival) []arrival {
	unseen := rows[0]
	unseen.User, unseen.Item = "never", "never"
	return append(slices.Clone(rows[len(rows)-30:]), rows[0], unseen)
}

var user, item, slopes = tabular.Factor("User"), tabular.Factor("Item"), tabular.Linear("Z").By("User")

func TestOnlineRelearnsTheBatchFit(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		users, first int
		parts        []tabular.Part
	}{
		"flat":       {10, 80, []tabular.Part{tabular.Fixed("X", "Plan")}},
		"crossed":    {20, 120, []tabular.Part{tabular.Fixed("X", "Plan"), tabular.Linear("Z"), user, item, slopes, tabular.Weight("W")}},
		"evidence":   {20, 120, []tabular.Part{tabular.Fixed("X"), user, item, tabular.With(blr.MaxEvidence())}},
		"cells":      {10, 120, []tabular.Part{user, item, item.By("User"), tabular.With(blr.NoiseVar(0.3))}},
		"dual":       {200, 40, []tabular.Part{tabular.Fixed("X"), user, item, slopes, item.By("Plan")}},
		"eliminated": {900, 2400, []tabular.Part{tabular.Fixed("X"), user, item}},
		"may miss":   {20, 120, []tabular.Part{tabular.Fixed("X"), user, item, slopes, tabular.AllowMissing()}},
		"correlated": {30, 200, []tabular.Part{tabular.Fixed("Z"), tabular.Correlated("User", "Z", "X"), tabular.Correlated("Item", "Z")}},
		"nested":     {500, 1200, []tabular.Part{tabular.Fixed("X"), user, item, slopes}},
	} {
		t.Run(name, func(t *testing.T) {
			rows := arrivals(1, max(800, 2*c.first), c.users)
			c.parts = append(c.parts, tabular.Normal()) // The shape of the noise stays that of the warm-up.
			first, batch := testkit.Must(tabular.Fit(rows[:c.first], "Y", c.parts...)), testkit.Must(tabular.Fit(rows, "Y", c.parts...))
			o := testkit.Must(first.Online())
			if g := gap(o, first, probes(rows)); g > 1e-8 {
				t.Errorf("at the start it is %g from its model", g)
			}
			succeed(t, o.Add(rows[c.first:]...))
			if g := gap(o, testkit.Must(o.Model()), probes(rows)); g > 1e-8 {
				t.Errorf("it is %g from its snapshot", g)
			}
			succeed(t, o.Relearn())
			if g := max(gap(o, batch, probes(rows)), gap(testkit.Must(o.Model()), batch, probes(rows))); g > 1e-6 {
				t.Errorf("it is %g from the batch fit", g)
			}
		})
	}
}

var onlineModels = map[string]struct {
	target string
	parts  []tabular.Part
}{
	"binary":     {"Clicked", []tabular.Part{tabular.Binary(), tabular.Fixed("X", "Z"), user, item}},
	"counts":     {"Count", []tabular.Part{tabular.Counts(), tabular.Fixed("X", "Z"), user, item, slopes}},
	"positive":   {"Price", []tabular.Part{tabular.Positive(), tabular.Fixed("X", "Z"), user, item, slopes}},
	"robust":     {"Y", []tabular.Part{tabular.Robust(), tabular.Smooth("X"), tabular.Fixed("Z"), user, item, slopes}},
	"uneven":     {"Y", []tabular.Part{tabular.NoiseBy(item), tabular.Fixed("X", "Z"), user, item, slopes}},
	"missing":    {"Y", []tabular.Part{tabular.AllowMissing(), tabular.Fixed("X", "Z"), user, item, slopes}},
	"correlated": {"Y", []tabular.Part{tabular.Fixed("X", "Z"), tabular.Correlated("User", "Z"), item}},
	"auto":       {"Y", []tabular.Part{tabular.Auto("W", "Clicked", "Count", "Price")}},
}

func TestOnlineKeepsUpWithARefit(t *testing.T) {
	slow(t)
	for name, c := range onlineModels {
		if name == "auto" || testing.Short() && name != "binary" { // Auto's surface stays as it was fitted
			continue
		}
		var train, held []arrival
		for i, row := range arrivals(2, 5000, 10) {
			if i%3 == 0 {
				held = append(held, row)
			} else {
				train = append(train, row)
			}
		}
		o, batch := goOnline(train[:1000], c.target, c.parts...), testkit.Must(tabular.Fit(train, c.target, c.parts...))
		succeed(t, o.Add(train[1000:]...))
		var loss float64
		for _, r := range held {
			y := map[string]float64{"Y": r.Y, "Clicked": r.Clicked, "Count": r.Count, "Price": r.Price}[c.target]
			loss += (testkit.Must(batch.Outcome(r)).LogProb(y) - testkit.Must(o.Outcome(r)).LogProb(y)) / float64(len(held))
		}
		if t.Logf("%s: %.4f", name, loss); loss > 0.005 {
			t.Errorf("%s: one pass loses %g nats", name, loss)
		}
	}
}

func TestOnlineGoesOnAfterSaving(t *testing.T) {
	slow(t)
	rows := arrivals(3, 600, 10)
	for name, c := range onlineModels {
		t.Run(name, func(t *testing.T) {
			o := goOnline(rows[:200], c.target, c.parts...)
			succeed(t, o.Add(rows[200:500]...), o.Drop("User", "u1"), o.Drop("User", "u6"), o.Drop("Item", "i2"), o.Decay(0.9))
			var fromBinary, fromJSON tabular.Online[arrival]
			succeed(t, fromBinary.UnmarshalBinary(testkit.Must(o.MarshalBinary())), json.Unmarshal(testkit.Must(json.Marshal(o)), &fromJSON))
			var saved [][]byte
			for _, o := range []*tabular.Online[arrival]{o, &fromBinary, &fromJSON} {
				succeed(t, o.Add(rows[500:550]...), o.Relearn(), o.Add(rows[550:]...))
				if saved = append(saved, testkit.Must(o.MarshalBinary())); !bytes.Equal(saved[0], saved[len(saved)-1]) {
					t.Error("a loaded model went another way")
				}
			}
			var snapshot tabular.Model[arrival]
			succeed(t, snapshot.UnmarshalBinary(testkit.Must(testkit.Must(o.Model()).MarshalBinary())))
			testkit.Must(snapshot.Summary())
			for _, row := range probes(rows) {
				if a, b := testkit.Must(o.Outcome(row)), testkit.Must(snapshot.Outcome(row)); math.Abs(a.Quantile(0.5)-b.Quantile(0.5)) > 1e-8 || a.Unfamiliar() != b.Unfamiliar() {
					t.Fatalf("at %v the median is %v, and the snapshot's is %v", row, a.Quantile(0.5), b.Quantile(0.5))
				}
			}
		})
	}
}

func TestOnlineDropKeepsWhatTheLevelTaught(t *testing.T) {
	rows := arrivals(4, 400, 10)
	for field, level := range map[string]string{"User": "u1", "Item": "i1"} {
		m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("X"), user, item, slopes))
		o := testkit.Must(m.Online())
		succeed(t, o.Drop(field, level))
		for _, row := range rows {
			renamed := row
			if row.User == level {
				renamed.User = "never"
			} else if row.Item == level {
				renamed.Item = "never"
			}
			got, want := testkit.Must(o.Outcome(row)), testkit.Must(m.Outcome(renamed))
			if math.Abs(got.Mean()-want.Mean()) > 1e-9 || got.Unfamiliar() != want.Unfamiliar() || field == "User" && math.Abs(got.Quantile(0.9)-want.Quantile(0.9)) > 1e-9 {
				t.Fatalf("without %s, %v has %v and %v, want %v and %v", level, row, got.Mean(), got.Quantile(0.9), want.Mean(), want.Quantile(0.9))
			}
		}
	}
}

func TestOnlineDecayIsAWeight(t *testing.T) {
	rows := arrivals(5, 400, 10)
	o := goOnline(rows[:200], "Y", tabular.Fixed("X", "Z", "Plan"), tabular.Weight("W"))
	succeed(t, o.Decay(0.5), o.Add(rows[200:]...))
	for i := range 200 {
		rows[i].W /= 2
	}
	want := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("X", "Z", "Plan"), tabular.Weight("W")))
	for _, row := range rows {
		if a, b := testkit.Must(o.Outcome(row)).Mean(), testkit.Must(want.Outcome(row)).Mean(); math.Abs(a-b) > 1e-10 {
			t.Fatalf("got %v, want %v", a, b)
		}
	}
}

func TestOnlineOutlastsDecay(t *testing.T) {
	rows := arrivals(6, 800, 10)
	width := func(o *tabular.Online[arrival], row arrival) float64 {
		lo, hi := testkit.Must(o.Outcome(row)).Interval(0.95)
		return hi - lo
	}
	o, other := goOnline(rows, "Y", tabular.Fixed("X", "Plan"), user, item, slopes), rows[0]
	other.Plan = "p2"
	before := width(o, other)
	for range 3000 {
		succeed(t, o.Decay(0.99))
	}
	if after := width(o, other); !(after > before && after < 10*before) {
		t.Errorf("an idle interval went from %v to %v", before, after)
	}
	// One plan stays away, and the level of y moves far.
	for k := range 30 * len(rows) {
		row := rows[k%len(rows)]
		if row.Plan, row.Y = fmt.Sprint("p", k%2), row.Y+1e4; k%10 == 0 {
			succeed(t, o.Decay(0.98))
		}
		succeed(t, o.Add(row))
	}
	succeed(t, o.Relearn())
	row := rows[len(rows)-1]
	row.Plan = "p0"
	if got := testkit.Must(o.Outcome(row)).Mean(); math.Abs(got-row.Y-1e4) > before || width(o, row) > 2*before || width(o, other) > 10*before {
		t.Errorf("got %v for %v, with intervals of %v and %v after %v", got, row.Y+1e4, width(o, row), width(o, other), before)
	}
}

func TestOnlineSampleHasTheSpreadOfItsOutcomes(t *testing.T) {
	rows := arrivals(7, 400, 10)
	o, src := goOnline(rows[:200], "Y", tabular.Fixed("X"), user, item, slopes), rand.NewPCG(1, 2)
	succeed(t, o.Add(rows[200:]...))
	asked := slices.Repeat(rows[399:], 4)
	asked[1].User, asked[2].User, asked[3].User, asked[3].Item = "a", "a", "b", "c"
	draws := make([][]float64, len(asked))
	for range 4000 {
		for i, v := range testkit.Must(o.Sample(nil, asked, src)) {
			draws[i] = append(draws[i], v)
		}
	}
	if c := stat.Correlation(draws[1], draws[3], nil); !slices.Equal(draws[1], draws[2]) || c > 0.4 {
		t.Errorf("one unseen level should share its draw, and two should not; their correlation is %v", c)
	}
	for i, row := range asked {
		lo, hi := testkit.Must(o.Outcome(row)).MeanInterval(0.8)
		if share := float64(floats.Count(func(v float64) bool { return lo < v && v < hi }, draws[i])) / 4000; math.Abs(share-0.8) > 0.025 {
			t.Errorf("row %d: %v of the draws are within the 80%% interval", i, share)
		}
	}
}

func TestOnlineDiscountsAWildRow(t *testing.T) {
	rows := arrivals(8, 400, 10)
	o, wild := goOnline(rows, "Y", onlineModels["robust"].parts...), rows[0]
	before := testkit.Must(o.Model())
	wild.Y = 1e6
	if succeed(t, o.Add(wild)); gap(o, before, rows) > 0.05 {
		t.Errorf("it moved by %v", gap(o, before, rows))
	}
}

func TestOnlineRefusesAndKeepsItsState(t *testing.T) {
	rows := arrivals(9, 200, 10)
	o := goOnline(rows, "Y", tabular.Fixed("X", "Plan"), user, item, tabular.Weight("W"))
	before := testkit.Must(o.MarshalBinary())
	with := func(change func(*arrival)) error {
		batch := slices.Clone(rows[:2])
		batch[0].User, batch[1].Item = "new", "new"
		change(&batch[1])
		return o.Add(batch...)
	}
	_, timed := testkit.Must(tabular.Fit(rows, "Y", tabular.Trend("Clicked"))).Online()
	for _, c := range []struct {
		err, kind error
		names     string
	}{
		{with(func(r *arrival) { r.Y = math.NaN() }), blr.ErrNotFinite, `"Y" is missing; fill it in, or drop the row (row 1)`},
		{with(func(r *arrival) { r.X = math.Inf(1) }), blr.ErrNotFinite, `"X"`},
		{with(func(r *arrival) { r.Y = 1e200 }), blr.ErrNotFinite, "too large"},
		{with(func(r *arrival) { r.W = -1 }), blr.ErrOption, `"W"`},
		{with(func(r *arrival) { r.Plan = "new" }), blr.ErrNoData, `"Plan"`},
		{o.Decay(0), blr.ErrOption, "Decay"},
		{o.Decay(math.NaN()), blr.ErrOption, "Decay"},
		{o.Drop("X", "1"), blr.ErrOption, `"X"`},
		{o.Drop("Plan", "p1"), blr.ErrOption, "Fixed"},
		{o.Drop("User", "new"), blr.ErrNoData, `"new"`},
		{o.UnmarshalBinary(before[:len(before)-1]), blr.ErrFormat, "tabular.Online"},
		{timed, blr.ErrOption, "distinct times"},
		{new(tabular.Online[arrival]).Add(rows[0]), blr.ErrNoData, ""},
		{(*tabular.Online[arrival])(nil).Relearn(), blr.ErrNoData, ""},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.names) {
			t.Errorf("got %v, want %v with %s", c.err, c.kind, c.names)
		}
	}
	if !bytes.Equal(before, testkit.Must(o.MarshalBinary())) {
		t.Error("a call that failed changed the model")
	}
}

func TestOnlineGrowsFamiliar(t *testing.T) {
	rows := arrivals(13, 200, 10)
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("X"), user))
	o, further := testkit.Must(m.Online()), rows[0]
	further.X, further.User = 1010, "new"
	succeed(t, o.Add(further))
	var loaded tabular.Online[arrival]
	succeed(t, loaded.UnmarshalBinary(testkit.Must(o.MarshalBinary())))
	beyond := further
	beyond.X++
	for _, f := range []forecaster{o, &loaded, testkit.Must(o.Model())} {
		if a, b := testkit.Must(f.Outcome(further)).Unfamiliar(), testkit.Must(f.Outcome(beyond)).Unfamiliar(); a != "" || b != "X" {
			t.Errorf("%T: got %q and %q, want none and X", f, a, b)
		}
	}
	if got := testkit.Must(m.Outcome(further)).Unfamiliar(); got != "X" {
		t.Errorf("the first model says %q, want X", got)
	}
}

func TestOnlineHasRoomForItsMainFactorUnderAllowMissing(t *testing.T) {
	rows := arrivals(14, 200, 10)
	o, flood := goOnline(rows, "Y", tabular.Fixed("X"), user, tabular.AllowMissing()), slices.Repeat(rows[:1], 13_000)
	for i := range flood {
		flood[i].User = fmt.Sprint(i)
	}
	if succeed(t, o.Add(flood...)); testkit.Must(o.Outcome(flood[12_999])).Unfamiliar() != "" {
		t.Error("the last level is unseen")
	}
}

func TestOnlineServesManyGoroutines(t *testing.T) {
	rows := arrivals(10, 600, 10)
	o, alone := goOnline(rows[:200], "Y", user, item), goOnline(rows[:200], "Y", user, item)
	var all sync.WaitGroup
	for part := range slices.Chunk(rows[200:], 100) {
		all.Add(1)
		go func() {
			defer all.Done()
			for _, row := range part {
				testkit.Must(o.Outcome(row))
				testkit.Must(o.Sample(nil, part[:2], nil))
				testkit.Must(0, o.Add(row))
			}
			testkit.Must(o.Model())
			testkit.Must(o.MarshalBinary())
		}()
	}
	all.Wait()
	if succeed(t, alone.Add(rows[200:]...), alone.Relearn(), o.Relearn()); gap(o, alone, rows) > 1e-9 {
		t.Errorf("the order of the rows made a difference of %v", gap(o, alone, rows))
	}
}

func TestOnlineStepsDoNotAllocate(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector empties pools")
	}
	rows := arrivals(11, 200, 10)
	for name, c := range onlineModels {
		o := goOnline(rows, c.target, c.parts...)
		if n := testing.AllocsPerRun(20, func() { testkit.Must(o.Outcome(rows[3])); testkit.Must(0, o.Add(rows[3])) }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkOnlineStep(b *testing.B) {
	for _, users := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			rows := arrivals(12, 4000, 100)
			o := goOnline(rows, "Y", tabular.Fixed("X", "Z", "Plan"), user, slopes)
			names, rng := make([]string, users), testkit.Seeded(1)
			rowOf := func(user int) arrival {
				row := rows[rng.IntN(len(rows))]
				row.User = names[user]
				return row
			}
			for k := range names {
				names[k] = fmt.Sprint(k)
				succeed(b, o.Add(rowOf(k)))
			}
			b.Run("Outcome", func(b *testing.B) {
				for b.Loop() {
					testkit.Must(o.Outcome(rowOf(rng.IntN(users))))
				}
			})
			b.Run("Add", func(b *testing.B) {
				for b.Loop() {
					testkit.OK(o.Add(rowOf(rng.IntN(users))))
				}
			})
		})
	}
}

// A snapshot sorts its levels, so a later one may come first.
func TestASnapshotKeepsWhatASurfaceAllowsAnUnseenLevel(t *testing.T) {
	rows := arrivals(1, 240, 4)
	for i := range rows {
		rows[i].Z += math.Sin(float64(i)) / 2 // Whole numbers would make pairs with the plans.
		rows[i].Y += map[string]float64{"p0": 2, "p1": -1}[rows[i].Plan] * 2 * math.Abs(rows[i].Z)
	}
	o := goOnline(rows, "Y", tabular.Auto("X", "W", "Clicked", "Count", "Price", "User", "Item"))
	later, unseen := rows[0], rows[1]
	later.Plan, unseen.Plan = "a", "unseen"
	succeed(t, o.Add(later))
	snapshot := testkit.Must(o.Model())
	if surfaces(testkit.Must(snapshot.Summary())) == nil {
		t.Fatal("Auto found no surface")
	}
	for _, m := range []forecaster{snapshot, reloaded[arrival](snapshot)} {
		if g := gap(o, m, []arrival{later, unseen}); !(g < 1e-8) {
			t.Errorf("the snapshot differs by %g", g)
		}
	}
}
