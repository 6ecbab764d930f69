package tabular_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func sumsOf(m *tabular.Model[logRow], rows []logRow) *tabular.Sums[logRow] {
	sums := testkit.Must(m.Sums())
	testkit.OK(sums.Add(rows...))
	return sums
}

// meansAndBands returns what a model says of some rows, and of itself.
func meansAndBands(m *tabular.Model[logRow], rows []logRow) []float64 {
	summary := testkit.Must(m.Summary())
	figures := []float64{summary.N, summary.LogEvidence}
	for _, o := range testkit.Must(m.Outcomes(nil, rows)) {
		low, high := o.MeanInterval(0.9)
		figures = append(figures, o.Mean(), low, high)
	}
	return figures
}

// Each shard is saved and loaded on its way, and most have users that the sample lacked.
func TestShardsGiveTheAnswerOfOne(t *testing.T) {
	slow(t)
	const shards = 16
	crossed := logCase{"crossed", convertLaw, 0, partsOf(tabular.Fixed("X"), tabular.Factor("User"), tabular.Factor("When"), tabular.Binary())}
	for _, c := range append(logCases(), crossed) {
		t.Run(c.name, func(t *testing.T) {
			rows := logRows(800, 100, c.law)
			if c.name == "crossed" {
				rows = logRows(2400, 1000, c.law)
			}
			m := testkit.Must(tabular.Fit(rows[:200], "Y", c.parts...))
			want := testkit.Must(sumsOf(m, rows).Fit())

			slices.SortFunc(rows, func(a, b logRow) int { return strings.Compare(b.User, a.User) })
			rng := testkit.Seeded(1)
			var left []*tabular.Sums[logRow]
			for shard := range slices.Chunk(rows, len(rows)/shards) {
				loaded := new(tabular.Sums[logRow])
				testkit.OK(loaded.UnmarshalBinary(testkit.Must(sumsOf(m, shard).MarshalBinary())))
				left = append(left, loaded)
			}
			left = append(left, sumsOf(m, nil))
			for len(left) > 1 {
				rng.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
				testkit.OK(left[1].Merge(left[0]))
				left = left[1:]
			}
			at := slices.DeleteFunc(rows[:30], func(r logRow) bool { return r.Size == 0 })
			got, wanted := meansAndBands(testkit.Must(left[0].Fit()), at), meansAndBands(want, at)
			for k := range got {
				if !(math.Abs(got[k]-wanted[k]) <= 1e-8*max(1, math.Abs(wanted[k]))) {
					t.Fatalf("figure %d is %v, want %v", k, got[k], wanted[k])
				}
			}
		})
	}
}

func TestOnePassIsLeastSquares(t *testing.T) {
	rows := logRows(9000, 1, lineLaw) // more than one batch
	x, y := mat.NewDense(len(rows), 3, nil), mat.NewVecDense(len(rows), nil)
	for i, r := range rows {
		root := math.Sqrt(r.Size)
		x.SetRow(i, []float64{root, root * r.X, root * r.Z})
		y.SetVec(i, root*r.Y)
	}
	var want, residuals mat.VecDense
	testkit.OK(want.SolveVec(x, y))
	residuals.MulVec(x, &want)
	residuals.SubVec(&residuals, y)

	m := testkit.Must(tabular.Fit(rows[:10], "Y", tabular.Fixed("X", "Z"), tabular.Weight("Size"), tabular.Normal()))
	got := testkit.Must(testkit.Must(sumsOf(m, rows).Fit()).Summary())
	for j, c := range got.Fixed {
		testkit.CheckNear(t, c.Name, c.Dist.Mean, want.AtVec(j), 1e-10)
	}
	testkit.CheckNear(t, "noise", got.NoiseScale, residuals.Norm(2)/math.Sqrt(float64(len(rows)-3)), 1e-10)
}

func TestOnePassLearnsNewLevelsAndTheirVariances(t *testing.T) {
	damped := tabular.Trend("Day").Damped()
	for name, parts := range map[string][]tabular.Part{
		"factors": {tabular.Fixed("X", "Z"), tabular.Factor("Shop"), tabular.Factor("User")},
		"cells":   {tabular.Fixed("X", "Z"), tabular.Factor("User"), tabular.Factor("Shop").By("Plan"), tabular.Factor("Plan").By("Shop")},
		"states":  {tabular.Fixed("X", "Z"), tabular.Factor("User"), damped, damped.By("Shop")},
	} {
		rows := logRows(2000, 100, func(rng *rand.Rand, r *logRow, user float64) float64 {
			return curveLaw(rng, r, user) + dailyLaw(rng, r, 0)
		})
		sample := slices.DeleteFunc(slices.Clone(rows), func(r logRow) bool { return r.User < "u6" || r.Shop == "s2" })
		m := testkit.Must(sumsOf(testkit.Must(tabular.Fit(sample, "Y", parts...)), rows).Fit())
		typical, most, ratio := gapFromFit(m, testkit.Must(tabular.Fit(rows, "Y", parts...)), rows)
		t.Log(name, typical, most, ratio)
		if !(most < 0.1 && math.Abs(ratio-1) < 0.05) {
			t.Errorf("%s: the means are up to %v standard deviations from Fit's, and those %v times its own", name, most, ratio)
		}
	}
}

func TestPassesReachFitAndSayWhenTheyHaveNot(t *testing.T) {
	rows, parts := logRows(3000, 30, convertLaw), partsOf(tabular.Fixed("X"), tabular.Factor("User"), tabular.Binary())
	m := testkit.Must(tabular.Fit(rows[:60], "Y", parts...))
	var warns []bool
	for range 4 {
		m = testkit.Must(sumsOf(m, rows).Fit())
		warns = append(warns, strings.Contains(fmt.Sprint(testkit.Must(m.Summary()).Warnings), "another pass"))
	}
	fit := testkit.Must(tabular.Fit(rows, "Y", parts...))
	if _, most, _ := gapFromFit(m, fit, rows); !(most < 0.1) || !warns[0] || warns[3] {
		t.Errorf("the means are up to %v standard deviations from Fit's, with the warnings %v", most, warns)
	}
	if got, want := testkit.Must(m.Summary()).LogEvidence, testkit.Must(fit.Summary()).LogEvidence; !(math.Abs(got-want) < 1) {
		t.Errorf("the log evidence is %v, want %v", got, want)
	}
}

func TestPassesReachATrendFarFromTheSample(t *testing.T) {
	rows := logRows(2000, 1, func(rng *rand.Rand, r *logRow, _ float64) float64 {
		logMean := r.shop()*math.Sin(r.Day/8) - 1
		if r.Shop == "s2" {
			logMean += r.Day / 8
		}
		return logCount(rng, math.Exp(logMean))
	})
	parts := partsOf(tabular.Trend("Day").Damped().By("Shop"), tabular.Counts())
	m := testkit.Must(tabular.Fit(slices.DeleteFunc(slices.Clone(rows), func(r logRow) bool { return r.Shop == "s2" }), "Y", parts...))
	for range 5 {
		m = testkit.Must(sumsOf(m, rows).Fit())
	}
	for _, day := range []float64{5, 20, 35} {
		low, high := testkit.Must(m.Outcome(logRow{Shop: "s2", Day: day})).MeanInterval(0.999)
		want := math.Exp((&logRow{Shop: "s2"}).shop()*math.Sin(day/8) - 1 + day/8)
		if !(low < want && want < high && high < 10*low) {
			t.Errorf("day %v has a mean from %v to %v, want %v", day, low, high, want)
		}
	}
}

func TestAddIsAllOrNone(t *testing.T) {
	rows := logRows(300, 10, dailyLaw)
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("X", "Plan"), tabular.Factor("User"), tabular.Trend("Day")))
	sums := sumsOf(m, rows)
	before := testkit.Must(sums.MarshalBinary())
	for _, c := range []struct {
		field string
		want  error
		spoil func(r *logRow)
	}{
		{"Y", blr.ErrNotFinite, func(r *logRow) { r.Y = math.NaN() }},
		{"Y", blr.ErrNotFinite, func(r *logRow) { r.Y = 1e200 }},
		{"X", blr.ErrNotFinite, func(r *logRow) { r.X = math.NaN() }},
		{"Plan", blr.ErrNoData, func(r *logRow) { r.Plan = "new" }},
		{"Day", blr.ErrOption, func(r *logRow) { r.Day = 50 }},
	} {
		more := slices.Clone(rows[:3])
		more[0].User, more[0].X = "new", 9
		c.spoil(&more[2])
		err := sums.Add(more...)
		var bad *tabular.RowError
		if !errors.As(err, &bad) || bad.Row != 2 || bad.Field != c.field || !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v in row 2 and field %s", err, c.want, c.field)
		}
		if !bytes.Equal(testkit.Must(sums.MarshalBinary()), before) {
			t.Errorf("the sums changed, despite %v", err)
		}
	}
}

func TestSumsRefuseBadCalls(t *testing.T) {
	rows := logRows(100, 10, lineLaw)
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("X"), tabular.Factor("User")))
	other := testkit.Must(tabular.Fit(rows[1:], "Y", tabular.Fixed("X"), tabular.Factor("User")))
	sums, unmade := sumsOf(m, rows), new(tabular.Sums[logRow])
	errOf := func(_ any, err error) error { return err }
	for k, c := range [][2]error{
		{sums.Merge(sumsOf(other, rows)), blr.ErrOption},
		{sums.Merge(sums), blr.ErrOption},
		{sums.Merge(nil), blr.ErrNoData},
		{errOf(sumsOf(m, nil).Fit()), blr.ErrNoData},
		{errOf(sumsOf(m, rows[:1]).Fit()), blr.ErrNoData},
		{errOf(new(tabular.Model[logRow]).Sums()), blr.ErrNoData},
		{unmade.Add(rows...), blr.ErrNoData},
		{errOf(unmade.Fit()), blr.ErrNoData},
		{errOf(unmade.MarshalBinary()), blr.ErrNoData},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("call %d: got %v, want %v", k, c[0], c[1])
		}
	}
}

func TestSavedSums(t *testing.T) {
	rows := logRows(400, 60, convertLaw)
	m := testkit.Must(tabular.Fit(rows[:60], "Y", tabular.Fixed("X"), tabular.Factor("User"), tabular.Binary()))
	model := testkit.Must(m.MarshalBinary())
	for _, added := range [][]logRow{nil, rows[:200]} {
		sums := sumsOf(m, added)
		data, text := testkit.Must(sums.MarshalBinary()), testkit.Must(json.Marshal(sums))
		if string(data[:4]) != "blrs" || binary.LittleEndian.Uint32(data[4:]) != 5 || !bytes.Contains(text, []byte(`"version":5`)) {
			t.Errorf("got the headers %q and %.60s, want version 5", data[:8], text)
		}
		var loaded [2]tabular.Sums[logRow]
		testkit.OK(errors.Join(loaded[0].UnmarshalBinary(data), json.Unmarshal(text, &loaded[1]), sums.Add(rows[200:]...)))
		want := meansAndBands(testkit.Must(sums.Fit()), rows[:9])
		for k := range loaded {
			testkit.OK(loaded[k].Add(rows[200:]...))
			testkit.CheckClose(t, "figures", meansAndBands(testkit.Must(loaded[k].Fit()), rows[:9]), want, 1e-10)
		}

		flipped := slices.Clone(data)
		flipped[len(data)/2] ^= 1
		before := testkit.Must(sums.MarshalBinary())
		for k, err := range []error{
			sums.UnmarshalBinary(flipped), sums.UnmarshalBinary(data[:len(data)-1]), sums.UnmarshalBinary(nil), sums.UnmarshalBinary(model),
			sums.UnmarshalJSON(bytes.Replace(text, []byte(`"observations":`), []byte(`"observations":1`), 1)),
			new(tabular.Model[logRow]).UnmarshalBinary(data), new(tabular.Sums[struct{ X float64 }]).UnmarshalBinary(data),
		} {
			if !errors.Is(err, blr.ErrFormat) || !bytes.Equal(testkit.Must(sums.MarshalBinary()), before) {
				t.Errorf("damage %d: got %v, want ErrFormat and no change", k, err)
			}
		}
	}
	if !bytes.Equal(testkit.Must(m.MarshalBinary()), model) {
		t.Error("the sums changed their model")
	}
}
