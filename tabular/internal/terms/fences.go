package terms

import (
	"math"
	"math/bits"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
)

// Fences bound the values that a block reads. One beyond them is far, and counts as missing.
type Fences struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// NoFences lets every value through.
var NoFences = Fences{-math.MaxFloat64, math.MaxFloat64}

// Excludes reports whether v is far, which a missing value is not.
func (f Fences) Excludes(v float64) bool { return v < f.Low || v > f.High }

// FencesOf returns the fences between the bulk of a column and its far values. Those
// are a few, or one that is often repeated, beyond a gap many times the bulk's range.
func FencesOf(column []float64) Fences {
	const (
		leastRows, leastDistinct, manyDistinct = 20, 4, 20
		leastGap                               = 4 // in ranges of the bulk
		tailGap                                = 4 // times that range over the core's, as a long tail has long gaps
	)
	if low, high := rangeOf(column); fillsRange(column, low, high) {
		return NoFences
	}
	sorted := Sorted(column)
	distinct := distinctOf(sorted)
	if len(sorted) < leastRows || len(distinct) < leastDistinct {
		return NoFences
	}
	// The bulk grows from a core for as long as the next value is near.
	low, last := max(1, len(distinct)/10), len(distinct)-1
	high := last - low
	core := distinct[high] - distinct[low]
	var reach float64
	for grew := true; grew; {
		span := distinct[high] - distinct[low]
		reach = span * max(leastGap, tailGap*(span/core))
		switch {
		case low > 0 && distinct[low]-distinct[low-1] <= reach:
			low--
		case high < last && distinct[high+1]-distinct[high] <= reach:
			high++
		default:
			grew = false
		}
	}
	// Among a few distinct values, such as doses, a common one is no stray.
	most := len(sorted) / 10
	if len(distinct) >= manyDistinct {
		most = len(sorted) / 3
	}
	f := NoFences
	if low > 0 && sorted[most] >= distinct[low] {
		f.Low = distinct[low] - reach/2
	}
	if high < last && sorted[len(sorted)-1-most] <= distinct[high] {
		f.High = distinct[high] + reach/2
	}
	return f
}

// FencesAt is FencesOf for a column of a table, given its range. The first rows can mostly show that it has none, which spares a copy.
func FencesAt(table linalg.Matrix, at int, low, high float64) Fences {
	const firstRows = 2000
	first := table.Block(0, min(table.Rows, firstRows), 0, table.Cols)
	if fillsRange(first.Column(at).Hi, low, high) {
		return NoFences
	}
	return FencesOf(table.Column(at).Hi)
}

// fillsRange reports whether most eighths of a column's range hold a value, which spares a sort.
func fillsRange(column []float64, low, high float64) bool {
	const parts, most = 8, 6
	var held uint
	for _, v := range column {
		if u := (v - low) / (high - low); u < 1 {
			if held |= 1 << int(u*parts); bits.OnesCount(held) >= most {
				return true
			}
		}
	}
	return false
}

// fence makes the far values of in missing. Indicators that have fences mark those alone.
func (b *Block) fence(in []float64, marks bool) {
	for j, f := range b.Fences {
		switch {
		case f.Excludes(in[j]):
			in[j] = math.NaN()
		case marks:
			in[j] = 0
		}
	}
}

// Fences returns the fences at each place of a row, or nil if no block has any.
func (d *Design) Fences() (fences []Fences) {
	for k, b := range d.Blocks {
		if b.Fences == nil || d.Traits(k).MarksMissing {
			continue
		}
		if fences == nil {
			fences = slices.Repeat([]Fences{NoFences}, d.Inputs)
		}
		for j, at := range b.Inputs {
			fences[at] = b.Fences[j]
		}
	}
	return fences
}

// Values returns input j of a block at each row of a table, with its far values missing.
func (b *Block) Values(table linalg.Matrix, j int) []float64 {
	values := table.Column(b.Inputs[j]).Hi
	for i := 0; b.Fences != nil && i < len(values); i++ {
		if b.Fences[j].Excludes(values[i]) {
			values[i] = math.NaN()
		}
	}
	return values
}
