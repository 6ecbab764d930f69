package regression

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// EachMean calls visit with the fit at rows from up to to, in order.
func (f *Fit) EachMean(from, to int, visit func(i int, mean float64)) {
	w, x := parallel.Borrow(), &f.planned.X
	defer w.Return()
	if x.Sparse == nil {
		x.EachRow(w, from, to, func(i int, row []float64) { visit(i, f.Mean(row).Hi) })
		return
	}
	x.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
		visit(i, f.Offset.Add(f.Slope.DotSparse(columns, values)).Hi)
	})
}

// EachResidual calls visit, from any goroutine, with each row's residual and the
// variance of its fit over that of the noise.
func (f *Fit) EachResidual(team *parallel.Team, visit func(i int, residual, variance float64)) error {
	f.EachResidualOf(team, nil, visit)
	return team.Err()
}

// EachResidualOf is EachResidual for some rows, or for all if those are nil.
func (f *Fit) EachResidualOf(team *parallel.Team, rows []int, visit func(i int, residual, variance float64)) {
	f.StdErrs(team, f.planned.X, rows, linalg.Float64, func(i int, mean dd.Float, scale float64) {
		visit(i, dd.Of(f.Response[i]).Sub(mean).Hi, scale*scale)
	})
}

// Residuals returns each row's residual, and the variance of its fit over that of the noise.
func (f *Fit) Residuals(team *parallel.Team) (residuals, variances []float64, err error) {
	residuals, variances = make([]float64, len(f.Response)), make([]float64, len(f.Response))
	err = f.EachResidual(team, func(i int, residual, variance float64) {
		residuals[i], variances[i] = residual, variance
	})
	return residuals, variances, err
}

// SubsampleRows returns up to most of n rows, at steps of the golden ratio, which follow no cycle in them.
func SubsampleRows(n, most int) []int {
	rows := make([]int, min(n, most))
	for k := range rows {
		if rows[k] = k; n > most {
			rows[k] = int(math.Mod(float64(k)*math.Phi, 1) * float64(n))
		}
	}
	return rows
}

// StratifiedRows is [SubsampleRows] in order, with no row twice. It adds the rows of the rare levels of a Fixed
// label, such as the small arm of a test.
func (f *Fit) StratifiedRows(most int) []int {
	const rare = 100
	n := f.Values.Rows
	if 2*n <= 3*most {
		return SubsampleRows(n, n)
	}
	rows := SubsampleRows(n, most)
	for k, b := range f.Design.Blocks {
		if b.Group != terms.Flat || !f.Design.Traits(k).ReadsLabel || b.Inputs == nil || rare*f.Design.Width(k) > most {
			continue
		}
		byLevel := make([][]int, f.Design.Width(k)+1)
		for i := range n {
			if level := f.Values.HighRow(i)[b.Inputs[0]]; level >= 0 {
				byLevel[int(level)] = append(byLevel[int(level)], i)
			}
		}
		for _, own := range byLevel {
			if len(own)*most >= rare*n {
				continue
			}
			for _, at := range SubsampleRows(len(own), rare) {
				rows = append(rows, own[at])
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// WeightOf returns the weight of row i.
func (f *Fit) WeightOf(i int) float64 {
	if f.Weights == nil {
		return 1
	}
	return f.Weights[i]
}

// Part returns what block k adds to the fit at a row.
func (f *Fit) Part(s *Scratch, k int, row []float64) float64 {
	s.Reset()
	f.Design.Expand(&s.Worker, &s.Expansion, f.Design, row, k, k+1)
	return f.Slope.DotSparse(s.Columns, s.Values).Hi
}

// Params returns the effective parameters of block k, or 0 if it shares its variance with another.
func (f *Fit) Params(k int) (params float64) {
	d := f.Design
	for other, b := range d.Blocks {
		if other != k && b.Group == d.Blocks[k].Group || d.Blocks[k].Group == terms.Flat {
			return 0
		}
	}
	if c := f.Crossed(); c != nil {
		return c.Params[f.Groups.Of[d.Start[k]]]
	}
	s := Borrow()
	defer s.Return()
	for j := d.Start[k]; j < d.Start[k+1]; j++ {
		unit := linalg.ScratchVector(&s.Worker, d.Columns(), linalg.Extended)
		unit.Hi[j] = 1
		_, stdErr := f.Combination(&s.Worker, 0, unit)
		params += 1 - f.PenaltyOf(j)*stdErr*stdErr
		s.Release(0)
	}
	return params
}

// Of returns the fit that has a posterior from elsewhere, as far as the problem's rows show it. It still needs their response.
func (p Problem) Of(team *parallel.Team, d *terms.Design, posterior *model.Posterior, aliases []Alias) *Fit {
	return &Fit{Problem: p, Posterior: posterior, Design: d, aliases: aliases, planned: &fit.PlannedDesign{X: d.View(team, p.Values, true)}}
}
