package sums

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
)

// A watch keeps the rows that show all of one field: its least and greatest values, its first gap, and the first row of each level.
type watch[T any] struct {
	field   string
	isLabel bool
	group   *fields.Group[T] // or nil, once there is no more to see
	value   []float64

	low, high       float64
	lowest, highest []kept[T]
	firsts          []kept[T]
	hasGap          bool
	levels          int
	// sum is a hash of each row's value and target, in any order.
	sum uint64
}

func newWatch[T any](in fields.Input) *watch[T] {
	w := &watch[T]{field: in.Field, isLabel: in.Role == fields.AsLabel, value: make([]float64, 1), low: math.Inf(1), high: math.Inf(-1)}
	in.Width, in.Nulls, in.Wrappers = 1, true, true
	if reader, err := fields.NewReader[T](fields.Inputs{in}); err == nil {
		group := reader.Group()
		w.group = &group
	}
	return w
}

// read takes a bad value for a gap, so that its row is kept, and the fit refuses it if any term reads the field.
func (w *watch[T]) read(row *T) float64 {
	if w.group == nil || w.group.Read(w.value, row) != nil {
		return math.NaN()
	}
	return w.value[0]
}

func (w *watch[T]) see(row *T, y float64, keep func() kept[T]) {
	const mostLevels = 3000 // Beyond these, the sums find the rest.
	if w.group == nil {
		return
	}
	v := w.read(row)
	w.sum += fields.Mix(fields.Mix(0, y), v)
	switch {
	case math.IsNaN(v):
		if !w.hasGap {
			w.firsts = append(w.firsts, keep())
		}
		w.hasGap = true
	case w.isLabel && int(fields.Unseen-v) == w.levels:
		w.firsts = append(w.firsts, keep())
		w.levels++
		if w.levels == mostLevels {
			w.group, w.firsts = nil, nil
		}
	case w.isLabel:
	default:
		if v < w.low {
			w.low, w.lowest = v, append(w.lowest[:0], keep())
		}
		if v > w.high {
			w.high, w.highest = v, append(w.highest[:0], keep())
		}
	}
}

func (w *watch[T]) notable() []kept[T] { return slices.Concat(w.lowest, w.highest, w.firsts) }
