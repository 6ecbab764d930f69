package studentt

import (
	"math"
	"testing"
)

// Γ(a+n)/Γ(a) is the product a(a+1)…(a+n−1), and likewise downwards.
func TestLogGammaRatioWholeSteps(t *testing.T) {
	const m = arith(256)
	for _, a := range []float64{5e-324, 1e-300, 1e-20, 0.01, 0.5, 1, 3.0000001, 9.99, 10, 11.5, 200.25, 1e8, 1e15, 1e300} {
		for _, n := range []float64{-200, -11, -3, -1, 0, 1, 2, 10, 11, 500} {
			if a+n <= 0 {
				continue
			}
			product := m.of(1)
			for k := min(0, n); k < max(0, n); k++ {
				product = m.mul(product, m.add(m.of(a), m.of(k)))
			}
			want := toFloat(m.log(product))
			if n < 0 {
				want = -want
			}
			if got := LogGammaRatio(a, n); !near(got, want, 2e-15, max(2, math.Abs(want))) {
				t.Errorf("LogGammaRatio(%g, %g) = %g, want %g", a, n, got, want)
			}
		}
	}
}

// For a tiny h the ratio is h·ψ(a), and the digamma function ψ has closed forms.
func TestLogGammaRatioTinySteps(t *testing.T) {
	const euler = 0.577215664901532860606512090082
	for a, digamma := range map[float64]float64{
		0.25:  -euler - math.Pi/2 - 3*math.Ln2,
		0.5:   -euler - 2*math.Ln2,
		1:     -euler,
		11:    -euler + 7381.0/2520,
		1e10:  10*math.Ln10 - 0.5e-10,
		1e300: 300 * math.Ln10,
	} {
		for _, h := range []float64{1e-18, -1e-18, 1e-300} {
			if got, want := LogGammaRatio(a, h), h*digamma; !near(got, want, 4e-15, want) {
				t.Errorf("LogGammaRatio(%g, %g) = %g, want %g", a, h, got, want)
			}
		}
	}
}

// Where h is as large as a, the plain difference does not cancel.
func TestLogGammaRatioLongSteps(t *testing.T) {
	for _, c := range [][2]float64{
		{0.3, 7.7}, {1e-200, 1e-150}, {1e-300, 1e300}, {12.5, 1e9}, {20, 1e200}, {1e300, 1e300}, {1e15, 0.125 - 1e15}, {5.5, -5.4999},
	} {
		top, _ := math.Lgamma(c[0] + c[1])
		bottom, _ := math.Lgamma(c[0])
		if got, want := LogGammaRatio(c[0], c[1]), top-bottom; !near(got, want, 4e-15, want) {
			t.Errorf("LogGammaRatio(%g, %g) = %g, want %g", c[0], c[1], got, want)
		}
	}
}

func TestLogGammaRatioDomain(t *testing.T) {
	for _, c := range [][2]float64{{0, 1}, {-1, 3}, {2, -2}, {math.NaN(), 1}, {1, math.NaN()}} {
		if got := LogGammaRatio(c[0], c[1]); !math.IsNaN(got) {
			t.Errorf("LogGammaRatio(%g, %g) = %g, want NaN", c[0], c[1], got)
		}
	}
}
