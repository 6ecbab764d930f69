package outcome

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/blr/blr"
)

func logUniform(r *rand.Rand, lo, hi float64) float64 { return lo * math.Pow(hi/lo, r.Float64()) }

// randomWhole returns a distribution of whole numbers, and a count up to largest that can occur.
// Half of the counts lie near the bulk, and the others anywhere.
func randomWhole(r *rand.Rand, largest float64) (Dist, float64) {
	eta := blr.Dist{Mean: 40*r.Float64() - 20}
	eta.Scale = []float64{0, logUniform(r, 1e-9, 1e-3), logUniform(r, 1e-3, 1), logUniform(r, 1, 40)}[r.IntN(4)]
	y := math.Floor(logUniform(r, 0.3, largest))
	d := Counts(eta, []float64{0, logUniform(r, 1e-12, 1e-3), logUniform(r, 1e-3, 100)}[r.IntN(3)], 1)
	if r.IntN(2) == 0 {
		d = Binomial(eta, max(1, y+math.Floor(logUniform(r, 0.3, 1e8))))
	}
	if r.IntN(2) == 0 {
		a, b := y+0.5, d.failures(y)
		if d.isBounded() {
			b += 0.5
		}
		d.Eta.Mean = d.link(a, b) + min(2*r.NormFloat64()*math.Sqrt(eta.Scale*eta.Scale+1/a+1/b), 20)
		d.Eta.Mean = max(d.Eta.Mean, -60)
	}
	return d, y
}

func TestLogProbMatchesQuadrature(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		largest := 1e4
		if i%30 == 0 {
			largest = 1e7
		}
		d, y := randomWhole(r, largest)
		// The second term is the rounding error of the textbook formula.
		if got, want := d.LogProb(y), bruteLogProb(d, y); !(math.Abs(got-want) <= 1e-10*max(1, -want)+1e-14*y) {
			t.Errorf("%+v: LogProb(%v) = %v, want %v", d, y, got, want)
		}
	}
}

func TestCDFIsTheSumOfTheMasses(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 600 {
		d, y := randomWhole(r, 40)
		var want float64
		for k := 0.0; k <= y; k++ {
			want += math.Exp(bruteLogProb(d, k))
		}
		if got := d.CDF(y + 0.5); !(math.Abs(got-want) <= 1e-9*want+1e-300) {
			t.Errorf("%+v: CDF(%v) = %v, want %v", d, y, got, want)
		}
	}
}

// Tails and masses are integrals of different functions, so each checks the other where sums would be too long.
func TestTailsStepByTheMasses(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 3000 {
		d, y := randomWhole(r, 1e8)
		const run = 10
		if y < run || y == d.Trials {
			continue
		}
		larger, afterY := d.logTails(y)
		smaller, afterStart := d.logTails(y - run)
		if afterStart < larger {
			larger, smaller = afterStart, afterY
		}
		sum := math.Exp(smaller - larger)
		for k := range run {
			sum += math.Exp(d.LogProb(y-float64(k)) - larger)
		}
		if !(math.Abs(math.Log(sum)) <= 1e-10*max(1, -larger)) {
			t.Errorf("%+v: at %v the parts of a tail of exp(%v) add up to %v of it", d, y, larger, sum)
		}
	}
}

func TestLargeCountsHaveTheirClosedForms(t *testing.T) {
	const n = 1e9
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"a symmetric binomial", Binomial(blr.Dist{Scale: 1e-5}, n+1).CDF(n / 2), 0.5},
		{"Ramanujan's Poisson median", Counts(blr.Dist{Mean: math.Log(n)}, 0, 1).CDF(n), 0.5 + 2/(3*math.Sqrt(2*math.Pi*n))},
		{"a geometric", Counts(blr.Dist{Mean: math.Log(n)}, 1, 1).CDF(999), -math.Expm1(-1000 * math.Log1p(1/n))},
		{"a log-normal", Counts(blr.Dist{Mean: 50, Scale: 2}, 0, 1).CDF(math.Exp(34)), math.Erfc(8/math.Sqrt2) / 2},
		{"a log-normal's quantile", Counts(blr.Dist{Scale: 40}, 0, 1).Quantile(0.975), math.Exp(40 * 1.959963984540054)},
		{"a rare success", Binomial(blr.Dist{Mean: -40, Scale: 2}, 5).Mean(), 5 * math.Exp(-38)},
		{"its absence", Binomial(blr.Dist{Mean: -40, Scale: 2}, 5).LogProb(0), -5 * math.Exp(-38)},
		{"no rare event", Counts(blr.Dist{Mean: -40, Scale: 2}, 0.5, 1).LogProb(0), -math.Exp(-38)},
	} {
		if !(math.Abs(c.got/c.want-1) <= 1e-9) {
			t.Errorf("%s: got %v, want %v", c.name, c.got, c.want)
		}
	}
}

func TestBinomialMeanMatchesQuadrature(t *testing.T) {
	for _, m := range []float64{-700, -18, -1, 0, 0.3, 18} {
		for _, s := range []float64{0, 1e-6, 0.3, 1, 4, 4.1, 40} {
			eta := blr.Dist{Mean: m, Scale: s}
			if m == -700 && s < 40 {
				eta.Mean = -70
			}
			if got, want := Binomial(eta, 7).Mean(), 7*math.Exp(bruteLogProb(Binomial(eta, 1), 1)); !(math.Abs(got/want-1) <= 1e-10) {
				t.Errorf("%+v: got %v, want %v", eta, got, want)
			}
		}
	}
}

func TestQuantileIsTheLeastCount(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		d, y := randomWhole(r, 1e8)
		p := []float64{r.Float64(), logUniform(r, 1e-100, 0.1), 1 - logUniform(r, 1e-9, 0.1), min(d.CDF(y), 0.999)}[r.IntN(4)]
		q := d.Quantile(p)
		if !isCount(q) || d.CDF(q) < p || p > 0 && d.CDF(q-max(1, 2e-12*q)) >= p && q < 1e11 {
			t.Errorf("%+v: Quantile(%v) = %v, where the CDF goes from %v to %v", d, p, q, d.CDF(q-1), d.CDF(q))
		}
	}
}

// A row far from the data may have any linear predictor.
func TestExtremePredictorsGiveProbabilities(t *testing.T) {
	for _, m := range []float64{-1e300, -1e15, -1e6, -800, 0, 3, 800, 1e6, 1e15, 1e300} {
		for _, s := range []float64{0, 1e-300, 1e-12, 1, 1e3, 1e9, 1e18, 1e150, 1e300} {
			eta := blr.Dist{Mean: m, Scale: s}
			for _, d := range []Dist{Binomial(eta, 1), Binomial(eta, 1e9), Counts(eta, 0, 4), Counts(eta, 1e-200, 4), Counts(eta, 50, 4)} {
				lo, hi := d.Interval(0.9)
				if mean := d.Mean(); !(0 <= lo && lo <= hi && hi <= d.Trials && 0 <= mean && mean <= math.MaxFloat64) {
					t.Errorf("%+v: the mean is %v and the interval [%v, %v]", d, mean, lo, hi)
				}
				last := 0.0
				for _, y := range []float64{0, 1, 1000, 1e9, 1e15} {
					cdf, logProb := d.CDF(y), d.LogProb(y)
					if !(last-1e-9 <= cdf && cdf <= 1 && math.Exp(logProb) <= cdf-last+1e-9) {
						t.Errorf("%+v: at %v the CDF is %v after %v, and LogProb is %v", d, y, cdf, last, logProb)
					}
					// So wide a predictor alone decides the side.
					if want := (blr.Dist{Mean: m, Scale: s}).CDF(0); s >= 1e18 && y < d.Trials && math.Abs(cdf-want) > 1e-9 {
						t.Errorf("%+v: CDF(%v) = %v, want %v", d, y, cdf, want)
					}
					last = cdf
				}
			}
		}
	}
}

func BenchmarkWhole(b *testing.B) {
	eta := blr.Dist{Mean: 1, Scale: 0.4}
	for _, c := range []struct {
		name string
		d    Dist
		y    float64
	}{
		{"binary", Binomial(eta, 1), 1},
		{"binomial", Binomial(eta, 1e6), 7e5},
		{"counts", Counts(eta, 0.3, 1), 4},
		{"zero", Counts(eta, 0.3, 1), 0},
		{"wide", Counts(blr.Dist{Scale: 40}, 0.3, 1), 4},
	} {
		b.Run(c.name+"/LogProb", func(b *testing.B) {
			for b.Loop() {
				c.d.LogProb(c.y)
			}
		})
		b.Run(c.name+"/Interval", func(b *testing.B) {
			for b.Loop() {
				c.d.Interval(0.95)
			}
		})
	}
}
