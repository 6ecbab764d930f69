package regression

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// AtEach is [Predictor.At] for some rows, whose products run on the tile kernel. It visits
// them in order, until visit returns false. During a visit s has the row's effects, but may not have its columns.
func (p *Predictor) AtEach(s *Scratch, rows linalg.Matrix, visit func(i int, eta blr.Dist) bool) {
	const leastRows, leastColumns = 6, 80 // with fewer there is little to gain, and the bits stay those of At
	if rows.Rows < leastRows || p.Design.PlainColumns() < leastColumns {
		for i := 0; i < rows.Rows && visit(i, p.At(s, rows.HighRow(i))); i++ {
		}
		return
	}
	x, plain, effects := p.Design.Batch(&s.Worker, rows)
	levels := x.Sparse
	means, stdErrs := s.Floats(rows.Rows), s.Floats(rows.Rows)
	if p.Inverse.Sparse() == nil {
		x.Sparse, x.Leading = nil, nil
	}
	p.StdErrs(parallel.NewTeam(1, nil), x, nil, p.Precision, func(i int, mean dd.Float, stdErr float64) {
		means[i], stdErrs[i] = mean.Hi, stdErr
	})

	// Each sensitivity shifts a row's mean by its product with the centred row. The plain columns take one matrix product.
	axes, center := p.Sensitivities, p.Center.Slice(0, plain.Cols)
	shifts := linalg.ScratchMatrix(&s.Worker, rows.Rows, axes.Rows, linalg.Float64)
	if axes.Rows > 0 && plain.Cols > 0 {
		for i := range plain.Rows {
			plain.SetDifference(i, plain.HighRow(i), &center)
		}
		linalg.Multiply(&s.Worker, shifts, 1, linalg.Rows{Matrix: plain}, linalg.Rows{Matrix: axes.Block(0, axes.Rows, 0, plain.Cols)}, linalg.Full)
	}
	for k := 0; levels != nil && k < axes.Rows; k++ {
		for i := range rows.Rows {
			columns, values := levels.Row(i)
			shifts.HighRow(i)[k] += axes.Row(k).DotSparse(columns, values.Hi).Hi - p.atSparseCenter[k]
		}
	}
	for i := range rows.Rows {
		s.Reset()
		s.Effects = append(s.Effects, effects[i]...)
		s.setPriorScales(p)
		parts := Parts{Coefficients: stdErrs[i], Effects: s.EffectsScale(), Variances: shifts.Row(i).Norm()}
		if !visit(i, p.scaling.Dist(means[i], parts)) {
			return
		}
	}
}
