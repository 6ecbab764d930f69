package terms

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
)

// mostVariables bounds the cost of filling a gap.
const mostVariables = 64

// NewImputer learns from some rows of a table, by expectation maximisation. It returns nil if no field could tell of another.
func NewImputer(d *Design, inputs fields.Inputs, table linalg.Matrix, rows []int) *Imputer {
	m := new(Imputer)
	places := d.imputerPlaces(inputs)
	for _, at := range places {
		column := make([]float64, len(rows))
		for k, i := range rows {
			column[k] = table.HighRow(i)[at]
		}
		if own := variablesOf(inputs.At(at), at, column); len(m.Variables)+len(own) <= mostVariables {
			m.Variables = append(m.Variables, own...)
		}
	}
	if len(m.Variables) < 2 || m.Variables[0].Place == m.Variables[len(m.Variables)-1].Place {
		return nil
	}
	standard := mat.NewDense(len(rows), len(m.Variables), nil)
	for k, i := range rows {
		for j := range m.Variables {
			standard.Set(k, j, m.Variables[j].standard(table.HighRow(i)))
		}
	}
	m.learn(standard)
	return m
}

// imputerPlaces returns the places that the design reads, with those of the effects to be measured first.
func (d *Design) imputerPlaces(inputs fields.Inputs) (places []int) {
	for _, isFlat := range []bool{true, false} {
		for k, b := range d.Blocks {
			for _, at := range b.Places() {
				if b.Group == Flat == isFlat && !d.traits[k].MarksMissing && inputs.At(at).Role != fields.AsWallClock && !slices.Contains(places, at) {
					places = append(places, at)
				}
			}
		}
	}
	return places
}

// variablesOf returns the variables of one column that vary. A label of many levels has none.
func variablesOf(in *fields.Input, place int, column []float64) (all []Variable) {
	const mostLevels = 12
	add := func(level int, values []float64) {
		line := NewLine(nil, values)
		if scale := 1 / line.Scales[0]; scale > 0 && check.IsFinite(scale) {
			all = append(all, Variable{place, level, line.Centers[0], scale, floats.Min(values), floats.Max(values)})
		}
	}
	present := withoutMissing(column)
	if in.Role != fields.AsLabel {
		add(anyNumber, slices.DeleteFunc(present, FencesOf(present).Excludes))
		return all
	}
	for level := 1; level < len(in.Levels) && len(in.Levels) <= mostLevels; level++ {
		indicator := make([]float64, len(present))
		for i, id := range present {
			if int(id) == level {
				indicator[i] = 1
			}
		}
		add(level, indicator)
	}
	return all
}

// learn sets the precision and corrects the centres, given the standardised variables of each row.
func (m *Imputer) learn(standard *mat.Dense) {
	const mostSteps, settled = 30, 2e-3
	rows, n := standard.Dims()
	// So many rows without any correlation keep a short table from filling gaps with its noise.
	prior := float64(n) / 2
	m.Precision = make([]float64, n*n)
	for j := range n {
		m.Precision[j*n+j] = 1
	}
	mean := make([]float64, n)
	before := mat.NewSymDense(n, nil)
	for range mostSteps {
		filled, covariance := m.expect(standard, mean)
		for j := range mean {
			mean[j] += stat.Mean(mat.Col(nil, j, filled), nil)
			covariance.SetSym(j, j, covariance.At(j, j)+prior)
		}
		covariance.SymRankK(covariance, 1, filled.T())
		covariance.ScaleSym(1/(float64(rows)+prior), covariance)
		m.setPrecision(covariance)
		if !floats.HasNaN(standard.RawMatrix().Data) || mat.EqualApprox(before, covariance, settled) {
			break
		}
		before = covariance
	}
	for j := range m.Variables {
		m.Variables[j].Center += mean[j] * m.Variables[j].Scale
	}
}

// expect returns the rows less a mean, with their gaps filled, and the sum of the covariances of those gaps.
func (m *Imputer) expect(standard *mat.Dense, mean []float64) (filled *mat.Dense, covariance *mat.SymDense) {
	w := parallel.Borrow()
	defer w.Return()
	filled, covariance = mat.DenseCopyOf(standard), mat.NewSymDense(len(mean), nil)
	var gaps []int
	var factor []float64
	for i := range filled.RawMatrix().Rows {
		z := filled.RawRowView(i)
		floats.Sub(z, mean)
		gaps, factor = m.condition(w, z, gaps[:0])
		if n := len(gaps); n > 0 {
			inverse := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: n, Data: factor}
			lapack64.Potri(inverse)
			for a, j := range gaps {
				for b, l := range gaps[:a+1] {
					covariance.SetSym(l, j, covariance.At(l, j)+factor[a*n+b])
				}
			}
		}
		w.Release(0)
	}
	return filled, covariance
}

// setPrecision inverts a covariance, which its prior rows keep well conditioned.
func (m *Imputer) setPrecision(covariance *mat.SymDense) {
	var factor mat.Cholesky
	var precision mat.SymDense
	if factor.Factorize(covariance) && factor.InverseTo(&precision) == nil {
		m.Precision = mat.DenseCopyOf(&precision).RawMatrix().Data
	}
}
