package sums

import (
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
)

// mostLevels bounds the levels of a label that the first pass remembers. Beyond these, the sums find the rest.
const mostLevels = 3000

// A probe reads one field of each row, before there is a model to say how.
type probe[T any] struct {
	input  fields.Input
	reader *fields.Reader[T] // or nil, if the rows have no such field
	group  fields.Group[T]
	value  [1]float64
	names  []uint64 // a hash of each level that the group has read
	// isLarge says that the label has had too many levels, and so their numbers start again.
	isLarge bool
	// digest is a hash of each row's value and target, in any order.
	digest uint64
}

func newProbe[T any](field string, role fields.Role) *probe[T] {
	p := &probe[T]{input: fields.Input{Field: field, Role: role, Width: 1, Nulls: true, Wrappers: true}}
	if reader, err := fields.NewReader[T](fields.Inputs{p.input}); err == nil {
		p.reader, p.group = reader, reader.Group()
	}
	return p
}

// read returns a number, or the index of a level in the order of their first rows. It takes
// a bad value for a gap, so that its row is kept, and the fit refuses it if any term reads the field.
func (p *probe[T]) read(row *T) float64 {
	if len(p.names) == mostLevels {
		p.group, p.names, p.isLarge = p.reader.Group(), p.names[:0], true
	}
	if p.reader == nil || p.group.Read(p.value[:], row) != nil || math.IsNaN(p.value[0]) {
		return math.NaN()
	}
	if p.input.Role != fields.AsLabel {
		return p.value[0]
	}
	level := fields.Unseen - int(p.value[0])
	if level == len(p.names) {
		p.names = append(p.names, maphash.String(nameSeed, p.group.UnseenName(0, p.value[0])))
	}
	return float64(level)
}

var nameSeed = maphash.MakeSeed()

// take is read for a row that has the target y, and adds it to the digest.
func (p *probe[T]) take(row *T, y float64) float64 {
	v := p.read(row)
	if p.input.Role == fields.AsLabel && !math.IsNaN(v) {
		p.digest += fields.Mix(p.names[int(v)], y)
	} else {
		p.digest += fields.Mix(fields.Mix(0, v), y)
	}
	return v
}

// A watch keeps the rows that show all of one field: its least and greatest values, its first gap, and some rows of each level.
type watch[T any] struct {
	*probe[T]
	low, high            float64
	lowest, highest, gap []kept[T]
	levels               []reservoir[T]
}

func newWatch[T any](field string, role fields.Role) *watch[T] {
	return &watch[T]{probe: newProbe[T](field, role), low: math.Inf(1), high: math.Inf(-1)}
}

// see takes the value of a row, and the way to keep that row.
func (w *watch[T]) see(rng *rand.Rand, v float64, keep func() kept[T]) {
	// The levels of a small label may have no prior, and then need enough rows to start from.
	const fewLevels, rowsOfEach = 100, 30
	switch {
	case math.IsNaN(v):
		if w.gap == nil {
			w.gap = append(w.gap, keep())
		}
	case w.isLarge:
		w.levels = nil
	case w.input.Role == fields.AsLabel:
		for len(w.levels) <= int(v) {
			size := 1
			if len(w.levels) < fewLevels {
				size = rowsOfEach
			}
			w.levels = append(w.levels, reservoir[T]{size: size})
		}
		w.levels[int(v)].offer(rng, keep)
	default:
		if v < w.low {
			w.low, w.lowest = v, append(w.lowest[:0], keep())
		}
		if v > w.high {
			w.high, w.highest = v, append(w.highest[:0], keep())
		}
	}
}

// notable returns the rows to add to an even sample, which has a share of all. None was chosen by its target.
func (w *watch[T]) notable(share float64) []kept[T] {
	rows := slices.Concat(w.lowest, w.highest, w.gap)
	for _, level := range w.levels {
		if share*float64(level.seen) < float64(level.size) {
			rows = append(rows, level.rows...)
		} else {
			rows = append(rows, level.rows[0])
		}
	}
	return rows
}
