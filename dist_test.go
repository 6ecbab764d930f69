package blr_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/blr/blr"
)

// distCheck wants a relative error of at most tol, and NaN and ±Inf exactly.
func distCheck(t *testing.T, d blr.Dist, method string, arg, got, want, tol float64) {
	t.Helper()
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return
	}
	if math.IsInf(want, 0) || !(math.Abs(got-want) <= tol*math.Abs(want)) {
		t.Errorf("%+v.%s(%g) = %g, want %g", d, method, arg, got, want)
	}
}

func TestDistClosedForms(t *testing.T) {
	// Each tail is P(T > z) for z > 0, written so that it does not cancel.
	normalTail := func(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }
	normalDensity := func(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }
	for _, c := range []struct {
		dof           float64
		tail, density func(z float64) float64
	}{
		{0, normalTail, normalDensity},
		{math.Inf(1), normalTail, normalDensity},
		{1e300, normalTail, normalDensity},
		{
			1,
			func(z float64) float64 { return math.Atan(1/z) / math.Pi },
			func(z float64) float64 { return 1 / (math.Pi * (1 + z*z)) },
		}, {
			2,
			func(z float64) float64 { r := math.Sqrt(2 + z*z); return 1 / (r * (r + z)) },
			func(z float64) float64 { return math.Pow(2+z*z, -1.5) },
		}, {
			4,
			func(z float64) float64 { r := math.Sqrt(4 + z*z); g := 4 / (r * (r + z)); return g * g * (3 - g) / 4 },
			func(z float64) float64 { return 12 * math.Pow(4+z*z, -2.5) },
		},
	} {
		d := blr.Dist{Mean: 3, Scale: 0.25, DoF: c.dof}
		for _, z := range []float64{0x1p-30, 0.125, 1, 1.25, 1.75, 3, 8, 30, 1e3, 1e9, 1e30, 1e55} {
			tail, lo, hi := c.tail(z), d.Mean-d.Scale*z, d.Mean+d.Scale*z
			if tail == 0 {
				continue
			}
			const tol = 3e-13
			distCheck(t, d, "CDF", lo, d.CDF(lo), tail, tol)
			distCheck(t, d, "CDF", hi, d.CDF(hi), 1-tail, tol)
			distCheck(t, d, "Survival", hi, d.Survival(hi), tail, tol)
			distCheck(t, d, "Survival", lo, d.Survival(lo), 1-tail, tol)
			distCheck(t, d, "Quantile", tail, d.Quantile(tail), lo, tol)
			distCheck(t, d, "LogProb", hi, d.LogProb(hi), math.Log(c.density(z)/d.Scale), tol)
			distCheck(t, d, "LogProb", lo, d.LogProb(lo), math.Log(c.density(z)/d.Scale), tol)
		}
	}
}

// The critical values of any statistics textbook, to their three decimals.
func TestDistCriticalValues(t *testing.T) {
	for dof, row := range map[float64][4]float64{
		1:   {6.314, 12.706, 63.657, 636.619},
		3:   {2.353, 3.182, 5.841, 12.924},
		5:   {2.015, 2.571, 4.032, 6.869},
		10:  {1.812, 2.228, 3.169, 4.587},
		30:  {1.697, 2.042, 2.750, 3.646},
		120: {1.658, 1.980, 2.617, 3.373},
		0:   {1.645, 1.960, 2.576, 3.291},
	} {
		d := blr.Dist{Scale: 1, DoF: dof}
		for i, level := range []float64{0.9, 0.95, 0.99, 0.999} {
			lo, hi := d.Interval(level)
			p, tol := (1+level)/2, 0.0005/row[i]
			distCheck(t, d, "Interval", level, lo, -row[i], tol)
			distCheck(t, d, "Interval", level, hi, row[i], tol)
			distCheck(t, d, "Quantile", p, d.Quantile(p), row[i], tol)
		}
	}
}

// For ν = 2, P(|T| ≤ t) = t/√(2+t²).
func TestDistExtremeLevels(t *testing.T) {
	d := blr.Dist{Scale: 1, DoF: 2}
	radius := func(level float64) float64 { return level * math.Sqrt(2/((1-level)*(1+level))) }
	for _, level := range []float64{1e-300, 1e-19, 1e-17, 1e-8, 0.3, 1 - 1e-8, 1 - 1e-14, 1 - 0x1p-53} {
		_, hi := d.Interval(level)
		distCheck(t, d, "Interval", level, hi, radius(level), 1e-14)
	}
	for _, offset := range []float64{0x1p-53, -0x1p-54, 0x1p-30, -0x1p-30, 0.5 - 0x1p-53} {
		distCheck(t, d, "Quantile", 0.5+offset, d.Quantile(0.5+offset), radius(2*offset), 1e-14)
	}
}

// Fisher's expansion of the quantile in 1/ν, about the normal's.
func TestDistLargeDoF(t *testing.T) {
	for _, dof := range []float64{1e7, 1e10, 1e15, 1e20, 1e25} {
		d := blr.Dist{Scale: 1, DoF: dof}
		for _, z := range []float64{-0.5, -2, -4.93, -7.7, -12} {
			p := math.Erfc(-z/math.Sqrt2) / 2
			want := z + z*(z*z+1)/(4*dof) + z*(5*z*z*z*z+16*z*z+3)/(96*dof*dof)
			distCheck(t, d, "Quantile", p, d.Quantile(p), want, 3e-14)
			distCheck(t, d, "CDF", want, d.CDF(want), p, 1e-13)
		}
	}
}

// The answers are ordinary numbers although y − Mean or (y − Mean)/Scale is not.
func TestDistOverflow(t *testing.T) {
	d := blr.Dist{Mean: -1e308, Scale: 1e308, DoF: 1}
	distCheck(t, d, "Survival", 1e308, d.Survival(1e308), math.Atan(0.5)/math.Pi, 1e-14)

	d = blr.Dist{Scale: 0x1p-1000, DoF: 1}
	distCheck(t, d, "LogProb", 0x1p100, d.LogProb(0x1p100), -1200*math.Ln2-math.Log(math.Pi), 1e-14)
	distCheck(t, d, "Quantile", 0x1p-1074, d.Quantile(0x1p-1074), -0x1p74/math.Pi, 1e-12)

	// A far tail is a power of the distance.
	d.DoF = 0.01
	distCheck(t, d, "Survival", 1e300, d.Survival(1e300), d.Survival(1e-200)*1e-5, 1e-13)

	d = blr.Dist{Scale: 1e200, DoF: 4}
	distCheck(t, d, "StdDev", 0, d.StdDev(), 1e200*math.Sqrt2, 1e-15)
}

func TestDistVariance(t *testing.T) {
	inf := math.Inf(1)
	for dof, want := range map[float64]float64{0: 9, inf: 9, 1e300: 9, 4: 18, 2.5: 45, 2: inf, 1: inf, 0.1: inf} {
		d := blr.Dist{Mean: 1, Scale: 3, DoF: dof}
		distCheck(t, d, "Variance", 0, d.Variance(), want, 1e-15)
		distCheck(t, d, "StdDev", 0, d.StdDev(), math.Sqrt(want), 1e-15)
	}
}

func TestDistLimits(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, dof := range []float64{0, 5e-324, 1, 30, inf} {
		for _, c := range []struct{ scale, y, cdf, logProb float64 }{
			{1, -inf, 0, -inf}, {1, inf, 1, -inf}, {1, nan, nan, nan},
			{0, 1.9, 0, -inf}, {0, 2, 1, inf}, {0, 2.1, 1, -inf}, {0, nan, nan, nan},
			{inf, -inf, 0, -inf}, {inf, 7, 0.5, -inf}, {inf, inf, 1, -inf},
		} {
			d := blr.Dist{Mean: 2, Scale: c.scale, DoF: dof}
			distCheck(t, d, "CDF", c.y, d.CDF(c.y), c.cdf, 0)
			distCheck(t, d, "Survival", c.y, d.Survival(c.y), 1-c.cdf, 0)
			distCheck(t, d, "LogProb", c.y, d.LogProb(c.y), c.logProb, 0)
		}
		for _, c := range []struct{ scale, level, radius float64 }{
			{1, 0, 0}, {1, 1, inf}, {1, 1.1, nan}, {1, inf, nan}, {1, nan, nan},
			{0, 0, 0}, {0, 0.5, 0}, {0, 1, 0}, {0, 1.1, nan},
			{inf, 0, 0}, {inf, 0.5, inf}, {inf, 1, inf},
		} {
			d := blr.Dist{Mean: 2, Scale: c.scale, DoF: dof}
			lo, hi := d.Interval(c.level)
			distCheck(t, d, "Interval", c.level, lo, 2-c.radius, 0)
			distCheck(t, d, "Interval", c.level, hi, 2+c.radius, 0)
			p := (1 - c.level) / 2
			distCheck(t, d, "Quantile", p, d.Quantile(p), 2-c.radius, 0)
			distCheck(t, d, "Quantile", 1-p, d.Quantile(1-p), 2+c.radius, 0)
		}
		d := blr.Dist{Mean: 2, Scale: 1, DoF: dof}
		distCheck(t, d, "CDF", 2, d.CDF(2), 0.5, 0)
		lo, hi := d.Interval(-0.1)
		distCheck(t, d, "Interval", -0.1, lo, nan, 0)
		distCheck(t, d, "Interval", -0.1, hi, nan, 0)
		d.Scale = 0
		distCheck(t, d, "Variance", 0, d.Variance(), 0, 0)
		distCheck(t, d, "StdDev", 0, d.StdDev(), 0, 0)
	}
}

func TestDistInvalid(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, d := range []blr.Dist{
		{Scale: -1}, {Scale: nan}, {Scale: -inf}, {DoF: -1}, {Scale: 1, DoF: nan}, {Scale: 1, DoF: -inf},
		{Mean: nan, Scale: 1}, {Mean: inf, Scale: 1},
	} {
		lo, hi := d.Interval(0.5)
		for method, got := range map[string]float64{
			"Variance": d.Variance(), "StdDev": d.StdDev(), "Interval lo": lo, "Interval hi": hi,
			"Quantile": d.Quantile(0.5), "CDF": d.CDF(0.5), "Survival": d.Survival(0.5), "LogProb": d.LogProb(0.5),
		} {
			distCheck(t, d, method, 0.5, got, nan, 0)
		}
	}
}

// Over the whole range of float64, results are in order and so never NaN.
func TestDistMonotone(t *testing.T) {
	sizes := []float64{5e-324, 1e-310, 1e-300, 1e-160, 1e-20, 1e-3, 0.9, 3, 50, 1e8, 1e22, 1e160, 1e300, math.MaxFloat64}
	for _, dof := range append([]float64{0}, sizes...) {
		for _, scale := range sizes {
			d := blr.Dist{Scale: scale, DoF: dof}
			tail, logProb, radius := 0.5, d.LogProb(0), 0.0
			for _, y := range sizes {
				nextTail, nextLogProb := d.Survival(y), d.LogProb(y)
				_, nextRadius := d.Interval(min(y, 1))
				if !(0 <= nextTail && nextTail <= tail && nextLogProb <= logProb && nextRadius >= radius) {
					t.Errorf("%+v at %g: Survival %g after %g, LogProb %g after %g, Interval %g after %g",
						d, y, nextTail, tail, nextLogProb, logProb, nextRadius, radius)
				}
				tail, logProb, radius = nextTail, nextLogProb, nextRadius
			}
		}
	}
}

func TestDistDoesNotAllocate(t *testing.T) {
	for _, dof := range []float64{0, 7} {
		d := blr.Dist{Scale: 1, DoF: dof}
		if n := testing.AllocsPerRun(10, func() { d.LogProb(d.CDF(d.Quantile(0.9))) }); n != 0 {
			t.Errorf("%+v: %g allocations, want none", d, n)
		}
	}
}

func BenchmarkDist(b *testing.B) {
	for _, dof := range []float64{0, 0.5, 1.5, 5, 30, 1e5, 1e15} {
		d := blr.Dist{Scale: 1, DoF: dof}
		run := func(name string, method func(float64) float64, arg float64) {
			b.Run(fmt.Sprintf("%s(%g)/dof=%g", name, arg, dof), func(b *testing.B) {
				for b.Loop() {
					method(arg)
				}
			})
		}
		for _, p := range []float64{1e-300, 1e-14, 0.3, 0.975} {
			run("Quantile", d.Quantile, p)
		}
		run("CDF", d.CDF, 2)
		run("LogProb", d.LogProb, 2)
	}
}
