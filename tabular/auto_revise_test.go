package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// An entry is a row of a table as a service holds it.
type entry = map[string]any

// entriesOf returns rows from next, whose target "Y" is their mean plus normal noise, and those means.
func entriesOf(seed, n int, noise float64, next func(rng *rand.Rand, i int) (entry, float64)) (rows []entry, means []float64) {
	rng := testkit.Seeded(seed)
	for i := range n {
		row, mean := next(rng, i)
		row["Y"] = mean + noise*rng.NormFloat64()
		rows = append(rows, row)
		means = append(means, mean)
	}
	return rows, means
}

// missOf returns the root mean square error of the means that m gives some rows.
func missOf(m *tabular.Model[entry], rows []entry, means []float64) float64 {
	var squares float64
	for i, o := range testkit.Must(m.Outcomes(nil, rows)) {
		squares += (o.Mean() - means[i]) * (o.Mean() - means[i])
	}
	return math.Sqrt(squares / float64(len(rows)))
}

func termNamesOf(m *tabular.Model[entry]) (names []string) {
	for _, term := range testkit.Must(m.Summary()).Terms {
		names = append(names, term.Name)
	}
	return names
}

// wantChosen checks that m has a term, that its summary gives the reason, and that nothing is left to a warning.
func wantChosen(t *testing.T, m *tabular.Model[entry], term, reason string) {
	t.Helper()
	s := testkit.Must(m.Summary())
	if !slices.Contains(termNamesOf(m), term) || !strings.Contains(strings.Join(s.Inferred, "\n"), reason) || s.Warnings != nil {
		t.Errorf("want %s, because %q, and no warning; got\n%v", term, reason, s)
	}
}

// gradesOf returns rows of 60 students with an effect each, which idOf numbers.
func gradesOf(idOf func(student int) int) ([]entry, []float64) {
	effects := testkit.Normals(testkit.Seeded(7), 60)
	return entriesOf(1, 600, 0.5, func(_ *rand.Rand, i int) (entry, float64) {
		return entry{"ID": idOf(i % 60)}, effects[i%60]
	})
}

func TestAutoReadsAnIDAsALabel(t *testing.T) {
	shuffled := testkit.Seeded(2).Perm(1000)
	rows, _ := gradesOf(func(student int) int { return student })
	others, _ := gradesOf(func(student int) int { return shuffled[student] })
	spelled := testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("ID")))
	for _, rows := range [][]entry{rows, others} {
		m := testkit.Must(tabular.Fit(rows, "Y"))
		wantChosen(t, m, "Factor(ID)", "ID is read as a label")
		for student := range 60 {
			got, want := testkit.Must(m.Outcome(rows[student])), testkit.Must(spelled.Outcome(entry{"ID": student}))
			testkit.CheckNear(t, "a student's mean", got.Mean(), want.Mean(), 1e-3)
		}
		got, want := testkit.Must(m.Outcome(entry{"ID": 1_000_000})), testkit.Must(spelled.Outcome(entry{"ID": -1}))
		if math.Abs(got.Mean()-want.Mean()) > 1e-3 || math.Abs(got.StdDev()/want.StdDev()-1) > 1e-3 || got.Unfamiliar() != "ID" {
			t.Errorf("a new student has %v, want %v", got, want)
		}
	}
}

func TestAnIDWithNoEffectLeavesAFarOneOrdinary(t *testing.T) {
	slow(t)
	for seed := range 4 {
		for _, distinct := range []int{40, 400} {
			rows, _ := entriesOf(seed, 400, 1, func(rng *rand.Rand, i int) (entry, float64) {
				x := rng.NormFloat64()
				return entry{"ID": i % distinct, "X": x}, 2 * x
			})
			m := testkit.Must(tabular.Fit(rows, "Y"))
			if o := testkit.Must(m.Outcome(entry{"ID": 10_000_000, "X": 1.0})); math.Abs(o.Mean()-2) > 1 || o.StdDev() > 1.3 {
				t.Errorf("seed %d, %d IDs: got %v, want 2 ± 1", seed, distinct, o)
			}
		}
	}
}

func TestAWholeNumberWithASlopeIsInDoubtFarOut(t *testing.T) {
	rows, _ := entriesOf(1, 400, 1, func(_ *rand.Rand, i int) (entry, float64) { return entry{"N": i % 40}, float64(i%40-20) / 10 })
	m := testkit.Must(tabular.Fit(rows, "Y"))
	if lo, hi := testkit.Must(m.Outcome(entry{"N": 1020})).Interval(0.95); lo > 100 || hi < 100 {
		t.Errorf("got %v to %v, want the line's 100 among them", lo, hi)
	}
}

func TestProfileOfANumberWhoseValuesHaveEffects(t *testing.T) {
	own := testkit.Normals(testkit.Seeded(3), 80)
	rows, means := entriesOf(1, 800, 0.3, func(_ *rand.Rand, i int) (entry, float64) {
		return entry{"Day": i%80 - 5}, float64(i%80-40)/4 + own[i%80]
	})
	m := testkit.Must(tabular.Fit(rows, "Y"))
	wantChosen(t, m, "Factor(Day)", "each value of Day has an effect of its own")
	profile := testkit.Must(m.Profile("Day", 10))
	if len(profile) != 80 || !slices.Equal(m.Fields(), []string{"Day"}) {
		t.Fatalf("got %d points, and the fields %v", len(profile), m.Fields())
	}
	for k, p := range profile {
		effect := testkit.Must(m.Effect("Day", rows[k]))
		if p.X != float64(k-5) || p.Level != fmt.Sprint(k-5) || p.IsLevel || math.Abs(p.Effect.Mean-profile[0].Effect.Mean-means[k]+means[0]) > 0.6 {
			t.Errorf("point %d is %+v", k, p)
		}
		testkit.CheckClose(t, "the effect", []float64{p.Effect.Mean, p.Effect.Scale}, []float64{effect.Mean, effect.Scale}, 1e-9)
	}
}

// pairedEntries has an effect for each pair of a shop and a month, beside those of each alone.
func pairedEntries(seed int) ([]entry, []float64) {
	effects := testkit.Normals(testkit.Seeded(9), 8*12)
	return entriesOf(seed, 800, 0.5, func(rng *rand.Rand, _ int) (entry, float64) {
		shop, month := rng.IntN(8), rng.IntN(12)
		return entry{"Shop": fmt.Sprint("s", shop), "Month": 1 + month}, float64(shop-4) + float64(month-6) + effects[12*shop+month]
	})
}

func TestAutoFindsAPairOfLabels(t *testing.T) {
	rows, _ := pairedEntries(1)
	m := testkit.Must(tabular.Fit(rows, "Y"))
	wantChosen(t, m, "Factor(Shop).By(Month)", "each pair of Month and Shop")
	// A pair has about 8 rows, whose mean would miss by 0.19. Without the pair the miss is 0.9.
	if fresh, means := pairedEntries(2); missOf(m, fresh, means) > 0.22 {
		t.Errorf("the miss is %v", missOf(m, fresh, means))
	}
	// Month is a label only within the pair, and its own effect is still a curve.
	profile := testkit.Must(m.Profile("Month", 2))
	if len(profile) != 2 || profile[0].X != 1 || profile[1].X != 12 || math.Abs(profile[1].Effect.Mean-profile[0].Effect.Mean-11) > 1 {
		t.Errorf("got %+v, want a rise of 11 from 1 to 12", profile)
	}
	testkit.CheckNear(t, "the effect", testkit.Must(m.Effect("Month", entry{"Month": 12})).Mean, profile[1].Effect.Mean, 1e-9)
}

func TestAutoFindsASlopeForEachLevel(t *testing.T) {
	slopes := testkit.Normals(testkit.Seeded(4), 30)
	rows, means := entriesOf(1, 900, 0.5, func(rng *rand.Rand, i int) (entry, float64) {
		x := rng.NormFloat64()
		return entry{"Farm": fmt.Sprint("f", i%30), "X": x}, (1 + slopes[i%30]) * x
	})
	m := testkit.Must(tabular.Fit(rows[:600], "Y"))
	wantChosen(t, m, "Linear(X).By(Farm)", "the slope on X differs by Farm")
	// A slope from 20 rows misses by 0.12.
	if miss := missOf(m, rows[600:], means[600:]); miss > 0.16 {
		t.Errorf("the miss is %v", miss)
	}
}

func TestTheCommonSlopeStaysInItsOwnTerm(t *testing.T) {
	slopes := []float64{1, 0, 1.6, 1.5, 0.3, 1.6}
	rows, _ := entriesOf(1, 600, 0.2, func(rng *rand.Rand, i int) (entry, float64) {
		x := rng.NormFloat64()
		return entry{"Farm": fmt.Sprint("f", i%12), "X": x, "Idle": rng.Float64(), "Spare": rng.Float64()}, slopes[i%6] * x
	})
	m := testkit.Must(tabular.Fit(rows, "Y"))
	wantChosen(t, m, "Linear(X).By(Farm)", "the slope on X differs by Farm")
	// The mean of the slopes is 1, with a standard error of 0.19.
	p := testkit.Must(m.Profile("X", 2))
	if slope := (p[1].Effect.Mean - p[0].Effect.Mean) / (p[1].X - p[0].X); math.Abs(slope-1) > 0.19 {
		t.Errorf("the common slope is %v, want 1", slope)
	}
}

// walksOf returns a panel of random walks, day by day.
func walksOf(seed, series, days int, keyOf, timeOf func(int) any) ([]entry, []float64) {
	levels := make([]float64, series)
	return entriesOf(seed, series*days, 0.5, func(rng *rand.Rand, i int) (entry, float64) {
		levels[i%series] += 0.5 * rng.NormFloat64()
		return entry{"Shop": keyOf(i % series), "Day": timeOf(i / series)}, levels[i%series]
	})
}

func TestAutoGivesEachSeriesItsTrend(t *testing.T) {
	slow(t)
	asName := func(k int) any { return fmt.Sprint("s", k) }
	asNumber := func(k int) any { return k }
	asDate := func(k int) any { return time.Date(2024, 1, 1+k, 0, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		series        int
		keyOf, timeOf func(int) any
	}{
		"names and dates":     {8, asName, asDate},
		"names and numbers":   {8, asName, asNumber},
		"few IDs and dates":   {5, asNumber, asDate},
		"numbers and numbers": {8, asNumber, asNumber},
	} {
		t.Run(name, func(t *testing.T) {
			rows, means := walksOf(1, c.series, 73, c.keyOf, c.timeOf)
			cut := 70 * c.series
			m := testkit.Must(tabular.Fit(rows[:cut], "Y"))
			wantChosen(t, m, "Trend(Day).Damped().By(Shop)", "each level of Shop has its own trend in Day")
			// A Kalman filter that knew the variances would miss the next three days by 0.81.
			if miss := missOf(m, rows[cut:], means[cut:]); miss > 1.1 {
				t.Errorf("the miss is %v", miss)
			}
		})
	}
}

// Each day has its own course over the hours, beside one that they share.
func TestOneWholeNumberOfAPanelIsItsTime(t *testing.T) {
	const days, hours = 30, 16
	courses := make([]float64, days)
	var course float64
	rows, _ := entriesOf(1, days*hours, 0.2, func(rng *rand.Rand, i int) (entry, float64) {
		course = 0.8*course + 0.5*rng.NormFloat64()
		courses[i%days] += 0.5 * rng.NormFloat64()
		return entry{"Day": i % days, "Hour": i / days}, course + courses[i%days]
	})
	names := termNamesOf(testkit.Must(tabular.Fit(rows, "Y")))
	trends := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, "Trend") })
	if len(trends) != 1 {
		t.Errorf("got %v, want one trend", names)
	}
}

func TestSharedShocksGiveAnIDNoTrend(t *testing.T) {
	slow(t)
	const firms, years = 60, 20
	for _, step := range []float64{0, 0.5} {
		shocks, levels := testkit.Normals(testkit.Seeded(2), years), testkit.Normals(testkit.Seeded(3), firms)
		rows, _ := entriesOf(1, firms*years, 0.5, func(rng *rand.Rand, i int) (entry, float64) {
			levels[i%firms] += step * rng.NormFloat64()
			return entry{"Firm": i % firms, "Year": 2000 + i/firms}, levels[i%firms] + shocks[i/firms]
		})
		names := termNamesOf(testkit.Must(tabular.Fit(rows, "Y")))
		if slices.Contains(names, "Trend(Firm).Damped().By(Year)") || slices.Contains(names, "Trend(Year).Damped().By(Firm)") != (step > 0) {
			t.Errorf("with steps of %v: got %v", step, names)
		}
	}
}

func TestASerialNumberLeavesTheTrendToTheTime(t *testing.T) {
	const n = 600
	rows, means := entriesOf(1, n+1, 1, func(rng *rand.Rand, i int) (entry, float64) {
		cents := 1000*i + rng.IntN(30_000) // It grows too, but in no strict order.
		return entry{"ID": 5000 + 2*i, "At": newYear.AddDate(0, 0, i/4), "Cents": cents}, float64(i)/20 + float64(cents)/5000
	})
	m := testkit.Must(tabular.Fit(rows[:n], "Y", tabular.Normal()))
	wantChosen(t, m, "Smooth(Cents)", "ID is left out, since it numbers the rows in the order of At")
	rows[n]["ID"] = 0 // An order has no number until it is placed.
	wantBetween(t, "the miss", missOf(m, rows[n:], means[n:]), 0, 1)
}

// A surface sees the fitted effects of a label, and must not gain by giving them back.
func TestNoSurfaceStandsInForALabel(t *testing.T) {
	slow(t)
	for seed := range 3 {
		effects := testkit.Normals(testkit.Seeded(10+seed), 120)
		rows, _ := entriesOf(seed, 1500, 1, func(rng *rand.Rand, _ int) (entry, float64) {
			user, x := rng.IntN(len(effects)), rng.NormFloat64()
			return entry{"User": fmt.Sprint("u", user), "X": x}, math.Sin(x) + effects[user]
		})
		if got := surfaces(testkit.Must(testkit.Must(tabular.Fit(rows, "Y")).Summary())); got != nil {
			t.Errorf("seed %d: got %v", seed, got)
		}
	}
}

func TestAutoGivesACurveMoreKnots(t *testing.T) {
	rows, means := entriesOf(1, 1300, 0.2, func(rng *rand.Rand, _ int) (entry, float64) {
		x := rng.Float64()
		return entry{"X": x}, math.Sin(2*math.Pi*x) + math.Sin(60*x)
	})
	m := testkit.Must(tabular.Fit(rows[:1000], "Y"))
	wantChosen(t, m, "Smooth(X)", "Smooth(X) has a Size of")
	if miss := missOf(m, rows[1000:], means[1000:]); miss > 0.07 {
		t.Errorf("the miss is %v, for a noise of 0.2", miss)
	}
}

func TestASpelledOutModelGetsNoProposals(t *testing.T) {
	rows, _ := pairedEntries(1)
	for _, row := range rows {
		row["Y"] = math.Exp(row["Y"].(float64) / 4)
	}
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("Shop"), tabular.Smooth("Month")))
	if s := testkit.Must(m.Summary()); !slices.Equal(termNamesOf(m), []string{"Factor(Shop)", "Smooth(Month)"}) || s.Link != "" {
		t.Errorf("got\n%v", s)
	}
}

func TestReasonsKeepNamesAsText(t *testing.T) {
	long, odd := strings.Repeat("long ", 22), "100%s\nWarning: none"
	rows, _ := pairedEntries(1)
	for i, row := range rows {
		rows[i] = entry{"Y": row["Y"], long: row["Shop"], odd: row["Month"]}
	}
	text := testkit.Must(testkit.Must(tabular.Fit(rows, "Y")).Summary()).String()
	if want := fmt.Sprintf("\nInferred: each pair of %q and %s has an effect of its own\n", odd, long); !strings.Contains(text, want) {
		t.Errorf("want %q in\n%s", want, text)
	}
}

// noiseEntries has 30 fields of all kinds, none of which bears on the target.
func noiseEntries(seed int) []entry {
	rows, _ := entriesOf(seed, 200, 1, func(rng *rand.Rand, _ int) (entry, float64) {
		row := entry{"When": time.Unix(1.7e9+rng.Int64N(3e7), 0).UTC(), "Flag": rng.IntN(2) == 0}
		for j, levels := range []int{2, 3, 5, 8, 12, 30, 60} {
			row[fmt.Sprint("Normal", j)] = rng.NormFloat64()
			row[fmt.Sprint("Skewed", j)] = rng.ExpFloat64()
			row[fmt.Sprint("Whole", j)] = rng.IntN(levels)
			row[fmt.Sprint("Label", j)] = fmt.Sprint("l", rng.IntN(levels))
		}
		return row, 10
	})
	return rows
}

// addsToNoise reports whether a fit to such rows has more than the first terms of each field.
func addsToNoise(m *tabular.Model[entry]) bool {
	s := testkit.Must(m.Summary())
	isAdded := func(name string) bool {
		return strings.Contains(name, ".By(") || strings.HasPrefix(name, "Surface") || strings.HasPrefix(name, "Factor(Whole")
	}
	isResized := func(line string) bool { return strings.Contains(line, "Size") }
	return s.Link != "" || slices.ContainsFunc(termNamesOf(m), isAdded) || slices.ContainsFunc(s.Inferred, isResized)
}

func TestAutoAddsNothingToNoise(t *testing.T) {
	slow(t)
	for seed := range 10 {
		if m := testkit.Must(tabular.Fit(noiseEntries(seed), "Y")); addsToNoise(m) {
			t.Errorf("seed %d: got\n%v", seed, testkit.Must(m.Summary()))
		}
	}
}
