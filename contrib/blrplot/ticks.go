package blrplot

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
)

// exactTicks are plot.DefaultTicks with labels of enough digits. The default
// takes them from the step alone, and so labels 101.32 and 101.34 both "1e+02".
type exactTicks struct{}

func (exactTicks) Ticks(lo, hi float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(lo, hi)
	tolerance := (hi - lo) / 1000
	misleads := func(t plot.Tick) bool {
		said, err := strconv.ParseFloat(t.Label, 64)
		return err == nil && math.Abs(said-t.Value) > tolerance
	}
	if !slices.ContainsFunc(ticks, misleads) {
		return ticks
	}
	for i, t := range ticks {
		if !t.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(roundWithin(t.Value, tolerance), 'g', -1, 64)
		}
	}
	return ticks
}

// roundWithin returns v to the fewest decimal digits that stay within tolerance.
func roundWithin(v, tolerance float64) float64 {
	if math.Abs(v) <= tolerance {
		return 0
	}
	for digits := 1; ; digits++ { // 17 give v itself
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
		if digits == 17 || math.Abs(rounded-v) <= tolerance {
			return rounded
		}
	}
}
