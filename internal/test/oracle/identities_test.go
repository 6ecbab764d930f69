package oracle

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func given(v float64) *float64 { return &v }

func randomProblem(n, d int, opts Options) Problem {
	rng := rand.New(rand.NewPCG(uint64(n), uint64(d)))
	p := Problem{X: make([][]float64, n), Y: make([]float64, n), Options: opts}
	for i := range n {
		for range d {
			p.X[i] = append(p.X[i], rng.NormFloat64())
		}
		p.Y[i] = 1 + 2*p.X[i][0] + rng.NormFloat64()
	}
	p.At = p.X[:min(n, 3)]
	return p
}

// The fields that the cases leave out, for a line through three points.
// A = [3 3; 3 7], so A⁻¹ = [7 −3; −3 3]/12, and Xᵀy = (6, 9).
func TestSmallExample(t *testing.T) {
	got := solve(t, Problem{
		X: [][]float64{{0}, {1}, {2}}, Y: list(1, 1, 4), At: [][]float64{{0}, {3}},
		Options: Options{NoiseVar: given(12), PriorVar: given(6), Intercept: true},
	})
	near(t, "Mean", 0, got.Mean, list(1.25, 0.75))
	near(t, "ScaleMatrix", 0, slices.Concat(got.ScaleMatrix...), list(7, -3, -3, 3))
	near(t, "JointLatent", 0, slices.Concat(got.JointLatent...), list(7, -2, -2, 16))
	near(t, "PriorVars", 0, got.PriorVars, list(6))
	near(t, "EffectiveParams, R2", 0, list(got.EffectiveParams, got.R2), list(1.5, 1-2.625/6))
}

// The hat matrix has wᵢ·Var(xᵢᵀφ)/σn² on its diagonal, and R² follows from the fitted values.
func TestFittedValues(t *testing.T) {
	for _, c := range readCases(t) {
		if c.Name[:5] == "hard/" {
			continue // float64 sums would not do
		}
		t.Run(c.Name, func(t *testing.T) {
			c.At = c.X
			got := solve(t, c.Problem)
			weights := c.Options.Weights
			if weights == nil {
				weights = slices.Repeat(list(1), len(c.Y))
			}
			var trace, rss, sumW, sumY, total float64
			for i, w := range weights {
				trace += w * got.JointLatent[i][i] / got.NoiseVar
				rss += w * math.Pow(c.Y[i]-got.PredMean[i], 2)
				total += w * c.Y[i] * c.Y[i]
				sumW, sumY = sumW+w, sumY+w*c.Y[i]
			}
			if c.Options.Intercept {
				total -= sumY * sumY / sumW
			}
			near(t, "EffectiveParams, R2", 1e-13, list(got.EffectiveParams, got.R2), list(trace, 1-rss/total))
		})
	}
}

func TestZeroShapePinsACoefficient(t *testing.T) {
	p := randomProblem(9, 3, Options{Penalty: given(1), Intercept: true, PriorShapeDiag: list(2, 0, 3), PriorMean: list(0, 0.5, 0)})
	without := Problem{Options: Options{Penalty: given(1), Intercept: true, PriorShapeDiag: list(2, 3)}}
	for i, x := range p.X {
		without.X, without.Y = append(without.X, list(x[0], x[2])), append(without.Y, p.Y[i]-0.5*x[1])
	}
	got, want := solve(t, p), solve(t, without)
	near(t, "Mean", 1e-14, got.Mean, slices.Insert(want.Mean, 2, 0.5))
	near(t, "Scale", 1e-14, got.Scale, slices.Insert(want.Scale, 2, 0))
	near(t, "PriorVars", 1e-14, got.PriorVars, slices.Insert(want.PriorVars, 1, 0))
	near(t, "LogEvidence", 1e-14, list(got.LogEvidence), list(want.LogEvidence))

	p.Options = Options{NoiseVar: given(1), PriorShapeDiag: list(0, 0, 0), PriorMean: list(1, 2, 3)}
	got = solve(t, p)
	near(t, "all pinned: Mean", 0, got.Mean, list(1, 2, 3))
	near(t, "all pinned: PredScale", 0, got.PredScale, list(1, 1, 1))
}

// With X diagonal and σn² = 1, yᵢ ~ Normal(0, 1 + xᵢ²/λ), whose density peaks at
// λ = xᵢ²/(yᵢ² − 1). Columns in very different units make two such peaks.
func TestLearnTakesTheHigherPeak(t *testing.T) {
	for _, c := range []struct{ y0, y1, want float64 }{{4, 3, 1e16 / 15}, {4, 9, 2.0 / 79}} {
		p := Problem{X: [][]float64{{1e8, 0}, {0, 1}}, Y: list(c.y0, c.y1), Options: Options{NoiseVar: given(1), MaxEvidence: true}}
		got := solve(t, p)
		near(t, "Penalty", 0.05, list(got.Penalty), list(c.want))
		for exp := -8.0; exp < 27; exp += 0.25 {
			p.Options = Options{NoiseVar: given(1), Penalty: given(math.Pow(10, exp))}
			if other := solve(t, p); other.LogEvidence > got.LogEvidence {
				t.Errorf("λ = %v has more evidence than the learned %v", other.Penalty, got.Penalty)
			}
		}
	}
}

func TestLearnAtTheBounds(t *testing.T) {
	x := [][]float64{{-1}, {0}, {0}, {1}} // ē = 2
	for name, c := range map[string]struct {
		y    []float64
		opts Options
		want float64
	}{
		"constant y":   {list(0.1, 0.1, 0.1, 0.1), Options{Intercept: true}, 2e-24},
		"perfect line": {list(1, 3, 3, 5), Options{Intercept: true}, 2e-24},
		"no signal":    {list(1, 2, -2, 1), Options{MaxEvidence: true}, 2e12},
	} {
		got := solve(t, Problem{X: x, Y: c.y, Options: c.opts})
		near(t, name, 1e-15, list(got.Penalty), list(c.want))
	}
	// Constant columns leave ē = 1 and only the half-Cauchy prior, which peaks at g = 1.
	got := solve(t, Problem{X: [][]float64{{0.1}, {0.1}, {0.1}}, Y: list(1, 2, 4), Options: Options{Intercept: true, Standardize: true}})
	near(t, "constant column", 1e-15, list(got.Penalty), list(1))
}

func TestPerfectFit(t *testing.T) {
	got := solve(t, Problem{X: [][]float64{{1}, {2}, {7}}, Y: list(5, 8, 23), Options: Options{Penalty: given(0), Intercept: true}})
	near(t, "Mean", 0, got.Mean, list(2, 3))
	near(t, "Scale", 0, got.Scale, list(0, 0))
	near(t, "LogEvidence, PriorVars, R2", 0, list(got.LogEvidence, got.PriorVars[0], got.R2), list(math.Inf(1), math.Inf(1), 1))
}

func TestErrors(t *testing.T) {
	flat := Options{Penalty: given(0), Intercept: true}
	for name, c := range map[string]struct {
		p    Problem
		want error
	}{
		"no rows":           {Problem{}, ErrNoData},
		"no weight":         {randomProblem(2, 1, Options{Weights: list(0, 0)}), ErrNoData},
		"no freedom":        {randomProblem(3, 2, flat), ErrNoData},
		"too few rows":      {randomProblem(2, 2, flat), ErrSingular},
		"dependent columns": {Problem{X: [][]float64{{1, 4}, {2, 7}, {4, 13}, {7, 22}}, Y: list(1, 2, 3, 4), Options: flat}, ErrSingular},
		"indefinite shape":  {randomProblem(4, 2, Options{PriorShape: [][]float64{{1, 2}, {2, 1}}}), ErrSingular},
		"ragged":            {Problem{X: [][]float64{{1}, {}}, Y: list(1, 2)}, ErrInput},
		"NaN":               {Problem{X: [][]float64{{1}}, Y: list(math.NaN())}, ErrInput},
		"negative weight":   {randomProblem(2, 1, Options{Weights: list(1, -1)}), ErrInput},
		"conflict":          {randomProblem(4, 1, Options{Penalty: given(0), PriorVar: given(1)}), ErrInput},
	} {
		if _, err := Solve(c.p); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, size := range [][2]int{{60, 12}, {10, 40}, {5000, 30}, {40, 150}} {
		for _, penalty := range []*float64{given(1), nil} {
			p := randomProblem(size[0], size[1], Options{Intercept: true, Penalty: penalty})
			b.Run(fmt.Sprintf("%dx%d/learned=%t", size[0], size[1], penalty == nil), func(b *testing.B) {
				for b.Loop() {
					if _, err := Solve(p); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
