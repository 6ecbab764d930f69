package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
)

// cubics describes the splines among the plain columns of the training rows.
// It leaves out one whose knots came from fewer rows, and do not span these.
func (d *Design) cubics(table linalg.Matrix) (all []linalg.Cubic) {
	lows, highs := Ranges(table, nil)
	for k, b := range d.Blocks[:d.plain] {
		s, ok := b.Basis.(*Spline)
		if !ok || !b.spans(table, lows[b.Inputs[0]], highs[b.Inputs[0]]) {
			continue
		}
		c := linalg.Cubic{First: d.Start[k], Coefficients: s.pieces(b.Means), Locate: s.locator(&b, table)}
		before := &d.Blocks[max(0, k-1)]
		if line, ok := before.Basis.(*Line); ok && before.Group != Flat && slices.Equal(before.Inputs, b.Inputs) && slices.Equal(before.Fences, b.Fences) && !d.imputesIn(table, b.Inputs[0]) {
			c.First, c.Coefficients = c.First-1, s.withLine(c.Coefficients, line, before.Means)
		}
		all = append(all, c)
	}
	return all
}

// spans reports whether the rows of a table lie within the knots of the block's spline, given the range of its input.
func (b *Block) spans(table linalg.Matrix, low, high float64) bool {
	if b.Fences != nil {
		low, high = rangeOf(b.Values(table, 0))
	}
	s := b.Basis.(*Spline)
	return s.low <= low && high <= s.high
}

// origin returns the knot from which a gap is measured, and the direction of h. It is the
// inner one, near which a tail has most of its rows, so that the powers do not cancel there.
func (s *Spline) origin(gap int) (knot int, direction float64) {
	inward := 1 - 2*gap/(len(s.knots)-1) // 1 in the first half of the gaps, and 0 in the second
	return gap + inward, float64(1 - 2*inward)
}

// pieces returns the coefficients in each gap, and then those of the rows that miss the input.
func (s *Spline) pieces(means []float64) linalg.Matrix {
	gaps, width := len(s.knots)-1, len(s.offsets)
	pieces := linalg.NewMatrix(kernel.Width*(gaps+min(1, len(means))), len(s.knots), linalg.Float64)
	for gap := range gaps {
		knot, direction := s.origin(gap)
		// Only the third derivative jumps at a knot.
		for p, from := range [kernel.Width]int{knot, knot, knot, gap} {
			sign := [2]float64{1, direction}[p%2]
			floats.ScaleTo(pieces.HighRow(kernel.Width*gap + p)[:width], sign, s.coefficients[(kernel.Width*(from+1)+p)*width:][:width])
		}
	}
	if means != nil {
		copy(pieces.HighRow(kernel.Width*gaps), means)
	}
	return pieces
}

// withLine puts the line of the same smooth before its pieces.
func (s *Spline) withLine(pieces linalg.Matrix, line *Line, means []float64) linalg.Matrix {
	both, span := linalg.NewMatrix(pieces.Rows, 1+pieces.Cols, linalg.Float64), s.high-s.low
	for i := range both.Rows {
		copy(both.HighRow(i)[1:], pieces.HighRow(i))
	}
	gaps := len(s.knots) - 1
	for gap := range gaps {
		knot, direction := s.origin(gap)
		both.HighRow(kernel.Width * gap)[0] = (s.low - line.Centers[0] + s.knots[knot]*span) * line.Scales[0]
		both.HighRow(kernel.Width*gap + 1)[0] = direction * span * line.Scales[0]
	}
	if both.Rows > kernel.Width*gaps {
		both.HighRow(kernel.Width * gaps)[0] = means[0]
	}
	return both
}

// locator returns [linalg.Cubic.Locate] for a block of s.
func (s *Spline) locator(b *Block, table linalg.Matrix) func(pieces []int32, h []float64, from int) {
	fences, place, origins := NoFences, b.Inputs[0], make([]float64, len(s.knots)-1)
	if b.Fences != nil {
		fences = b.Fences[0]
	}
	for gap := range origins {
		knot, _ := s.origin(gap)
		origins[gap] = s.knots[knot]
	}
	return func(pieces []int32, h []float64, from int) {
		column := table.Data.Hi[from*table.Stride+place:]
		for i := range pieces {
			x := column[i*table.Stride]
			if !(x >= fences.Low && x <= fences.High) {
				pieces[i], h[i] = int32(len(origins)), 0
				continue
			}
			u := s.unit(x)
			gap := s.gapOf(u)
			pieces[i], h[i] = int32(gap), math.Abs(u-origins[gap])
		}
	}
}
