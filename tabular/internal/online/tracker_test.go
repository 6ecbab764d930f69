package online

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// even is normal noise of one size.
type even struct{ family.Plain }

func (even) Working(o family.Observation, _ family.Row, _, _ float64) (response, weight float64) {
	return o.Y, 1
}

// A panel has rows of a time, a level and a number, in time order. The last level comes only after the fit.
type panel struct {
	rows   [][]float64
	y      []float64
	fitted int // rows
	p      *regression.Predictor
}

func newPanel(levels, times int, isCommon, isBy, isDamped bool) *panel {
	rng, team := testkit.Seeded(levels), parallel.NewTeam(1, nil)
	g := new(panel)
	var time, common float64
	own := make([]float64, levels+1)
	for step := range times {
		time += 0.2 + rng.ExpFloat64()
		common += rng.NormFloat64()
		for _, level := range rng.Perm(levels + step/(times*3/4)) {
			own[level] = 0.9*own[level] + rng.NormFloat64()
			if x := rng.NormFloat64(); rng.IntN(8) > 0 {
				g.rows = append(g.rows, []float64{time, float64(level), x})
				g.y = append(g.y, common+own[level]+float64(level%5)+2*x+0.5*rng.NormFloat64())
			}
		}
		if step == times/2 {
			g.fitted = len(g.y) - 1 // The first new row shares the last time.
		}
	}
	values := linalg.Floats(slices.Concat(g.rows[:g.fitted]...)).Matrix(g.fitted)
	sorted := terms.Sorted(values.Column(0).Hi)
	walk := terms.NewWalk(sorted, times, 1)
	var slope terms.Basis = terms.NewSpline(sorted, 4)
	if isDamped {
		slope = terms.NewSlope(sorted, 4)
	}
	blocks := []terms.Block{{Basis: terms.NewLine(nil, values.Column(2).Hi), Inputs: []int{2}, Term: 1}}
	add := func(term, levels int) {
		for _, basis := range []terms.Basis{slope, walk.Passing(), walk} {
			blocks = append(blocks, terms.Block{Basis: basis, Inputs: []int{0}, Term: term, Group: len(blocks), By: 1, Levels: levels})
		}
	}
	if isCommon {
		add(0, 0)
	}
	if isBy {
		add(0, levels+1)
	}
	blocks = append(blocks, terms.Block{Basis: &terms.Dummies{Count: 1}, Term: 1, Group: len(blocks), By: 1, Levels: levels + 1})
	config := testkit.Must(fit.NewConfig([]blr.Option{blr.NoiseVar(0.25)}, "test", 0))
	problem := regression.Problem{Config: config, Values: values, Terms: []terms.Term{{Kind: terms.KindTrend}, {}}}
	g.p = testkit.Must(problem.Fit(team, blocks, g.y[:g.fitted], nil, fit.Coarse)).Predictor(team)
	return g
}

// kernel returns the prior covariance of the rows, over the noise's. Within the span of the fit, a slope is its columns.
func (g *panel) kernel(rows [][]float64) *mat.Dense {
	w := parallel.Borrow()
	defer w.Return()
	d, first := g.p.Design, g.rows[0][0]
	span := g.rows[g.fitted-1][0] - first
	kernel := mat.NewDense(len(rows), len(rows), nil)
	for k, block := range d.Blocks {
		columns, variance := mat.NewDense(len(rows), d.Width(k), nil), math.Pow(g.p.PriorScale(k), 2)
		for i := 0; i < len(rows) && d.States(k) == nil; i++ {
			d.Fill(w, columns.RawRowView(i), k, rows[i])
		}
		for i, a := range rows {
			for j, b := range rows {
				if block.Levels > 0 && a[1] != b[1] {
					continue
				}
				u, v := (min(a[0], b[0])-first)/span, (max(a[0], b[0])-first)/span
				s, t := max(0, u-1), max(0, v-1)
				own := floats.Dot(columns.RawRowView(i), columns.RawRowView(j))
				switch basis := block.Basis.(type) {
				case *terms.States:
					own = math.Exp((u - v) / basis.TimeConstant())
					if basis.IsWalk() {
						own = u + 1/float64(d.Width(k)-1)
					}
				case *terms.Slope: // the stationary process, less what its start explains
					own += 2*s + math.Exp(-s) + math.Exp(-t) - math.Exp(s-t) - 1 - math.Expm1(-s)*math.Expm1(-t)
				case *terms.Spline: // an integrated walk, in place of the last column
					own += s*s*(3*t-s)/6 - math.Pow(s*t, 1.5)/3
				}
				kernel.Set(i, j, kernel.At(i, j)+variance*own)
			}
		}
	}
	return kernel
}

// krige returns the mean and the standard deviation at some rows, given the first so many, by a dense Gaussian process.
func (g *panel) krige(n int, probes [][]float64) (means, scales []float64) {
	kernel := g.kernel(slices.Concat(g.rows[:n], probes))
	system, sides := mat.NewDense(n+1, n+1, nil), mat.NewDense(n+1, len(probes), nil)
	system.Copy(kernel)
	sides.Copy(kernel.Slice(0, n, n, n+len(probes)))
	for i := range n { // The flat intercept is one more equation.
		system.Set(i, i, 1+system.At(i, i))
		system.Set(i, n, 1)
		system.Set(n, i, 1)
	}
	system.Set(n, n, 0)
	sides.SetRow(n, slices.Repeat([]float64{1}, len(probes)))
	var weights mat.Dense
	if err := weights.Solve(system, sides); err != nil {
		panic(err)
	}
	for k := range probes {
		means = append(means, floats.Dot(g.y[:n], mat.Col(nil, k, &weights)[:n]))
		scales = append(scales, 0.5*math.Sqrt(kernel.At(n+k, n+k)-mat.Dot(weights.ColView(k), sides.ColView(k))))
	}
	return means, scales
}

func TestATrackerIsAGaussianProcess(t *testing.T) {
	for _, c := range []struct {
		levels, times            int
		isCommon, isBy, isDamped bool
		tolerance                float64 // in the process's standard deviations
	}{
		{2, 60, true, false, true, 1e-8},
		{2, 60, true, false, false, 1e-8},
		{3, 40, true, true, true, 1e-8},
		{20, 20, false, true, true, 1e-8},
		{20, 20, false, true, false, 1e-8},
		{20, 20, true, true, true, 0.1}, // Only many levels beside a common trend are approximate.
	} {
		g := newPanel(c.levels, c.times, c.isCommon, c.isBy, c.isDamped)
		var names []string
		for level := range c.levels {
			names = append(names, fmt.Sprintf("%02d", level))
		}
		labels := []*fields.Dictionary{fields.NewDictionary(nil), fields.NewDictionary(names), fields.NewDictionary(nil)}
		tracker := testkit.Must(trackerOf(g.p, labels, family.Result{}))
		labels[1].Add("later")
		x := Borrow()
		compare := func(n int) {
			var probes [][]float64
			for level := range c.levels + 1 {
				for _, ahead := range []float64{0, 1, 30} {
					probes = append(probes, []float64{g.rows[n-1][0] + ahead, float64(level), 1})
				}
			}
			means, scales := g.krige(n, probes)
			snapshot := testkit.Must(tracker.Predictor())
			var worst, worstScale float64
			for k, row := range probes {
				got, saved := tracker.At(x, row), snapshot.At(&x.Scratch, row)
				worst = max(worst, math.Abs(got.Mean-means[k])/scales[k])
				worstScale = max(worstScale, math.Abs(got.Scale/scales[k]-1))
				testkit.CheckClose(t, "the snapshot", []float64{saved.Mean, saved.Scale}, []float64{got.Mean, got.Scale}, 1e-7)
			}
			t.Logf("%+v, %d rows: means within %.2g, and scales within %.2g", c, n, worst, worstScale)
			if !(max(worst, worstScale) <= c.tolerance) {
				t.Errorf("%+v, %d rows: want both within %v", c, n, c.tolerance)
			}
		}
		compare(g.fitted)
		for i := g.fitted; i < len(g.y); i++ {
			tracker.Learn(x, g.rows[i], family.Observation{Y: g.y[i]}, family.Row{}, even{})
		}
		compare(len(g.y))
		x.Return()
	}
}
