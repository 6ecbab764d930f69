package predict

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// familiar says which values at one place of a row are like the training rows.
type familiar struct {
	field      string
	low, high  float64
	hadMissing bool
	// Later rows widen the range no further than this, since a curve cannot learn far beyond its knots.
	least, most float64
	voids       []FarRange
	// The offsets of a wall clock from the time at the place utc, or nil.
	offsets []float64
	utc     int
	unseen  int // as in Zones
}

// familiarValues returns what the record of a model tells of each place.
func (m *Model) familiarValues() (all []familiar) {
	isBounded, missingShares := m.readings()
	first := m.Inputs.FirstReadings()
	for _, input := range m.Inputs {
		for range input.Width {
			at := len(all)
			share := missingShares[first[at]]
			f := familiar{field: input.Field, low: math.Inf(-1), high: math.Inf(1), hadMissing: share != 0}
			switch {
			case share == 1: // No value is familiar.
				f.low, f.high = f.high, f.low
			case input.Role == fields.AsLabel:
				f.low = 0
			case isBounded[at]:
				f.low, f.high = m.Training.rangeWithFar(at)
				f.voids = slices.DeleteFunc(slices.Clone(m.Training.Voids), func(r FarRange) bool { return r.Place != at })
			case at == m.Weight:
				f.hadMissing = true
			}
			f.least, f.most = m.Mean.Design.Learnable(at)
			if input.Role == fields.AsWallClock && m.Inputs.Index(input.Field, fields.AsNumber) >= 0 {
				zones := m.Training.zonesAt(at)
				f.offsets, f.unseen = zones.Offsets, zones.Unseen
				f.utc = m.Inputs.Place(input.Field, fields.AsNumber)
			}
			all = append(all, f)
		}
	}
	return all
}

// readings returns for each place whether a term reads it that is not meant to go beyond
// its range, and the share of the training rows that lacked it, or NaN if that is not known.
func (m *Model) readings() (isBounded []bool, missingShares []float64) {
	isBounded = make([]bool, len(m.Training.Lows))
	missingShares = slices.Repeat([]float64{math.NaN()}, len(isBounded))
	for _, p := range m.predictors() {
		for k, b := range p.Design.Blocks {
			for j, at := range b.Inputs {
				switch {
				case !p.Design.Traits(k).MarksMissing:
					isBounded[at] = isBounded[at] || !p.Terms[b.Term].Extrapolates() && m.Inputs.At(at).Role != fields.AsWallClock
				case b.Fences == nil && b.Means != nil:
					missingShares[at] = b.Means[j]
				}
			}
		}
	}
	return isBounded, missingShares
}

// unfamiliar returns the first field whose value is unlike the training rows, or "".
func (m *Model) unfamiliar(row []float64) string {
	for at := range m.familiar {
		if f := &m.familiar[at]; !f.admits(row[at], row[f.utc]) {
			return f.field
		}
	}
	if m.Noise.IsUnset(row) {
		return m.familiar[m.Weight].field
	}
	return ""
}

func (f *familiar) admits(v, utc float64) bool {
	if math.IsNaN(v) {
		return f.hadMissing
	}
	if f.unseen != 0 && terms.ClockBits(v)&f.unseen != 0 {
		return false
	}
	isIn := func(void FarRange) bool { return void.Low < v && v < void.High }
	return f.low <= v && v <= f.high && !slices.ContainsFunc(f.voids, isIn) && f.admitsOffset(math.Round(v-utc))
}

// admitsOffset accepts the offsets of training, and those within an hour of one whose clocks have yet
// to change. A change to or from UTC is more likely a time that was converted.
func (f *familiar) admitsOffset(offset float64) bool {
	const hour = 3600
	if f.offsets == nil || slices.Contains(f.offsets, offset) {
		return true
	}
	return offset != 0 && slices.ContainsFunc(f.offsets, func(known float64) bool {
		hasChanged := slices.Contains(f.offsets, known-hour) || slices.Contains(f.offsets, known+hour)
		return known != 0 && !hasChanged && math.Abs(offset-known) <= hour
	})
}

// grows reports whether later rows widen the range.
func (f *familiar) grows() bool { return f.low <= f.high && !math.IsInf(f.high, 1) }

// extremePlace returns the place of a number that is beyond its range by a vast multiple of that range, or −1.
func (m *Model) extremePlace(row []float64) int {
	const vast = 1e4
	for at, v := range row {
		if f := &m.familiar[at]; f.grows() && f.low < f.high && max(f.low-v, v-f.high) > vast*(f.high-f.low) {
			return at
		}
	}
	return -1
}

// Widen makes the numbers of a row familiar.
func (m *Model) Widen(row []float64) {
	for at, v := range row {
		if f := &m.familiar[at]; f.grows() && !math.IsNaN(v) {
			f.low = min(f.low, max(v, f.least))
			f.high = max(f.high, min(v, f.most))
		}
	}
}

// Widened returns the record of the training rows, with the ranges that [Model.Widen] has left.
func (m *Model) Widened() Training {
	t := m.Training
	t.Lows, t.Highs = slices.Clone(t.Lows), slices.Clone(t.Highs)
	t.FarRanges = slices.Clone(t.FarRanges)
	for at, f := range m.familiar {
		switch far := slices.IndexFunc(t.FarRanges, func(r FarRange) bool { return r.Place == at }); {
		case !f.grows():
		case far >= 0:
			t.FarRanges[far] = FarRange{at, f.low, f.high}
		default:
			t.Lows[at], t.Highs[at] = f.low, f.high
		}
	}
	return t
}
