package fields

import (
	"math"
	"math/bits"
)

// Mix adds a value to a hash. The result is the same in every run, since it may be saved.
func Mix(key uint64, v float64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(key^math.Float64bits(v)+odd, odd)
	high, low = bits.Mul64(high^low, odd)
	return high ^ low
}
