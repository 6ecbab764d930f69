package record

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/dualrows"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
)

// SparseRows is the non-zeros of the training rows as they were given, less the
// rows of weight 0.
type SparseRows struct {
	Start   []int     `json:"start"`
	Columns []int     `json:"columns,omitempty"`
	Values  []float64 `json:"values,omitempty"`
	Weights []float64 `json:"weights,omitempty"`
}

func ofRows(rows *form.DualRows) *Rows {
	r := &Rows{Count: OfCount(rows.Count), YMean: OfNumber(rows.YMean), Y: OfVector(rows.Y)}
	z := rows.Z.NonZeros()
	if z == nil {
		r.XMean, r.X = OfVector(rows.XMean), OfMatrix(rows.Z.Whole(), Whole)
		return r
	}
	r.Sparse = &SparseRows{Start: slices.Clone(z.X.Start), Values: slices.Clone(z.X.Values.Hi), Weights: slices.Clone(z.Weights)}
	for _, j := range z.X.Columns {
		r.Sparse.Columns = append(r.Sparse.Columns, int(j))
	}
	return r
}

// dualRows returns the Z of sol, in precision p if it is dense, and the mean of x.
func (l *Loader) dualRows(sol *form.Solution, r *Rows, p linalg.Precision) (dualrows.Rows, linalg.Vector) {
	n, d, means, height := len(r.Y.Hi), sol.Slope.Len(), 0, len(r.Y.Hi)
	if sol.Centered {
		means, height = d, n+1
	}
	s := r.Sparse
	if s == nil {
		mean := l.Vector("xMean", r.XMean, means, linalg.Extended)
		return dualrows.DenseOf(l.Matrix("x", r.X, n, d, Whole, p)), mean
	}
	l.Require(len(r.X.Hi)+len(r.X.Lo)+len(r.XMean.Hi)+len(r.XMean.Lo) == 0 && !sol.Prior.IsDense() && d <= math.MaxInt32, "sparse")
	l.Require(len(s.Values) == len(s.Columns), "values")
	l.Require(len(s.Start) == height+1 && s.Start[0] == 0 && s.Start[height] == len(s.Columns) && slices.IsSorted(s.Start), "start")
	var weights []float64
	if len(s.Weights) > 0 {
		weights = s.Weights
		l.Require(len(weights) == height && slices.Min(weights) > 0 && slices.Max(weights) <= moments.Largest, "weights")
	}
	for i := 0; i < height && l.Err == nil; i++ {
		l.Require(isRising(s.Columns[s.Start[i]:s.Start[i+1]], d), "columns")
	}
	if l.Err != nil {
		return new(dualrows.Dense), linalg.Vector{}
	}
	x := &linalg.SparseRows{Start: s.Start, Columns: make([]int32, len(s.Columns)), Values: linalg.Floats(s.Values)}
	for k, j := range s.Columns {
		x.Columns[k] = int32(j)
	}
	data, _ := moments.NewData(linalg.SparseView(x, d, nil), linalg.View{}, weights)
	z, ok := dualrows.NewSparse(data, sol.Centered)
	l.Require(ok, "values")
	l.Require(data.N == r.Count.N, "count")
	for _, j := range sol.Prior.Flat {
		l.Require(!z.IsZeroColumn(j), "flat")
	}
	return z, z.Mean()
}
