package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A shopVisit has a target Y of any kind, whose expected value is mean.
type shopVisit struct {
	X, Size, W, Y float64
	Arm, Shop     string
	mean          float64
}

// A targetKind simulates the targets that its parts fit.
type targetKind struct {
	name    string
	parts   []tabular.Part
	isWhole bool
	draw    func(rng *rand.Rand, v *shopVisit, eta float64)
}

func logNormalVisit(rng *rand.Rand, v *shopVisit, eta, sd float64) {
	v.mean, v.Y = math.Exp(eta+sd*sd/2), math.Exp(eta+sd*rng.NormFloat64())
}

func binomialVisit(rng *rand.Rand, v *shopVisit, eta float64) {
	p := 1 / (1 + math.Exp(-eta))
	v.mean, v.Y = v.Size*p, distuv.Binomial{N: v.Size, P: p, Src: rng}.Rand()
}

var targetKinds = []targetKind{
	{"plain", nil, false, func(rng *rand.Rand, v *shopVisit, eta float64) { v.mean, v.Y = eta, eta+rng.NormFloat64() }},
	{"Binary", []tabular.Part{tabular.Binary()}, true, func(rng *rand.Rand, v *shopVisit, eta float64) {
		v.Size = 1
		binomialVisit(rng, v, eta)
	}},
	{"Binomial", []tabular.Part{tabular.Binomial("Size")}, true, binomialVisit},
	{"Counts", []tabular.Part{tabular.Counts(), tabular.Exposure("Size")}, true, func(rng *rand.Rand, v *shopVisit, eta float64) {
		v.mean = v.Size * math.Exp(eta)
		v.Y = distuv.Poisson{Lambda: v.mean * distuv.Gamma{Alpha: 3, Beta: 3, Src: rng}.Rand(), Src: rng}.Rand()
	}},
	{"Positive", []tabular.Part{tabular.Positive()}, false, func(rng *rand.Rand, v *shopVisit, eta float64) { logNormalVisit(rng, v, eta, 0.7) }},
	{"Positive with NoiseBy", []tabular.Part{tabular.Positive(), tabular.NoiseBy(tabular.Fixed("Arm"))}, false, func(rng *rand.Rand, v *shopVisit, eta float64) {
		logNormalVisit(rng, v, eta, map[string]float64{"a": 0.5, "b": 1}[v.Arm])
	}},
}

// A market draws visits to shops, each of which keeps its effect.
type market struct {
	targetKind
	rng     *rand.Rand
	effects map[string]float64
}

func newMarket(kind targetKind, seed uint64) *market {
	return &market{kind, rand.New(rand.NewPCG(seed, 22)), map[string]float64{}}
}

// visits returns n of them, to so many shops whose names have the prefix.
func (k *market) visits(n int, prefix string, shops int) []shopVisit {
	rows := make([]shopVisit, n)
	for i := range rows {
		rows[i] = k.in(shopVisit{X: k.rng.NormFloat64(), Size: float64(1 + k.rng.IntN(8)), W: 1, Shop: fmt.Sprint(prefix, i%shops)}, []string{"a", "b"}[k.rng.IntN(2)])
	}
	return rows
}

// in returns a visit in the given arm, with a new target.
func (k *market) in(v shopVisit, arm string) shopVisit {
	if _, ok := k.effects[v.Shop]; !ok {
		k.effects[v.Shop] = 0.7 * k.rng.NormFloat64()
	}
	eta := -0.5 + 0.6*v.X + k.effects[v.Shop]
	if v.Arm = arm; arm == "b" {
		eta += 0.4
	}
	k.draw(k.rng, &v, eta)
	return v
}

func (k targetKind) with(parts ...tabular.Part) []tabular.Part {
	return slices.Concat(k.parts, parts, []tabular.Part{tabular.Fixed("X", "Arm"), tabular.Factor("Shop")})
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !scalar.EqualWithinAbsOrRel(got, want, tolerance*1e-3, tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func figuresOf(o tabular.Outcome, y float64) []float64 {
	meanLo, meanHi := o.MeanInterval(0.9)
	lo, hi := o.Interval(0.9)
	return []float64{o.Mean(), meanLo, meanHi, lo, hi, o.Quantile(0.3), o.CDF(y), o.LogProb(y)}
}

func TestPlainOutcomesAgreeWithEachOther(t *testing.T) {
	k := newMarket(targetKinds[0], 1)
	rows, fresh := k.visits(200, "s", 10), slices.Concat(k.visits(5, "s", 10), k.visits(6, "new", 2))
	rows[3].W = 0
	isStudentT := func(o tabular.Outcome) {
		t.Helper()
		p := tabular.StudentT(o)
		meanLo, meanHi := p.Latent().Interval(0.9)
		lo, hi := p.Interval(0.9)
		got := figuresOf(o, 1)
		want := []float64{p.Mean, meanLo, meanHi, lo, hi, p.Quantile(0.3), p.CDF(1), p.LogProb(1)}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for _, parts := range [][]tabular.Part{k.with(tabular.Weight("W")), k.with(tabular.Robust(), tabular.NoiseBy(tabular.Fixed("Arm")))} {
		m := testkit.Must(tabular.Fit(rows, "Y", parts...))
		for i, o := range testkit.Must(m.Outcomes(nil, fresh)) {
			isStudentT(o)
			alone := testkit.Must(m.Outcome(fresh[i]))
			if !slices.Equal(figuresOf(o, 1), figuresOf(alone, 1)) {
				t.Errorf("row %d is %v alone, and %v in a batch", i, alone, o)
			}
			sum := mustStudentT(m.Total(fresh[i : i+1]))
			wantNear(t, "the scale of a sum of one row", sum.Scale, tabular.StudentT(alone).Scale, 1e-12)
		}
		isStudentT(testkit.Must(m.Total(fresh)))
		want := testkit.Must(m.Difference(fresh[0], fresh[6]))
		if d := testkit.Must(m.MeanDifference(fresh[:1], fresh[6:7])); d != want {
			t.Errorf("MeanDifference is %v, want %v", d, want)
		}
		d := testkit.Must(m.MeanDifference(slices.Repeat(fresh[:1], 3), slices.Repeat(fresh[6:7], 7)))
		wantNear(t, "the mean over copies", d.Mean, want.Mean, 1e-12)
		wantNear(t, "the scale over copies", d.Scale, want.Scale, 1e-12)

		// Both kinds of score must skip the row of weight 0.
		crossed := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", foldsOfVisits(rows), parts...))
		var dists []blr.Prediction
		for i, o := range crossed {
			dists = append(dists, tabular.StudentT(o))
			if o.Unfamiliar() == "W" {
				dists[i].Scale = math.Inf(1)
			}
		}
		y := targetsOfVisits(rows)
		scores := testkit.Must(tabular.Score(crossed, y))
		if want := testkit.Must(blr.Score(dists, y)); scores.Scores != want {
			t.Errorf("the scores are %+v, want %+v", scores, want)
		}
	}
}

func targetsOfVisits(rows []shopVisit) (y []float64) {
	for _, v := range rows {
		y = append(y, v.Y)
	}
	return y
}

func foldsOfVisits(rows []shopVisit) (fold []int) {
	for i := range rows {
		fold = append(fold, i%3)
	}
	return fold
}

func TestSumsOfOutcomesCover(t *testing.T) {
	slow(t)
	if testing.Short() || testkit.RaceEnabled {
		t.Skip("it fits each kind many times")
	}
	const fits, shops = 300, 40
	for _, kind := range targetKinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			hits := map[string][]float64{}
			count := func(what string, truth float64) func(lo, hi float64) {
				return func(lo, hi float64) {
					if hits[what] = append(hits[what], 0); lo <= truth && truth <= hi {
						hits[what][len(hits[what])-1] = 1
					}
				}
			}
			sums := func(rows []shopVisit) (mean, y float64) {
				for _, v := range rows {
					mean, y = mean+v.mean, y+v.Y
				}
				return mean, y
			}
			for seed := range uint64(fits) {
				k := newMarket(kind, seed)
				m := testkit.Must(tabular.Fit(k.visits(600, "s", shops), "Y", k.with()...))
				for _, rows := range [][]shopVisit{k.visits(60, "s", shops), k.visits(60, "s", 2), k.visits(60, "one", 1), k.visits(60, "few", 6), k.visits(60, "many", 60)} {
					for _, v := range rows[:3] {
						o := testkit.Must(m.Outcome(v))
						count("a row's mean", v.mean)(o.MeanInterval(0.95))
						count("a row's target", v.Y)(o.Interval(0.95))
					}
					total := testkit.Must(m.Total(rows))
					mean, y := sums(rows)
					count("a total's mean", mean)(total.MeanInterval(0.95))
					count("a total's target", y)(total.Interval(0.95))
					var a, b []shopVisit
					for _, v := range rows {
						a, b = append(a, k.in(v, "a")), append(b, k.in(v, "b"))
					}
					meanA, _ := sums(a)
					meanB, _ := sums(b)
					count("an average effect", (meanB-meanA)/60)(testkit.Must(m.MeanDifference(b, a)).Interval(0.95))
					others := k.visits(30, "other"+rows[len(rows)-1].Shop, 10)
					meanOthers, _ := sums(others)
					count("a difference of shops", mean/60-meanOthers/30)(testkit.Must(m.MeanDifference(rows, others)).Interval(0.95))
				}
			}
			for what, hit := range hits {
				least, most := 0.92, 0.98
				if kind.isWhole && strings.HasSuffix(what, "target") {
					if least = 0.94; what == "a row's target" {
						most = 1
					}
				}
				share := stat.Mean(hit, nil)
				if t.Logf("%s: %.3f", what, share); share < least || share > most {
					t.Errorf("%s is covered in %.3f of the cases, want %v to %v", what, share, least, most)
				}
			}
		})
	}
}

func TestTotalAddsUpItsRows(t *testing.T) {
	for _, kind := range targetKinds {
		k := newMarket(kind, 2)
		m := testkit.Must(tabular.Fit(k.visits(400, "s", 20), "Y", k.with()...))
		rows := slices.Concat(k.visits(10, "s", 20), k.visits(10, "new", 3))
		var want float64
		for i, o := range testkit.Must(m.Outcomes(nil, rows)) {
			if want += o.Mean(); testkit.Must(m.Total(rows[i:i+1])) != o {
				t.Errorf("%s: the total of row %d is not its outcome", kind.name, i)
			}
		}
		total := testkit.Must(m.Total(rows))
		wantNear(t, kind.name+": the total's mean", total.Mean(), want, 1e-8)
		if !reflect.DeepEqual(total, testkit.Must(m.Total(rows))) || total.Unfamiliar() != "Shop" {
			t.Errorf("%s: the total changes between calls, or its unfamiliar field %q is not Shop", kind.name, total.Unfamiliar())
		}
		wantNear(t, kind.name+": Difference", testkit.Must(m.Difference(rows[0], rows[15])).Mean, testkit.Must(m.Outcome(rows[0])).Mean()-testkit.Must(m.Outcome(rows[15])).Mean(), 1e-10)
		if d := testkit.Must(m.MeanDifference(rows, rows)); math.Abs(d.Mean)+d.Scale > 1e-12 {
			t.Errorf("%s: rows differ from themselves by %v", kind.name, d)
		}
		if kind.name == "Binomial" || kind.name == "Counts" { // whose expected values add up exactly as their sizes do
			for _, v := range []shopVisit{rows[0], rows[15]} {
				whole := v
				whole.Size *= 50
				lo, hi := testkit.Must(m.Total(slices.Repeat([]shopVisit{v}, 50))).MeanInterval(0.95)
				wantLo, wantHi := testkit.Must(m.Outcome(whole)).MeanInterval(0.95)
				wantNear(t, kind.name+": the lower end for copies", lo, wantLo, 0.03)
				wantNear(t, kind.name+": the upper end for copies", hi, wantHi, 0.03)
			}
		}
	}
}

func TestSampleHasTheOutcomesUncertainty(t *testing.T) {
	const draws = 3000
	for i, kind := range append(targetKinds, targetKinds[0]) {
		k, shops := newMarket(kind, 3), 15
		if i == len(targetKinds) { // so many that they are eliminated
			shops = 2000
		}
		m := testkit.Must(tabular.Fit(k.visits(max(300, 2*shops), "s", shops), "Y", k.with()...))
		rows := slices.Concat(k.visits(2, "s", 2), k.visits(3, "new", 2))
		rows[1].X, rows[4] = 6, rows[2]
		columns, src := make([][]float64, len(rows)), rand.NewPCG(1, 2)
		var dst []float64
		for range draws {
			dst = testkit.Must(m.Sample(dst, rows, src))
			for i, v := range dst {
				columns[i] = append(columns[i], v)
			}
		}
		if !slices.Equal(columns[2], columns[4]) {
			t.Errorf("%s: equal rows have different draws", kind.name)
		}
		if r := stat.Correlation(columns[2], columns[3], nil); r > 0.25 {
			t.Errorf("%s: two unseen levels have the correlation %v", kind.name, r)
		}
		for i, column := range columns {
			lo, hi := testkit.Must(m.Outcome(rows[i])).MeanInterval(0.8)
			slices.Sort(column)
			for p, end := range map[float64]float64{0.1: lo, 0.9: hi} {
				if share := stat.CDF(end, stat.Empirical, column, nil); math.Abs(share-p) > 4*math.Sqrt(0.09/draws) {
					t.Errorf("%s: %v of the draws of row %d are below its quantile %v", kind.name, share, i, p)
				}
			}
		}
		if len(testkit.Must(m.Sample(nil, rows, nil))) != len(rows) {
			t.Errorf("%s: the global source gives too few draws", kind.name)
		}
	}
}

func wantRefusal(t *testing.T, kind error, words string) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		failsWith(t, err, kind, words)
	}
}

func TestTargetPartsAtTheirLimits(t *testing.T) {
	for _, kind := range targetKinds[1:] {
		rows := newMarket(kind, 4).visits(90, "s", 5)
		m := testkit.Must(tabular.Fit(rows, "Y", kind.with()...))
		wantRefusal(t, blr.ErrNoData, "no rows")(m.Total(nil))
		wantRefusal(t, blr.ErrNoData, "b has 0")(m.MeanDifference(rows, nil))
		for _, x := range []float64{-1e9, 1e9} {
			far := rows[0]
			if far.X = x; !(testkit.Must(m.Outcome(far)).Mean() <= math.MaxFloat64) {
				t.Errorf("%s: the mean at %v is not finite", kind.name, x)
			}
		}
	}
	wantRefusal(t, blr.ErrNoData, "outcomes[0]")(tabular.Score(make([]tabular.Outcome, 1), []float64{0}))
}

func TestSizesOfNewAndAbsentRows(t *testing.T) {
	for _, kind := range targetKinds[2:4] {
		rows := newMarket(kind, 5).visits(90, "s", 5)
		rows[4].Size, rows[4].Y, rows[7].W = 0, 0, 0
		parts := kind.with(tabular.Weight("W"))
		m := testkit.Must(tabular.Fit(rows, "Y", parts...))
		sizes := map[float64]error{0: blr.ErrOption, -1: blr.ErrOption, math.NaN(): blr.ErrNotFinite}
		if kind.name == "Binomial" {
			sizes[1.5] = blr.ErrOption
		}
		for size, want := range sizes {
			bad := []shopVisit{rows[0], rows[1]}
			bad[1].Size = size
			wantRefusal(t, want, `"Size"`)(m.Outcome(bad[1]))
			wantRefusal(t, want, "(row 1)")(m.Outcomes(nil, bad))
			wantRefusal(t, want, "(row 1)")(m.Total(bad))
			wantRefusal(t, want, "(row 1)")(m.Sample(nil, bad, nil))
			wantRefusal(t, want, "(row b[1])")(m.MeanDifference(rows[:1], bad))
		}
		outcomes, y := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", foldsOfVisits(rows), parts...)), targetsOfVisits(rows)
		all := testkit.Must(tabular.Score(outcomes, y))
		outcomes, y = slices.Delete(slices.Delete(outcomes, 7, 8), 4, 5), slices.Delete(slices.Delete(y, 7, 8), 4, 5)
		var logProb float64
		for i, o := range outcomes {
			logProb += o.LogProb(y[i]) / float64(len(y))
		}
		if wantNear(t, "the mean log probability", all.MeanLogProb, logProb, 1e-12); all != testkit.Must(tabular.Score(outcomes, y)) {
			t.Errorf("%s: absent rows change the scores", kind.name)
		}
	}
}

func TestUnfamiliar(t *testing.T) {
	type reading struct {
		Shop             string
		Heat, Gaps, Code float64
		Day, W, Y        float64
		Pair             [2]float64
		At               time.Time
	}
	rng, start := rand.New(rand.NewPCG(6, 22)), time.Date(2024, 1, 1, 0, 0, 0, 0, time.FixedZone("", 2*3600))
	rows := make([]reading, 200)
	for i := range rows {
		rows[i] = reading{fmt.Sprint(i % 4), rng.Float64(), rng.Float64(), rng.Float64(), float64(i), 1, rng.NormFloat64(), [2]float64{rng.Float64(), rng.Float64()}, start.Add(time.Duration(i) * time.Hour)}
	}
	rows[1].Gaps, rows[2].Code, rows[3].At = math.NaN(), -999, rows[3].At.In(time.FixedZone("", -8*3600))
	fitted := testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("Shop"), tabular.Linear("Heat", "Gaps", "Pair"), tabular.Smooth("Code"),
		tabular.Trend("Day"), tabular.Seasonal("At", 86400), tabular.Weight("W"), tabular.AllowMissing()))
	loaded := new(tabular.Model[reading])
	if err := loaded.UnmarshalBinary(testkit.Must(fitted.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	zone := func(seconds int) func(*reading) {
		return func(r *reading) { r.At = r.At.In(time.FixedZone("", seconds)) }
	}
	for _, m := range []*tabular.Model[reading]{fitted, loaded} {
		for i, o := range testkit.Must(m.Outcomes(nil, rows)) {
			if o.Unfamiliar() != "" {
				t.Errorf("%s is unfamiliar in training row %d", o.Unfamiliar(), i)
			}
		}
		for i, c := range []struct {
			want   string
			change func(*reading)
		}{
			{"Shop", func(r *reading) { r.Shop, r.Heat = "new", 2 }},
			{"Heat", func(r *reading) { r.Heat = -0.1 }},
			{"Heat", func(r *reading) { r.Heat = math.NaN() }},
			{"Code", func(r *reading) { r.Code = math.NaN() }},
			{"Code", func(r *reading) { r.Code = 1.1 }},
			{"Pair", func(r *reading) { r.Pair[1] = 3 }},
			{"Day", func(r *reading) { r.Day = math.NaN() }},
			{"At", func(r *reading) { r.At = time.Time{} }},
			{"At", zone(0)},
			{"At", zone(3*3600 + 1800)},
			{"", zone(3 * 3600)},
			{"", zone(-7 * 3600)},
			{"", func(r *reading) { r.Gaps, r.Day, r.W, r.At = math.NaN(), 500, 9, r.At.AddDate(1, 0, 0) }},
		} {
			row := rows[0]
			if c.change(&row); testkit.Must(m.Outcome(row)).Unfamiliar() != c.want {
				t.Errorf("case %d: %q is unfamiliar, want %q", i, testkit.Must(m.Outcome(row)).Unfamiliar(), c.want)
			}
		}
	}
}

func TestOutcomeDoesNotAllocate(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector empties pools")
	}
	for _, kind := range targetKinds {
		k := newMarket(kind, 7)
		m := testkit.Must(tabular.Fit(k.visits(100, "s", 5), "Y", k.with()...))
		row := k.visits(1, "new", 1)[0]
		if n := testing.AllocsPerRun(20, func() {
			o, _ := m.Outcome(row)
			o.Interval(0.95)
		}); n != 0 {
			t.Errorf("%s allocates %v times", kind.name, n)
		}
	}
}
