package studentt

import (
	"math"
	"math/rand/v2"
	"testing"
)

// near reports whether got is within tol·size of want. It is false for NaN.
func near(got, want, tol, size float64) bool {
	return got == want || math.Abs(got-want) <= tol*math.Abs(size)
}

func logUniform(rng *rand.Rand, lo, hi float64) float64 {
	return math.Exp(math.Log(lo) + rng.Float64()*(math.Log(hi)-math.Log(lo)))
}

// checkAgainstOracle compares all three functions of d at the distance at.
func checkAgainstOracle(t *testing.T, d Dist, o oracle, at float64) {
	t.Helper()
	logTails, logProb := o.at(at)
	if got := d.LogProb(at); !near(got, logProb, 1e-14, logProb) {
		t.Errorf("ν = %g: LogProb(%g) = %g, want %g", d.nu, at, got, logProb)
	}
	if logTails < -744 {
		return
	}
	// The smaller of the tails and the centre must be right to 1e-13, or
	// to the rounding of its logarithm.
	size := min(-logTails, 1)*1e-13 - logTails*1e-15
	if got := d.LogTails(at); !near(got, logTails, 1, size) {
		t.Errorf("ν = %g: LogTails(%g) = %g, want %g", d.nu, at, got, logTails)
	}
	if got := d.Radius(logTails); !near(got, at, 5e-14+2e-15*max(0, math.Log(at/d.rootNu)), at) {
		t.Errorf("ν = %g: Radius(%g) = %g, want %g", d.nu, logTails, got, at)
	}
}

func TestAgainstOracle(t *testing.T) {
	for _, nu := range []float64{
		1e-25, 1e-9, 1e-3, 0.3, 0.999, 1, 1.001, 2.5, 7, 19.9, 20, 33.3, 99, 750.5, 1e5, 1e15, 9e22, 1e23, math.Inf(1),
	} {
		d, o := New(0, 1, nu), newOracle(min(nu, 1e40))
		distances := []float64{1e-200, 1e-9, 0.05, 0.7, 1, 1.0001, 2, 4.9, 9.8, 10, 37}
		if nu < 1000 {
			// Either side of each change of method, and out to where t² overflows.
			for _, r := range []float64{0.3, 0.9999, 1.0001, 1.3, 2.5, 1e3, 1e8, 1e9, 1e40, 1e160, 1e305} {
				distances = append(distances, r*math.Sqrt(nu))
			}
		}
		for _, at := range distances {
			checkAgainstOracle(t, d, o, at)
		}
	}
}

func TestAgainstOracleAtRandom(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		nu := logUniform(rng, 0.01, 100)
		d, o := New(0, 1, nu), newOracle(nu)
		for range 8 {
			checkAgainstOracle(t, d, o, logUniform(rng, 0.05, 100))
		}
	}
}

// As ν → 0, P(|T| ≤ t) → ν·asinh(t/√ν) and the density tends to ν/(2√(ν+t²)).
func TestVanishingNu(t *testing.T) {
	for _, nu := range []float64{1e-30, 1e-150, 1e-300} {
		d := New(0, 1, nu)
		for _, r := range []float64{1e-5, 0.5, 1, 3, 1e5, 1e100} {
			at, logTails := r*math.Sqrt(nu), -nu*math.Asinh(r)
			if got := d.LogTails(at); !near(got, logTails, 1e-14, logTails) {
				t.Errorf("ν = %g: LogTails(%g) = %g, want %g", nu, at, got, logTails)
			}
			if got := d.Radius(logTails); !near(got, at, 1e-13, at) {
				t.Errorf("ν = %g: Radius(%g) = %g, want %g", nu, logTails, got, at)
			}
			if got, want := d.LogProb(at), math.Log(math.Sqrt(nu)/2/math.Hypot(1, r)); !near(got, want, 1e-14, want) {
				t.Errorf("ν = %g: LogProb(%g) = %g, want %g", nu, at, got, want)
			}
		}
	}
}

// However large ν is, the density leaves the normal's once t² nears it.
func TestLogProbAtHugeNu(t *testing.T) {
	for _, nu := range []float64{1e30, 1e300, math.MaxFloat64} {
		if got, want := New(0, 1, nu).LogProb(math.Sqrt(nu)), -nu/2*math.Ln2; !near(got, want, 1e-15, want) {
			t.Errorf("ν = %g: LogProb(√ν) = %g, want %g", nu, got, want)
		}
	}
}

func TestRadiusInvertsLogTails(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 100000 {
		nu, logTails := logUniform(rng, 0.05, 200), -logUniform(rng, 0.01, 744)
		if i%2 == 0 {
			nu, logTails = logUniform(rng, 1e-22, 1e25), -logUniform(rng, 1e-22, 744)
		}
		d := New(0, 1, nu)
		radius := d.Radius(logTails)
		if math.IsInf(radius, 1) {
			if atMax := d.LogTails(math.MaxFloat64); !(atMax > logTails) {
				t.Fatalf("ν = %g: Radius(%g) overflows, but LogTails falls to %g", nu, logTails, atMax)
			}
		} else if got := d.LogTails(radius); !near(got, logTails, 1e-13, logTails) {
			t.Fatalf("ν = %g: LogTails(Radius(%g)) = %g", nu, logTails, got)
		}
	}
}

func TestLog(t *testing.T) {
	for _, exponent := range []int{-1074, -1050, -1023, -1022, -1, 1023} {
		x, want := math.Ldexp(1, exponent), float64(exponent)*math.Ln2
		if got := Log(x); !near(got, want, 4e-16, want) {
			t.Errorf("Log(%g) = %g, want %g", x, got, want)
		}
	}
}
