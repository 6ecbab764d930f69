package terms

import "math"

// A halving is cut into expSteps steps, within which a short series is exact to rounding.
const (
	expStepBits = 8
	expSteps    = 1 << expStepBits
)

// stepPowers holds 2^(k/expSteps).
var stepPowers = func() (powers [expSteps]float64) {
	for k := range powers {
		powers[k] = math.Exp2(float64(k) / expSteps)
	}
	return powers
}()

// decay returns 2^(−t/expSteps), for t from 0 to 1,000·expSteps. math.Exp, with its
// general range, would take a fifth of a fit with a surface (BenchmarkFit in tabular).
func decay(t float64) float64 {
	steps := int(t) + 1
	r := (float64(steps) - t) * (math.Ln2 / expSteps)
	const exponentBias, fractionBits = 1023, 52
	scale := math.Float64frombits(uint64(exponentBias+(-steps)>>expStepBits) << fractionBits)
	return scale * stepPowers[-steps&(expSteps-1)] * (1 + r*(1+r*(1.0/2+r*(1.0/6+r*(1.0/24+r*(1.0/120))))))
}
