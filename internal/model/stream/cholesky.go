package stream

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// cholesky is the [form.Inverse] of a factor that is read too few times to repay inverting it.
type cholesky struct{ *normaleq.Cholesky }

func (c cholesky) RootLen() int { return c.InvFactor.Rows }

func (c cholesky) Root(_ *parallel.Worker, dst, x linalg.Vector) {
	dst.Copy(x)
	c.Forward(dst)
}

// Variances implements [form.Inverse]. Every entry needs Root.
func (c cholesky) Variances(*parallel.Team) (v []float64, unsure []int) {
	for j := range c.RootLen() {
		unsure = append(unsure, j)
	}
	return make([]float64, len(unsure)), unsure
}

func (c cholesky) Triangle() *linalg.Matrix { return nil }

func (c cholesky) Sparse() form.SparseInverse { return nil }

func (c cholesky) Draw(_ *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	dst.FillNormal(rng)
	c.Backward(dst)
}
