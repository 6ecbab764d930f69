package blr

import (
	"math"

	"github.com/blr/blr/internal/num/studentt"
)

// Dist is the distribution of Mean + Scale·T, where T is a standard Student-t
// with DoF degrees of freedom. T is a standard normal when DoF is +Inf or 0;
// this package writes 0, because JSON has no infinity.
//
// Scale 0 is a point mass at Mean, whatever DoF is. Scale +Inf says nothing
// about the value: its intervals are the whole line.
//
// As in package math, an argument outside the domain gives NaN. So does every
// method of a Dist whose Mean is not finite, or whose Scale or DoF is negative
// or NaN. Probabilities and quantiles keep about 12 digits for every DoF, however
// far out in the tails.
type Dist struct{ Mean, Scale, DoF float64 }

// Variance returns Scale²·ν/(ν−2) for ν degrees of freedom, which is Scale²
// for a normal. It is +Inf for ν ≤ 2, unless Scale is 0.
func (d Dist) Variance() float64 {
	return d.Scale * (d.Scale * d.varianceRatio())
}

// StdDev returns the square root of the variance. It equals Scale only for a normal.
func (d Dist) StdDev() float64 {
	return d.Scale * math.Sqrt(d.varianceRatio())
}

// Interval returns the interval about Mean that holds the given probability,
// from 0 to 1: Interval(0.95) is the 95% credible interval.
func (d Dist) Interval(level float64) (lo, hi float64) {
	if !d.valid() || !(0 <= level && level <= 1) {
		return math.NaN(), math.NaN()
	}
	// Quantile((1+level)/2) would round away a level near 0 or 1.
	radius := d.radius(math.Log1p(-level))
	return d.Mean - radius, d.Mean + radius
}

// Quantile returns the least y for which CDF(y) ≥ p, for p from 0 to 1.
// Quantile(0) and Quantile(1) are −Inf and +Inf, or Mean for a point mass.
func (d Dist) Quantile(p float64) float64 {
	switch {
	case !d.valid() || !(0 <= p && p <= 1):
		return math.NaN()
	case p < 0.5:
		return d.Mean - d.radius(studentt.Log(2*p))
	}
	return d.Mean + d.radius(studentt.Log(2*(1-p)))
}

// CDF returns the probability of a value of at most y.
func (d Dist) CDF(y float64) float64 {
	below, _ := d.split(y)
	return below
}

// Survival returns the probability of a value above y.
// It keeps its digits in the upper tail, where 1 − CDF(y) has none.
func (d Dist) Survival(y float64) float64 {
	_, above := d.split(y)
	return above
}

// LogProb returns the logarithm of the density at y.
// For a point mass that is +Inf at Mean and −Inf elsewhere.
func (d Dist) LogProb(y float64) float64 {
	switch {
	case !d.valid() || math.IsNaN(y):
		return math.NaN()
	case d.Scale == 0 && y == d.Mean:
		return math.Inf(1)
	case d.Scale == 0 || math.IsInf(d.Scale, 1) || math.IsInf(y, 0):
		return math.Inf(-1)
	}
	return d.regular().LogProb(y)
}

func (d Dist) valid() bool {
	return math.Abs(d.Mean) <= math.MaxFloat64 && d.Scale >= 0 && d.DoF >= 0
}

// regular returns d for computing with. Scale must be positive and finite.
func (d Dist) regular() studentt.Dist {
	if d.DoF == 0 {
		return studentt.New(d.Mean, d.Scale, math.Inf(1))
	}
	return studentt.New(d.Mean, d.Scale, d.DoF)
}

// varianceRatio returns the variance over Scale².
func (d Dist) varianceRatio() float64 {
	switch {
	case !d.valid():
		return math.NaN()
	case d.Scale == 0 || d.DoF == 0 || math.IsInf(d.DoF, 1):
		return 1
	case d.DoF <= 2:
		return math.Inf(1)
	}
	return d.DoF / (d.DoF - 2)
}

// split returns the probabilities of a value of at most y, and above y.
func (d Dist) split(y float64) (below, above float64) {
	var tail float64 // beyond y, seen from Mean
	switch {
	case !d.valid() || math.IsNaN(y):
		return math.NaN(), math.NaN()
	case d.Scale == 0 || math.IsInf(y, 0):
		tail = 0
	case math.IsInf(d.Scale, 1):
		tail = 0.5
	default:
		tail = math.Exp(d.regular().LogTails(y)) / 2
	}
	if y < d.Mean {
		return tail, 1 - tail
	}
	return 1 - tail, tail
}

// radius returns the distance from Mean beyond which the two tails together hold exp(logTails).
func (d Dist) radius(logTails float64) float64 {
	switch {
	case d.Scale == 0 || logTails == 0:
		return 0
	case math.IsInf(d.Scale, 1) || math.IsInf(logTails, -1):
		return math.Inf(1)
	}
	return d.regular().Radius(logTails)
}
