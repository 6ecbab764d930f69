package form

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
)

// These methods are what the dense systems give to the search for the groups' penalties.

// scaledSquares returns Sⱼⱼ·Gⱼⱼ for a diagonal S, and 0 for a flat column.
func scaledSquares(c Columns, shape *prior.Prior) []float64 {
	shape.MulShape(linalg.Floats(c.Squares))
	return c.Squares
}

func (s *primalSystem) WhitenedSquares(shape *prior.Prior) []float64 {
	if !shape.IsDense() {
		return scaledSquares(s.Columns(), shape)
	}
	gram := linalg.NewMatrix(s.data.Features, s.data.Features, s.precision)
	s.all[0].Gram(s.team, gram, s.centered)
	shape.WhitenGram(s.team, gram)
	return gram.Diagonal()
}

func (s *DualSystem) WhitenedSquares(shape *prior.Prior) []float64 {
	if !shape.IsDense() {
		return scaledSquares(s.Columns(), shape)
	}
	white := shape.WhitenRows(s.team, s.z.Whole())
	return white.ColumnSquares()
}

func (s *primalSystem) Grouped(shape *prior.Prior, of []int, _ int) (func(target int) groups.Regression, error) {
	gram, d := s.WhitenedGram(shape, s.precision), s.data.Features
	gram.Mirror()
	return func(target int) groups.Regression {
		sums, t := s.all[target], s.Target(target, shape)
		errs := append(s.WhitenedSquares(shape), sums.Squares(d, s.centered))
		for j := range errs {
			errs[j] *= s.precision.Epsilon() + sums.Error(j)/max(sums.Squares(j, s.centered), sums.Error(j))
		}
		return &groups.PrimalGram{Team: s.team, Of: of, Gram: gram, Cross: t.Vector, Square: t.Square, Errors: errs}
	}, nil
}

func (s *DualSystem) Grouped(shape *prior.Prior, of []int, count int) (func(target int) groups.Regression, error) {
	n := s.transform.Len()
	if err := check.Size("the N×N matrices of all the groups", count*n, n); err != nil {
		return nil, fmt.Errorf("%w; use fewer groups, or Force(Primal)", err)
	}
	members := make([][]int, count)
	for j, k := range of {
		if k >= 0 {
			members[k] = append(members[k], j)
		}
	}
	grams, taken, gramOf := make([]linalg.Matrix, count), make([]float64, count), s.z.PartGrams(s.team, shape, s.precision)
	for k, columns := range members {
		whole := gramOf(columns)
		taken[k] = floats.Sum(whole.Diagonal())
		grams[k] = s.flat.complement.OfSymmetric(whole)
		taken[k] = max(0, taken[k]-floats.Sum(grams[k].Diagonal()))
		grams[k].Mirror()
	}
	return func(target int) groups.Regression {
		return &groups.DualGrams{Team: s.team, Grams: grams, Y: s.Target(target, shape).Vector, Taken: taken}
	}, nil
}
