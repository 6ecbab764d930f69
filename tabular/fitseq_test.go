package tabular_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A logRow is a line of a shop's log.
type logRow struct {
	Y, X, Z, Day, Size float64
	When               time.Time
	Plan, Shop, User   string
}

// A logLaw draws the target of a row, given the effect of its user. It may change the row's other fields too.
type logLaw func(rng *rand.Rand, r *logRow, user float64) float64

func logRows(n, users int, law logLaw) []logRow {
	rng := testkit.Seeded(35)
	effects, rows := testkit.Normals(rng, users), make([]logRow, n)
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range rows {
		user, hour := rng.IntN(users), rng.IntN(40*24)
		r := &rows[i]
		*r = logRow{X: 4*rng.Float64() - 2, Z: rng.Float64(), Day: float64(hour / 24), Size: float64(1 + rng.IntN(6))}
		r.When = start.Add(time.Duration(hour) * time.Hour)
		r.Plan, r.Shop, r.User = fmt.Sprint("p", rng.IntN(3)), fmt.Sprint("s", rng.IntN(6)), fmt.Sprint("u", user)
		r.Y = law(rng, r, effects[user])
	}
	return rows
}

func (r *logRow) shop() float64 { return math.Sin(2 * float64(r.Shop[1])) }

// withNoise adds normal noise to a mean.
func withNoise(mean func(r *logRow, user float64) float64) logLaw {
	return func(rng *rand.Rand, r *logRow, user float64) float64 { return mean(r, user) + rng.NormFloat64() }
}

func logSuccesses(rng *rand.Rand, trials, logOdds float64) (successes float64) {
	for range int(trials) {
		if rng.Float64() < 1/(1+math.Exp(-logOdds)) {
			successes++
		}
	}
	return successes
}

// logCount is negative binomial, with a dispersion of ½.
func logCount(rng *rand.Rand, mean float64) (count float64) {
	for left := mean*(rng.ExpFloat64()+rng.ExpFloat64())/2 - rng.ExpFloat64(); left > 0; left -= rng.ExpFloat64() {
		count++
	}
	return count
}

var (
	curveLaw   = withNoise(func(r *logRow, user float64) float64 { return math.Sin(r.X) + r.Z + r.shop() + user/2 })
	lineLaw    = withNoise(func(r *logRow, _ float64) float64 { return r.X + r.shop() })
	dailyLaw   = withNoise(func(r *logRow, _ float64) float64 { return math.Sin(r.Day/6)*(1+r.shop()) + 0.3*math.Sin(r.Day*r.Day) })
	convertLaw = logLaw(func(rng *rand.Rand, r *logRow, user float64) float64 {
		return logSuccesses(rng, 1, math.Sin(r.X)+user/2-1)
	})
)

// sourceOf counts its passes, unless passes is nil.
func sourceOf[T any](rows []T, passes *int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if passes != nil {
			*passes++
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// gapFromFit returns how far the means of a model are from those of Fit's, in its standard deviations: the
// root mean square over some rows, and the most. It also returns the mean ratio of the standard deviations.
func gapFromFit(m, fit *tabular.Model[logRow], rows []logRow) (typical, most, ratio float64) {
	const count = 100
	for k := range count {
		row := rows[k*(len(rows)-1)/(count-1)]
		got, want := testkit.Must(m.Outcome(row)), testkit.Must(fit.Outcome(row))
		stdDev := func(o tabular.Outcome) float64 {
			low, high := o.MeanInterval(0.6827)
			return (high - low) / 2
		}
		gap := math.Abs(got.Mean()-want.Mean()) / stdDev(want)
		typical += gap * gap / count
		most = max(most, gap)
		ratio += stdDev(got) / stdDev(want) / count
	}
	return math.Sqrt(typical), most, ratio
}

// checkLikeFit fits the rows from a sample of a quarter of them, and returns the model.
func checkLikeFit(t *testing.T, rows []logRow, mostPasses int, parts ...tabular.Part) *tabular.Model[logRow] {
	t.Helper()
	passes := 0
	m, err := tabular.FitSeqBy(len(rows)/4, sourceOf(rows, &passes), "Y", parts...)
	if err != nil {
		t.Fatal(err)
	}
	fit := testkit.Must(tabular.Fit(rows, "Y", parts...))
	// What fills a gap is learned from the sample, so a row with one does not have the terms of Fit's.
	typical, most, ratio := gapFromFit(m, fit, slices.DeleteFunc(slices.Clone(rows), func(r logRow) bool { return math.IsNaN(r.X) }))
	t.Logf("%d passes; the means are %.3f standard deviations from Fit's, and at most %.3f; those are %.3f times Fit's", passes, typical, most, ratio)
	if !(typical < 0.1 && math.Abs(ratio-1) < 0.1) || passes > mostPasses {
		t.Errorf("want within 0.1 of Fit, in at most %d passes", mostPasses)
	}
	got, want := testkit.Must(m.Summary()), testkit.Must(fit.Summary())
	if got.N != want.N || got.Link != want.Link || strings.Contains(fmt.Sprint(got.Warnings), "settle") {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
	return m
}

func partsOf(parts ...tabular.Part) []tabular.Part { return parts }

// logCases have every term, target and setting.
func logCases() []logCase {
	x, curve, shop, user := tabular.Fixed("X"), tabular.Smooth("X").Size(8), tabular.Factor("Shop"), tabular.Factor("User")
	damped := tabular.Trend("Day").Damped()
	slopes := withNoise(func(r *logRow, user float64) float64 { return user + r.X*(1+user/3+math.Sin(40*user)/2) })
	cycle := withNoise(func(r *logRow, _ float64) float64 { return math.Sin(float64(r.When.Hour()) * math.Pi / 12) })
	return []logCase{
		{"Fixed", lineLaw, 2, partsOf(tabular.Fixed("X", "Shop"))},
		{"Linear", lineLaw, 2, partsOf(tabular.Linear("X", "Z"), shop)},
		{"Smooth", curveLaw, 2, partsOf(curve, tabular.Fixed("Z"), shop, user)},
		{"Surface", withNoise(func(r *logRow, _ float64) float64 { return math.Sin(r.X) * r.Z }), 2, partsOf(tabular.Surface("X", "Z").Size(25))},
		{"Seasonal", cycle, 2, partsOf(tabular.Seasonal("When", 86400).Size(3))},
		{"Calendar", cycle, 2, partsOf(tabular.Calendar("When").Size(2))},
		{"Trend", dailyLaw, 2, partsOf(tabular.Trend("Day"))},
		{"Damped", dailyLaw, 2, partsOf(damped)},
		{"Trend by", dailyLaw, 2, partsOf(damped, damped.By("Shop"))},
		{"By", slopes, 2, partsOf(x, user, tabular.Linear("X").By("User"), shop.By("Plan"), tabular.Smooth("Z").Size(4).By("Plan"))},
		{"Correlated", slopes, 2, partsOf(x, tabular.Correlated("User", "X"))},
		{"Weight", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			r.Size-- // Some rows are absent.
			return r.X + r.shop() + rng.NormFloat64()/math.Sqrt(max(1, r.Size))
		}, 2, partsOf(x, shop, tabular.Weight("Size"))},
		{"Robust", func(rng *rand.Rand, r *logRow, user float64) float64 {
			return r.X + user + rng.NormFloat64()/math.Sqrt((rng.ExpFloat64()+rng.ExpFloat64())/2)
		}, 7, partsOf(x, user, tabular.Robust())},
		{"NoiseBy", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			return r.X + r.shop() + rng.NormFloat64()*math.Exp(r.Z)
		}, 2, partsOf(x, shop, tabular.NoiseBy(tabular.Fixed("Z")))},
		{"AllowMissing", func(rng *rand.Rand, r *logRow, user float64) float64 {
			y := lineLaw(rng, r, user)
			if rng.IntN(10) == 0 {
				r.X = math.NaN()
			}
			return y
		}, 2, partsOf(x, shop, tabular.AllowMissing())},
		{"Positive", func(rng *rand.Rand, r *logRow, user float64) float64 {
			return math.Exp(curveLaw(rng, r, user) / 3)
		}, 3, partsOf(curve, shop, user, tabular.Positive())},
		{"Positive and skewed", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			return math.Exp(r.X) * rng.ExpFloat64()
		}, 3, partsOf(x, tabular.Positive())},
		{"Binary", convertLaw, 6, partsOf(curve, shop, user, tabular.Binary())},
		{"Binary trend", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			return logSuccesses(rng, 1, math.Sin(r.Day/6)+0.3*math.Sin(r.Day*r.Day))
		}, 6, partsOf(damped, tabular.Binary())},
		{"Binomial", func(rng *rand.Rand, r *logRow, user float64) float64 {
			return logSuccesses(rng, r.Size, r.X/2+user/2)
		}, 6, partsOf(x, user, tabular.Binomial("Size"))},
		{"Exposure", func(rng *rand.Rand, r *logRow, user float64) float64 {
			return logCount(rng, r.Size*math.Exp(r.X/2+user/2-1))
		}, 6, partsOf(x, user, tabular.Counts(), tabular.Exposure("Size"))},
		{"Counts trend", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			return logCount(rng, math.Exp(math.Sin(r.Day/6)+0.3*math.Sin(r.Day*r.Day)))
		}, 6, partsOf(damped, tabular.Counts())},
		{"Auto", lineLaw, 2, partsOf(tabular.Auto("Z", "Day", "When", "Size", "Plan", "User"))},
		{"Auto of 0 or 1", func(rng *rand.Rand, r *logRow, _ float64) float64 {
			return logSuccesses(rng, 1, math.Sin(r.X))
		}, 6, partsOf(tabular.Auto("Z", "Day", "When", "Size", "Plan", "Shop", "User"))},
	}
}

type logCase struct {
	name   string
	law    logLaw
	passes int
	parts  []tabular.Part
}

func TestFitSeqBeyondItsSample(t *testing.T) {
	slow(t)
	for _, c := range logCases() {
		t.Run(c.name, func(t *testing.T) {
			rows := logRows(6000, 60, c.law)
			checkServes(t, checkLikeFit(t, rows, c.passes, c.parts...), rows)
		})
	}
}

// checkServes asks a model, once it has been saved and loaded, for all that one from Fit can do.
func checkServes(t *testing.T, m *tabular.Model[logRow], rows []logRow) {
	t.Helper()
	row := rows[slices.IndexFunc(rows, func(r logRow) bool { return r.Day == 39 && r.Size > 0 && !math.IsNaN(r.X) })]
	loaded := new(tabular.Model[logRow])
	testkit.OK(loaded.UnmarshalBinary(testkit.Must(m.MarshalBinary())))
	testkit.CheckClose(t, "loaded", meansAndBands(loaded, []logRow{row}), meansAndBands(m, []logRow{row}), 1e-9)
	want := testkit.Must(m.Outcome(row))
	testkit.CheckNear(t, "total", testkit.Must(loaded.Total([]logRow{row, row})).Mean(), 2*want.Mean(), 1e-9)
	testkit.Must(loaded.Explain(row))
	testkit.Must(loaded.Sample(nil, []logRow{row}, rand.NewPCG(1, 1)))

	online := testkit.Must(loaded.Online())
	testkit.OK(online.Add(row))
	low, high := want.MeanInterval(0.95)
	if got := testkit.Must(testkit.Must(online.Model()).Outcome(row)).Mean(); !(low < got && got < high) {
		t.Errorf("one more row online gave the mean %v, want %v to %v", got, low, high)
	}
}

func TestFitSeqWithinItsSampleIsFit(t *testing.T) {
	for _, c := range logCases() {
		rows, passes := logRows(150, 8, c.law), 0
		m := testkit.Must(tabular.FitSeq(sourceOf(rows, &passes), "Y", c.parts...))
		fit := testkit.Must(tabular.Fit(rows, "Y", c.parts...))
		if passes != 1 || !bytes.Equal(testkit.Must(m.MarshalBinary()), testkit.Must(fit.MarshalBinary())) {
			t.Errorf("%s: got %v in %d passes, want %v in 1", c.name, m, passes, fit)
		}
	}
}

func TestFitSeqOfSortedRows(t *testing.T) {
	orders := map[string]func(a, b logRow) int{
		"time":   func(a, b logRow) int { return a.When.Compare(b.When) },
		"level":  func(a, b logRow) int { return strings.Compare(a.Shop+a.User, b.Shop+b.User) },
		"target": func(a, b logRow) int { return cmp.Compare(a.Y, b.Y) },
	}
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			// Most users have a few rows, and one shop and the last day have only one.
			rows := logRows(4000, 800, func(rng *rand.Rand, r *logRow, user float64) float64 {
				return r.Day/20 + curveLaw(rng, r, user)
			})
			rows[7].Shop, rows[9].Day = "s9", 60
			slices.SortFunc(rows, order)
			m := checkLikeFit(t, rows, 2, tabular.Smooth("X").Size(8), tabular.Fixed("Shop", "Day"), tabular.Factor("User"))
			for _, row := range rows {
				if field := testkit.Must(m.Outcome(row)).Unfamiliar(); field != "" {
					t.Fatalf("%s is unfamiliar in the training row %+v", field, row)
				}
			}
		})
	}
}

func TestFitSeqOfRareTargets(t *testing.T) {
	slow(t)
	rare := func(rng *rand.Rand, r *logRow, _ float64) float64 { return logSuccesses(rng, 1, r.X/2-6.3) }
	for _, c := range []logCase{
		{"events", rare, 6, partsOf(tabular.Binary())},
		{"failures", func(rng *rand.Rand, r *logRow, _ float64) float64 { return 1 - rare(rng, r, 0) }, 6, partsOf(tabular.Binary())},
		{"failed trials", func(rng *rand.Rand, r *logRow, _ float64) float64 { return r.Size - rare(rng, r, 0) }, 6, partsOf(tabular.Binomial("Size"))},
		{"counts", rare, 6, partsOf(tabular.Counts())},
		{"zeros", func(rng *rand.Rand, r *logRow, _ float64) float64 { return logCount(rng, math.Exp(3.5+r.X/4)) }, 6, partsOf(tabular.Counts())},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows := logRows(8000, 1, c.law)
			slices.SortStableFunc(rows, func(a, b logRow) int { return cmp.Compare(a.Y, b.Y) })
			checkLikeFit(t, rows, c.passes, append(c.parts, tabular.Fixed("X"))...)
		})
	}
}

// A plain step of Newton's would send the users whom the sample took for ordinary far beyond their rates, and then further the other way.
func TestFitSeqOfLevelsFarFromTheRest(t *testing.T) {
	slow(t)
	effect := func(r *logRow, user float64) float64 {
		if r.User < "u11" {
			return 0
		}
		return user - 4.5
	}
	for k, c := range []logCase{
		{"Binary", func(rng *rand.Rand, r *logRow, user float64) float64 { return logSuccesses(rng, 1, effect(r, user)) }, 8, partsOf(tabular.Binary())},
		{"Counts", func(rng *rand.Rand, r *logRow, user float64) float64 {
			return logCount(rng, math.Exp(1+effect(r, user)))
		}, 8, partsOf(tabular.Counts())},
	} {
		rows, passes := logRows(6000, 200-100*k, c.law), 0 // The fit eliminates many levels, and holds a few as dense columns.
		parts := append(c.parts, tabular.Factor("User"))
		m := testkit.Must(tabular.FitSeqBy(200, sourceOf(rows, &passes), "Y", parts...))
		typical, most, _ := gapFromFit(m, testkit.Must(tabular.Fit(rows, "Y", parts...)), rows)
		t.Log(c.name, typical, most, passes)
		if !(typical < 0.1) || passes > c.passes {
			t.Errorf("%s: the means are %v standard deviations from Fit's after %d passes", c.name, typical, passes)
		}
	}
}

func TestFitSeqOfASourceThatReusesItsRow(t *testing.T) {
	type pointed struct {
		Y    float64
		X    *float64
		V    []float64
		Shop string
	}
	rows := logRows(600, 1, lineLaw)
	parts := partsOf(tabular.Fixed("X", "V"), tabular.Factor("Shop"))
	fresh := func(r logRow) pointed { return pointed{r.Y, &r.X, []float64{r.Z, r.Size}, r.Shop} }
	var copies []pointed
	for _, r := range rows {
		copies = append(copies, fresh(r))
	}
	pointer, table := &pointed{X: new(float64), V: make([]float64, 2)}, map[string]any{}
	pointers := func(yield func(*pointed, error) bool) {
		for _, r := range rows {
			pointer.Y, pointer.Shop = r.Y, r.Shop
			*pointer.X = r.X
			copy(pointer.V, []float64{r.Z, r.Size})
			if !yield(pointer, nil) {
				return
			}
		}
	}
	tables := func(yield func(map[string]any, error) bool) {
		for p := range pointers {
			table["Y"], table["Shop"] = p.Y, p.Shop
			table["X"], table["V"] = *p.X, p.V
			if !yield(table, nil) {
				return
			}
		}
	}
	for _, sample := range []int{200, 600} {
		want := testkit.Must(testkit.Must(tabular.FitSeqBy(sample, sourceOf(copies, nil), "Y", parts...)).Summary()).String()
		ofPointers := testkit.Must(testkit.Must(tabular.FitSeqBy(sample, pointers, "Y", parts...)).Summary()).String()
		ofMaps := testkit.Must(testkit.Must(tabular.FitSeqBy(sample, tables, "Y", parts...)).Summary()).String()
		if ofPointers != want || ofMaps != want {
			t.Errorf("got\n%v\nand\n%v\nwant\n%v", ofPointers, ofMaps, want)
		}
	}
}

// laterSource gives some rows on its first pass, and others after it.
func laterSource(first []logRow, later iter.Seq2[logRow, error]) iter.Seq2[logRow, error] {
	next := sourceOf(first, nil)
	return func(yield func(logRow, error) bool) {
		now := next
		next = later
		now(yield)
	}
}

func TestFitSeqOfABadSource(t *testing.T) {
	slow(t)
	rows, errLost := logRows(4000, 4000, lineLaw), errors.New("connection lost")
	for i := range rows {
		rows[i].User = fmt.Sprint("u", i) // more than a first pass remembers
	}
	changed := func(change func(r *logRow)) iter.Seq2[logRow, error] {
		others := slices.Clone(rows)
		change(&others[3500])
		return laterSource(rows, sourceOf(others, nil))
	}
	failing := func(yield func(logRow, error) bool) {
		if yield(rows[0], nil) && yield(logRow{}, errLost) {
			t.Error("the fit went on after an error")
		}
	}
	endless := func(yield func(logRow, error) bool) {
		for yield(rows[0], nil) {
		}
	}
	backward := slices.Clone(rows)
	slices.Reverse(backward)
	for _, c := range []struct {
		source iter.Seq2[logRow, error]
		want   error
		says   string
	}{
		{nil, blr.ErrNoData, "nil"},
		{sourceOf([]logRow{}, nil), blr.ErrNoData, "no rows"},
		{failing, errLost, "row 1"},
		{laterSource(rows, failing), errLost, "row 1"},
		{laterSource(rows, sourceOf([]logRow{}, nil)), blr.ErrNoData, "query again"},
		{laterSource(rows, sourceOf(rows[1:], nil)), blr.ErrOption, "3999"},
		{laterSource(rows, endless), blr.ErrOption, "more"},
		{changed(func(r *logRow) { r.Y++ }), blr.ErrOption, `"Y"`},
		{changed(func(r *logRow) { r.X /= 2 }), blr.ErrOption, `"X"`},
		{changed(func(r *logRow) { r.Shop = "other" }), blr.ErrOption, `"Shop"`},
		{changed(func(r *logRow) { r.User = "u0" }), blr.ErrOption, `"User"`},
		{changed(func(r *logRow) { r.Z++ }), nil, ""},
		{laterSource(rows, sourceOf(backward, nil)), nil, ""},
	} {
		m, err := tabular.FitSeqBy(200, c.source, "Y", tabular.Fixed("X"), tabular.Factor("Shop"), tabular.Factor("User"))
		if !errors.Is(err, c.want) || !strings.Contains(fmt.Sprint(err), c.says) || (m == nil) == (err == nil) {
			t.Errorf("got %v, want %v with %q", err, c.want, c.says)
		}
	}
}

func TestFitSeqNamesABadRow(t *testing.T) {
	for _, c := range []struct {
		field string
		spoil func(r *logRow)
	}{
		{"Y", func(r *logRow) { r.Y = math.NaN() }},
		{"Y", func(r *logRow) { r.Y = 0.5 }},
		{"Y", func(r *logRow) { r.Y = r.Size + 1 }}, // Only a later pass finds this one.
		{"X", func(r *logRow) { r.X = math.NaN() }},
		{"X", func(r *logRow) { r.X = math.Inf(1) }},
		{"Size", func(r *logRow) { r.Size = -1 }},
	} {
		for _, sample := range []int{100, 1000} {
			rows := logRows(1000, 1, func(rng *rand.Rand, r *logRow, _ float64) float64 { return logSuccesses(rng, r.Size, r.X) })
			c.spoil(&rows[777])
			_, err := tabular.FitSeqBy(sample, sourceOf(rows, nil), "Y", tabular.Fixed("X"), tabular.Binomial("Size"))
			var bad *tabular.RowError
			if !errors.As(err, &bad) || bad.Row != 777 || bad.Field != c.field || !strings.Contains(err.Error(), "777") {
				t.Errorf("got %#v, %v, want row 777 and field %s", bad, err, c.field)
			}
		}
	}
}

func TestFitSeqReportsAndStops(t *testing.T) {
	rows, passes := logRows(3000, 10, convertLaw), 0
	fit := func(source iter.Seq2[logRow, error], more tabular.Part) error {
		_, err := tabular.FitSeqBy(300, source, "Y", tabular.Fixed("X"), tabular.Factor("User"), tabular.Binary(), more)
		return err
	}
	var fractions []float64
	testkit.OK(fit(sourceOf(rows, &passes), tabular.With(blr.Progress(func(fraction float64) error {
		fractions = append(fractions, fraction)
		return nil
	}))))
	if !slices.IsSorted(fractions) || fractions[0] != 0 || slices.Index(fractions, 1) != len(fractions)-1 || len(slices.Compact(fractions)) < 3*passes {
		t.Errorf("got the progress %v", fractions)
	}
	for stopAt := range passes {
		ctx, cancel := context.WithCancel(t.Context())
		given := 0
		err := fit(func(yield func(logRow, error) bool) {
			for _, row := range rows {
				given++
				if given == stopAt*len(rows)+10 {
					cancel()
				}
				if !yield(row, nil) {
					return
				}
			}
		}, tabular.Context(ctx))
		cancel()
		if !errors.Is(err, context.Canceled) || given >= (stopAt+1)*len(rows) {
			t.Errorf("cancelled in pass %d, got %v after %d rows", stopAt+1, err, given)
		}
	}
}
