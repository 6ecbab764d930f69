package form

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Sensitivities returns how the slopes move with the groups' learned variances: a
// row for each direction in which those are uncertain, by one standard deviation.
// The products of its rows with a centred input are what the variance there gains
// (Kass and Steffey, 1989). S must be diagonal, and m must be 0.
func (s *Solution) Sensitivities(team *parallel.Team) linalg.Matrix {
	if s.Groups == nil {
		return linalg.Matrix{}
	}
	if c, ok := s.Form.(*Crossed); ok && c.sensitivities != nil {
		return c.sensitivities()
	}
	jacobian := linalg.NewMatrix(len(s.Groups.Axes), s.Slope.Len(), linalg.Float64)
	if jacobian.Rows == 0 {
		return jacobian
	}
	shrink := s.Form.shrinker(team)
	for row, axis := range s.Groups.Axes {
		// The prior on each log g has this standard deviation, and the data add none.
		scale, v := min(1, math.Pi/floats.Norm(axis, 2)), linalg.NewVector(s.Slope.Len(), linalg.Extended)
		for j, k := range s.Groups.Of {
			if k >= 0 {
				v.Set(j, s.Slope.At(j).Scale(scale*axis[k]))
			}
		}
		jacobian.Row(row).Copy(shrink(v))
	}
	return jacobian
}

// shrinkerOf returns the product with A⁻¹λS⁻¹, given the product with A⁻¹.
func shrinkerOf(m normaleq.Model, solve func(linalg.Vector) linalg.Vector) func(v linalg.Vector) linalg.Vector {
	return func(v linalg.Vector) linalg.Vector {
		m.PriorGradient(v, v)
		return solve(v)
	}
}

// mulGram returns fᵀf·v, in double-double.
func mulGram(f linalg.Matrix, v linalg.Vector) linalg.Vector {
	half, product := linalg.NewVector(f.Rows, linalg.Extended), linalg.NewVector(f.Cols, linalg.Extended)
	f.MulVec(half, v)
	f.AddRows(product, 1, half)
	return product
}
