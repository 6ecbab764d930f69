package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/parallel"
)

// A Split is a posterior with some columns of S moved to the end of its dense side. A level is moved whole or not at all,
// and the columns that nobody asks for are integrated out.
type Split struct {
	p     *Posterior
	moved []int
	// covariances has, for each column that was asked for, its entries of S⁻¹ with the moved ones.
	covariances map[int][]float64
	whitener    *mat.TriDense // of the moved columns given the dense side
	others      block
}

// Split moves some columns, and prepares [Split.Given] for some others. It returns nil if too few digits are left.
func (p *Posterior) Split(team *parallel.Team, moved, asked []int) *Split {
	s := &Split{p: p, moved: moved, covariances: map[int][]float64{}, others: p.others(team)}
	if len(moved) == 0 {
		return s
	}
	s.solve(team, slices.Concat(moved, asked))
	covariance := mat.NewSymDense(len(moved), nil)
	for a, j := range moved {
		for b, v := range s.covariances[j][:a+1] {
			covariance.SetSym(a, b, v)
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(covariance) {
		return nil
	}
	s.whitener = new(mat.TriDense)
	factor.LTo(s.whitener)
	_ = s.whitener.InverseTri(s.whitener) // It reports only a large condition number.
	return s
}

func (s *Split) indexOf(j int) int { return int(^s.p.places[j]) }

// solve sets the covariances of some columns. It takes a few of the moved ones at a time, since S may be long.
func (s *Split) solve(team *parallel.Team, columns []int) {
	const tolerance = 1e-10
	zeros := make([]float64, width)
	for chunk := range slices.Chunk(s.moved, width) {
		sides := map[int][]float64{}
		for c, j := range chunk {
			sides[s.indexOf(j)] = make([]float64, len(chunk))
			sides[s.indexOf(j)][c] = 1
		}
		side := func(i int) []float64 {
			if own, ok := sides[i]; ok {
				return own
			}
			return zeros[:len(chunk)]
		}
		x := newBlock(len(s.p.Sparse), len(chunk))
		s.p.solve(team, x, side, tolerance)
		for _, j := range columns {
			s.covariances[j] = append(s.covariances[j], x.row(s.indexOf(j))...)
		}
	}
}

// DenseRoot returns the R for which RᵀR is the precision of the dense side.
func (p *Posterior) DenseRoot() mat.Matrix {
	n := p.Dense()
	whitener := mat.NewTriDense(n, mat.Lower, nil)
	for a := range n {
		for b, v := range p.Whitener.HighRow(a)[:a+1] {
			whitener.SetTri(a, b, v)
		}
	}
	_ = whitener.InverseTri(whitener) // It reports only a large condition number, and the columns' unequal scales make one.
	return whitener.T()
}

// Root is [Posterior.DenseRoot] with the moved columns.
func (s *Split) Root() *mat.Dense {
	n := s.p.Dense()
	root := mat.NewDense(n+len(s.moved), n+len(s.moved), nil)
	root.Copy(s.p.DenseRoot())
	for a := range s.moved {
		row := root.RawRowView(n + a)
		for b, j := range s.moved[:a+1] {
			row[n+b] = s.whitener.At(a, b)
			axpy(row[:n], row[n+b], s.p.RegressionAt(s.indexOf(j)))
		}
	}
	return root
}

// Given returns the covariance of some columns of one level given the dense side and the moved columns, and their rows of G for both.
func (s *Split) Given(columns []int) (covariance, regression [][]float64) {
	indices := make([]int, len(columns))
	for a, j := range columns {
		indices[a] = s.indexOf(j)
	}
	// Each draw has the mean of a column given all other levels. What the moved columns leave of that adds to D⁻¹.
	var left [][]float64
	for _, j := range columns {
		own := make([]float64, len(columns))
		s.p.exactCovariances(own, s.indexOf(j), indices)
		row, draws := slices.Clone(s.p.RegressionAt(s.indexOf(j))), slices.Clone(s.others.row(s.indexOf(j)))
		for b, slope := range s.slopesOf(j) {
			i := s.indexOf(s.moved[b])
			axpy(row[:s.p.Dense()], -slope, s.p.RegressionAt(i))
			row = append(row, -slope)
			if len(draws) > 0 {
				axpy(draws, slope/math.Sqrt(float64(len(draws))), s.p.draws.values.row(i))
			}
		}
		covariance, regression, left = append(covariance, own), append(regression, row), append(left, draws)
	}
	for a, row := range covariance {
		for b := range row {
			row[b] += shortDot(left[a], left[b])
		}
	}
	return covariance, regression
}

// slopesOf returns the regression of a column on the moved ones, given the dense side.
func (s *Split) slopesOf(j int) []float64 {
	if len(s.moved) == 0 {
		return nil
	}
	var white, slopes mat.VecDense
	white.MulVec(s.whitener, mat.NewVecDense(len(s.moved), s.covariances[j]))
	slopes.MulVec(s.whitener.T(), &white)
	return slopes.RawVector().Data
}
