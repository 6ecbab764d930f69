package sparse

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An input x has the root [xₑ/√(Nₑ + Λₑ), W·v], where v is its entries at the
// other columns, less what its levels bring. These methods make a [Schur] the
// covariance of the slopes.

// RootLen returns the length of a root.
func (f *Schur) RootLen() int { return f.Features() + 1 }

// Root sets dst to the root at a centred input.
func (f *Schur) Root(w *parallel.Worker, dst, x linalg.Vector) {
	defer w.Release(w.Mark())
	v := linalg.ScratchVector(w, f.InvFactor.Rows, linalg.Extended)
	f.Gather(v, x)
	for e, j := range f.Levels {
		if x.Hi[j] == 0 { // as most are, and a square root is slow
			dst.Set(e, dd.Of(0))
			continue
		}
		dst.Set(e, x.At(j).Mul(f.invPivots.At(e).Sqrt()))
		f.eliminate(v, e, x.At(j))
	}
	f.InvFactor.LowerMulVec(dst.Slice(len(f.Levels), dst.Len()), v)
}

// borrowed returns, for each level, the variance that its coefficient has from
// those of the other columns.
func (f *Schur) borrowed(team *parallel.Team) []float64 {
	variances := make([]float64, len(f.Levels))
	team.Split(len(variances), rowsPerTick/4, f.pairFlops(), func(w *parallel.Worker, from, to int) {
		v := linalg.ScratchVector(w, f.InvFactor.Rows, f.InvFactor.Precision())
		places := []int32(nil)
		for at := len(f.Thin); at < v.Len(); at++ {
			places = append(places, int32(at))
		}
		for e := from; e < to; e++ {
			f.eliminate(v, e, dd.Of(1))
			columns, _ := f.ByThin.Row(e)
			places = append(places[:len(f.Dense)+1], columns...)
			variances[e] = f.quadratic(w, v, places)
			for _, at := range places {
				v.Set(int(at), dd.Float{})
			}
		}
		w.Tick(f.pairsOf(from, to))
	})
	return variances
}

// Variances returns the diagonal of A⁻¹, no entry of which needs Root.
func (f *Schur) Variances(team *parallel.Team) (v []float64, unsure []int) {
	v = make([]float64, f.Features())
	for e, borrowed := range f.borrowed(team) {
		v[f.Levels[e]] = f.invPivots.Hi[e] + borrowed
	}
	f.KeptVariances(v, &f.ColumnMap)
	return v, nil
}

// Solve returns the product of a vector with the slopes' block of A⁻¹.
func (f *Schur) Solve(x linalg.Vector) linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	root := linalg.NewVector(f.RootLen(), linalg.Extended)
	others := linalg.NewVector(f.InvFactor.Rows, linalg.Extended)
	product := linalg.NewVector(x.Len(), linalg.Extended)
	f.Root(w, root, x)
	f.InvFactor.AddRows(others, 1, root.Slice(len(f.Levels), root.Len()))
	f.Scatter(product, others)
	for e, j := range f.Levels {
		product.Set(j, x.At(j).Sub(f.levelDot(e, others)).Mul(f.invPivots.At(e)))
	}
	return product
}
