package terms

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/blr/blr/internal/num/parallel"
)

// An Expansion writes the linear predictor at a row as a sum of two independent parts:
//
//	η = Σ value · coefficient + Σ loading · effect
//
// A posterior holds the coefficients. No training row has shown the effects, so they still have
// their prior. Outcomes, totals, contrasts, draws and online updates all read this one form.
type Expansion struct {
	Columns []int32
	Values  []float64
	Effects []Effect
}

// Reset empties e, and keeps its memory.
func (e *Expansion) Reset() { *e = Expansion{e.Columns[:0], e.Values[:0], e.Effects[:0]} }

// A Key names one column of a block at one level. Levels are given by their IDs.
type Key struct {
	Block  int `json:"block"`
	Level  int `json:"level"`
	Column int `json:"column"` // the ID of a second label, if the block has cells
}

// An EffectKind tells what makes rows share an [Effect].
type EffectKind int8

const (
	// UnseenLevel is the coefficient of a level that has had no rows. Rows with one Key share it.
	UnseenLevel EffectKind = iota
	// OnPath is what the columns of a [Process] miss. Rows with one Key and Stretch lie on the same path.
	OnPath
	// OffCentres is what the inducing points of an [Interaction] miss. Rows with one Key and Point share it.
	OffCentres
	// BeyondRange is the slope that a [Levelling] takes from a curve. Rows with one Key share it.
	// Its prior is the noise's own.
	BeyondRange
)

// An Effect is a normal variable with the mean 0, which is independent of every coefficient.
type Effect struct {
	Key
	Kind EffectKind
	// Loading is the row's multiple of it, in standard deviations of its block's prior.
	Loading float64
	// PriorScale is that standard deviation over the noise's. The posterior that reads the effect sets it.
	PriorScale float64

	Process Process // or nil
	Location
	Point uint64
}

// Scale returns the row's multiple of the effect, in standard deviations of the noise.
func (e *Effect) Scale() float64 { return e.Loading * e.PriorScale }

// A Locator knows which levels a posterior has coefficients for.
type Locator interface {
	// Locate returns the column of a key, or [Unlearned] or [Dropped].
	Locate(key Key) int
}

const (
	// Unlearned locates a key that has no coefficient, and so is a [UnseenLevel].
	Unlearned = -1 - iota
	// Dropped locates a level that a missing label no longer has a share in.
	Dropped
)

// Locate makes a design the [Locator] of a posterior that was fitted on it.
func (d *Design) Locate(key Key) int {
	j, isUnseen := d.Column(key)
	if isUnseen && !d.Pooled[j] {
		return Unlearned
	}
	return j
}

// Column returns the column of a key in the design matrix, where all unseen levels share the last of their block.
func (d *Design) Column(key Key) (j int, isUnseen bool) {
	levels, width := d.Blocks[key.Block].Levels, d.Width(key.Block)
	level, column := max(0, levelOf(key.Level, levels)), key.Column
	isUnseen = level == levels-1
	if d.HasCells(key.Block) {
		column = levelOf(column, width)
		isUnseen = isUnseen || column == width-1
	}
	return d.Start[key.Block] + level*width + column, isUnseen
}

// Expand adds to e what blocks from up to to make of a row, without the columns that are 0.
// Unless the locator orders them otherwise, the columns rise.
func (d *Design) Expand(w *parallel.Worker, e *Expansion, locator Locator, row []float64, from, to int) {
	for k := from; k < to; k++ {
		before := len(e.Effects)
		switch b := &d.Blocks[k]; {
		case k < d.plain:
			d.expandPlain(w, e, k, row)
		case b.Levels == 0:
			d.expandLevel(w, e, locator, Key{Block: k}, 1, row)
		case math.IsNaN(row[b.By]):
			for level, share := range b.Shares {
				if share > 0 {
					d.expandLevel(w, e, locator, Key{Block: k, Level: level}, share, row)
				}
			}
		default:
			d.expandLevel(w, e, locator, Key{Block: k, Level: int(row[b.By])}, 1, row)
		}
		if d.States(k) == nil || len(e.Effects) == before || d.isBeyondWalk(k, row) {
			e.Effects = d.appendRest(e.Effects, k, row)
		}
	}
}

// expandPlain fills the block's values in place, and then closes up those that are not 0.
func (d *Design) expandPlain(w *parallel.Worker, e *Expansion, k int, row []float64) {
	kept, width := len(e.Values), d.Width(k)
	values := slices.Grow(e.Values, width)[:kept+width]
	columns := slices.Grow(e.Columns, width)[:kept+width]
	if share := d.Fill(w, values[kept:], k, row); share > 0 {
		e.Effects = append(e.Effects, d.offCentres(k, share, row))
	}
	first := d.Start[k]
	for j, v := range values[kept:] {
		columns[kept], values[kept] = int32(first+j), v
		if v != 0 {
			kept++
		}
	}
	e.Columns, e.Values = columns[:kept], values[:kept]
}

// expandLevel adds a share of the columns of one block at one level.
func (d *Design) expandLevel(w *parallel.Worker, e *Expansion, locator Locator, key Key, share float64, row []float64) {
	k := key.Block
	switch b := &d.Blocks[k]; {
	case len(b.Inputs) == 0: // A factor is one column of ones.
		e.add(locator, key, share)
		return
	case d.States(k) != nil:
		d.expandStates(e, locator, key, share, row[b.Inputs[0]])
		return
	case d.HasCells(k) && !math.IsNaN(row[b.Inputs[0]]):
		key.Column = int(row[b.Inputs[0]])
		e.add(locator, key, share)
		return
	}
	mark := w.Mark()
	values := w.Floats(d.Width(k))
	d.Fill(w, values, k, row)
	for j, v := range values {
		if v != 0 || d.IsCovarianceAxis(k) { // An axis may turn, and then needs its column.
			key.Column = j
			e.add(locator, key, share*v)
		}
	}
	w.Release(mark)
}

func (e *Expansion) add(locator Locator, key Key, value float64) {
	switch j := locator.Locate(key); j {
	case Dropped:
	case Unlearned:
		e.Effects = append(e.Effects, Effect{Key: key, Kind: UnseenLevel, Loading: value})
	default:
		e.Columns = append(e.Columns, int32(j))
		e.Values = append(e.Values, value)
	}
}

// offCentres returns the effect of a row at which the columns of block k miss a share of their prior.
func (d *Design) offCentres(k int, share float64, row []float64) Effect {
	const mixer = 0x9e3779b97f4a7c15
	e := Effect{Key: Key{Block: k}, Kind: OffCentres, Loading: math.Sqrt(share)}
	for _, at := range d.Blocks[k].Inputs {
		high, low := bits.Mul64(e.Point^math.Float64bits(row[at]), mixer)
		e.Point = (high ^ low) + 1
	}
	return e
}

// missingLevel is the level of an effect whose label is missing.
const missingLevel = math.MaxInt32

// appendRest adds what the columns of block k miss at a row, if it is a [Process] or levels off.
func (d *Design) appendRest(dst []Effect, k int, row []float64) []Effect {
	b, process := &d.Blocks[k], d.processes[k]
	if process == nil && b.Levelling == nil {
		return dst
	}
	x := row[b.Inputs[0]]
	if math.IsNaN(x) || b.Fences != nil && b.Fences[0].Excludes(x) {
		return dst
	}
	key := Key{Block: k}
	switch {
	case b.Levels == 0:
	case math.IsNaN(row[b.By]):
		key.Level = missingLevel
	default:
		key.Level = int(row[b.By])
	}
	if process == nil {
		if e := b.Levelling.effect(key, x); e.Loading > 0 {
			dst = append(dst, e)
		}
		return dst
	}
	at := process.Locate(x)
	if !(at.Distance > 0) {
		return dst
	}
	return append(dst, onPath(key, process, at))
}

// UnseenColumns yields the columns that all unseen levels share in the design matrix.
func (d *Design) UnseenColumns() iter.Seq[int] {
	return func(yield func(int) bool) {
		for k := d.plain; k < len(d.Blocks); k++ {
			width, hasCells := d.Width(k), d.HasCells(k)
			for j := d.Start[k]; j < d.Start[k+1] && d.Blocks[k].Levels > 0; j++ {
				isUnseen := j >= d.Start[k+1]-width || hasCells && (j-d.Start[k])%width == width-1
				if isUnseen && !yield(j) {
					return
				}
			}
		}
	}
}
