package terms

import "math"

// Models that were saved before version 5 of the format have these bases in place of [States].

// Walk is a random walk: a ramp between each pair of knots, times the root of its
// width. Its last two columns hold the root of the distance beyond the range.
type Walk struct {
	grid
	roots []float64 // of the widths of the ramps
}

func walkOn(g grid) *Walk {
	roots := make([]float64, len(g.knots)-1)
	for k := range roots {
		roots[k] = math.Sqrt(g.knots[k+1] - g.knots[k])
	}
	return &Walk{g, roots}
}

func (w *Walk) Traits() Traits { return Traits{Width: len(w.roots) + 2} }

func (w *Walk) Fill(dst, in []float64) {
	u, roots := w.unit(in[0]), w.roots
	clear(dst)
	passed := max(0, countUpTo(w.knots, u)-1)
	copy(dst, roots[:passed])
	if passed < len(roots) && u > 0 {
		dst[passed] = (u - w.knots[passed]) / roots[passed]
	}
	dst[len(roots)], dst[len(roots)+1] = math.Sqrt(max(0, -u)), math.Sqrt(max(0, u-w.knots[len(roots)]))
}

// Level is a random walk from the first time: a ramp between each pair of knots, times the root of its width.
type Level struct {
	grid
	// Unless every training time is a knot, the noise has taken up what happens between knots.
	complete bool
	roots    []float64
}

func levelOn(g grid, complete bool) *Level { return &Level{g, complete, walkOn(g).roots} }

func (l *Level) Traits() Traits { return Traits{Width: len(l.roots)} }

func (l *Level) Fill(dst, in []float64) {
	k, share := l.gapAt(min(max(l.unit(in[0]), 0), 1))
	copy(dst, l.roots[:k])
	dst[k] = share * l.roots[k]
	clear(dst[k+1:])
}

func (l *Level) Locate(x float64) Location {
	u := l.unit(x)
	if u <= 0 || u >= 1 || !l.complete {
		return beyond(u)
	}
	k, share := l.gapAt(u)
	width := l.knots[k+1] - l.knots[k]
	return Location{float64(k), math.Mod(share, 1) * width, width}
}

func (*Level) Step(distance float64) Transition { return brownian(distance) }

// Shock is white noise, which the rows of one time share. If the times outnumber the knots, its
// columns are the part of it that a [Level] on those knots could otherwise take for its own.
type Shock struct {
	grid
	complete bool
	scales   []float64 // of the hat function at each knot
}

func (s *Shock) Traits() Traits { return Traits{Width: len(s.knots)} }

// gapOf is gapAt for any x, and reports whether the columns have its shock.
func (s *Shock) gapOf(x float64) (k int, share float64, ok bool) {
	u := s.unit(x)
	if u < 0 || u > 1 {
		return 0, 0, false
	}
	k, share = s.gapAt(u)
	return k, share, !s.complete || share == 0 || share == 1
}

func (s *Shock) Fill(dst, in []float64) {
	clear(dst)
	if k, share, ok := s.gapOf(in[0]); ok {
		dst[k], dst[k+1] = (1-share)*s.scales[k], share*s.scales[k+1]
	}
}

// Locate makes the shock of each new time one step of a walk of its own.
func (s *Shock) Locate(x float64) Location {
	if _, _, ok := s.gapOf(x); ok {
		return Location{}
	}
	return Location{x, 1, math.Inf(1)}
}

func (*Shock) Step(distance float64) Transition { return brownian(distance) }

// HasKnottedTrend reports whether some level of a trend has no states.
func (d *Design) HasKnottedTrend() bool {
	for k, b := range d.Blocks {
		switch b.Basis.(type) {
		case *Walk, *Level, *Shock:
			return true
		}
		if d.Onward(k) != nil {
			return true
		}
	}
	return false
}
