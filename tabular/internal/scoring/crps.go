// Package scoring measures distributions against the targets that were observed. It reads them
// through their CDFs and quantiles alone, so they may have bounds and point masses.
package scoring

import "math"

// A Dist is the distribution of a target.
type Dist interface {
	CDF(y float64) float64
	Quantile(p float64) float64
}

// CRPS returns the continuous ranked probability score, ∫ (CDF(x) − [x ≥ y])² dx, to about 0.1%.
// It is +Inf if the distribution reaches past the greatest float64.
func CRPS(d Dist, y float64) float64 {
	median := d.Quantile(0.5)
	lo := end(median, d.Quantile(nearTail), d.Quantile(farTail))
	hi := end(median, d.Quantile(1-nearTail), d.Quantile(1-farTail))
	if !(max(hi, y)-min(lo, y) < math.MaxFloat64/16) {
		return math.Inf(1)
	}
	var unit, between float64
	before := justBelow(y)
	if isWhole(d, lo, median, hi) {
		// The score is a line from one whole number to the next.
		if floor := math.Floor(y); floor < y {
			between = (y - floor) * (2*d.CDF(floor) - 1)
			y = floor
		}
		unit = 1
		before = y - 1
	}
	below := func(distance float64) float64 { return square(d.CDF(before - distance)) }
	above := func(distance float64) float64 { return square(1 - d.CDF(y+distance)) }
	sum := integral{unit: unit}
	sum.add(below, y-lo)
	sum.add(above, hi-y)
	return sum.value() + between
}

// These are the probabilities that the integral may leave out of each tail.
const (
	nearTail = 1e-3
	farTail  = 1e-5
)

// end returns the quantile at which a tail is cut. That is the far one, unless the integral grows
// there as it does for the exponential of a Student-t, whose score would be that of its tail alone.
func end(median, near, far float64) float64 {
	if near != median && square(farTail)*math.Abs(far-median) > square(nearTail)*math.Abs(near-median) {
		return near
	}
	return far
}

// isWhole reports whether d seems to hold only whole numbers, given three of its quantiles.
func isWhole(d Dist, lo, median, hi float64) bool {
	for _, q := range [...]float64{lo, median, hi} {
		if q != math.Floor(q) {
			return false
		}
	}
	// Point masses may lie at all three, with a density between them.
	for _, k := range [...]float64{median, math.Floor(lo/2 + hi/2)} {
		if d.CDF(k) != d.CDF(k+0.25) {
			return false
		}
	}
	return true
}

func justBelow(y float64) float64 { return math.Nextafter(y, math.Inf(-1)) }

func square(x float64) float64 { return x * x }
