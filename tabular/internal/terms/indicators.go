package terms

import "math"

// Indicators is a column for each of so many inputs, which is 1 where that is missing.
type Indicators int

func (n Indicators) Traits() Traits { return Traits{Width: int(n), MarksMissing: true} }

func (Indicators) Fill(dst, in []float64) {
	for j, v := range in {
		dst[j] = 0
		if math.IsNaN(v) {
			dst[j] = 1
		}
	}
}
