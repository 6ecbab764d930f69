package terms

import "math"

const expSteps = 256

// stepPowers holds 2^(k/expSteps).
var stepPowers = func() (powers [expSteps]float64) {
	for k := range powers {
		powers[k] = math.Exp2(float64(k) / expSteps)
	}
	return powers
}()

// decay returns 2^(−t/expSteps), for t from 0 to 1,000·expSteps. math.Exp, with its
// general range, took a fifth of a fit with a surface (BenchmarkFit in tabular).
func decay(t float64) float64 {
	steps := int(t) + 1
	r := (float64(steps) - t) * (math.Ln2 / expSteps)
	scale := math.Float64frombits(uint64(1023+(-steps)>>8) << 52)
	return scale * stepPowers[-steps&(expSteps-1)] * (1 + r*(1+r*(1.0/2+r*(1.0/6+r*(1.0/24+r*(1.0/120))))))
}
