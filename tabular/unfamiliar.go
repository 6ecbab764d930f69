package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// familiar says which values at one place of a row are like the training rows.
type familiar struct {
	field      string
	low, high  float64
	hadMissing bool
	// The offsets of a wall clock from the time at the place utc, or nil.
	offsets []float64
	utc     int
}

// familiarValues returns what the record of a model tells of each place.
func familiarValues(l *layout, t *training, predictors ...*regression.Predictor) (all []familiar) {
	in := inputs(l.Inputs)
	isBounded := make([]bool, len(t.Lows))
	missingShares := slices.Repeat([]float64{math.NaN()}, len(t.Lows))
	for _, p := range predictors {
		for k, b := range p.Design.Blocks {
			for j, at := range b.Inputs {
				switch {
				case !p.Design.Traits(k).MarksMissing:
					isBounded[at] = isBounded[at] || !extrapolates(p.Names[b.Term])
				case b.Fences == nil && b.Means != nil:
					missingShares[at] = b.Means[j]
				}
			}
		}
	}
	first := in.firstReadings()
	for _, input := range in {
		for range input.Width {
			at := len(all)
			share := missingShares[first[at]]
			f := familiar{field: input.Field, low: math.Inf(-1), high: math.Inf(1), hadMissing: share != 0}
			switch {
			case share == 1: // no value is familiar
				f.low, f.high = f.high, f.low
			case input.Role == fields.AsLabel:
				f.low = 0
			case isBounded[at]:
				f.low, f.high = t.rangeWithFar(at)
			}
			if k := in.index(input.Field, fields.AsNumber); k >= 0 && input.Role == fields.AsWallClock {
				f.offsets, f.utc = t.offsetsOf(at), in.start(k)
			}
			all = append(all, f)
		}
	}
	return all
}

// extrapolates reports whether the term of the given name is meant to go beyond its training range.
func extrapolates(name string) bool {
	return kindOf(name) == trend || kindOf(name) == seasonal
}

// unfamiliar returns the first field whose value is unlike the training rows, or "".
func (c *core) unfamiliar(row []float64) string {
	for at := range c.familiar {
		if f := &c.familiar[at]; !f.admits(row[at], row[f.utc]) {
			return f.field
		}
	}
	return ""
}

func (f *familiar) admits(v, utc float64) bool {
	const hour = 3600
	if math.IsNaN(v) {
		return f.hadMissing
	}
	isNear := func(offset float64) bool { return math.Abs(math.Round(v-utc)-offset) <= hour }
	return f.low <= v && v <= f.high && (f.offsets == nil || slices.ContainsFunc(f.offsets, isNear))
}

// grows reports whether later rows widen the range. A constant one stays, since no term can learn that field.
func (f *familiar) grows() bool { return f.low < f.high && !math.IsInf(f.high, 1) }

// extremePlace returns the place of a number that is beyond its range by a vast multiple of that range, or −1.
func (c *core) extremePlace(row []float64) int {
	const vast = 1e4
	for at, v := range row {
		if f := &c.familiar[at]; f.grows() && max(f.low-v, v-f.high) > vast*(f.high-f.low) {
			return at
		}
	}
	return -1
}

// widen makes the numbers of a row familiar.
func (c *core) widen(row []float64) {
	for at, v := range row {
		if f := &c.familiar[at]; f.grows() && !math.IsNaN(v) {
			f.low, f.high = min(f.low, v), max(f.high, v)
		}
	}
}

// widened returns the record of the training rows, with the ranges that [core.widen] has left.
func (c *core) widened() training {
	t := c.training
	t.Lows, t.Highs, t.FarRanges = slices.Clone(t.Lows), slices.Clone(t.Highs), slices.Clone(t.FarRanges)
	for at, f := range c.familiar {
		switch far := slices.IndexFunc(t.FarRanges, func(r farRange) bool { return r.Place == at }); {
		case !f.grows():
		case far >= 0:
			t.FarRanges[far] = farRange{at, f.low, f.high}
		default:
			t.Lows[at], t.Highs[at] = f.low, f.high
		}
	}
	return t
}
