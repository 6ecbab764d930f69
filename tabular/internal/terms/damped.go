package terms

import "math"

// The three processes of a damped trend measure time in spans of the training rows.

// Level is a random walk from the first time: a ramp between each pair of knots, times the root of its width.
type Level struct {
	grid
	// Unless every training time is a knot, the noise has taken up what happens between knots.
	complete bool
	roots    []float64
}

// NewLevel returns the walk over two or more distinct, sorted times.
func NewLevel(times []float64, knots int) *Level {
	return levelOn(recentGrid(times, knots), len(times) <= knots)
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

// Slope is the integral of a stationary Ornstein–Uhlenbeck process, whose mean is 0 and
// whose variance and time constant are 1. A column is the innovation of that process at a knot.
type Slope struct {
	grid
	rises []rise
}

// A rise is the constants of one column: the integral of the slope that an innovation
// implies before its knot, and that of its decay after it.
type rise struct{ before, after, growth float64 }

// NewSlope returns the process over two or more distinct, sorted times.
func NewSlope(times []float64, knots int) *Slope { return slopeOn(newGrid(times, knots)) }

func slopeOn(g grid) *Slope {
	rises := []rise{{after: 1, growth: 1}}
	for k, knot := range g.knots[1:] {
		gap := knot - g.knots[k]
		stdDev := math.Sqrt(-math.Expm1(-2 * gap))
		rises = append(rises, rise{stdDev * math.Tanh(gap/2), stdDev, math.Exp(knot)})
	}
	return &Slope{g, rises}
}

func (s *Slope) Traits() Traits { return Traits{Width: len(s.knots)} }

func (s *Slope) Fill(dst, in []float64) {
	u := s.unit(in[0])
	clear(dst)
	if u <= 0 {
		dst[0] = math.Expm1(u)
		return
	}
	passed, decay := countUpTo(s.knots, u), math.Exp(-u)
	for k, r := range s.rises[:passed] {
		dst[k] = r.before + r.after*(1-decay*r.growth)
	}
	if passed < len(dst) {
		from := s.knots[passed-1]
		share := math.Sinh((u-from)/2) / math.Sinh((s.knots[passed]-from)/2)
		dst[passed] = s.rises[passed].before * share * share
	}
}

// Locate neglects what the slope does between knots, which is of the order of their gap cubed.
func (s *Slope) Locate(x float64) Location { return beyond(s.unit(x)) }

func (*Slope) Step(distance float64) Transition {
	const short, terms = 0.01, 10
	faded := -math.Expm1(-distance)
	variance := 2*(distance-faded) - faded*faded
	if distance < short { // the same as a series, which does not cancel
		variance = 0
		for k, power := 3.0, faded*faded*faded; k <= terms; k, power = k+1, power*faded {
			variance += 2 * power / k
		}
	}
	return Transition{Carry: faded, Decay: 1 - faded, ValueVar: variance, Covariance: faded * faded, SlopeVar: faded * (2 - faded)}
}

// Shock is white noise, which the rows of one time share. If the times outnumber the knots, its
// columns are the part of it that a [Level] on those knots could otherwise take for its own.
type Shock struct {
	grid
	complete bool
	scales   []float64 // of the hat function at each knot
}

// NewShock returns the shocks of two or more distinct, sorted times.
func NewShock(times []float64, knots int) *Shock {
	s := &Shock{grid: recentGrid(times, knots), complete: len(times) <= knots}
	s.scales = make([]float64, len(s.knots))
	for _, time := range times {
		k, share := s.gapAt(s.unit(time))
		s.scales[k] += (1 - share) * (1 - share)
		s.scales[k+1] += share * share
	}
	for k, squares := range s.scales {
		s.scales[k] = 1 / math.Sqrt(squares)
	}
	return s
}

func (s *Shock) Traits() Traits { return Traits{Width: len(s.knots)} }

// IsComplete reports whether each training time has a column of its own.
func (s *Shock) IsComplete() bool { return s.complete }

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
