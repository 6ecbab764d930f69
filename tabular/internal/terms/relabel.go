package terms

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
)

// HasCells reports whether block k has a column for each level of its input, as [Dummies] with a prior do.
func (d *Design) HasCells(k int) bool {
	b := &d.Blocks[k]
	return d.traits[k].ReadsLabel && b.Group != Flat && len(b.Inputs) > 0
}

// Relabeled returns d for other levels. For each label's place, from has the index in d of
// each of them. An index beyond d's levels is a later one, which its bases take as unseen.
func (d *Design) Relabeled(from map[int][]int) (*Design, error) {
	blocks := slices.Clone(d.Blocks)
	for k := range blocks {
		b := &blocks[k]
		if b.Levels > 0 {
			b.Levels, b.Shares = len(from[b.By])+1, pick(b.Shares, b.Levels, from[b.By])
		}
		if d.HasCells(k) {
			b.Basis, b.Means = &Dummies{Count: len(from[b.Inputs[0]]) + 1}, pick(b.Means, d.Width(k), from[b.Inputs[0]])
		}
		if s := d.Interaction(k); s != nil {
			b.Basis = s.relabeled(d, k, from)
		}
	}
	relabeled, _, err := NewDesign(blocks, d.Inputs)
	if err == nil {
		relabeled.Imputer = d.Imputer.relabeled(from)
	}
	return relabeled, err
}

// pick returns the rows of some levels, and then the last of count, which is for the unseen.
func pick(rows []float64, count int, levels []int) (picked []float64) {
	width := len(rows) / count
	for _, level := range levels {
		picked = append(picked, rows[min(level, count-1)*width:][:width]...)
	}
	return append(picked, rows[(count-1)*width:]...)
}

func (s Interaction) relabeled(d *Design, k int, from map[int][]int) *Interaction {
	s.axes = slices.Clone(s.axes)
	for j, at := range d.Blocks[k].Inputs {
		if a := &s.axes[j]; a.IsLabel() {
			a.Coordinates = linalg.Floats(pick(a.Coordinates.Data.Hi, a.Coordinates.Rows, from[at])).Matrix(len(from[at]) + 1)
		}
	}
	if s.unseen = unseenDistances(s.axes); s.Projection.Rows == 0 {
		return &s
	}
	var projection []float64
	rest, width := s.Projection.Data.Hi, s.Projection.Cols
	for _, after := range s.Mains {
		b, size := &d.Blocks[k+after], width*(d.Start[k+after+1]-d.Start[k+after])
		own := rest[:size]
		if rest = rest[size:]; b.Levels > 0 {
			own = pick(own, b.Levels, from[b.By])
		}
		projection = append(projection, own...)
	}
	s.Projection = linalg.Floats(projection).Matrix(len(projection) / width)
	return &s
}

// WasMissing reports whether some training row may have lacked the input at a place.
func (d *Design) WasMissing(place int) bool {
	for k, b := range d.Blocks {
		if j := slices.Index(b.Inputs, place); j >= 0 && d.traits[k].MarksMissing && b.Fences == nil && b.Means != nil {
			return b.Means[j] > 0
		}
	}
	return true
}

// learnable is how far beyond its knots later rows can teach a spline, as a share of their range.
const learnable = 0.1

// Overshoot returns how far a row lies beyond the knots of the block's spline, as a share of their range.
func (b *Block) Overshoot(row []float64) float64 {
	x := row[b.Inputs[0]]
	if math.IsNaN(x) || b.Fences != nil && b.Fences[0].Excludes(x) {
		return 0
	}
	u := b.Basis.(*Spline).unit(x)
	return max(0, -u, u-1)
}

// Learnable returns the range of a number over which later rows can teach its terms.
func (d *Design) Learnable(place int) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	for _, b := range d.Blocks {
		j := slices.Index(b.Inputs, place)
		if j < 0 {
			continue
		}
		switch basis := b.Basis.(type) {
		case *Spline:
			margin := learnable * (basis.high - basis.low)
			low, high = max(low, basis.low-margin), min(high, basis.high+margin)
		case *Surface:
			const deviations = 3
			center, margin := basis.line.Centers[j], deviations/basis.line.Scales[j]
			if basis.line.Scales[j] == 0 {
				margin = 0
			}
			low, high = max(low, center-margin), min(high, center+margin)
		}
	}
	return low, high
}
