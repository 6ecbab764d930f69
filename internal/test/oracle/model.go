package oracle

import (
	"fmt"
	"slices"
)

// A model is a Problem with its defaults filled in, its rows of weight 0 and
// its pinned coefficients set aside, and the prior mean taken off y. What is
// left to infer is δ = φ − m at the free entries of φ.
type model struct {
	opts     Options
	n, d     int
	offset   int // 1 under Intercept, else 0
	flat     int // F: the intercept and the flat columns, which come first in free
	y, w     vector
	sumW     number
	mean     vector // m, P entries; that of a flat intercept is arbitrary
	free     []int  // the entries of φ that are not pinned
	design   matrix // Φ: the ones of the intercept, then the free features
	target   vector // r = y − Xm
	gram     matrix // ΦᵀWΦ
	moment   vector // ΦᵀWr
	shape    matrix // S, of the free features
	shapeLow matrix // its Cholesky factor
}

func newModel(p Problem) (*model, error) {
	m := &model{opts: p.Options, d: len(p.X[0]), sumW: zero}
	if m.opts.Intercept {
		m.offset = 1
	}
	rows := m.takeRows(p)
	if m.n == 0 {
		return nil, fmt.Errorf("%w: every weight is 0", ErrNoData)
	}
	m.subtractPriorMean(rows)
	m.accumulate(rows)
	m.shape = m.priorShape()
	var err error
	if m.shapeLow, err = cholesky(m.shape); err != nil {
		return nil, fmt.Errorf("%w of the prior shape", err)
	}
	return m, nil
}

// takeRows keeps the rows of positive weight, and returns them at full width.
func (m *model) takeRows(p Problem) (rows matrix) {
	for i, x := range p.X {
		w := one
		if m.opts.Weights != nil {
			w = num(m.opts.Weights[i])
		}
		if !isZero(w) {
			rows = append(rows, m.expand(x))
			m.y, m.w, m.sumW = append(m.y, num(p.Y[i])), append(m.w, w), add(m.sumW, w)
		}
	}
	m.n = len(rows)
	return rows
}

// expand returns the P values that multiply φ.
func (m *model) expand(x []float64) vector { return append(repeat(one, m.offset), nums(x)...) }

func (m *model) subtractPriorMean(rows matrix) {
	m.mean = repeat(zero, m.offset+m.d)
	copy(m.mean[m.offset:], nums(m.opts.PriorMean))
	for _, j := range m.opts.Flat {
		m.mean[m.offset+j] = zero
	}
	m.target = m.y.minus(rows.apply(m.mean))
	// Starting the intercept at the mean makes a constant y leave exact zeros.
	if m.opts.Intercept {
		m.mean[0] = m.level(m.target)
		m.target = m.centre(m.target)
	}
}

// level returns the weighted mean of a column under Intercept, and otherwise 0.
func (m *model) level(column vector) number {
	if !m.opts.Intercept {
		return zero
	}
	return quo(dot(m.w, column), m.sumW)
}

func (m *model) centre(column vector) vector { return column.minus(repeat(m.level(column), m.n)) }

func (m *model) sumSquares(column vector) number { return dot(column.times(m.w), column) }

func (m *model) accumulate(rows matrix) {
	isFlat := func(j int) bool { return j < m.offset || slices.Contains(m.opts.Flat, j-m.offset) }
	for j := range m.mean {
		if isFlat(j) {
			m.free = append(m.free, j)
		}
	}
	m.flat = len(m.free)
	for j := range m.mean {
		if !isFlat(j) && (m.opts.PriorShapeDiag == nil || m.opts.PriorShapeDiag[j-m.offset] > 0) {
			m.free = append(m.free, j)
		}
	}
	m.design = m.freeColumns(rows)
	columns := m.design.transpose(len(m.free))
	weighted := make(matrix, len(columns))
	for j, column := range columns {
		weighted[j] = column.times(m.w)
	}
	m.gram = newSymmetric(len(columns), func(i, j int) number { return dot(weighted[i], columns[j]) })
	m.moment = weighted.apply(m.target)
}

func (m *model) freeColumns(rows matrix) matrix {
	return newMatrix(len(rows), len(m.free), func(i, j int) number { return rows[i][m.free[j]] })
}

// features returns the number of free coefficients that are not flat.
func (m *model) features() int { return len(m.free) - m.flat }

// column returns the column of X that is the jth of those features.
func (m *model) column(j int) int { return m.free[m.flat+j] - m.offset }

// centredGram returns an entry of G, the weighted Gram matrix of the free
// features, centred under Intercept.
func (m *model) centredGram(i, j int) number {
	i, j = m.flat+i, m.flat+j
	if !m.opts.Intercept {
		return m.gram[i][j]
	}
	sums := m.gram[0]
	return sub(m.gram[i][j], mul(quo(sums[i], m.sumW), sums[j]))
}

func (m *model) priorShape() matrix {
	if s := m.opts.PriorShape; s != nil {
		return newSymmetric(m.features(), func(i, j int) number { return num(s[m.column(i)][m.column(j)]) })
	}
	return diagonal(newVector(m.features(), func(j int) number {
		switch {
		case m.opts.PriorShapeDiag != nil:
			return num(m.opts.PriorShapeDiag[m.column(j)])
		case m.opts.Standardize:
			return quo(one, m.meanSquare(j))
		}
		return one
	}))
}

// roundingSpread is the standard deviation, as a share of a column's size, up
// to which Standardize takes the column for a constant that was rounded.
const roundingSpread = 0x1p-50

// meanSquare returns the vⱼ of Standardize.
func (m *model) meanSquare(j int) number {
	centred, raw := m.centredGram(j, j), m.gram[m.flat+j][m.flat+j]
	if !exceeds(centred, mul(num(roundingSpread*roundingSpread), raw)) {
		return one
	}
	return quo(centred, m.sumW)
}
