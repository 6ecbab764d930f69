package terms

import "math"

// Slope is the integral of a stationary Ornstein–Uhlenbeck process, whose mean is 0 and
// whose variance and time constant are 1, in spans of the training rows. A column is the innovation of that process at a knot.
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
	return Transition{Keep: 1, Carry: faded, Decay: 1 - faded, ValueVar: variance, Covariance: faded * faded, SlopeVar: faded * (2 - faded)}
}

// SlopeGroups returns the group of each damped slope.
func (d *Design) SlopeGroups() (groups []int) {
	for _, b := range d.Blocks {
		if _, ok := b.Basis.(*Slope); ok {
			groups = append(groups, b.Group)
		}
	}
	return groups
}
