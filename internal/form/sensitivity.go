package form

import (
	"math"

	"gonum.org/v1/gonum/floats"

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
	moves := linalg.NewMatrix(len(s.Groups.Spread), s.Slope.Len(), linalg.Float64)
	if moves.Rows == 0 {
		return moves
	}
	shrink := s.shrinker(team)
	for row, axis := range s.Groups.Spread {
		// The prior on each log g has this standard deviation, and the data add none.
		scale, v := min(1, math.Pi/floats.Norm(axis, 2)), linalg.NewVector(s.Slope.Len(), linalg.Extended)
		for j, k := range s.Groups.Of {
			if k >= 0 {
				v.Set(j, s.Slope.At(j).Scale(scale*axis[k]))
			}
		}
		moves.Row(row).Copy(shrink(v))
	}
	return moves
}

// shrinker returns the product with A⁻¹λS⁻¹.
func (s *Solution) shrinker(team *parallel.Team) func(v linalg.Vector) linalg.Vector {
	fresh := func(n int) linalg.Vector { return linalg.NewVector(n, linalg.Extended) }
	force := func(v linalg.Vector) linalg.Vector {
		s.PriorGradient(v, v)
		return v
	}
	square := func(factor linalg.Matrix, v linalg.Vector) linalg.Vector {
		half, product := fresh(factor.Rows), fresh(factor.Cols)
		factor.MulVec(half, v)
		factor.AddRows(product, 1, half)
		return product
	}
	switch f := s.Factor.(type) {
	case *Primal:
		return func(v linalg.Vector) linalg.Vector { return square(f.InvFactor, force(v)) }
	case *Eliminated:
		return func(v linalg.Vector) linalg.Vector { return f.Solve(force(v)) }
	}
	// It is v, less the slopes of a fit to Zv.
	d := s.Factor.(*Dual)
	residual := d.ResidualFactor(team)
	return func(v linalg.Vector) linalg.Vector {
		y, slopes, flat := fresh(residual.Rows), fresh(v.Len()), fresh(len(d.Prior.Flat))
		d.Z.MulVec(y, v)
		d.Z.AddRows(slopes, d.Penalty, square(d.InvFactor, y))
		flat.Gather(slopes, d.Prior.Flat)
		slopes.Clear()
		d.Z.AddRows(slopes, 1, square(residual, y))
		d.Prior.MulShape(slopes)
		slopes.Scatter(d.Prior.Flat, square(d.FlatFactor, flat))
		v.Sub(slopes)
		return v
	}
}
