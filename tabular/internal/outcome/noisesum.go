package outcome

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
)

// A NoiseSum is the sum of how far some independent targets lie from their means.
type NoiseSum struct {
	few    []Dist
	count  int
	mean   float64
	stdDev float64
	skew   float64 // the cube root of the third cumulant
}

// Up to so many targets are added by their quantiles, and more by their first three cumulants.
const fewTargets = 8

// Add adds a target that has some standard deviation and skewness.
func (n *NoiseSum) Add(d Dist, stdDev, skewness float64) {
	n.count++
	if n.count <= fewTargets {
		n.few = append(n.few, d)
	}
	n.mean += d.Mean()
	n.stdDev = math.Hypot(n.stdDev, stdDev)
	if n.stdDev > 0 {
		n.skew = n.stdDev * math.Cbrt(math.Pow(n.skew/n.stdDev, 3)+skewness*math.Pow(stdDev/n.stdDev, 3))
	}
}

func (n *NoiseSum) curve() curve {
	if n.count > fewTargets {
		return n.shiftedLogNormal()
	}
	sum := curveOf(n.few[0].Quantile)
	for _, d := range n.few[1:] {
		sum = sum.plus(curveOf(d.Quantile), 0)
	}
	floats.AddConst(-n.mean, sum.values)
	return sum
}

// shiftedLogNormal returns the curve of the log-normal with the mean 0, and the sum's variance and skewness.
func (n *NoiseSum) shiftedLogNormal() curve {
	const leastSkewness = 1e-6
	skewness := math.Pow(n.skew/n.stdDev, 3)
	if !(math.Abs(skewness) > leastSkewness) {
		skewness = leastSkewness
	}
	variation := 2 * math.Sinh(math.Asinh(skewness/2)/3) // The skewness is 3v + v³.
	logStdDev := math.Copysign(math.Sqrt(math.Log1p(variation*variation)), variation)
	c := curve{scores: grid}
	for _, z := range grid {
		c.values = append(c.values, n.stdDev/variation*math.Expm1(logStdDev*z-logStdDev*logStdDev/2))
	}
	return c
}

// A Range is the values that a sum can take.
type Range struct {
	Low, High float64
	Whole     bool
}

// About returns the distribution of the noise plus the expected value of another total, which is moved by a shift to have some mean.
func (n *NoiseSum) About(other Dist, mean, shift float64, r Range) Dist {
	expected := meanCurveOf(other)
	floats.AddConst(shift, expected.values)
	var squares float64
	for k, z := range grid {
		if math.Abs(z) <= 3 { // Under a log link the tails would rule it.
			squares += (grid[1] - grid[0]) * distuv.UnitNormal.Prob(z) * math.Pow(expected.values[k]-mean, 2)
		}
	}
	sum := Sum{target: expected.plus(n.curve(), 0), mean: expected, isWhole: r.Whole}
	for _, c := range []curve{sum.target, sum.mean} {
		for k, v := range c.values {
			c.values[k] = min(r.High, max(r.Low, v))
		}
	}
	return Dist{Law: &tabulated{Sum: sum, expected: mean, stdDev: math.Hypot(n.stdDev, math.Sqrt(squares)), Range: r, tails: other}, Eta: blr.Dist{Scale: 1}}
}
