package covariance

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Cholesky is [Primal] for a factor that is read too few times to repay inverting it.
type Cholesky struct{ *normaleq.Factor }

// RootLen implements [Inverse].
func (c Cholesky) RootLen() int { return c.InvFactor.Rows }

// Root implements [Inverse].
func (c Cholesky) Root(_ *parallel.Worker, dst, x linalg.Vector) {
	dst.Copy(x)
	c.Forward(dst)
}

// Roots implements [Inverse].
func (c Cholesky) Roots(linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	return func(w *parallel.Worker, dst, x linalg.Matrix) {
		for i := range x.Rows {
			c.Root(w, dst.Row(i), x.Row(i))
		}
	}, minBlockRows
}

// Variances implements [Inverse]. Every entry needs Root.
func (c Cholesky) Variances(*parallel.Team) (v []float64, unsure []int) {
	for j := range c.RootLen() {
		unsure = append(unsure, j)
	}
	return make([]float64, len(unsure)), unsure
}

// Draw implements [Inverse].
func (c Cholesky) Draw(_ *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	FillNormal(dst, rng)
	c.Backward(dst)
}
