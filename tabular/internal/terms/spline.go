package terms

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
)

// Spline is the wiggly part of a natural cubic spline, whitened so that the sum
// of the squares of its coefficients is ∫f″². Its last two columns are 0 within
// the range; beyond it they hold h^1.5/√3, the standard deviation of a curve whose second
// derivative goes on as white noise.
type Spline struct {
	grid
	offsets, slopes []float64 // the line that each column had over the training rows, which is taken off
	coefficients    []float64 // the result of polynomials, by rows
	// starts has the gap at evenly spaced points. It spares a binary search, whose branches cannot be foreseen.
	starts []int32
}

// NewSpline returns the spline of some sorted values, or nil if they take too few to bend.
func NewSpline(sorted []float64, knots int) *Spline { return newSpline(sorted, nil, knots) }

// NewCountedSpline is [NewSpline] for a column in any order, whose rows each stand for so many.
func NewCountedSpline(column, counts []float64, knots int) *Spline {
	sorted, counts := withoutMissing(column), presentCounts(column, counts)
	stat.SortWeighted(sorted, counts)
	return newSpline(sorted, counts, knots)
}

func newSpline(sorted, counts []float64, knots int) *Spline {
	s := &Spline{grid: newGrid(sorted, knots)}
	if len(s.knots) < leastKnots {
		return nil
	}
	width := len(s.knots) - 2
	s.offsets, s.slopes = make([]float64, width), make([]float64, width)

	// Regress each column on the line, from the powers of the values in each piece.
	mean, i := s.unit(stat.Mean(sorted, counts)), 0
	powers, squares, total := make([][5]float64, len(s.knots)+1), 0.0, 0.0
	for piece, start := range s.knots {
		end := math.Inf(1)
		if piece+1 < len(s.knots) {
			end = s.knots[piece+1]
		}
		var p0, p1, p2, p3, p4 float64 // which stay in registers
		for ; i < len(sorted); i++ {
			u, n := s.unit(sorted[i]), 1.0
			if u >= end {
				break
			}
			if counts != nil {
				n = counts[i]
			}
			h := u - start
			p0, p1, p2, p3, p4 = p0+n, p1+n*h, p2+n*h*h, p3+n*h*h*h, p4+n*h*h*h*h
			squares += n * (u - mean) * (u - mean)
		}
		powers[piece+1], total = [...]float64{p0, p1, p2, p3, p4}, total+p0
	}
	cubics := s.polynomials()
	for piece := 1; piece < len(powers); piece++ {
		for p, sum := range powers[piece][:4] {
			row := cubics.Row(4*piece + p).Hi
			floats.AddScaled(s.offsets, sum/total, row)
			floats.AddScaled(s.slopes, (powers[piece][p+1]+(s.knots[piece-1]-mean)*sum)/squares, row)
		}
	}
	floats.AddScaled(s.offsets, -mean, s.slopes)
	return s.compiled()
}

// compiled sets the tables that Fill reads, which are not saved.
func (s *Spline) compiled() *Spline {
	const pointsPerKnot = 16
	s.coefficients, s.starts = s.polynomials().Data.Hi, make([]int32, pointsPerKnot*len(s.knots))
	for k, gap := 0, 0; k < len(s.starts); k++ {
		gap = s.gapFrom(gap, float64(k)/float64(len(s.starts)-1))
		s.starts[k] = int32(gap)
	}
	return s
}

// gapOf returns the gap between knots that has u, which is from 0 to 1.
func (s *Spline) gapOf(u float64) int {
	return s.gapFrom(int(s.starts[int(u*float64(len(s.starts)-1))]), u)
}

// gapFrom is gapOf for a u that is not before the given gap.
func (s *Spline) gapFrom(gap int, u float64) int {
	for gap+2 < len(s.knots) && u >= s.knots[gap+1] {
		gap++
	}
	return gap
}

// polynomials returns four rows for each piece: the coefficients of each column in
// powers of the distance from the piece's start. The first and last pieces are
// the lines beyond the range.
func (s *Spline) polynomials() linalg.Matrix {
	width, gap := len(s.knots)-2, func(k int) float64 { return s.knots[k+1] - s.knots[k] }
	// ∫f″² is a tridiagonal form RᵀR in the second derivatives at the inner knots.
	diagonal, above := make([]float64, width), make([]float64, width)
	for k := range width {
		pivot := (gap(k) + gap(k+1)) / 3
		if k > 0 {
			pivot -= above[k-1] * above[k-1]
		}
		diagonal[k] = math.Sqrt(pivot)
		above[k] = gap(k+1) / 6 / diagonal[k]
	}
	cubics := linalg.NewMatrix(4*(len(s.knots)+1), width, linalg.Float64)
	for c := range width {
		bends := make([]float64, len(s.knots)) // column c of R⁻¹
		bends[c+1] = 1 / diagonal[c]
		for k := c - 1; k >= 0; k-- {
			bends[k+1] = -above[k] * bends[k+2] / diagonal[k]
		}
		value, slope := -s.offsets[c], -s.slopes[c]
		put := func(piece int, coefficients ...float64) {
			for p, v := range coefficients {
				cubics.Data.Hi[(4*piece+p)*width+c] = v
			}
		}
		put(0, value, slope)
		for k := range len(s.knots) - 1 {
			h := gap(k)
			put(k+1, value, slope, bends[k]/2, (bends[k+1]-bends[k])/(6*h))
			value, slope = value+h*slope+h*h*(2*bends[k]+bends[k+1])/6, slope+h*(bends[k]+bends[k+1])/2
		}
		put(len(s.knots), value, slope)
	}
	return cubics
}

func (s *Spline) Traits() Traits { return Traits{Width: len(s.knots)} }

func (s *Spline) Fill(dst, in []float64) {
	u, width := s.unit(in[0]), len(s.offsets)
	clear(dst)
	if u >= 0 && u <= 1 {
		gap := s.gapOf(u)
		h := u - s.knots[gap]
		kernel.Axpy4(dst[:width], &[kernel.Width]float64{1, h, h * h, h * h * h}, s.coefficients[4*(gap+1)*width:], width)
		return
	}
	side, h, rows := 0, u-s.knots[0], s.coefficients
	if u > 1 {
		side, h, rows = 1, u-s.knots[len(s.knots)-1], rows[4*len(s.knots)*width:]
	}
	dst[width+side] = math.Pow(math.Abs(h), 1.5) / math.Sqrt(3)
	kernel.Axpy(dst[:width], 1, rows[:width])
	kernel.Axpy(dst[:width], h, rows[width:2*width])
}

func (s *Spline) Knots() (values []float64) {
	for _, knot := range s.knots {
		values = append(values, s.low+knot*(s.high-s.low))
	}
	return values
}
