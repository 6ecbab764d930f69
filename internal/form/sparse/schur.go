package sparse

import (
	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Schur is A with its levels eliminated, and the rest factorised. Without an
// intercept, the ones have a row and a column of zeros in its inverse.
type Schur struct {
	*Sums
	elimination.Complement
	Centered bool

	penalties []float64     // Λ, for each column
	invPivots linalg.Vector // (N + Λ)⁻¹
}

// NewSchur returns the factor at the given Λ, which is 0 for a flat column.
func NewSchur(b *Sums, centered bool, penalties []float64, invFactor linalg.Matrix) *Schur {
	f := &Schur{
		Sums:       b,
		Complement: elimination.Complement{InvFactor: invFactor},
		Centered:   centered,
		penalties:  penalties,
		invPivots:  linalg.NewVector(len(b.Levels), linalg.Extended),
	}
	for e, j := range b.Levels {
		f.invPivots.Set(e, b.Squares.At(e).Add(dd.Of(penalties[j])).Inv())
	}
	return f
}

// firstDependent returns the place of a flat column that the others explain but
// for the rounding of its values, or −1. Only dense columns can have the offset for that.
func (f *Schur) firstDependent() int {
	raw := make([]float64, f.InvFactor.Rows)
	isAny := false
	for k, j := range f.Dense {
		if f.penalties[j] == 0 {
			_, raw[len(f.Thin)+k] = f.Moments(j, false)
			isAny = true
		}
	}
	if !isAny {
		return -1
	}
	_, first := linalg.Sensitivity(f.InvFactor, raw, normaleq.RankLimit)
	return first
}

// levelDot returns the product of row e of B with v, which has no entry for y.
func (b *Sums) levelDot(e int, v linalg.Vector) dd.Float {
	sum := v.Slice(len(b.Thin), v.Len()).DotExtended(b.ByFull.Row(e))
	columns, values := b.ByThin.Row(e)
	if v.Precision() == linalg.Float64 {
		var rough float64
		for k, at := range columns {
			rough += values.Hi[k] * v.Hi[at]
		}
		return sum.Add(dd.Of(rough))
	}
	for k, at := range columns {
		sum = sum.Add(values.At(k).Mul(v.At(int(at))))
	}
	return sum
}

// eliminate takes from v the row of B that an input's value at level e brings.
func (f *Schur) eliminate(v linalg.Vector, e int, value dd.Float) {
	scale := value.Mul(f.invPivots.At(e)).Neg()
	columns, values := f.ByThin.Row(e)
	if v.Precision() == linalg.Extended {
		scatter(v, scale, columns, values)
	} else {
		for k, at := range columns {
			v.Hi[at] += scale.Hi * values.Hi[k]
		}
	}
	v.Slice(len(f.Thin), v.Len()).AddScaled(scale, f.ByFull.Row(e))
}
