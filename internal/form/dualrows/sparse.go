package dualrows

import (
	"slices"

	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Sparse is Z = H·(X − shift), where H is the Helmert transform. H removes any
// shift, which is there so that a column far from 0 does not cancel. Only a
// column that is mostly non-zero can be that, so the others stay sparse.
//
// All sums are in double-double. The prior's shape must be diagonal.
type Sparse struct {
	X       linalg.SparseRows // the rows of positive weight
	Weights []float64         // of the rows of X, or nil for ones
	Used    []int32           // the columns of X that have an entry, rising

	features  int
	centered  bool
	transform *helmert.Transform
	// The fields below have an entry, or a row, for each of Used.
	shift   []float64
	drift   linalg.Vector     // the mean of X − shift, if centered
	columns linalg.SparseRows // of X − shift
}

// NewSparse copies the rows of a sparse view. ok is false if a value is NaN, Inf
// or too large to square.
func NewSparse(data *moments.Data, centered bool) (z *Sparse, ok bool) {
	w := parallel.Borrow()
	defer w.Return()
	z, ok = &Sparse{features: data.X.Cols, centered: centered}, true
	x := &z.X
	x.Start = []int{0}
	data.X.EachSparseRow(w, 0, data.X.Rows, func(i int, columns []int32, values []float64) {
		ok = ok && linalg.Floats(values).IsFinite()
		if data.WeightOf(i) == 0 {
			return
		}
		for k, v := range values {
			if v != 0 {
				x.Columns, x.Values.Hi = append(x.Columns, columns[k]), append(x.Values.Hi, v)
			}
		}
		x.Start = append(x.Start, len(x.Columns))
		if data.Weights != nil {
			z.Weights = append(z.Weights, data.Weights[i])
		}
	})
	kept, _ := moments.NewData(linalg.SparseView(x, z.features, nil), linalg.View{}, z.Weights)
	z.transform = helmert.New(kept, centered)
	z.Used = slices.Clone(slices.Compact(slices.Sorted(slices.Values(x.Columns))))
	z.shift, z.drift = make([]float64, len(z.Used)), linalg.NewVector(len(z.Used), linalg.Extended)
	z.transpose()
	if centered {
		z.center(kept.Heaviest)
	}
	for u := range z.Used {
		ok = ok && z.squares(u).Hi <= moments.Largest
	}
	return z, ok
}

// transpose sets the columns to those of X.
func (z *Sparse) transpose() {
	places, start := make([]int, len(z.X.Columns)), make([]int, len(z.Used)+1)
	for k, j := range z.X.Columns {
		places[k], _ = z.Place(int(j))
		start[places[k]+1]++
	}
	for u := range z.Used {
		start[u+1] += start[u]
	}
	z.columns = linalg.SparseRows{Start: start, Columns: make([]int32, len(places)), Values: linalg.NewVector(len(places), linalg.Float64)}
	next := slices.Clone(start)
	for i := range z.height() {
		for k := z.X.Start[i]; k < z.X.Start[i+1]; k++ {
			at := next[places[k]]
			z.columns.Columns[at], z.columns.Values.Hi[at] = int32(i), z.X.Values.Hi[k]
			next[places[k]]++
		}
	}
}

// center shifts each column whose entries hold most of the weight, by its value
// in the given row, and finds the means. A constant column is left with no entry.
func (z *Sparse) center(origin int) {
	shifted, total := linalg.SparseRows{Start: []int{0}}, z.transform.Weight
	for u := range z.Used {
		rows, values := z.columns.Row(u)
		var weight float64
		for _, i := range rows {
			weight += z.weightOf(i)
		}
		if k, found := slices.BinarySearch(rows, int32(origin)); found && weight > total.Hi/2 {
			z.shift[u] = values.Hi[k]
		}
		var sum dd.Float
		add := func(i int32, v float64) {
			if value := dd.Sum(v, -z.shift[u]); value.Hi != 0 {
				shifted.Columns = append(shifted.Columns, i)
				shifted.Values.Hi, shifted.Values.Lo = append(shifted.Values.Hi, value.Hi), append(shifted.Values.Lo, value.Lo)
				sum = sum.Add(value.Scale(z.weightOf(i)))
			}
		}
		next := int32(0)
		addZerosUpTo := func(end int32) {
			for ; next < end && z.shift[u] != 0; next++ {
				add(next, 0)
			}
		}
		for k, i := range rows {
			addZerosUpTo(i)
			add(i, values.Hi[k])
			next = i + 1
		}
		addZerosUpTo(int32(z.height()))
		shifted.Start = append(shifted.Start, len(shifted.Columns))
		z.drift.Set(u, sum.Div(total))
	}
	z.columns = shifted
}

// height returns the number of rows of X.
func (z *Sparse) height() int { return len(z.X.Start) - 1 }

func (z *Sparse) weightOf(i int32) float64 {
	if z.Weights == nil {
		return 1
	}
	return z.Weights[i]
}

// Place returns the index of column j in Used.
func (z *Sparse) Place(j int) (u int, found bool) { return slices.BinarySearch(z.Used, int32(j)) }

// Mean returns the mean of X if that is removed, and otherwise nothing.
func (z *Sparse) Mean() (mean linalg.Vector) {
	if z.centered {
		mean = linalg.NewVector(z.features, linalg.Extended)
		for u, j := range z.Used {
			mean.Set(int(j), z.drift.At(u).Add(dd.Of(z.shift[u])))
		}
	}
	return mean
}

func (z *Sparse) Dims() (rows, columns int) { return z.transform.Len(), z.features }

func (z *Sparse) Whole() linalg.Matrix {
	whole := linalg.NewMatrix(z.transform.Len(), z.features, linalg.Extended)
	z.transform.Apply(parallel.NewTeam(1, nil), whole, linalg.SparseView(&z.X, z.features, nil))
	return whole
}

func (z *Sparse) NonZeros() *Sparse { return z }

func (z *Sparse) Column(j int) linalg.Vector {
	column, raw := linalg.NewVector(z.transform.Len(), linalg.Extended), linalg.NewVector(z.height(), linalg.Extended)
	if u, found := z.Place(j); found {
		z.addColumn(raw, u, dd.Of(1))
		z.transform.MulVec(column, raw)
	}
	return column
}

func (z *Sparse) IsZeroColumn(j int) bool {
	u, found := z.Place(j)
	return !found || z.columns.Start[u] == z.columns.Start[u+1]
}

// squares returns the sum of the squares in column Used[u] of Z.
func (z *Sparse) squares(u int) (sum dd.Float) {
	rows, values := z.columns.Row(u)
	mean, ofZeros := z.drift.At(u), z.transform.Weight
	for k, i := range rows {
		deviation := values.At(k).Sub(mean)
		sum, ofZeros = sum.Add(deviation.Scale(z.weightOf(i)).Mul(deviation)), ofZeros.Sub(dd.Of(z.weightOf(i)))
	}
	return sum.Add(mean.Mul(ofZeros).Mul(mean))
}

func (z *Sparse) ColumnSquares() []float64 {
	squares := make([]float64, z.features)
	z.PreciseSquares(linalg.Floats(squares))
	return squares
}

func (z *Sparse) PreciseSquares(dst linalg.Vector) {
	for u, j := range z.Used {
		dst.Set(int(j), z.squares(u))
	}
}
