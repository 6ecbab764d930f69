package nested

import (
	"math"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// PlaceAt reads the coefficient at a place.
func (f *Filter) PlaceAt(w *parallel.Worker, place int) Coefficient {
	c := f.Dense.CoefficientAt(w, place)
	c.Sum, c.Squares = f.Moments[place].Sum, f.Moments[place].Squares
	return c
}

// EachColumn visits the columns of a unit, each with its row of the regression (A + Λ)⁻¹B. It returns log det(I + Λ⁻¹A).
func (f *Filter) EachColumn(w *parallel.Worker, unit int, visit func(a int, c Coefficient, regression []float64)) (logDet float64) {
	defer w.Release(w.Mark())
	u := &f.Units[unit]
	l, _ := u.factor(w, f.Penalties)
	g, root := u.regression(w, l), w.Floats(len(u.Columns))
	for a, column := range u.Columns {
		clear(root)
		root[a] = 1
		l.forward(root)
		mean, variance, _ := f.Dense.At(w, &Row{Level: -1, Joined: g.cross(a)})
		visit(a, Coefficient{mean, variance + dot(root, root), column.Moments.Sum, column.Moments.Squares}, g.cross(a))
		logDet += 2*math.Log(l.row(a)[a]) - math.Log(f.Penalties[column.Prior])
	}
	return logDet
}

// Whitener returns the lower triangular W for which WᵀW is the covariance of the places after y, and the log determinant of their precision.
func (f *Filter) Whitener() (whitener linalg.Matrix, logDet float64) {
	n := f.places() - AtOnes
	whitener = linalg.NewMatrix(n, n, linalg.Float64)
	for a := range n {
		row, own := f.Dense.Factor[AtOnes+a], whitener.HighRow(a)[:a+1]
		own[a] = 1
		for b := range own {
			own[b] /= row[0]
		}
		for k, v := range row[1:] {
			axpy(whitener.HighRow(a + 1 + k)[:a+1], -v, own)
		}
		logDet += 2 * math.Log(row[0])
	}
	return whitener, logDet
}
