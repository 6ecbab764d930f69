package terms

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Block is some columns with one prior.
type Block struct {
	Basis  Basis
	Term   int   // the index of the term that the block is a part of
	Inputs []int // places in a row
	Group  int   // or Flat

	// If Levels is not 0, the columns are repeated for each level of the input By,
	// the last being the unseen, and only a row's own level has values.
	By, Levels int

	// What stands in for a missing input: the training means of the columns, and the
	// levels' shares of the rows. With no shares, a missing level is none.
	Means, Shares []float64
	// Aliased lists flat columns that others span, which are held at 0.
	Aliased []int
	// Fences has an entry for each input, or is nil.
	Fences []Fences
	// Levelling is nil unless the block's one input is held near its training range.
	Levelling *Levelling
}

// Flat is the group of a block with no prior.
const Flat = -1

// Design is a list of blocks, the sparse ones last. It never changes.
type Design struct {
	Blocks []Block
	Start  []int // the first column of each block, and then the number of columns
	Inputs int   // the length of a row

	// Pooled has the columns of unseen levels that some rows have taught, as in some models
	// that were saved before version 5. All unseen levels are then one level there.
	Pooled map[int]bool
	// Imputer fills the gaps of lines and of flat labels. If it is nil, they take their Means.
	Imputer *Imputer

	traits    []Traits
	processes []Process // It is nil for any other basis.
	plain     int       // the blocks that are not sparse
}

// NewDesign lays out the columns of the blocks. If they are too many, bad is the one at fault.
func NewDesign(blocks []Block, inputs int) (d *Design, bad int, err error) {
	d = &Design{Blocks: blocks, Start: []int{0}, Inputs: inputs}
	for k, b := range blocks {
		traits := b.Basis.Traits()
		if !b.IsSparse() {
			d.plain++
		}
		if float64(d.Start[k])+float64(traits.Width)*float64(max(1, b.Levels)) >= check.MaxValues {
			return nil, k, check.ErrTooLarge
		}
		process, _ := b.Basis.(Process)
		d.processes = append(d.processes, process)
		d.traits = append(d.traits, traits)
		d.Start = append(d.Start, d.Start[k]+traits.Width*max(1, b.Levels))
	}
	return d, -1, nil
}

// Columns counts the columns of all the blocks, at all their levels.
func (d *Design) Columns() int { return d.Start[len(d.Blocks)] }

// PlainColumns returns the number of columns in blocks that are not sparse.
func (d *Design) PlainColumns() int { return d.Start[d.plain] }

// BlockOf returns the block that has column j.
func (d *Design) BlockOf(j int) int { return sort.SearchInts(d.Start, j+1) - 1 }

// Traits returns the traits of the basis of block k.
func (d *Design) Traits(k int) *Traits { return &d.traits[k] }

// Width returns the number of columns that block k has for one level.
func (d *Design) Width(k int) int { return d.traits[k].Width }

// IsFlatInput reports whether a block with no prior reads the input at a place.
func (d *Design) IsFlatInput(place int) bool {
	return slices.ContainsFunc(d.Blocks, func(b Block) bool { return b.Group == Flat && slices.Contains(b.Inputs, place) })
}

// Priors returns the flat columns, and the group of each column.
func (d *Design) Priors() (flat, groups []int) {
	groups = make([]int, 0, d.Columns())
	unused := len(d.Blocks) // a group that no block has, since each has at most one
	for k, b := range d.Blocks {
		unused = max(unused, b.Group+1)
		groups = append(groups, slices.Repeat([]int{b.Group}, d.Start[k+1]-d.Start[k])...)
	}
	for k, b := range d.Blocks {
		for _, j := range b.Aliased {
			groups[d.Start[k]+j] = unused
		}
	}
	for j, group := range groups {
		if group == Flat {
			flat, groups[j] = append(flat, j), 0
		}
	}
	return flat, groups
}

// Fill sets dst to the columns of block k for one level. For an [Interaction] it returns
// the share of the prior that the centres miss here, beyond what they do in training.
func (d *Design) Fill(w *parallel.Worker, dst []float64, k int, row []float64) (unresolved float64) {
	traits := &d.traits[k]
	if traits.Whitener.Rows == 0 {
		d.fillRaw(w, dst, k, row)
		return 0
	}
	defer w.Release(w.Mark())
	if raw := w.Floats(traits.Width); d.fillRaw(w, raw, k, row) {
		traits.Whitener.LowerMulVec(linalg.Floats(dst), linalg.Floats(raw))
	} else {
		copy(dst, raw)
	}
	if s := d.Interaction(k); s != nil {
		unresolved = s.unresolvedShare(dst, d.Blocks[k].Inputs, row)
		d.project(w, linalg.Floats(dst).Matrix(1), k, linalg.Floats(row).Matrix(1))
	}
	return unresolved
}

// fillRaw is Fill before whitening. It reports false if dst holds what stands in for a missing input instead.
func (d *Design) fillRaw(w *parallel.Worker, dst []float64, k int, row []float64) bool {
	b, traits := &d.Blocks[k], &d.traits[k]
	defer w.Release(w.Mark())
	in := w.Floats(len(b.Inputs))
	for j, at := range b.Inputs {
		in[j] = row[at]
	}
	if b.Fences != nil {
		b.fence(in, traits.MarksMissing)
	}
	if b.Levelling != nil {
		in[0] = b.Levelling.held(in[0])
	}
	missing := !traits.MarksMissing && !traits.Imputes && floats.HasNaN(in)
	if missing {
		d.fillGap(w, dst, k, in, row)
	} else {
		b.Basis.Fill(dst, in)
	}
	for _, j := range b.Aliased {
		dst[j] = 0
	}
	return !missing
}

// fillGap is fillRaw for a row that lacks some of the block's inputs, which in holds.
func (d *Design) fillGap(w *parallel.Worker, dst []float64, k int, in, row []float64) {
	b, traits := &d.Blocks[k], &d.traits[k]
	for j := range dst {
		dst[j] = math.NaN()
	}
	switch {
	case traits.Linear:
		d.Imputer.fillNumbers(w, in, b.Inputs, row)
		b.Basis.Fill(dst, in)
	case traits.ReadsLabel && b.Group == Flat:
		d.Imputer.fillDummies(w, dst, b.Inputs[0], row)
	}
	for j, mean := range b.Means {
		if math.IsNaN(dst[j]) {
			dst[j] = mean
		}
	}
}

// IsSparse reports whether a row has only a few of the block's columns, as with levels or states.
func (b *Block) IsSparse() bool { return b.Levels > 0 || isStates(b.Basis) || onwardOf(b.Basis) != nil }

// Places returns all that a block reads: its inputs, and then any label of its levels.
func (b *Block) Places() []int {
	if b.Levels == 0 {
		return b.Inputs
	}
	return append(slices.Clip(b.Inputs), b.By)
}
