package form

import (
	"math"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Products are the sums of a form with an intercept, whichever way it stores them. y is column D, and the ones are D + 1.
type Products struct {
	Shift linalg.Vector // what is taken off each column; a shifted column has all its products stored
	Each  func(visit func(i, j int, v dd.Float))
}

// ProductsOf reads f at the cost of its non-zeros, if it is sparse.
func ProductsOf(team *parallel.Team, f Form, features int) Products {
	y, ones := features, features+1
	p := Products{Shift: linalg.NewVector(features+2, linalg.Extended)}
	switch f := f.(type) {
	case *Nested:
		copy(p.Shift.Hi, f.Shift[nested.AtDense:])
		p.Shift.Hi[y] = f.Shift[nested.AtY]
		p.Each = func(visit func(i, j int, v dd.Float)) {
			f.EachProduct(func(i, j int, v float64) { visit(f.ColumnAt(i), f.ColumnAt(j), dd.Of(v)) })
		}
	case *Eliminated:
		for k, j := range f.Dense {
			p.Shift.Set(j, f.Shift.At(k))
		}
		p.Shift.Set(y, f.Shift.At(len(f.Dense)+1))
		p.Each = f.EachProduct
	default:
		sums := f.CopySums(team)
		p.Shift.Slice(0, features).Copy(sums.XMean)
		p.Shift.Set(y, sums.YMean)
		p.Each = func(visit func(i, j int, v dd.Float)) {
			for i := range features {
				for j := i; j < features; j++ {
					visit(i, j, sums.XX.At(i, j))
				}
				visit(i, y, sums.XY.At(i))
				visit(i, ones, dd.Float{})
			}
			visit(y, y, sums.YY)
			visit(y, ones, dd.Float{})
			visit(ones, ones, sums.Weight)
		}
	}
	return p
}

// Reshifted visits the products that are not 0 when the columns have other shifts.
func (p Products) Reshifted(shift []float64, visit func(i, j int, v float64)) {
	const rounding = 1e-13 // what is left of a product that is 0 once it is not centred
	ones, totals := len(shift)-1, make([]dd.Float, len(shift))
	p.Each(func(i, j int, v dd.Float) {
		if max(i, j) == ones {
			totals[min(i, j)] = v
		}
	})
	p.Each(func(i, j int, v dd.Float) {
		di, dj := p.Shift.At(i).Sub(dd.Of(shift[i])), p.Shift.At(j).Sub(dd.Of(shift[j]))
		if moved := v.Add(di.Mul(totals[j])).Add(dj.Mul(totals[i].Add(di.Mul(totals[ones])))); math.Abs(moved.Hi) > rounding*math.Abs(v.Hi) {
			visit(i, j, moved.Hi)
		}
	})
}
