package linalg

import "github.com/blr/blr/internal/num/dd"

// Complement gives the coordinates of vectors in the space orthogonal to some
// independent ones. It is a product of reflections I − uuᵀ, each u being a row
// of the matrix from its diagonal on.
type Complement struct{ reflectors Matrix }

// NewComplement returns the complement of the rows of a, which may be none.
func NewComplement(a Matrix) Complement {
	a = a.Clone(Extended)
	for k := range a.Rows {
		u := a.Upper(k)
		u.Scale(dd.Of(1 / u.Norm())) // householder takes moderate sizes
		householder(u)
		for i := k + 1; i < a.Rows; i++ {
			reflectBy(u, a.Segment(i, k, a.Cols))
		}
	}
	return Complement{a}
}

func reflectBy(u, v Vector) { v.AddScaled(u.Dot(v).Neg(), u) }

// OfVector overwrites v, and returns the part of it that holds its coordinates.
func (c Complement) OfVector(v Vector) Vector {
	for k := range c.reflectors.Rows {
		reflectBy(c.reflectors.Upper(k), v.Slice(k, v.Len()))
	}
	return v.Slice(c.reflectors.Rows, v.Len())
}

// OfSymmetric is OfVector on both sides of a symmetric matrix.
func (c Complement) OfSymmetric(a Matrix) Matrix {
	for k := range c.reflectors.Rows {
		u, w := c.reflectors.Upper(k), NewVector(a.Rows, Extended)
		a.SymMulVec(w, u)
		w.AddScaled(u.Dot(w).Scale(-0.5), u)
		for i := range a.Rows {
			a.Upper(i).AddScaled(u.At(i).Neg(), w.Slice(i, a.Rows))
			a.Upper(i).AddScaled(w.At(i).Neg(), u.Slice(i, a.Rows))
		}
		a = a.Block(1, a.Rows, 1, a.Cols)
	}
	return a
}
