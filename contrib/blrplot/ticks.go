package blrplot

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// roundTicks are the multiples of 1, 2 or 5 times a power of ten, so 0 is among them
// if it is in range. Those of plot.DefaultTicks may run −25, 25, 75, and their labels
// may have too few digits to tell 101.32 from 101.34.
type roundTicks struct{}

func (roundTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	const mostSteps, mostMultiples = 7, 1e15
	least := (hi - lo) / mostSteps
	if !(least > 1e-300 && max(-lo, hi)/least < mostMultiples) || math.IsInf(least, 1) { // no step can be told from rounding
		return []plot.Tick{{Value: lo, Label: fmt.Sprint(lo)}, {Value: hi, Label: fmt.Sprint(hi)}}
	}
	exponent, step := int(math.Floor(math.Log10(least))), int64(1)
	switch leading := least / math.Pow10(exponent); {
	case leading > 5:
		exponent++
	case leading > 2:
		step = 5
	case leading > 1:
		step = 2
	}
	format, decimals := byte('f'), max(0, -exponent)
	if size := max(-lo, hi); size < 1e-4 || size >= 1e7 {
		format, decimals = 'g', -1
	}
	for k := int64(lo/math.Pow10(exponent))/step - 1; ; k++ {
		// Parsing gives the float nearest to the decimal, which a product may miss.
		v, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", k*step, exponent), 64)
		if v > hi {
			return ticks
		}
		if v >= lo {
			ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, format, decimals, 64)})
		}
	}
}
