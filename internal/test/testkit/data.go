package testkit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Seeded returns a generator that gives the same numbers on every run.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x626c72)) }

// DenseOf copies rows into a matrix.
func DenseOf(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

// RowsOf copies the rows of m.
func RowsOf(m mat.Matrix) [][]float64 {
	n, _ := m.Dims()
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = mat.Row(nil, i, m)
	}
	return rows
}

// Normals draws n standard normal values.
func Normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

// NormalMatrix draws an n×d matrix of standard normal values.
func NormalMatrix(rng *rand.Rand, n, d int) *mat.Dense { return mat.NewDense(n, d, Normals(rng, n*d)) }

// Observe returns x·coef plus noise of the given size.
func Observe(rng *rand.Rand, x mat.Matrix, coef []float64, noise float64) []float64 {
	var y mat.VecDense
	y.MulVec(x, mat.NewVecDense(len(coef), coef))
	y.AddScaledVec(&y, noise, mat.NewVecDense(y.Len(), Normals(rng, y.Len())))
	return y.RawVector().Data
}

// RandomData has standard normal inputs, coefficients and noise.
func RandomData(rng *rand.Rand, n, d int) (*mat.Dense, []float64) {
	x := NormalMatrix(rng, n, d)
	return x, Observe(rng, x, Normals(rng, d), 1)
}

// RandomWeights draws n log-normal weights.
func RandomWeights(rng *rand.Rand, n int) []float64 {
	weights := Normals(rng, n)
	for i, v := range weights {
		weights[i] = math.Exp(v)
	}
	return weights
}

// RandomShape draws a d×d positive definite matrix.
func RandomShape(rng *rand.Rand, d int) *mat.SymDense {
	var s mat.SymDense
	s.SymOuterK(1/float64(d), NormalMatrix(rng, d, 2*d))
	return &s
}
