package terms

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Kernel is the covariance of a Gaussian process, as a function of the squared distance.
type Kernel int

// The kernels. Their values are saved.
const (
	Matern   Kernel = iota // of order 3/2, which allows kinks
	Gaussian               // for very smooth functions
)

// Apply overwrites squared distances with covariances. Unless slopes is nil, it
// sets those to the derivatives in the squared distance.
func (k Kernel) Apply(squares, slopes []float64) { kernel.Bumps(squares, slopes, k == Matern) }

// Centres are points, held so that distances to all of them are quick to find.
type Centres struct {
	byAxis  linalg.Matrix // a row for each coordinate
	squares []float64
}

// NewCentres takes a row for each centre.
func NewCentres(points linalg.Matrix) Centres {
	byAxis := points.Transposed()
	return Centres{byAxis, byAxis.ColumnSquares()}
}

// Distances sets dst to the squared distance from a point to each centre.
func (c *Centres) Distances(dst, point []float64) {
	copy(dst, c.squares)
	floats.AddConst(c.approach(dst, 0, point), dst)
}

// approach adds to dst the cross terms of some coordinates of a point, from first on, and returns their squares.
func (c *Centres) approach(dst []float64, first int, coordinates []float64) (square float64) {
	for j, u := range coordinates {
		if u != 0 {
			kernel.Axpy(dst, -2*u, c.byAxis.HighRow(first+j))
			square += u * u
		}
	}
	return square
}

// Whitener returns the lower triangular W for which WᵀW is the inverse of a kernel matrix, which it overwrites.
func Whitener(team *parallel.Team, gram linalg.Matrix) linalg.Matrix {
	const jitter = 1e-6 // wide bumps are nearly dependent
	inverse := linalg.NewMatrix(gram.Rows, gram.Rows, linalg.Float64)
	for i := range gram.Rows {
		gram.Row(i).Hi[i] += jitter
	}
	linalg.Cholesky(team, gram)
	linalg.Invert(team, inverse, gram)
	for i := range gram.Rows {
		clear(inverse.Row(i).Hi[i+1:])
	}
	return inverse
}
