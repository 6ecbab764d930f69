package scoring

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/outcome"
)

var unitNormal = distuv.UnitNormal

func wantCRPS(t *testing.T, d Dist, y, want float64) {
	t.Helper()
	if got := CRPS(d, y); !(math.Abs(got-want) <= 1e-3*want) {
		t.Errorf("the CRPS of %+v at %v is %v, want %v", d, y, got, want)
	}
}

func normalCRPS(z float64) float64 {
	return z*(2*unitNormal.CDF(z)-1) + 2*unitNormal.Prob(z) - 1/math.SqrtPi
}

func TestCRPSOfNormalAndStudentT(t *testing.T) {
	for z := -30.0; z < 30; z += 0.037 {
		for _, scale := range []float64{1e-9, 1, 7e100} {
			wantCRPS(t, blr.Dist{Mean: 3 * scale, Scale: scale}, (3+z)*scale, scale*normalCRPS(z))
		}
		for _, dof := range []float64{1.2, 3, 20} {
			d := distuv.StudentsT{Sigma: 1, Nu: dof}
			pairs := 2 * math.Sqrt(dof) / (dof - 1) * mathext.Beta(0.5, dof-0.5) / square(mathext.Beta(0.5, dof/2))
			wantCRPS(t, blr.Dist{Scale: 1, DoF: dof}, z, z*(2*d.CDF(z)-1)+2*d.Prob(z)*(dof+z*z)/(dof-1)-pairs)
		}
	}
	wantCRPS(t, blr.Dist{Scale: 1}, 1e12, 1e12)
	for _, y := range []float64{-1, 2, 2.5, 9} {
		wantCRPS(t, blr.Dist{Mean: 2}, y, math.Abs(y-2))
		wantCRPS(t, blr.Dist{Mean: 2.25}, y, math.Abs(y-2.25))
	}
}

func TestCRPSOfLogNormal(t *testing.T) {
	for _, s := range []float64{0.1, 1, 3} {
		d := outcome.Positive(blr.Dist{Scale: s}, blr.Dist{}, 1, s*s)
		for z := -5.0; z < 5; z += 0.03 {
			y := math.Exp(s * z)
			wantCRPS(t, d, y, y*(2*unitNormal.CDF(z)-1)-2*math.Exp(s*s/2)*(unitNormal.CDF(z-s)-unitNormal.CDF(-s/math.Sqrt2)))
		}
	}
}

func TestCRPSIsNotRuledByADivergentTail(t *testing.T) {
	d := outcome.Positive(blr.Dist{Scale: 0.3, DoF: 2}, blr.Dist{}, 1, 1)
	// The quartiles are 0.78 and 1.28.
	if got := CRPS(d, 1); !(0.05 < got && got < 0.25) {
		t.Errorf("the CRPS at the median is %v", got)
	}
}

func TestCRPSOfACoin(t *testing.T) {
	for _, p := range []float64{1e-4, 0.3, 0.5, 0.99} {
		d := outcome.Binomial(blr.Dist{Mean: math.Log(p / (1 - p))}, 1)
		wantCRPS(t, d, 0, p*p)
		wantCRPS(t, d, 1, square(1-p))
	}
}

func poisson(mean float64) outcome.Dist { return outcome.Counts(blr.Dist{Mean: math.Log(mean)}, 0, 0) }

func TestCRPSOfPoisson(t *testing.T) {
	for _, mean := range []float64{0.02, 0.7, 4, 30, 900, 1e5} {
		d := distuv.Poisson{Lambda: mean}
		// Half the mean distance of two draws is λ·exp(−2λ)·(I₀(2λ) + I₁(2λ)), and each Bessel function is a mean over a circle.
		const nodes = 20000
		var pairs float64
		for k := range nodes {
			c := math.Cos(2 * math.Pi * float64(k) / nodes)
			pairs += mean * math.Exp(2*mean*(c-1)) * (1 + c) / nodes
		}
		for z := -6.0; z < 9; z += 0.23 {
			k := max(0, math.Round(mean+z*math.Sqrt(mean)))
			for _, y := range []float64{k, k + 0.3} {
				wantCRPS(t, poisson(mean), y, (y-mean)*(2*d.CDF(k)-1)+2*mean*d.Prob(k)-pairs)
			}
		}
	}
}

// zeroInflated sets a share of a distribution's values to 0.
type zeroInflated struct {
	distuv.Gamma
	zeros float64
}

// Quantile and CDF round the other values down to whole numbers.
func (z zeroInflated) Quantile(p float64) float64 {
	return math.Floor(z.Gamma.Quantile(max(0, p-z.zeros) / (1 - z.zeros)))
}

func (z zeroInflated) CDF(y float64) float64 {
	if y < 0 {
		return 0
	}
	return z.zeros + (1-z.zeros)*z.Gamma.CDF(math.Floor(y)+1)
}

func TestCRPSOfCountsWithManyZeros(t *testing.T) {
	for _, zeros := range []float64{0, 0.25, 0.9} {
		for _, mean := range []float64{5, 300} {
			d := zeroInflated{distuv.Gamma{Alpha: 3, Beta: 3 / mean}, zeros}
			var want float64
			for k := 0.0; k < 20*mean; k++ {
				want += square(1 - d.CDF(k))
			}
			for y := 0.0; y < 4*mean; y++ {
				wantCRPS(t, d, y, want)
				want += 2*d.CDF(y) - 1
			}
		}
	}
}

// clamped is a uniform distribution whose ends, beyond 0 and 1, are gathered into point masses there.
type clamped struct{ distuv.Uniform }

func (c clamped) Quantile(p float64) float64 { return min(1, max(0, c.Uniform.Quantile(p))) }

func (c clamped) CDF(y float64) float64 {
	switch {
	case y < 0:
		return 0
	case y >= 1:
		return 1
	}
	return c.Uniform.CDF(y)
}

func TestCRPSWithPointMasses(t *testing.T) {
	for _, u := range []distuv.Uniform{{Min: -0.3, Max: 1.1}, {Min: -5, Max: 2}, {Min: -100, Max: 1}} {
		width := u.Max - u.Min
		cube := func(x float64) float64 { return x * x * x / (3 * width * width) }
		for k := range 101 {
			y := float64(k) / 100
			wantCRPS(t, clamped{u}, y, cube(y-u.Min)-cube(-u.Min)+cube(u.Max-y)-cube(u.Max-1))
		}
	}
}

func TestMiscalibration(t *testing.T) {
	const n = 2000
	for name, c := range map[string]struct {
		said, truth Dist
		want        float64
	}{
		"normal":       {unitNormal, unitNormal, 0},
		"counts":       {poisson(0.4), poisson(0.4), 0},
		"point masses": {clamped{distuv.Uniform{Min: -2, Max: 2}}, clamped{distuv.Uniform{Min: -2, Max: 2}}, 0},
		"certain":      {blr.Dist{Mean: 1}, blr.Dist{Mean: 1}, 0},
		"shifted":      {unitNormal, blr.Dist{Mean: 1, Scale: 1}, 2*unitNormal.CDF(0.5) - 1},
		"too few 0s":   {poisson(1), poisson(0.5), math.Exp(-0.5) - math.Exp(-1)},
		"all above":    {unitNormal, blr.Dist{Mean: 99}, 1},
		"all below":    {unitNormal, blr.Dist{Mean: -99}, 1},
	} {
		steps := make([]Step, n)
		for i := range steps {
			steps[i] = StepAt(c.said, c.truth.Quantile((float64(i)+0.5)/n))
		}
		if got := Miscalibration(steps); !(math.Abs(got-c.want) < 0.0011) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAUCCountsPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, distinct := range []int{1, 2, 7, 1e9} {
		p := make([]float64, 200)
		events := make([]bool, len(p))
		for i := range p {
			p[i] = (float64(random.IntN(distinct)) + 0.5) / float64(distinct)
			events[i] = random.Float64() < p[i]
		}
		var wins, pairs float64
		for i := range p {
			for j := range p {
				if !events[i] || events[j] {
					continue
				}
				pairs++
				if p[i] > p[j] {
					wins++
				} else if p[i] == p[j] {
					wins += 0.5
				}
			}
		}
		if got := AUC(p, events); !(math.Abs(got-wins/pairs) < 1e-12) {
			t.Errorf("with %d probabilities: got %v, want %v", distinct, got, wins/pairs)
		}
	}
	if got := AUC([]float64{0.1, 0.2}, []bool{true, true}); got != 0.5 {
		t.Errorf("with events alone: got %v, want 0.5", got)
	}
}

func BenchmarkCRPS(b *testing.B) {
	for _, mean := range []float64{0.2, 20, 1e4} {
		b.Run(fmt.Sprint("counts of ", mean), func(b *testing.B) {
			d := outcome.Counts(blr.Dist{Mean: math.Log(mean), Scale: 0.1}, 0.3, 1)
			for b.Loop() {
				CRPS(d, math.Floor(mean))
			}
		})
	}
	b.Run("Student-t", func(b *testing.B) {
		for b.Loop() {
			CRPS(blr.Dist{Scale: 1, DoF: 200}, 0.7)
		}
	})
}
