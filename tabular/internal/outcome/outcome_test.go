package outcome

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
)

// answers calls every method of d.
func answers(d Dist, p, y float64) [8]float64 {
	meanLo, meanHi := d.MeanInterval(p)
	lo, hi := d.Interval(p)
	return [...]float64{d.Mean(), meanLo, meanHi, lo, hi, d.Quantile(p), d.CDF(y), d.LogProb(y)}
}

func TestPlainAgreesWithThePrediction(t *testing.T) {
	p := blr.Prediction{Dist: blr.Dist{Mean: 3, Scale: 2, DoF: 5}, LatentScale: 0.5}
	meanLo, meanHi := p.Latent().Interval(0.8)
	lo, hi := p.Interval(0.8)
	want := [...]float64{3, meanLo, meanHi, lo, hi, p.Quantile(0.8), p.CDF(-1), p.LogProb(-1)}
	if got := answers(Plain(p), 0.8, -1); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPositiveIsLogNormal(t *testing.T) {
	d := Positive(blr.Dist{Mean: 1, Scale: 0.7}, blr.Dist{Mean: 1.2, Scale: 0.1}, 3.4, 0.5)
	y, mean := distuv.LogNormal{Mu: 1, Sigma: 0.7}, distuv.LogNormal{Mu: 1.2, Sigma: 0.1}
	want := [...]float64{3.4, mean.Quantile(0.1), mean.Quantile(0.9), y.Quantile(0.1), y.Quantile(0.9), y.Quantile(0.8), y.CDF(5), y.LogProb(5)}
	for i, got := range answers(d, 0.8, 5) {
		if !(math.Abs(got/want[i]-1) <= 1e-12) {
			t.Errorf("answer %d is %v, want %v", i, got, want[i])
		}
	}
}

func TestMeansFollowTheLink(t *testing.T) {
	const z = 1.959963984540054
	eta := blr.Dist{Mean: 1, Scale: 2}
	countLo, countHi := Counts(eta, 1, 9).MeanInterval(0.95)
	successLo, successHi := Binomial(eta, 10).MeanInterval(0.95)
	for i, c := range [][2]float64{
		{Counts(eta, 1, 9).Mean(), math.Exp(3)},
		{Counts(eta, 1, 1).Mean(), math.Exp(1.5)},
		{countLo, math.Exp(1 - 2*z)},
		{countHi, math.Exp(1 + 2*z)},
		{successLo / (10 - successLo), math.Exp(1 - 2*z)},
		{successHi / (10 - successHi), math.Exp(1 + 2*z)},
	} {
		if !(math.Abs(c[0]/c[1]-1) <= 1e-12) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}

// A forecast is less certain than any training row, whose variances bound what a mean counts.
func TestAStdDevCountsTheDoubtOfAForecast(t *testing.T) {
	const scale, ofMean = 0.8, 0.01
	d := Counts(blr.Dist{Mean: 3, Scale: scale}, 0, ofMean)
	mean := d.Mean()
	want := math.Sqrt(mean + mean*mean*math.Expm1(scale*scale)) // that of a Poisson whose rate is log-normal
	if got := d.StdDev(); !(math.Abs(got/want-1) <= 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEdgesOfTheDomain(t *testing.T) {
	eta, inf, nan := blr.Dist{Scale: 1}, math.Inf(1), math.NaN()
	for _, d := range []Dist{
		{}, Binomial(eta, -1), Binomial(eta, 1.5), Binomial(eta, inf), Binomial(blr.Dist{Scale: 1, DoF: 3}, 1),
		Counts(eta, -1, 1), Counts(eta, 1, nan), Counts(blr.Dist{Mean: nan}, 1, 1), Positive(blr.Dist{Scale: -1}, eta, 1, 1),
	} {
		for i, got := range answers(d, 0.5, 1) {
			if !math.IsNaN(got) {
				t.Errorf("%+v: answer %d is %v, want NaN", d, i, got)
			}
		}
	}
	for _, c := range []struct {
		d          Dist
		top        float64
		impossible []float64
	}{
		{Binomial(eta, 5), 5, []float64{-1, 0.5, 6, inf}},
		{Binomial(eta, 0), 0, []float64{1}},
		{Counts(eta, 1, 1), inf, []float64{-1, 2.5, inf}},
		{Positive(eta, eta, 1, 1), inf, []float64{-1, 0, inf}},
	} {
		if lo, hi := c.d.Interval(1); lo != 0 || hi != c.top || c.d.CDF(-1) != 0 || c.d.CDF(c.top) != 1 {
			t.Errorf("%+v: the support is [%v, %v], want [0, %v]", c.d, lo, hi, c.top)
		}
		for _, y := range c.impossible {
			if got := c.d.LogProb(y); got != -inf {
				t.Errorf("%+v: LogProb(%v) = %v, want -Inf", c.d, y, got)
			}
		}
		for _, p := range []float64{-0.1, 1.1, nan} {
			for i, got := range answers(c.d, p, nan) {
				if i > 0 && !math.IsNaN(got) {
					t.Errorf("%+v: answer %d is %v at %v, want NaN", c.d, i, got, p)
				}
			}
		}
	}
}

func TestNothingAllocates(t *testing.T) {
	eta := blr.Dist{Mean: 1, Scale: 0.5}
	allocations := testing.AllocsPerRun(3, func() {
		for _, d := range [...]Dist{Plain(blr.Prediction{Dist: eta}), Positive(eta, eta, 3, 1), Binomial(eta, 9), Counts(eta, 0.5, 1)} {
			answers(d, 0.9, 2)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}
