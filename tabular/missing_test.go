package tabular_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr/tabular"
)

type gappy struct {
	X, Z, Y float64
	G       string
}

func fitGappy(t *testing.T, rows []gappy, parts ...tabular.Part) *tabular.Model[gappy] {
	t.Helper()
	m, err := tabular.Fit(rows, "Y", parts...)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := json.Marshal(m) // so that every check holds for a loaded model
	loaded := new(tabular.Model[gappy])
	if err == nil {
		err = json.Unmarshal(saved, loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func drawGappy(rng *rand.Rand, n int, correlation, missing float64) (rows []gappy) {
	for range n {
		x := rng.NormFloat64()
		r := gappy{X: x, Z: correlation*x + math.Sqrt(1-correlation*correlation)*rng.NormFloat64(), Y: 3*x + rng.NormFloat64()}
		if rng.Float64() < missing {
			r.X = math.NaN()
		}
		rows = append(rows, r)
	}
	return rows
}

func TestRowsWithAndWithoutAnInputAreBothCovered(t *testing.T) {
	slow(t)
	fixed := tabular.Fixed("X", "Z")
	for name, c := range map[string]struct {
		missing float64
		parts   []tabular.Part
	}{
		"fixed":         {0.2, []tabular.Part{fixed}},
		"mostly":        {0.7, []tabular.Part{fixed}},
		"never missing": {0, []tabular.Part{fixed}},
		"auto":          {0.2, []tabular.Part{tabular.Auto("G")}},
		"robust":        {0.2, []tabular.Part{fixed, tabular.Robust()}},
		"noise by":      {0.2, []tabular.Part{fixed, tabular.NoiseBy(tabular.Linear("Z"))}},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		m := fitGappy(t, drawGappy(rng, 1000, 0.7, c.missing), append(c.parts, tabular.AllowMissing())...)
		for _, missing := range []float64{0, 1} {
			rows, covered, sums := drawGappy(rng, 2000, 0.7, missing), 0.0, 0.0
			for _, r := range rows {
				p := mustStudentT(m.Outcome(r))
				sum := mustStudentT(m.Total([]gappy{r}))
				sums = max(sums, math.Abs(sum.Scale/p.Scale-1))
				if p.Quantile(0.025) < r.Y && r.Y < p.Quantile(0.975) {
					covered += 1 / float64(len(rows))
				}
			}
			if t.Log(name, missing, covered); covered < 0.9 || covered > 0.98 || sums > 1e-9 {
				t.Errorf("%s, missing %v: covered %.3f, and a sum of one row differs by %g", name, missing, covered, sums)
			}
		}
	}
}

func drawWavy(rng *rand.Rand, n int) (rows []gappy) {
	for i := range n {
		x, z := rng.Float64(), rng.Float64()
		rows = append(rows, gappy{x, z, 5*math.Sin(10*x) + 10*z + 0.35*rng.NormFloat64(), fmt.Sprint("g", i%2)})
	}
	return rows
}

func TestFarValuesLeaveTheCurve(t *testing.T) {
	slow(t)
	for name, parts := range map[string][]tabular.Part{
		"smooth":  {tabular.Smooth("X"), tabular.Smooth("Z")},
		"by":      {tabular.Smooth("X").By("G"), tabular.Smooth("Z"), tabular.AllowMissing()},
		"surface": {tabular.Surface("X", "Z").Size(40)},
	} {
		for _, far := range [][]float64{{1e8}, {-999}, {9999, 9999, 9999, 9999, 9999}, {1e5, -999, 1e300, -999}} {
			rng := rand.New(rand.NewPCG(5, 6))
			rows := drawWavy(rng, 300)
			for i, x := range far {
				rows[i].X = x
			}
			m, clean := fitGappy(t, rows, parts...), fitGappy(t, rows[len(far):], parts...)
			var shift, ratio float64
			for _, r := range drawWavy(rng, 100) {
				got := mustStudentT(m.Outcome(r))
				want := mustStudentT(clean.Outcome(r))
				shift += math.Abs(got.Mean-want.Mean) / want.Scale / 100
				ratio += got.Scale / want.Scale / 100
			}
			if t.Log(name, far, shift, ratio); !(shift < 0.1 && math.Abs(ratio-1) < 0.1) {
				t.Errorf("%s, %v: means move by %.3f scales, and scales by a factor of %.3f", name, far, shift, ratio)
			}
			p := mustStudentT(m.Outcome(rows[0]))
			if math.Abs(p.Mean-rows[0].Y) > 3*p.Scale || p.Scale > 10 {
				t.Errorf("%s, %v: the far row has %v", name, far, p)
			}
			if s := strings.Join(strings.Fields(fmt.Sprint(m.Summary())), " "); !strings.Contains(s, `"X" is far`) || !strings.Contains(s, fmt.Sprint(far[0])) {
				t.Errorf("%s, %v: no warning in %s", name, far, s)
			}
			if profile, err := m.Profile("X", 5); name == "smooth" && (err != nil || profile[0].X < 0 || profile[4].X > 1) {
				t.Errorf("%v: the profile is %v, %v", far, profile, err)
			}
		}
	}
}

func TestALineKeepsItsFarValueAndWarns(t *testing.T) {
	rows := drawGappy(rand.New(rand.NewPCG(7, 8)), 100, 0, 0)
	rows[9] = gappy{X: 1e4, Y: 3e4}
	for _, term := range []tabular.Part{tabular.Fixed("X"), tabular.Linear("X"), tabular.Trend("X"), tabular.Smooth("X")} {
		m := fitGappy(t, rows, term)
		for _, x := range []float64{1, 1e4} {
			p, err := m.Outcome(gappy{X: x})
			if err != nil || math.Abs(p.Mean()/(3*x)-1) > 0.1 || !strings.Contains(fmt.Sprint(m.Summary()), "10000") {
				t.Errorf("at %v: %v, %v, with %v", x, p, err, fmt.Sprint(m.Summary()))
			}
		}
	}
}

func TestLongTailsAreNotFar(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for k, draw := range slices.Repeat([]func() float64{
		func() float64 { return math.Exp(10 + 2*rng.NormFloat64()) },
		func() float64 { return math.Pow(rng.Float64(), -1/1.5) },
		func() float64 { return max(0, rng.ExpFloat64()-2) },
		func() float64 { return math.Pow(10, float64(rng.IntN(6))) },
	}, 10) {
		rows := drawWavy(rng, 300)
		for i := range rows {
			rows[i].X = draw()
		}
		if s := fmt.Sprint(fitGappy(t, rows, tabular.Linear("X")).Summary()); strings.Contains(s, "is far") {
			t.Errorf("draw %d: %s", k, s)
		}
	}
}
