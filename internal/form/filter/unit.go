package filter

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
)

// A Unit is some columns of a [Kalman] filter, given those that it depends on:
//
//	x = −B·z + ε      ε ~ Normal(0, C)
//
// Here z has the coefficients of the places, with −1 for y, and then those of the hub, unless this is the hub.
type Unit struct {
	Cross      [][]float64 // B
	Covariance [][]float64 // C
	Penalties  []float64
	Moments    []nested.Moments

	isOpen bool // It may depend on the hub.
}

// Len counts the columns.
func (u *Unit) Len() int { return len(u.Cross) }

// Append adds a column that has its prior, given the length of z.
func (u *Unit) Append(penalty float64, length int) {
	for a := range u.Covariance {
		u.Covariance[a] = append(u.Covariance[a], 0)
	}
	u.Covariance = append(u.Covariance, append(make([]float64, u.Len()), 1/penalty))
	u.Cross = append(u.Cross, make([]float64, length))
	u.Penalties = append(u.Penalties, penalty)
	u.Moments = append(u.Moments, nested.Moments{})
}

// Delete integrates out a column.
func (u *Unit) Delete(a int) {
	u.Covariance = slices.Delete(u.Covariance, a, a+1)
	for b := range u.Covariance {
		u.Covariance[b] = slices.Delete(u.Covariance[b], a, a+1)
	}
	u.Cross = slices.Delete(u.Cross, a, a+1)
	u.Penalties = slices.Delete(u.Penalties, a, a+1)
	u.Moments = slices.Delete(u.Moments, a, a+1)
}

// Clone returns a copy that shares nothing with u, and that no filter knows yet.
func (u *Unit) Clone() Unit {
	clone := Unit{Penalties: slices.Clone(u.Penalties), Moments: slices.Clone(u.Moments)}
	for a := range u.Cross {
		clone.Cross = append(clone.Cross, slices.Clone(u.Cross[a]))
		clone.Covariance = append(clone.Covariance, slices.Clone(u.Covariance[a]))
	}
	return clone
}

// reduce takes the mean of some multiple of the columns from t, and returns its variance.
func (u *Unit) reduce(t, values []float64) (variance float64) {
	for a, v := range values {
		if v != 0 {
			axpy(t, -v, u.Cross[a])
			variance += v * dot(values, u.Covariance[a])
		}
	}
	return max(0, variance)
}

// observe takes in a row that has some values here. Given z, its error is −t·z and has the given variance.
func (u *Unit) observe(x *Scratch, values, t []float64, variance float64) {
	defer x.Release(x.Mark())
	covariances := x.Floats(u.Len())
	for a, row := range u.Covariance {
		covariances[a] = dot(values, row)
	}
	for a, row := range u.Covariance {
		axpy(u.Cross[a], covariances[a]/variance, t)
		for b := range row {
			row[b] -= covariances[a] * covariances[b] / variance
		}
	}
}

// A Move is one step in time of one or two neighbouring columns. Before it, column a adds Kept[a] to what they
// are after it. So does each of as many innovations by Fresh[a], which have the prior of the columns.
type Move struct {
	First, Width int
	Kept, Fresh  [2][2]float64
}

// Advance makes a move.
func (u *Unit) Advance(m *Move) {
	m.mixRows(u.Cross)
	m.mixRows(u.Covariance)
	for _, row := range u.Covariance {
		if own := row[m.First:]; m.Width == 1 {
			own[0] *= m.Kept[0][0]
		} else {
			own[0], own[1] = m.mix(own[0], own[1])
		}
	}
	for a := range m.Width {
		for b := range a + 1 {
			entry := &u.Covariance[m.First+a][m.First+b]
			*entry += (m.Fresh[0][a]*m.Fresh[0][b] + m.Fresh[1][a]*m.Fresh[1][b]) / u.Penalties[m.First]
			u.Covariance[m.First+b][m.First+a] = *entry
		}
	}
}

func (m *Move) mix(first, second float64) (float64, float64) {
	return m.Kept[0][0]*first + m.Kept[1][0]*second, m.Kept[0][1]*first + m.Kept[1][1]*second
}

func (m *Move) mixRows(rows [][]float64) {
	first := rows[m.First]
	if m.Width == 1 {
		nested.Fade(first, m.Kept[0][0])
		return
	}
	second := rows[m.First+1]
	for k := range first {
		first[k], second[k] = m.mix(first[k], second[k])
	}
}

// root returns the Cholesky factor of C.
func (u *Unit) root() triangle {
	l := make(triangle, triangleLen(u.Len()))
	for a, row := range u.Covariance {
		copy(l.row(a), row)
	}
	l.factorize(u.Len(), func(a int) float64 {
		return nested.Rounding * max(u.Covariance[a][a], nested.Rounding/u.Penalties[a])
	})
	return l
}

// A unitDraw is one sample of ε, and of the innovations that would bring a unit to the present.
type unitDraw struct{ own, fresh []float64 }

func (u *Unit) draw(rng *rand.Rand) unitDraw {
	l, normals := u.root(), make([]float64, u.Len())
	d := unitDraw{make([]float64, u.Len()), make([]float64, u.Len())}
	for a := range normals {
		normals[a], d.fresh[a] = rng.NormFloat64(), rng.NormFloat64()
		d.own[a] = dot(l.row(a), normals)
	}
	return d
}

// Rows returns the rows of weight 1 that say all that u does. Each has its values at z, and then at the columns up to its own.
func (u *Unit) Rows() (rows [][]float64) {
	l := u.root()
	for a, cross := range u.Cross {
		row := slices.Concat(cross, make([]float64, a), []float64{1})
		for b, earlier := range rows {
			axpy(row[:len(earlier)], -l.row(a)[b], earlier)
		}
		floats.Scale(1/l.row(a)[a], row)
		rows = append(rows, row)
	}
	return rows
}

// A Touch is the values that a row has in one unit.
type Touch struct {
	Unit   *Unit
	Values []float64
	// Fresh has its multiples of the standard innovations that the unit has yet to take in.
	Fresh []float64
}

// Undo turns values for the columns after a move into those for a unit that has not made it.
func (t *Touch) Undo(m *Move) {
	var after [2]float64
	copy(after[:], t.Values[m.First:][:m.Width])
	for a := range m.Width {
		t.Values[m.First+a] = m.Kept[a][0]*after[0] + m.Kept[a][1]*after[1]
		t.Fresh[m.First+a] = (m.Fresh[a][0]*after[0] + m.Fresh[a][1]*after[1]) / math.Sqrt(t.Unit.Penalties[m.First])
	}
}
