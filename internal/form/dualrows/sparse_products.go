package dualrows

import (
	"slices"

	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// addColumn adds alpha times column Used[u] of X − shift to dst.
func (z *Sparse) addColumn(dst linalg.Vector, u int, alpha dd.Float) {
	if alpha.Hi == 0 {
		return
	}
	rows, values := z.columns.Row(u)
	for k, i := range rows {
		dst.Set(int(i), dst.At(int(i)).Add(values.At(k).Mul(alpha)))
	}
}

// MulUsed sets dst to Zx, where entry(u) is that of x in column Used[u].
func (z *Sparse) MulUsed(dst linalg.Vector, entry func(u int) dd.Float) {
	raw := linalg.NewVector(z.height(), linalg.Extended)
	for u := range z.Used {
		z.addColumn(raw, u, entry(u))
	}
	z.transform.MulVec(dst, raw)
}

// CombineUsed calls visit with the entry of Zᵀa in each column Used[u].
func (z *Sparse) CombineUsed(a linalg.Vector, visit func(u int, value dd.Float)) {
	raw := linalg.NewVector(z.height(), linalg.Extended)
	z.transform.TransposedExtended(a, raw.Set)
	for u := range z.Used {
		var sum dd.Float
		rows, values := z.columns.Row(u)
		for k, i := range rows {
			sum = sum.Add(values.At(k).Mul(raw.At(int(i))))
		}
		visit(u, sum)
	}
}

// CenterUsed sets dst to an input less the mean of X, in the columns Used. It
// passes the input's other entries to outside.
func (z *Sparse) CenterUsed(dst linalg.Vector, columns []int32, values []float64, outside func(j int, value float64)) {
	dst.Clear()
	for k, j := range columns {
		if u, found := z.Place(int(j)); found {
			dst.Hi[u] = values[k]
		} else if values[k] != 0 {
			outside(int(j), values[k])
		}
	}
	dst.Sub(linalg.Floats(z.shift))
	dst.Sub(z.drift)
}

func (z *Sparse) MulVec(dst, x linalg.Vector) {
	z.MulUsed(dst, func(u int) dd.Float { return x.At(int(z.Used[u])) })
}

func (z *Sparse) MulBlock(_ *parallel.Worker, dst, x linalg.Matrix) {
	for i := range x.Rows {
		z.MulVec(dst.Row(i), x.Row(i))
	}
}

func (z *Sparse) AddRows(dst linalg.Vector, sign float64, a linalg.Vector) {
	z.CombineUsed(a, func(u int, value dd.Float) {
		j := int(z.Used[u])
		dst.Set(j, dst.At(j).Add(value.Scale(sign)))
	})
}

// AddRowsOn implements [Rows]. There is too little work to share.
func (z *Sparse) AddRowsOn(_ *parallel.Team, dst linalg.Vector, sign float64, a linalg.Vector) {
	z.AddRows(dst, sign, a)
}

func (z *Sparse) AddBlock(_ *parallel.Worker, dst linalg.Matrix, sign float64, a linalg.Matrix) {
	for i := range a.Rows {
		z.AddRows(dst.Row(i), sign, a.Row(i))
	}
}

func (z *Sparse) SquaresUnder(team *parallel.Team, f linalg.Matrix, _ linalg.Shape) []float64 {
	const taskWidth = 1024
	p := f.Precision()
	ofRow := linalg.NewMatrix(z.height(), f.Rows, p) // (fH)ᵀ
	for k := range f.Rows {
		z.transform.TransposedExtended(f.Row(k), func(i int, value dd.Float) { ofRow.Set(i, k, value) })
	}
	squares := make([]float64, z.features)
	team.Split(len(z.Used), taskWidth, 2*float64(len(z.columns.Columns))*float64(f.Rows)*p.Cost(), func(w *parallel.Worker, from, to int) {
		half := linalg.ScratchVector(w, f.Rows, p)
		for u := from; u < to; u++ {
			half.Clear()
			rows, values := z.columns.Row(u)
			for k, i := range rows {
				half.AddScaled(values.At(k), ofRow.Row(int(i)))
			}
			squares[z.Used[u]] = half.Dot(half).Hi
		}
	})
	return squares
}

func (z *Sparse) Gram(team *parallel.Team, shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	roots := make([]float64, len(z.Used))
	for u, j := range z.Used {
		roots[u] = shape.DiagonalRoot(int(j))
	}
	return z.gram(team, roots, p)
}

func (z *Sparse) PartGrams(team *parallel.Team, shape *prior.Prior, p linalg.Precision) func(columns []int) linalg.Matrix {
	return func(columns []int) linalg.Matrix {
		roots := make([]float64, len(z.Used))
		for _, j := range columns {
			if u, found := z.Place(j); found {
				roots[u] = shape.DiagonalRoot(j)
			}
		}
		return z.gram(team, roots, p)
	}
}

// gram returns HKHᵀ, where K is the products of the rows of X − shift with each
// column times its root. It holds one row of K at a time, and rounds only the result.
func (z *Sparse) gram(team *parallel.Team, roots []float64, p linalg.Precision) linalg.Matrix {
	var shifted []int
	for u, shift := range z.shift {
		if shift != 0 {
			shifted = append(shifted, u)
		}
	}
	productsOf := func(dst linalg.Vector, i int) {
		add := func(u int) {
			rows, values := z.columns.Row(u)
			if k, found := slices.BinarySearch(rows, int32(i)); found {
				z.addColumn(dst, u, values.At(k).Scale(roots[u]).Scale(roots[u]))
			}
		}
		columns, _ := z.X.Row(i)
		for _, j := range columns {
			if u, _ := z.Place(int(j)); z.shift[u] == 0 {
				add(u)
			}
		}
		for _, u := range shifted {
			add(u)
		}
	}
	n := z.transform.Len()
	gram := linalg.NewMatrix(n, n, p)
	z.transform.Stream(z.height(), productsOf, func(k int, row linalg.Vector) bool {
		z.transform.MulVec(gram.Row(k), row)
		return team.Tick(100 * float64(n))
	})
	return gram
}
