package form

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/leaveout"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// noSlack is the 1 − leverage, under the flat columns alone, of a row that decides one of them.
const noSlack = 1e-24

// LeaveOut turns the rows to the eigenvectors a block at a time, and keeps none.
func (s *primalSystem) LeaveOut(shape *prior.Prior, b *Eigenbasis) func(target int) *leaveout.Problem {
	for k := range b.Vectors.Rows { // so that a row's product with it is u
		var scale dd.Float
		if b.Values.Hi[k] > 0 {
			scale = b.Values.At(k).Scale(b.MeanEigenvalue).Sqrt().Inv()
		}
		b.Vectors.Row(k).Scale(scale)
		shape.Color(b.Vectors.Row(k))
	}
	return func(target int) *leaveout.Problem {
		d, w := s.data.Features, parallel.Borrow()
		defer w.Return()
		r := &primalRows{primalSystem: s, basis: b, column: target, priorMean: shape.Mean, coordinates: linalg.NewVector(d, linalg.Extended)}
		cross := linalg.NewVector(d, linalg.Extended)
		s.all[target].Cross(w, cross, s.centered, shape.Mean)
		r.flatPart = r.flat.fromVector(w, cross).Clone(linalg.Extended)
		b.Vectors.MulVec(r.coordinates, cross)
		return &leaveout.Problem{
			Team: s.team, Values: b.Values.Hi, Coordinates: r.coordinates.Hi,
			Rows: s.data.Rows.X.Rows, RowFlops: 2 * float64(d) * float64(d) * s.precision.Cost(), Read: r.read,
		}
	}
}

// primalRows reads the rows for one target.
type primalRows struct {
	*primalSystem
	basis                 *Eigenbasis
	column                int // of y
	priorMean             linalg.Vector
	coordinates, flatPart linalg.Vector // of y, along u and along the flat columns
}

func (r *primalRows) read(w *parallel.Worker, from, to int) leaveout.Block {
	rows, sums, n := r.data.Rows, r.all[r.column], to-from
	z, u := linalg.ScratchMatrix(w, n, rows.X.Cols, r.precision), linalg.ScratchMatrix(w, n, rows.X.Cols, r.precision)
	residuals, slacks := linalg.ScratchVector(w, n, linalg.Extended), linalg.ScratchVector(w, n, linalg.Extended)
	rows.Y.Read(residuals.Hi, 1, from, to, r.column, r.column+1)
	var center linalg.Vector
	if r.centered {
		center = sums.XMean
	}
	rows.X.EachRow(w, from, to, func(i int, x []float64) {
		weight, row, y, slack := dd.Of(rows.WeightOf(i)), z.Row(i-from), residuals.At(i-from), dd.Of(1)
		if weight.Hi == 0 {
			return
		}
		defer w.Release(w.Mark())
		row.SetDifference(x, center)
		if r.centered {
			y, slack = y.Sub(sums.YMean), slack.Sub(weight.Div(sums.Weight))
		}
		if r.priorMean.Len() > 0 {
			y = y.Sub(r.priorMean.DotExtended(row))
		}
		if part := r.flat.fromVector(w, row); part.Len() > 0 {
			y, slack = y.Sub(part.Dot(r.flatPart)), slack.Sub(part.Dot(part).Mul(weight))
		}
		if slack.Hi <= max(noSlack, r.basis.Rounding) {
			row.Clear()
			return
		}
		row.Scale(weight.Sqrt())
		residuals.Set(i-from, y.Mul(weight.Sqrt()))
		slacks.Set(i-from, slack)
	})
	linalg.Multiply(w, u, 1, linalg.Rows{Matrix: z}, linalg.Rows{Matrix: r.basis.Vectors}, linalg.Full)
	for i := range n {
		residual, slack := residuals.At(i).Sub(r.coordinates.Dot(u.Row(i))), slacks.At(i).Sub(u.Row(i).Dot(u.Row(i)))
		const margin, mostRounding = 16, 1e-6
		if slack.Hi <= min(mostRounding, margin*r.basis.Rounding) { // least squares passes through this row
			residual, slack = dd.Float{}, dd.Float{}
		}
		residuals.Set(i, residual)
		slacks.Set(i, slack)
	}
	return leaveout.Block{U: u, Residuals: residuals.Hi, Slacks: slacks.Hi}
}

// LeaveOut turns the eigenvectors back to the caller's rows. They span all that
// the flat columns leave, so no residual or slack lies outside them.
func (s *DualSystem) LeaveOut(shape *prior.Prior, b *Eigenbasis) func(target int) *leaveout.Problem {
	rows, picks := unitColumns(s.data.Rows)
	n, order := len(rows), b.Vectors.Rows
	units := linalg.NewMatrix(s.transform.Len(), n, s.precision)
	s.transform.Apply(s.team, units, linalg.ViewOf(picks))
	turned, u := linalg.NewMatrix(n, order, s.precision), linalg.NewMatrix(n, order, s.precision)
	for i, row := range rows {
		v := s.flat.complement.OfVector(units.Column(i))
		v.Scale(dd.Of(1 / math.Sqrt(s.data.Rows.WeightOf(row))))
		if v.Dot(v).Hi > noSlack {
			turned.Row(i).Copy(v)
		}
	}
	linalg.MultiplyOn(s.team, u, 1, linalg.Rows{Matrix: turned}, linalg.Rows{Matrix: b.Vectors}, linalg.Full)
	zeros := make([]float64, n)
	read := func(_ *parallel.Worker, from, to int) leaveout.Block {
		return leaveout.Block{U: u.Block(from, to, 0, order), Residuals: zeros, Slacks: zeros}
	}
	return func(target int) *leaveout.Problem {
		coordinates := linalg.NewVector(order, linalg.Extended)
		b.Vectors.MulVec(coordinates, s.Target(target, shape).Vector)
		return &leaveout.Problem{Team: s.team, Values: b.Values.Hi, Coordinates: coordinates.Hi, Rows: n, Read: read}
	}
}

// unitColumns returns the rows of positive weight, and the identity's columns for them.
func unitColumns(data *moments.Data) (rows []int, units *linalg.SparseMatrix) {
	units = &linalg.SparseMatrix{SparseRows: linalg.SparseRows{Start: make([]int, data.X.Rows+1)}}
	for i := range data.X.Rows {
		if data.WeightOf(i) > 0 {
			rows, units.Columns = append(rows, i), append(units.Columns, int32(len(rows)))
		}
		units.Start[i+1] = len(rows)
	}
	units.Cols, units.Values = len(rows), linalg.Floats(slices.Repeat([]float64{1}, len(rows)))
	return rows, units
}
