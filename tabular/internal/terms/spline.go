package terms

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
)

// Spline is the wiggly part of a natural cubic spline, whitened so that the sum
// of the squares of its coefficients is ∫f″². Its last two columns are 0 within
// the range; beyond it they hold h^1.5/√3, the spread of a curve whose second
// derivative goes on as white noise.
type Spline struct {
	Range
	Knots []float64 `json:"knots"` // rising from 0 to 1
	// The line that each column had over the training rows, which is taken off.
	Offsets []float64 `json:"offsets"`
	Slopes  []float64 `json:"slopes"`
}

// leastKnots is the fewest that can bend.
const leastKnots = 3

// Range maps the training values of a number to 0 to 1.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func (r Range) unit(x float64) float64 { return (x - r.Low) / (r.High - r.Low) }

// knotsOf returns the range of some sorted values, and up to count knots at
// evenly spaced quantiles of those that differ.
func knotsOf(sorted []float64, count int) (r Range, knots []float64) {
	distinct := slices.Compact(slices.Clone(sorted))
	if len(distinct) < 2 {
		return r, nil
	}
	r, count = Range{distinct[0], distinct[len(distinct)-1]}, min(count, len(distinct))
	for k := range count {
		at := float64(k) * float64(len(distinct)-1) / float64(count-1)
		below := min(int(at), len(distinct)-2)
		knots = append(knots, r.unit(distinct[below])+(at-float64(below))*(r.unit(distinct[below+1])-r.unit(distinct[below])))
	}
	knots[count-1] = 1
	const leastGap = 1e-12 // values that only rounding tells apart
	return r, slices.CompactFunc(knots, func(a, b float64) bool { return math.Abs(a-b) < leastGap })
}

func validKnots(r Range, knots []float64, least int) bool {
	for k := 1; k < len(knots); k++ {
		if !(knots[k] > knots[k-1]) {
			return false
		}
	}
	return len(knots) >= least && r.High > r.Low
}

// NewSpline returns the spline of some sorted values, or nil if they take too few to bend.
func NewSpline(sorted []float64, knots int) *Spline {
	s := new(Spline)
	if s.Range, s.Knots = knotsOf(sorted, knots); len(s.Knots) < leastKnots {
		return nil
	}
	width := len(s.Knots) - 2
	s.Offsets, s.Slopes = make([]float64, width), make([]float64, width)

	// Regress each column on the line, from the powers of the values in each piece.
	mean, piece := s.unit(stat.Mean(sorted, nil)), 1
	powers, squares := make([][5]float64, len(s.Knots)+1), 0.0
	for _, x := range sorted {
		u := s.unit(x)
		for piece < len(s.Knots) && u >= s.Knots[piece] {
			piece++
		}
		h, sums := u-s.Knots[piece-1], &powers[piece]
		sums[0], sums[1], sums[2], sums[3], sums[4] = sums[0]+1, sums[1]+h, sums[2]+h*h, sums[3]+h*h*h, sums[4]+h*h*h*h
		squares += (u - mean) * (u - mean)
	}
	cubics := s.cubics()
	for piece := 1; piece < len(powers); piece++ {
		for p, sum := range powers[piece][:4] {
			row := cubics.Row(4*piece + p).Hi
			floats.AddScaled(s.Offsets, sum/float64(len(sorted)), row)
			floats.AddScaled(s.Slopes, (powers[piece][p+1]+(s.Knots[piece-1]-mean)*sum)/squares, row)
		}
	}
	floats.AddScaled(s.Offsets, -mean, s.Slopes)
	return s
}

// cubics returns four rows for each piece: the coefficients of each column in
// powers of the distance from the piece's start. The first and last pieces are
// the lines beyond the range.
func (s *Spline) cubics() linalg.Matrix {
	width, gap := len(s.Knots)-2, func(k int) float64 { return s.Knots[k+1] - s.Knots[k] }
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
	cubics := linalg.NewMatrix(4*(len(s.Knots)+1), width, linalg.Float64)
	for c := range width {
		bends := make([]float64, len(s.Knots)) // column c of R⁻¹
		bends[c+1] = 1 / diagonal[c]
		for k := c - 1; k >= 0; k-- {
			bends[k+1] = -above[k] * bends[k+2] / diagonal[k]
		}
		value, slope := -s.Offsets[c], -s.Slopes[c]
		put := func(piece int, coefficients ...float64) {
			for p, v := range coefficients {
				cubics.Row(4*piece + p).Hi[c] = v
			}
		}
		put(0, value, slope)
		for k := range len(s.Knots) - 1 {
			h := gap(k)
			put(k+1, value, slope, bends[k]/2, (bends[k+1]-bends[k])/(6*h))
			value, slope = value+h*slope+h*h*(2*bends[k]+bends[k+1])/6, slope+h*(bends[k]+bends[k+1])/2
		}
		put(len(s.Knots), value, slope)
	}
	return cubics
}

func (s *Spline) compile(inputs int) (basis, bool) {
	width := len(s.Knots) - 2
	if inputs != 1 || !validKnots(s.Range, s.Knots, leastKnots) || len(s.Knots) > MaxSize || len(s.Offsets) != width || len(s.Slopes) != width {
		return basis{}, false
	}
	cubics := s.cubics()
	return basis{width: width + 2, fill: func(dst, in []float64) {
		u := s.unit(in[0])
		piece := countUpTo(s.Knots, u)
		h := u - s.Knots[max(0, piece-1)]
		clear(dst)
		if u < 0 || u > 1 {
			dst[width+min(1, piece)] = math.Pow(math.Abs(h), 1.5) / math.Sqrt(3)
			kernel.Axpy(dst[:width], 1, cubics.Row(4*piece).Hi)
			kernel.Axpy(dst[:width], h, cubics.Row(4*piece+1).Hi)
			return
		}
		addPowers(dst[:width], h, cubics.Data.Hi[4*piece*width:])
	}}, true
}

// addPowers adds to dst the cubics in h whose coefficients are the first four rows.
func addPowers(dst []float64, h float64, rows []float64) {
	kernel.Axpy4(dst, &[kernel.Width]float64{1, h, h * h, h * h * h}, rows, len(dst))
}

// countUpTo returns the number of knots that are at most u. Among a few, counting
// beats a search, whose branches cannot be foreseen.
func countUpTo(knots []float64, u float64) (count int) {
	const few = 32
	if len(knots) > few {
		return sort.Search(len(knots), func(k int) bool { return knots[k] > u })
	}
	for _, knot := range knots {
		count += int(^math.Float64bits(u-knot) >> 63) // 1 if the sign bit is clear
	}
	return count
}

// Walk is a random walk: a ramp between each pair of knots, times the root of its
// width. Its last two columns hold the root of the distance beyond the range.
type Walk struct {
	Range
	Knots []float64 `json:"knots"`
}

// NewWalk returns the walk over some sorted values, or nil if they take too few. It
// strays from a line as far as a [Spline] with the same prior does.
func NewWalk(sorted []float64, knots int) *Walk {
	w := new(Walk)
	if w.Range, w.Knots = knotsOf(sorted, knots); len(w.Knots) < leastKnots {
		return nil
	}
	// About their lines, a walk over 0 to 1 has the variance 1/15, and its integral 1/420.
	const stretch = 420 / 15
	w.High = w.Low + stretch*(w.High-w.Low)
	floats.Scale(1.0/stretch, w.Knots)
	return w
}

func (w *Walk) compile(inputs int) (basis, bool) {
	if inputs != 1 || !validKnots(w.Range, w.Knots, 2) {
		return basis{}, false
	}
	roots := make([]float64, len(w.Knots)-1)
	for k := range roots {
		roots[k] = math.Sqrt(w.Knots[k+1] - w.Knots[k])
	}
	return basis{width: len(roots) + 2, fill: func(dst, in []float64) {
		u := w.unit(in[0])
		clear(dst)
		passed := max(0, countUpTo(w.Knots, u)-1)
		copy(dst, roots[:passed])
		if passed < len(roots) && u > 0 {
			dst[passed] = (u - w.Knots[passed]) / roots[passed]
		}
		dst[len(roots)], dst[len(roots)+1] = math.Sqrt(max(0, -u)), math.Sqrt(max(0, u-w.Knots[len(roots)]))
	}}, true
}
