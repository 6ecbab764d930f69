package blr

import "math"

// Dist is a normal distribution. Scale 0 is a point mass.
type Dist struct{ Mean, Scale, DoF float64 }

// Variance returns the variance.
func (d Dist) Variance() float64 { return d.Scale * d.Scale }

// StdDev returns the standard deviation.
func (d Dist) StdDev() float64 { return d.Scale }

// Interval returns the central interval that holds probability level.
func (d Dist) Interval(level float64) (lo, hi float64) {
	half := d.Scale * math.Sqrt2 * math.Erfinv(level)
	return d.Mean - half, d.Mean + half
}

// Quantile returns the y at which CDF(y) = p.
func (d Dist) Quantile(p float64) float64 { return d.Mean - d.Scale*math.Sqrt2*math.Erfcinv(2*p) }

// CDF returns the probability of a value of at most y.
func (d Dist) CDF(y float64) float64 { return math.Erfc((d.Mean-y)/d.Scale/math.Sqrt2) / 2 }

// Survival returns the probability of a value above y.
func (d Dist) Survival(y float64) float64 { return math.Erfc((y-d.Mean)/d.Scale/math.Sqrt2) / 2 }

// LogProb returns the logarithm of the density at y.
func (d Dist) LogProb(y float64) float64 {
	z := (y - d.Mean) / d.Scale
	return -z*z/2 - math.Log(d.Scale) - math.Log(2*math.Pi)/2
}
