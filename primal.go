package blr

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
)

// primal holds A⁻¹ as WᵀW, with W lower triangular.
type primal struct {
	normaleq.Model
	w    linalg.Matrix
	sums *moments.Sums
}

func (*primal) kind() Form                    { return Primal }
func (p *primal) precision() linalg.Precision { return p.w.Precision() }
func (p *primal) rootLen() int                { return p.w.Rows }

func (p *primal) root(_ *parallel.Worker, dst, x linalg.Vector) { p.w.LowerMulVec(dst, x) }

func (p *primal) roots(precision linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	factor, packed := linalg.Packed(linalg.Rows{Matrix: p.w}, precision)
	each := func(w *parallel.Worker, dst, x linalg.Matrix) {
		linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: x}, factor, linalg.LowerB)
	}
	if packed { // there is no packing to repay, so the block can stay in cache
		return each, min(maxBlockRows, linalg.RoundUp(cachedBlockValues/p.w.Rows))
	}
	return each, maxBlockRows
}

func (p *primal) variances(*parallel.Team) ([]float64, []int) { return p.w.ColumnSquares(), nil }

func (p *primal) draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	normal := linalg.ScratchVector(w, p.w.Rows, linalg.Float64)
	fillNormal(normal, rng)
	p.w.AddRows(dst, 1, normal)
}

func (p *primal) columns() columns { return columnsOfSums(p.sums, p.Centered) }

// effectiveParams takes trace(A⁻¹·λS⁻¹), the prior's share, from the number of
// coefficients that are free.
func (p *primal) effectiveParams() (params float64) {
	pulled := linalg.NewVector(p.w.Cols, p.precision())
	for k := range p.w.Rows {
		if p.Prior.Variance(k) > 0 {
			p.Prior.MulInverse(pulled, p.w.Row(k))
			params += 1 - p.Penalty*pulled.Dot(p.w.Row(k)).Hi
		}
	}
	return max(0, params)
}

func (*primal) leftOut(*moments.Data) (slack, residuals []float64) { return nil, nil }

func (p *primal) copySums(*parallel.Team) *moments.Sums { return p.sums.Clone() }
