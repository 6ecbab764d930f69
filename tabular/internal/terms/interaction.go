package terms

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Interaction is a Gaussian process over numbers and labels, on some centres (inducing points). Its
// columns lose their fit by the main effects, which so stay in their own terms.
type Interaction struct {
	axes     []Axis // one for each input
	kernel   Kernel
	centres  Centres
	whitener linalg.Matrix
	isStored bool      // The whitener came from a record, and is saved again.
	unseen   []float64 // for each axis, the squared distance that an unseen level adds, or 0 for a number

	// Mains lists the blocks of the main effects, counted on from its own. Projection has a row for each of
	// their columns, with its coefficients in the fit of the interaction's.
	Mains      []int
	Projection linalg.Matrix
	// Resolved is the mean share of the prior that the centres span at a training row.
	Resolved float64
}

// NewInteraction takes a row of coordinates for each centre.
func NewInteraction(team *parallel.Team, axes []Axis, k Kernel, centres linalg.Matrix) *Interaction {
	s := &Interaction{axes: axes, kernel: k, centres: NewCentres(centres), unseen: unseenDistances(axes)}
	s.whitener = s.newWhitener(team, centres)
	return s
}

func (s *Interaction) newWhitener(team *parallel.Team, centres linalg.Matrix) linalg.Matrix {
	gram := linalg.NewMatrix(centres.Rows, centres.Rows, linalg.Float64)
	for i := range centres.Rows {
		s.centres.Distances(gram.HighRow(i), centres.HighRow(i))
		s.kernel.Apply(gram.HighRow(i), nil)
	}
	return Whitener(team, gram)
}

// Kernel returns the covariance of the process.
func (s *Interaction) Kernel() Kernel { return s.kernel }

func (s *Interaction) Traits() Traits {
	return Traits{Width: s.whitener.Rows, Whitener: s.whitener, Imputes: true}
}

func (s *Interaction) Fill(dst, in []float64) {
	var room [2]float64
	first, square := 0, 0.0
	copy(dst, s.centres.squares)
	for j := range s.axes {
		coordinates := s.axes[j].At(&room, in[j])
		square += s.centres.approach(dst, first, coordinates)
		first += len(coordinates)
	}
	floats.AddConst(square, dst)
	s.kernel.Apply(dst, nil)
}

// unresolvedShare is what [Design.Fill] returns, given a row's whitened columns before their projection.
func (s *Interaction) unresolvedShare(columns []float64, places []int, row []float64) float64 {
	return max(0, s.Resolved-kernel.Dot(columns, columns), s.unseenShare(places, row))
}

// unseenDistances returns, for each label, twice the squared distance of its first fitted level from the mean.
// A level that came after the fit lies at the mean, and would leave an unseen one no room to differ.
func unseenDistances(axes []Axis) []float64 {
	squares := make([]float64, len(axes))
	for j, a := range axes {
		mean := a.Coordinates.Rows - 1
		for level := 0; a.IsLabel() && level < mean && squares[j] == 0; level++ {
			squares[j] = 2 * squaredDistance(a.Coordinates.HighRow(level), a.Coordinates.HighRow(mean))
		}
	}
	return squares
}

// unseenShare returns the share of the prior by which a row's unseen levels may differ from the mean of the others.
func (s *Interaction) unseenShare(places []int, row []float64) float64 {
	var square [1]float64
	for j, at := range places {
		if row[at] < 0 {
			square[0] += s.unseen[j]
		}
	}
	s.kernel.Apply(square[:], nil)
	return 1 - square[0]
}

// Interaction returns the basis of block k if that is one, and otherwise nil.
func (d *Design) Interaction(k int) *Interaction {
	s, _ := d.Blocks[k].Basis.(*Interaction)
	return s
}

// MainColumns sets dst, which must be zero, to the columns of the main effects of interaction k at a row. Beyond
// its knots a number is held constant, so that the main effects alone go on from there.
func (d *Design) MainColumns(w *parallel.Worker, dst []float64, k int, row []float64) {
	defer w.Release(w.Mark())
	s, held := d.Interaction(k), w.Floats(d.Inputs)
	copy(held, row)
	for j, at := range d.Blocks[k].Inputs {
		if knots := s.axes[j].Knots; knots != nil {
			held[at] = min(knots[len(knots)-1], max(knots[0], held[at]))
		}
	}
	for _, after := range s.Mains {
		k := k + after
		b, size := &d.Blocks[k], d.Start[k+1]-d.Start[k]
		switch {
		case b.Levels == 0:
			d.Fill(w, dst[:size], k, held)
		case math.IsNaN(held[b.By]):
			copy(dst, b.Shares)
		default:
			dst[levelOf(int(held[b.By]), b.Levels)] = 1
		}
		dst = dst[size:]
	}
}

// project takes from the interaction's columns at some rows their fit by the main effects.
func (d *Design) project(w *parallel.Worker, dst linalg.Matrix, k int, rows linalg.Matrix) {
	projection := &d.Interaction(k).Projection
	if projection.Rows == 0 {
		return
	}
	defer w.Release(w.Mark())
	mains := linalg.ScratchMatrix(w, rows.Rows, projection.Rows, linalg.Float64)
	for i := range rows.Rows {
		d.MainColumns(w, mains.HighRow(i), k, rows.HighRow(i))
	}
	if rows.Rows == 1 {
		projection.AddRows(dst.Row(0), -1, mains.Data)
	} else {
		linalg.Multiply(w, dst, -1, linalg.Rows{Matrix: mains}, linalg.Columns{Matrix: *projection}, linalg.Full)
	}
}

// Spreads returns, for each input, the variance of its coordinates over the centres. The process varies with it in proportion.
func (s *Interaction) Spreads() []float64 {
	spreads, first := make([]float64, len(s.axes)), 0
	for j, a := range s.axes {
		for range a.Coordinates.Cols {
			spreads[j] += stat.PopVariance(s.centres.byAxis.HighRow(first), nil)
			first++
		}
	}
	return spreads
}
