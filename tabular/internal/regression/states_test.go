package regression

import (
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
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// A panel of a few series has irregular, repeated and unsorted times. Its fit must be the dense Gaussian process of the same variances.
func TestStatesAreAGaussianProcess(t *testing.T) {
	const rows, levels = 150, 3
	rng, team := testkit.Seeded(1), parallel.NewTeam(1, nil)
	values, y := linalg.NewMatrix(rows, 2, linalg.Float64), make([]float64, rows)
	for i := range y {
		time, level := math.Pow(float64(rng.IntN(41))/40, 2), float64(rng.IntN(levels))
		copy(values.HighRow(i), []float64{time, level})
		y[i] = math.Sin(30*time+level) + 3*time*level + 0.3*rng.NormFloat64()
	}
	times := slices.Compact(terms.Sorted(values.Column(0).Hi))
	walk := terms.NewWalk(times, rows, 1)
	blocks := []terms.Block{
		{Basis: walk, Inputs: []int{0}, By: 1, Levels: levels + 1},
		{Basis: walk.Passing(), Inputs: []int{0}, Group: 1, By: 1, Levels: levels + 1},
	}
	config := testkit.Must(fit.NewConfig([]blr.Option{blr.MaxEvidence()}, "test", 0))
	problem := Problem{Config: config, Values: values, Terms: []terms.Term{{}}}
	p := testkit.Must(problem.Fit(team, blocks, y, nil, fit.Full)).Predictor(team)

	span := times[len(times)-1] - times[0]
	kernel := func(a, b []float64) float64 {
		if a[1] != b[1] {
			return 0
		}
		u, v := (a[0]-times[0])/span, (b[0]-times[0])/span
		shared := max(0, min(u, v)) + max(0, -max(u, v)) + 1/float64(len(times)-1)
		passing := math.Exp(-math.Abs(u-v) / p.Design.States(1).TimeConstant())
		return shared*math.Pow(p.PriorScale(0), 2) + passing*math.Pow(p.PriorScale(1), 2)
	}
	// The flat intercept is one more equation, as in universal kriging.
	system := mat.NewDense(rows+1, rows+1, nil)
	for i := range rows {
		for j := range rows {
			system.Set(i, j, kernel(values.HighRow(i), values.HighRow(j)))
		}
		system.Set(i, i, 1+system.At(i, i))
		system.Set(i, rows, 1)
		system.Set(rows, i, 1)
	}

	s := Borrow()
	defer s.Return()
	for name, sum := range map[string][][]float64{
		"a training time": {values.HighRow(0)},
		"a gap":           {{0.97, 1}},
		"one gap twice":   {{0.96, 1}, {0.98, 1}, {0.5001, 1}},
		"the future":      {{1.01, 0}, {1.05, 0}, {1.5, 0}, {1.05, 2}},
		"the past":        {{-0.02, 0}, {-0.1, 0}},
		"a new level":     {{0.3, fields.Unseen}, {0.99, fields.Unseen}, {1.02, fields.Unseen}},
	} {
		total, side, prior := p.NewSum(), mat.NewVecDense(rows+1, nil), 0.0
		for _, row := range sum {
			p.Expand(s, row)
			total.Add(s, 1)
			for i := range rows {
				side.SetVec(i, side.AtVec(i)+kernel(row, values.HighRow(i)))
			}
			for _, other := range sum {
				prior += kernel(row, other)
			}
		}
		side.SetVec(rows, float64(len(sum)))
		var weights mat.VecDense
		if err := weights.SolveVec(system, side); err != nil {
			t.Fatal(err)
		}
		want := []float64{floats.Dot(y, weights.RawVector().Data[:rows]), math.Sqrt(p.NoiseVar() * (prior - mat.Dot(&weights, side)))}
		got := total.Dist(s, false)
		testkit.CheckClose(t, name, []float64{got.Mean, got.Scale}, want, 1e-8)

		const draws = 2000
		var squares float64
		for range draws {
			draw, deviation := p.NewDraw(rng), 0.0
			for _, row := range sum {
				_, own := draw.At(s, row)
				deviation += own / draw.Mixing
			}
			squares += deviation * deviation / draws
		}
		if ratio := math.Sqrt(squares) / want[1]; math.Abs(ratio-1) > 0.06 {
			t.Errorf("%s: draws have %v times its scale", name, ratio)
		}
	}
}
