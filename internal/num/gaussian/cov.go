package gaussian

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Cov is the covariance URᵀRU, where U = diag(2^units). R is upper triangular
// and held as the blocks on its diagonal, so that a diagonal Cov costs O(N).
type Cov struct {
	blocks []linalg.Matrix
	units  []int
}

// NewCov factorises sigma. bad is the column at which it shows not to be
// positive definite to within rounding, or −1.
func NewCov(sigma mat.Symmetric) (c Cov, bad int) {
	team, dim := parallel.NewTeam(0, nil), sigma.SymmetricDim()
	c.units = make([]int, dim)
	for i := range dim {
		_, exponent := math.Frexp(sigma.At(i, i))
		c.units[i] = exponent >> 1
	}
	size, scaled := dim, scaledMatrix{sigma, c.units, c.units}
	if IsDiagonal(sigma) {
		size = 1
	}
	for first := 0; first < dim; first += size {
		block := linalg.NewMatrix(size, size, linalg.Extended)
		for i := range size {
			for j := i; j < size; j++ {
				block.Set(i, j, dd.Of(scaled.At(first+i, first+j)))
			}
		}
		if _, bad := factorize(team, block, nil); bad >= 0 {
			return Cov{}, first + bad
		}
		c.blocks = append(c.blocks, block)
	}
	return c, -1
}

// IsDiagonal reports whether sigma is of a diagonal type, and At agrees: a type
// that embeds one may have an At of its own.
func IsDiagonal(sigma mat.Symmetric) bool {
	switch sigma.(type) {
	case *mat.DiagDense:
		return true
	case mat.Diagonal:
		for i := range sigma.SymmetricDim() {
			for j := range i {
				if sigma.At(j, i) != 0 {
					return false
				}
			}
		}
		return true
	}
	return false
}

// NewCovOfRoot is [NewCov] for the product rootᵀ·root, which it does not round.
func NewCovOfRoot(root mat.Matrix) (c Cov, bad int) {
	team, scaled := parallel.NewTeam(0, nil), inUnits(root, nil)
	block := gram(team, linalg.Rows{Matrix: scaled.columns()})
	_, bad = factorize(team, block, nil)
	return Cov{[]linalg.Matrix{block}, scaled.columnUnits}, bad
}

// join returns the covariance of two independent variables, one after the other.
func join(a, b Cov) Cov {
	return Cov{slices.Concat(a.blocks, b.blocks), slices.Concat(a.units, b.units)}
}

// whiten overwrites v, which is in c's units, with R⁻ᵀv.
func (c Cov) whiten(v linalg.Vector) {
	for _, block := range c.blocks {
		linalg.SolveForward(block, v.Slice(0, block.Rows))
		v = v.Slice(block.Rows, v.Len())
	}
}

// logRootDet returns half the log of the determinant.
func (c Cov) logRootDet() (sum dd.Float) {
	for _, block := range c.blocks {
		sum = sum.Add(dd.Of(linalg.LogDet(block) / 2))
	}
	for _, unit := range c.units {
		sum = sum.Add(dd.Product(float64(unit), math.Ln2))
	}
	return sum
}

// RootOf recovers the Cholesky factor R of n, whose TransformNormal maps s·eᵢ
// to mean + s·(row i of R). Each entry is read at the largest s that does not
// overflow, where adding the mean rounds none of it away.
func RootOf(n *distmv.Normal) *mat.Dense {
	dim, mean := n.Dim(), n.Mean(nil)
	root := mat.NewDense(dim, dim, nil)
	probe, image := make([]float64, dim), make([]float64, dim)
	for i := range dim {
		for k, stretch := range []float64{1, 0x1p250, 0x1p500, 0x1p750, 0x1p1000} {
			probe[i] = stretch
			n.TransformNormal(image, probe)
			for j := i; j < dim; j++ {
				if v := (image[j] - mean[j]) / stretch; k == 0 || math.Abs(v) <= math.MaxFloat64 {
					root.Set(i, j, v)
				}
			}
		}
		probe[i] = 0
	}
	return root
}
