package kernel

import "math"

// No exponent passes this, since the square of a far lower bump underflows, which is slow.
const bumpCeiling = 200

// Bumps overwrites each squared distance s with e^(−s/2), or if matern with (1 + r)·e^(−r) for r = √(3s).
// Unless slopes is nil, it receives the derivatives in s. An s that rounding made negative is 0.
func Bumps(values, slopes []float64, matern bool) {
	if slopes == nil {
		slopes = values // The values are stored last, and so overwrite the slopes.
	}
	kind := 0
	if matern {
		kind = 1
	}
	constants, done := &bumpConstants[kind], vectorPart(len(values))&^(2*Width-1)
	if done > 0 {
		bumpsSIMD(done, kind, &constants[0][0], first(slopes, done), &values[0])
	}
	for j := done; j < len(values); j++ {
		var r, rise float64
		if values[j] > 0 { // and not NaN, which the assembly takes for 0 too
			r = values[j] * constants[1][0]
		}
		if matern {
			r = math.Sqrt(r)
			rise = min(r, bumpCeiling)
		}
		e := math.Exp(-min(r, bumpCeiling))
		slopes[j] = e * constants[2][0]
		values[j] = e + e*rise
	}
}

// bumpConstants holds, in every lane, what the assembly needs for each kind. The last are 1/k!, for eˣ with |x| ≤ ½·ln 2.
var bumpConstants = func() (all [2][21][Width]float64) {
	const magic, ln2High = 0x1.8p52 + 1023, 0x1.62e42feep-1 // ln2High has few bits, so its products are exact.
	for kind, factors := range [][2]float64{{0.5, -0.5}, {3, -1.5}} {
		list := []float64{bumpCeiling, factors[0], factors[1], math.Log2E, magic, ln2High, math.Ln2 - ln2High, 1}
		for k := 1.0; len(list) < len(all[kind]); k++ {
			list = append(list, list[len(list)-1]/k)
		}
		for k, v := range list {
			all[kind][k] = [Width]float64{v, v, v, v}
		}
	}
	return all
}()
