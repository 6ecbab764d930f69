package tabular_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A rating has a target of each kind, all with the linear predictor Truth.
type rating struct {
	User, Item, Shop               int
	X, Twice, Gappy, W, Trials     float64
	Y, Liked, Likes, Views, Amount float64
	Constant, Truth                float64
}

// crossedRatings has just enough items for the crossed form.
func crossedRatings() []rating {
	const users, items = 760, 720
	rng := testkit.Seeded(1)
	ofUser := testkit.Normals(rng, users)
	ofItem := testkit.Normals(rng, items)
	rows := make([]rating, 4*users)
	for i, k := range rng.Perm(len(rows)) {
		r := rating{User: i % users, Item: k % items, Shop: rng.IntN(200), X: rng.NormFloat64(), W: float64(1 + i%3), Trials: 5, Constant: 3}
		r.Twice = 2 * r.X
		r.Gappy = r.X
		if i%9 == 8 {
			r.Gappy = math.NaN()
		}
		r.Truth = 0.5*r.X + 0.8*ofUser[r.User] + 0.5*ofItem[r.Item]
		r.Y = r.Truth + 0.5*rng.NormFloat64()
		r.Amount = math.Exp(r.Y)
		r.Views = poisson(rng, math.Exp(r.Truth))
		r.Liked = coin(rng, r.Truth)
		for range int(r.Trials) {
			r.Likes += coin(rng, r.Truth)
		}
		rows[i] = r
	}
	return rows
}

func crossedTerms(more ...tabular.Part) []tabular.Part {
	return append([]tabular.Part{tabular.Fixed("X"), tabular.Factor("User"), tabular.Factor("Item")}, more...)
}

func TestEveryCallServesCrossedFactors(t *testing.T) {
	slow(t)
	rows := crossedRatings()
	user := tabular.Factor("User")
	item := tabular.Factor("Item")
	for name, c := range map[string]struct {
		target string
		parts  []tabular.Part
	}{
		"number":       {"Y", crossedTerms()},
		"three":        {"Y", crossedTerms(tabular.Factor("Shop"))},
		"Binary":       {"Liked", crossedTerms(tabular.Binary())},
		"Binomial":     {"Likes", crossedTerms(tabular.Binomial("Trials"))},
		"Counts":       {"Views", crossedTerms(tabular.Counts())},
		"Positive":     {"Amount", crossedTerms(tabular.Positive())},
		"Auto":         {"Y", []tabular.Part{user, item, tabular.Auto("Shop", "Twice", "Gappy", "W", "Trials", "Liked", "Likes", "Views", "Amount", "Constant", "Truth")}},
		"Correlated":   {"Y", []tabular.Part{tabular.Fixed("X"), tabular.Correlated("User", "X"), item}},
		"By":           {"Y", crossedTerms(tabular.Linear("X").By("User"), tabular.Linear("X").By("Item"))},
		"Factor.By":    {"Y", crossedTerms(tabular.Factor("W").By("User"))},
		"AllowMissing": {"Y", []tabular.Part{tabular.Fixed("Gappy"), user, item, tabular.AllowMissing()}},
		"Robust":       {"Y", crossedTerms(tabular.Robust())},
		"NoiseBy":      {"Y", crossedTerms(tabular.NoiseBy(tabular.Linear("X")))},
		"Weight":       {"Y", crossedTerms(tabular.Weight("W"))},
		"MaxEvidence":  {"Y", crossedTerms(tabular.With(blr.MaxEvidence()))},
		"aliased":      {"Y", crossedTerms(tabular.Fixed("Twice"))},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := tabular.Fit(rows, c.target, c.parts...)
			succeed(t, err)
			if !m.IsCrossed() {
				t.Fatal("the model has an exact form")
			}
			checkCrossedSummary(t, m)
			checkCrossedCalls(t, m, rows)
			checkCrossedCopies(t, m, rows)
		})
	}
}

// checkCrossedSummary holds what was learned to the truth of the simulation.
func checkCrossedSummary(t *testing.T, m *tabular.Model[rating]) {
	s := testkit.Must(m.Summary())
	for _, term := range s.Terms {
		if term.Name == "Factor(Item)" {
			wantBetween(t, "the items' SD", term.StdDev, 0.35, 0.65)
		}
		if term.Name == "Factor(User)" {
			wantBetween(t, "the users' SD", term.StdDev, 0.65, 0.95)
		}
	}
	if !slices.ContainsFunc(s.Terms, func(term tabular.TermSummary) bool { return term.Name == "Factor(Item)" }) || math.IsNaN(s.LogEvidence+s.R2) {
		t.Errorf("the summary is\n%v", s)
	}
	points := testkit.Must(m.Profile("Item", 0))
	if len(points) < 720 || slices.ContainsFunc(points, func(p tabular.Point) bool { return !(p.Effect.Scale > 0) }) {
		t.Errorf("the profile has %d points, or one with no scale", len(points))
	}
}

// checkCrossedCalls holds the calls that solve to those that read the stored draws, and to samples.
func checkCrossedCalls(t *testing.T, m *tabular.Model[rating], rows []rating) {
	pair := rows[:2]
	a := outcomeAt(m, pair[0])
	b := outcomeAt(m, pair[1])
	wantNear(t, "the total's mean", testkit.Must(m.Total(pair)).Mean(), a.Mean()+b.Mean(), 0.02)
	wantNear(t, "the SD of a total of one", testkit.Must(m.Total(pair[:1])).StdDev(), a.StdDev(), 0.05)
	difference := testkit.Must(m.Difference(pair[0], pair[1]))
	wantBetween(t, "the difference's error", (difference.Mean-a.Mean()+b.Mean())/difference.StdDev(), -0.1, 0.1)
	sample := testkit.Must(m.Sample(nil, pair, rand.NewPCG(1, 2)))
	wantBetween(t, "a sample's error", (sample[0]-sample[1]-difference.Mean)/difference.StdDev(), -5, 5)
	for _, part := range testkit.Must(m.Explain(pair[0])) {
		if math.IsNaN(part.Effect.Mean + part.Effect.Scale) {
			t.Errorf("%s contributes %v", part.Term, part.Effect)
		}
	}
}

func checkCrossedCopies(t *testing.T, m *tabular.Model[rating], rows []rating) {
	var fromBinary, fromJSON tabular.Model[rating]
	succeed(t, fromBinary.UnmarshalBinary(testkit.Must(m.MarshalBinary())), fromJSON.UnmarshalJSON(testkit.Must(m.MarshalJSON())))
	stranger := rows[0]
	stranger.User = -1
	probes := append(rows[:10:10], stranger)
	for i, batched := range testkit.Must(m.Outcomes(nil, probes)) {
		want := outcomeAt(m, probes[i])
		wantNear(t, "a batch's SD", batched.StdDev(), want.StdDev(), 1e-9)
		for _, loaded := range []*tabular.Model[rating]{&fromBinary, &fromJSON} {
			if got := outcomeAt(loaded, probes[i]); !sameOutcome(got, want) {
				t.Fatalf("row %d is %v once loaded, want %v", i, got, want)
			}
		}
	}
}

func TestSamplesOfCrossedFactorsMatchTheirDifference(t *testing.T) {
	const draws = 100
	rows := crossedRatings()
	m := mustFit(rows, crossedTerms()...)
	src := rand.NewPCG(1, 2)
	gaps := make([]float64, draws)
	for k := range gaps {
		sample := testkit.Must(m.Sample(nil, rows[:2], src))
		gaps[k] = sample[0] - sample[1]
	}
	difference := testkit.Must(m.Difference(rows[0], rows[1]))
	wantBetween(t, "the error", (stat.Mean(gaps, nil)-difference.Mean)/difference.StdDev(), -0.4, 0.4)
	wantBetween(t, "the relative SD", stat.StdDev(gaps, nil)/difference.StdDev(), 0.7, 1.3)
}

func TestCrossedFactorsDoNotDependOnTheTargetsUnits(t *testing.T) {
	rows := crossedRatings()
	want := outcomeAt(mustFit(rows, crossedTerms()...), rows[0])
	for _, unit := range []float64{1e-100, 1e100} {
		scaled := slices.Clone(rows)
		for i := range scaled {
			scaled[i].Y *= unit
		}
		got, err := mustFit(scaled, crossedTerms()...).Outcome(rows[0])
		succeed(t, err)
		wantNear(t, "the mean", got.Mean()/unit, want.Mean(), 1e-5)
		wantNear(t, "the SD", got.StdDev()/unit, want.StdDev(), 1e-5)
	}
}

func TestCrossedFactorsWithoutNoise(t *testing.T) {
	slow(t)
	rows := crossedRatings()
	for target, of := range map[string]func(rating) float64{
		"Constant": func(r rating) float64 { return r.Constant },
		"Twice":    func(r rating) float64 { return r.Twice },
		"Truth":    func(r rating) float64 { return r.Truth },
	} {
		t.Run(target, func(t *testing.T) {
			m, err := tabular.Fit(rows, target, crossedTerms()...)
			succeed(t, err)
			for _, r := range rows[:3] {
				o, err := m.Outcome(r)
				succeed(t, err)
				wantBetween(t, "the error", o.Mean()-of(r), -1e-4, 1e-4)
				wantBetween(t, "the SD", o.StdDev(), 0, 1e-3)
			}
			checkCrossedCopies(t, m, rows)
		})
	}
}

func TestCrossedFactorsHaveTheSameBitsForAnyWorkers(t *testing.T) {
	rows := crossedRatings()
	saved := func(workers int) []byte {
		return testkit.Must(mustFit(rows, crossedTerms(tabular.With(blr.Workers(workers)))...).MarshalBinary())
	}
	if !bytes.Equal(saved(1), saved(5)) {
		t.Error("the saved models differ")
	}
}

func TestCrossedFactorsReportProgressAndStop(t *testing.T) {
	rows := crossedRatings()
	var fractions []float64
	mustFit(rows, crossedTerms(tabular.With(blr.Progress(func(fraction float64) error {
		fractions = append(fractions, fraction)
		return nil
	})))...)
	if !slices.IsSorted(fractions) || fractions[len(fractions)-1] != 1 {
		t.Errorf("the progress is %v", fractions)
	}
	for _, at := range []float64{0, 0.05, 0.2, 0.5} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := tabular.Fit(rows, "Y", crossedTerms(tabular.Context(ctx), tabular.With(blr.Progress(func(fraction float64) error {
			if fraction >= at {
				cancel()
			}
			return nil
		})))...)
		cancel()
		failsWith(t, err, context.Canceled)
	}
}

func TestCorruptCrossedBytesAreRefusedOrHarmless(t *testing.T) {
	slow(t)
	rows := crossedRatings()
	saved := testkit.Must(mustFit(rows, crossedTerms()...).MarshalBinary())
	rng := testkit.Seeded(2)
	refused := 0
	for range 60 {
		data := slices.Clone(saved)
		body := data[:len(data)-4]
		at := 8 + rng.IntN(len(body)-8)
		body[at] ^= 1 << rng.IntN(8)
		binary.LittleEndian.PutUint32(data[len(body):], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
		var m tabular.Model[rating]
		err := m.UnmarshalBinary(data)
		if errors.Is(err, blr.ErrFormat) {
			refused++
			continue
		}
		succeed(t, err)
		o, err := m.Total(rows[:2])
		if err == nil && math.IsNaN(o.Mean()+o.StdDev()) {
			t.Errorf("a change of byte %d gives %v", at, o)
		}
	}
	if refused == 0 {
		t.Error("no change was refused")
	}
}
