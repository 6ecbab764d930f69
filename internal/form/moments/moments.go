// Package moments holds the sufficient statistics of a weighted regression.
//
// They are means and sums of products about the means, in double-double. Raw
// sums would lose a column such as Unix time to its offset; these give the raw
// sums back when a model without an intercept needs them.
package moments

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// The range of sums of squares that leaves room to compute with them. Below
// Tiny, a column's squares are close enough to underflow to be watched; below
// Smallest, their sum cannot be trusted.
const (
	Largest  = 1e290
	Tiny     = 1e-200
	Smallest = 1e-250
)

// Count is what the weights alone say about some rows.
type Count struct {
	N         float64  // rows of positive weight
	Weight    dd.Float // Σw
	LogWeight float64  // Σ log w
}

// Sums are the statistics of D columns x and one target y.
type Sums struct {
	Count
	XMean linalg.Vector
	YMean dd.Float
	XX    linalg.Matrix // symmetric
	XY    linalg.Vector
	YY    dd.Float

	// These have an entry for each column, and a last one for y.
	Rounding []float64 // the error that float64 products left in its sum of squares
	HasTiny  []bool    // it held values too small to square
	Plateaus []Plateau // nil until the first decay
}

// New returns the sums of no rows.
func New(features int) *Sums {
	return &Sums{
		XMean:    linalg.NewVector(features, linalg.Extended),
		XX:       linalg.NewMatrix(features, features, linalg.Extended),
		XY:       linalg.NewVector(features, linalg.Extended),
		Rounding: make([]float64, features+1),
		HasTiny:  make([]bool, features+1),
	}
}

// Features returns D.
func (s *Sums) Features() int { return s.XMean.Len() }

// Clone returns a copy that shares no memory with s.
func (s *Sums) Clone() *Sums {
	c := *s
	c.XMean, c.XX, c.XY = s.XMean.Clone(linalg.Extended), s.XX.Clone(linalg.Extended), s.XY.Clone(linalg.Extended)
	c.Rounding, c.HasTiny = slices.Clone(s.Rounding), slices.Clone(s.HasTiny)
	c.Plateaus = slices.Clone(s.Plateaus)
	return &c
}

// mean returns the mean of column j, or of y if j is D.
func (s *Sums) mean(j int) dd.Float {
	if j < s.Features() {
		return s.XMean.At(j)
	}
	return s.YMean
}

// Squares returns the weighted sum of squares of column j, or of y if j is D.
func (s *Sums) Squares(j int, centered bool) float64 {
	squares, mean := s.YY.Hi, s.YMean.Hi
	if j < s.Features() {
		squares, mean = s.XX.Data.Hi[j*s.XX.Stride+j], s.XMean.Hi[j]
	}
	if centered {
		return squares
	}
	return squares + s.Weight.Hi*mean*mean
}

// Error estimates the absolute error in the sum of squares of column j.
func (s *Sums) Error(j int) float64 {
	const underflow = 1e-300
	drift := linalg.Extended.Epsilon() * math.Sqrt(1+s.N/100) // a random walk, a step for each update
	return s.Rounding[j] + drift*s.Squares(j, true) + underflow
}

// Overflow returns the first column whose sums are NaN or too large, or −1.
func (s *Sums) Overflow() int {
	for j := range s.Features() + 1 {
		if !(s.Squares(j, false) <= Largest) {
			return j
		}
	}
	return -1
}

// Underflows reports whether the squares of column j are too small to be summed.
func (s *Sums) Underflows(j int, centered bool) bool {
	return s.HasTiny[j] && s.Squares(j, centered) < Smallest
}

// IsExact reports whether every product was formed in double-double.
func (s *Sums) IsExact() bool { return slices.Max(s.Rounding) == 0 }

// Gram sets the symmetric dst to XᵀWX. With a nil team it allocates nothing.
func (s *Sums) Gram(team *parallel.Team, dst linalg.Matrix, centered bool) {
	if team == nil {
		s.gramRows(dst, centered, 0, dst.Rows)
	} else {
		s.XX.SplitRows(team, func(from, to int) { s.gramRows(dst, centered, from, to) })
	}
}

func (s *Sums) gramRows(dst linalg.Matrix, centered bool, from, to int) {
	dst.CopySymmetric(&s.XX, from, to)
	if !centered {
		dst.AddOuterRows(s.Weight, s.XMean, from, to)
	}
}

// GramRow sets dst to row j of XᵀWX.
func (s *Sums) GramRow(dst linalg.Vector, j int, centered bool) {
	for i := range dst.Len() {
		dst.Set(i, s.XX.At(min(i, j), max(i, j)))
	}
	if !centered {
		dst.AddScaled(s.Weight.Mul(s.XMean.At(j)), s.XMean)
	}
}

// Select returns the sums of the given columns, in rising order, with a y of 0.
func (s *Sums) Select(columns []int) *Sums {
	chosen := New(len(columns))
	chosen.Count = s.Count
	chosen.XMean.Gather(s.XMean, columns)
	for k, j := range columns {
		chosen.XX.Upper(k).Gather(s.XX.Row(j), columns[k:])
		chosen.Rounding[k], chosen.HasTiny[k] = s.Rounding[j], s.HasTiny[j]
	}
	return chosen
}

// Cross sets dst to XᵀWr and returns rᵀWr, for r = y − X·base. base may be empty.
func (s *Sums) Cross(w *parallel.Worker, dst linalg.Vector, centered bool, base linalg.Vector) dd.Float {
	defer w.Release(w.Mark())
	cross, square, mean := linalg.ScratchVector(w, dst.Len(), linalg.Extended), s.YY, s.YMean
	if base.Len() > 0 {
		s.XX.SymMulVec(cross, base)
		square = square.Add(cross.Dot(base)).Sub(s.XY.Dot(base).Scale(2))
		mean = mean.Sub(s.XMean.Dot(base))
		cross.Scale(dd.Of(-1))
	}
	cross.Add(s.XY)
	if !centered {
		cross.AddScaled(s.Weight.Mul(mean), s.XMean)
		square = square.Add(s.Weight.Mul(mean).Mul(mean))
	}
	dst.Copy(cross)
	return square
}
