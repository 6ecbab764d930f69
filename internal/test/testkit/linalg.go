package testkit

import (
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// EachPrecision runs test in float64 and in double-double, with a team of two workers.
func EachPrecision(t *testing.T, test func(t *testing.T, team *parallel.Team, p linalg.Precision)) {
	t.Run("float64", func(t *testing.T) { test(t, parallel.NewTeam(2, nil), linalg.Float64) })
	t.Run("extended", func(t *testing.T) { test(t, parallel.NewTeam(2, nil), linalg.Extended) })
}

// ToLinalg copies m.
func ToLinalg(m mat.Matrix, p linalg.Precision) linalg.Matrix {
	rows, _ := m.Dims()
	return linalg.Floats(mat.DenseCopyOf(m).RawMatrix().Data).Clone(p).Matrix(rows)
}

// FromLinalg copies m, rounded to float64.
func FromLinalg(m linalg.Matrix) *mat.Dense {
	dense := mat.NewDense(m.Rows, m.Cols, nil)
	dense.Apply(func(i, j int, _ float64) float64 { return m.At(i, j).Hi }, dense)
	return dense
}

// FromUpper copies the symmetric matrix that the upper triangle of m holds.
func FromUpper(m linalg.Matrix) *mat.SymDense {
	return mat.NewSymDense(m.Rows, FromLinalg(m).RawMatrix().Data)
}

// Product multiplies the factors with gonum.
func Product(factors ...mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Product(factors...)
	return &m
}

// DataOf wraps rows, whose weights must be valid or nil.
func DataOf(x mat.Matrix, y, weights []float64) *moments.Data {
	data, _ := moments.NewData(linalg.ViewOf(x), linalg.ColumnView(y), weights)
	return data
}

// Scatter returns XᵀWX by its definition, about the weighted means if centered, and those means.
func Scatter(x mat.Matrix, weights []float64, centered bool) (scatter *mat.Dense, means []float64) {
	n, d := x.Dims()
	for j := range d {
		means = append(means, stat.Mean(mat.Col(nil, j, x), weights))
	}
	z := mat.DenseCopyOf(x)
	if centered {
		z.Apply(func(_, j int, v float64) float64 { return v - means[j] }, z)
	}
	return Product(z.T(), mat.NewDiagDense(n, weights), z), means
}
