package nested

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/parallel"
)

// A Unit is a few columns whose covariance a [Filter] keeps. With Λ their penalties, and d the coefficients
// of the places with −1 for y, they have the mean −(A + Λ)⁻¹B·d and the covariance (A + Λ)⁻¹.
type Unit struct {
	Columns []Column  `json:"columns"`
	Own     []float64 `json:"own"`   // the lower triangle of A, row after row
	Cross   []float64 `json:"cross"` // B, which has a row of all the places for each column
}

// A Column is one coefficient of a [Unit].
type Column struct {
	Prior   int     `json:"prior"` // the index of its penalty
	Name    int     `json:"name"`  // tells it from the unit's others with that prior
	Moments Moments `json:"moments"`
}

// Moments are the weighted sums of a column and of its squares, less any shift.
type Moments struct {
	Sum     float64 `json:"sum"`
	Squares float64 `json:"squares"`
}

func (m *Moments) add(v, weight float64) {
	m.Sum += weight * v
	m.Squares = max(0, m.Squares+weight*v*v)
}

// A triangle is a lower triangular matrix, row after row.
type triangle []float64

func triangleLen(rows int) int { return rows * (rows + 1) / 2 }

func (t triangle) row(a int) []float64 { return t[triangleLen(a):][:a+1] }

// forward overwrites x with L⁻¹x.
func (t triangle) forward(x []float64) {
	for a := range x {
		row := t.row(a)
		x[a] = (x[a] - dot(row[:a], x)) / row[a]
	}
}

// backward overwrites x with L⁻ᵀx.
func (t triangle) backward(x []float64) {
	for a := len(x) - 1; a >= 0; a-- {
		row := t.row(a)
		x[a] /= row[a]
		axpy(x[:a], -x[a], row)
	}
}

// factorize overwrites t with its Cholesky factor, none of whose pivots is less than least allows. It returns the most that one lacked, as a share of its entry.
func (t triangle) factorize(rows int, least func(a int) float64) (lack float64) {
	for a := range rows {
		row := t.row(a)
		t.forward(row[:a])
		pivot := row[a] - dot(row[:a], row)
		lack = max(lack, (least(a)-pivot)/math.Abs(row[a]))
		row[a] = math.Sqrt(max(pivot, least(a)))
	}
	return lack
}

func (u *Unit) cross(a int) []float64 {
	places := len(u.Cross) / len(u.Columns)
	return u.Cross[a*places:][:places]
}

// factor returns the Cholesky factor of A + Λ, and what [triangle.factorize] does.
func (u *Unit) factor(w *parallel.Worker, penalties []float64) (l triangle, lack float64) {
	l = w.Floats(len(u.Own))
	copy(l, u.Own)
	for a, c := range u.Columns {
		l.row(a)[a] += penalties[c.Prior]
	}
	return l, l.factorize(len(u.Columns), func(a int) float64 { return penalties[u.Columns[a].Prior] })
}

// regression returns (A + Λ)⁻¹B, as a unit that has it for its Cross.
func (u *Unit) regression(w *parallel.Worker, l triangle) Unit {
	g := Unit{Columns: u.Columns, Cross: w.Floats(len(u.Cross))}
	copy(g.Cross, u.Cross)
	for a := range u.Columns {
		for b, v := range l.row(a)[:a] {
			axpy(g.cross(a), -v, g.cross(b))
		}
		floats.Scale(1/l.row(a)[a], g.cross(a))
	}
	for a := len(u.Columns) - 1; a >= 0; a-- {
		floats.Scale(1/l.row(a)[a], g.cross(a))
		for b, v := range l.row(a)[:a] {
			axpy(g.cross(b), -v, g.cross(a))
		}
	}
	return g
}

// add takes in a row that has some entries in u and some values at the places, or takes it out if its weight is negative.
func (u *Unit) add(entries []Entry, values []float64, weight float64) {
	for _, e := range entries {
		axpy(u.cross(e.Column), weight*e.Value, values)
		for _, other := range entries {
			if other.Column <= e.Column {
				triangle(u.Own).row(e.Column)[other.Column] += weight * e.Value * other.Value
			}
		}
	}
}

// Append adds a column that no row has had.
func (u *Unit) Append(c Column, places int) {
	u.Columns = append(u.Columns, c)
	u.Own = append(u.Own, make([]float64, len(u.Columns))...)
	u.Cross = append(u.Cross, make([]float64, places)...)
}

// Remove integrates out a column, so that later ones move down.
func (u *Unit) Remove(gone int, penalties []float64) {
	own := triangle(u.Own)
	with := func(a int) float64 { return own.row(max(a, gone))[min(a, gone)] }
	pivot := with(gone) + penalties[u.Columns[gone].Prior]
	var left Unit
	for a, c := range u.Columns {
		if a == gone {
			continue
		}
		left.Columns = append(left.Columns, c)
		for b, v := range own.row(a) {
			if b != gone {
				left.Own = append(left.Own, v-with(a)*with(b)/pivot)
			}
		}
		axpy(u.cross(a), -with(a)/pivot, u.cross(gone))
		left.Cross = append(left.Cross, u.cross(a)...)
	}
	*u = left
}

// Match sets the sums of u so that it has a covariance and a regression (A + Λ)⁻¹B, both given row after row. It overwrites the covariance.
// An estimated covariance may pass the prior's, and is then cut down to it.
func (u *Unit) Match(covariance, regression, penalties []float64) {
	n := len(u.Columns)
	root := func(a int) float64 { return math.Sqrt(penalties[u.Columns[a].Prior]) }
	for k := range covariance {
		covariance[k] *= root(k/n) * root(k%n)
	}
	values, vectors := covariance, []float64{1}
	if n > 1 {
		var eigen mat.EigenSym
		var axes mat.Dense
		eigen.Factorize(mat.NewSymDense(n, covariance), true)
		eigen.VectorsTo(&axes)
		values, vectors = eigen.Values(nil), axes.RawMatrix().Data
	}
	g := Unit{Columns: u.Columns, Cross: regression}
	clear(u.Cross)
	for a := range n {
		for b := range n {
			var product float64
			for k, v := range values {
				product += vectors[a*n+k] * vectors[b*n+k] * (1/min(1, max(v, Rounding)) - 1)
			}
			product *= root(a) * root(b)
			triangle(u.Own).row(max(a, b))[min(a, b)] = product
			axpy(u.cross(a), product, g.cross(b))
		}
		axpy(u.cross(a), penalties[u.Columns[a].Prior], g.cross(a))
	}
}

// cloneUnits returns a copy that shares nothing with the units, in a few allocations.
func cloneUnits(units []Unit) []Unit {
	var columns, values int
	for _, u := range units {
		columns += len(u.Columns)
		values += len(u.Own) + len(u.Cross)
	}
	clones, columnRoom, valueRoom := make([]Unit, len(units)), make([]Column, columns), make([]float64, values)
	for k, u := range units {
		clones[k] = Unit{copyInto(&columnRoom, u.Columns), copyInto(&valueRoom, u.Own), copyInto(&valueRoom, u.Cross)}
	}
	return clones
}

// copyInto takes the memory for a copy from the front of some room.
func copyInto[T any](room *[]T, values []T) []T {
	n := copy(*room, values)
	own := (*room)[:n:n]
	*room = (*room)[n:]
	return own
}

// IsValid checks a saved unit, whose columns have valid priors.
func (u *Unit) IsValid(w *parallel.Worker, places int, penalties []float64) bool {
	const mostLack = 1e-3 // far more than rounding leaves
	defer w.Release(w.Mark())
	n := len(u.Columns)
	if n == 0 || n > len(u.Own) || float64(len(u.Own)) != float64(n)*float64(n+1)/2 || float64(len(u.Cross)) != float64(n)*float64(places) {
		return false
	}
	_, lack := u.factor(w, penalties)
	return lack < mostLack && !slices.ContainsFunc(u.Columns, func(c Column) bool { return c.Moments.Squares < 0 })
}
