// Package linalg is dense linear algebra on the kernels: blocked and threaded
// products, the Cholesky factorisation, triangular solves and the reduction to
// tridiagonal form. It knows no statistics.
//
// Every routine serves two precisions. A vector or matrix in double-double has
// low parts beside its high parts; one in float64 has none. An operation works
// in the precision of its destination.
package linalg

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Vector is a list of numbers. Lo is nil in float64.
type Vector struct{ Hi, Lo []float64 }

// Floats returns v as a Vector, without copying.
func Floats(v []float64) Vector { return Vector{Hi: v} }

// NewVector returns n zeros.
func NewVector(n int, p Precision) Vector { return split(make([]float64, n<<p), p) }

// ScratchVector returns n zeros in the worker's scratch memory.
func ScratchVector(w *parallel.Worker, n int, p Precision) Vector {
	values := w.Floats(n << p)
	clear(values)
	return split(values, p)
}

// RawVector is ScratchVector with arbitrary contents, for a caller that sets them all.
func RawVector(w *parallel.Worker, n int, p Precision) Vector { return split(w.Floats(n<<p), p) }

func split(values []float64, p Precision) (v Vector) {
	n := len(values) >> p
	if v.Hi = values[:n:n]; p == Extended {
		v.Lo = values[n:]
	}
	return v
}

func (v Vector) Len() int { return len(v.Hi) }

func (v Vector) Precision() Precision {
	if v.Lo == nil {
		return Float64
	}
	return Extended
}

func (v Vector) At(i int) dd.Float {
	if v.Lo == nil {
		return dd.Of(v.Hi[i])
	}
	return dd.Float{Hi: v.Hi[i], Lo: v.Lo[i]}
}

func (v Vector) Set(i int, value dd.Float) {
	v.Hi[i] = value.Hi
	if v.Lo != nil {
		v.Lo[i] = value.Lo
	}
}

func (v Vector) AddAt(i int, value float64) { v.Set(i, v.At(i).Add(dd.Of(value))) }

// Slice returns entries from up to to, sharing memory.
func (v Vector) Slice(from, to int) Vector {
	if v.Lo == nil {
		return Vector{Hi: v.Hi[from:to]}
	}
	return Vector{v.Hi[from:to], v.Lo[from:to]}
}

// Clone returns a copy of v in precision p.
func (v Vector) Clone(p Precision) Vector {
	clone := NewVector(v.Len(), p)
	clone.Copy(v)
	return clone
}

// Copy sets v to x.
func (v Vector) Copy(x Vector) {
	copy(v.Hi, x.Hi)
	if x.Lo == nil {
		clear(v.Lo)
	} else {
		copy(v.Lo, x.Lo)
	}
}

// Gather sets v to the given entries of x.
func (v Vector) Gather(x Vector, entries []int) {
	for k, j := range entries {
		v.Set(k, x.At(j))
	}
}

// Scatter sets the given entries of v to x.
func (v Vector) Scatter(entries []int, x Vector) {
	for k, j := range entries {
		v.Set(j, x.At(k))
	}
}

func (v Vector) Clear() {
	clear(v.Hi)
	clear(v.Lo)
}

// FillNormal sets the high parts of v to standard normal draws.
func (v Vector) FillNormal(rng *rand.Rand) {
	for i := range v.Hi {
		v.Hi[i] = rng.NormFloat64()
	}
}

// Dot returns vᵀx over the length of v, in double-double if either is.
func (v Vector) Dot(x Vector) dd.Float {
	if v.Lo == nil && x.Lo == nil {
		return dd.Of(kernel.Dot(v.Hi, x.Hi))
	}
	return v.DotExtended(x)
}

// DotExtended returns vᵀx in double-double.
func (v Vector) DotExtended(x Vector) dd.Float {
	return kernel.DotExtended(dd.Float{}, v.Hi, v.Lo, x.Hi, x.Lo)
}

// AddScaled adds alpha·x to v.
func (v Vector) AddScaled(alpha dd.Float, x Vector) {
	if v.Lo == nil {
		kernel.Axpy(v.Hi, alpha.Hi, x.Hi)
	} else {
		kernel.AxpyExtended(v.Hi, v.Lo, alpha, x.Hi, x.Lo)
	}
}

func (v Vector) Add(x Vector) { v.AddScaled(dd.Of(1), x) }

// Sub takes x from v. A float64 v loses both parts of x in turn, which keeps
// every digit of a small difference between large numbers.
func (v Vector) Sub(x Vector) {
	v.AddScaled(dd.Of(-1), x)
	if v.Lo == nil && x.Lo != nil {
		kernel.Axpy(v.Hi, -1, x.Lo)
	}
}

// SetDifference sets v to x less center, which may be empty.
func (v Vector) SetDifference(x []float64, center Vector) {
	if v.Lo == nil && center.Lo != nil && center.Len() > 0 {
		kernel.Difference(v.Hi, x, center.Hi, center.Lo)
		return
	}
	v.Copy(Floats(x))
	if center.Len() > 0 {
		v.Sub(center)
	}
}

// Scale multiplies v by alpha.
func (v Vector) Scale(alpha dd.Float) {
	if v.Lo == nil {
		floats.Scale(alpha.Hi, v.Hi)
	} else {
		kernel.ScaleExtended(v.Hi, v.Lo, alpha)
	}
}

// ScaleEach multiplies each entry of v by its own factor.
func (v Vector) ScaleEach(factors []float64) {
	if v.Lo == nil {
		floats.Mul(v.Hi, factors[:v.Len()])
		return
	}
	for i := range v.Hi {
		v.Set(i, v.At(i).Scale(factors[i]))
	}
}

// Norm returns the length of v, even if its square is out of range.
func (v Vector) Norm() float64 {
	if square := kernel.Dot(v.Hi, v.Hi); square > 1e-290 && square < 1e290 {
		return math.Sqrt(square)
	}
	return floats.Norm(v.Hi, 2)
}

// IsFinite reports whether v is free of NaN and Inf.
func (v Vector) IsFinite() bool {
	for _, value := range v.Hi {
		if !(math.Abs(value) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}
