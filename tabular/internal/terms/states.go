package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/form/crossed"
)

// States is a Markov process with a column for its value at each distinct time. The engine knows its banded prior,
// and eliminates it at linear cost. It is a random walk, or a stationary AR(1) process, which in continuous
// time is that of Ornstein and Uhlenbeck.
type States struct {
	grid
	kind crossed.Kind
	// covered lists the gaps between knots that training rows lie within. The noise has taken up what happens there.
	covered []int
	// standsIn says that no training row lacked its time, so that one which does takes the mean of some states.
	standsIn bool
	// timeConstant is how long a passing deviation takes to fall to 1/e. The fit learns it.
	timeConstant float64
	// growth is what a log link takes off the mean of a level at each of the horizons, or nil.
	growth []float64
}

// NewWalk returns a random walk with up to so many states, over a column of times. Its variance grows by 1 in so many
// spans of the column. It returns nil if the times do not vary.
func NewWalk(column []float64, most int, spans float64) *States {
	sorted := Sorted(column)
	times := distinctOf(sorted)
	if len(times) < 2 {
		return nil
	}
	s := &States{kind: crossed.Walk, standsIn: len(sorted) == len(column), timeConstant: 1}
	s.low, s.high = times[0], times[0]+spans*(times[len(times)-1]-times[0])
	before := 0
	for _, k := range chooseStates(times, most) {
		if k > before+1 {
			s.covered = append(s.covered, len(s.knots)-1)
		}
		s.knots = append(s.knots, s.unit(times[k]))
		before = k
	}
	return s
}

// chooseStates returns the indices of the times that get a state. If those cannot be all, their gaps grow
// into the past, since a forecast rests on the latest rows, and the ends of long voids are among them.
func chooseStates(times []float64, most int) (chosen []int) {
	const longVoid = 8 // in mean gaps between states
	last := len(times) - 1
	span := times[last] - times[0]
	count := min(most, len(times))
	for k := range count {
		share := float64(k) / float64(count-1)
		chosen = append(chosen, last-k-int(float64(len(times)-count)*share*share))
	}
	for k := 0; k < last && count < len(times); k++ {
		if times[k+1]-times[k] > longVoid*span/float64(count) {
			chosen = append(chosen, k, k+1)
		}
	}
	slices.Sort(chosen)
	// States that are very near each other would cost the factorisation its digits.
	nearest := span * max(1e-10, 1e-4/float64(count))
	kept := chosen[:1]
	for _, k := range chosen {
		if times[k]-times[kept[len(kept)-1]] > nearest && times[last]-times[k] > nearest {
			kept = append(kept, k)
		}
	}
	return append(kept, last)
}

// Passing returns the stationary process on the same times.
func (s States) Passing() *States {
	s.kind = crossed.Passing
	return &s
}

// IsThinned reports whether some training times have no state of their own.
func (s *States) IsThinned() bool { return len(s.covered) > 0 }

// IsWalk reports whether a deviation lasts for ever.
func (s *States) IsWalk() bool { return s.kind == crossed.Walk }

// TimeConstant returns that of a passing deviation, in spans of the training rows.
func (s *States) TimeConstant() float64 { return s.timeConstant / s.knots[len(s.knots)-1] }

// MeanVariance returns the variance of the prior over the training times, in that of its block.
func (s *States) MeanVariance() float64 {
	if s.IsWalk() {
		return stat.Mean(s.knots, nil)
	}
	return 1
}

func (s *States) Traits() Traits { return Traits{Width: len(s.knots), Imputes: true} }

func (s *States) Fill(dst, in []float64) {
	clear(dst)
	s.eachState(in[0], func(k int, weight float64) { dst[k] = weight })
}

// eachState visits the states of which the mean at x is a sum, in order.
func (s *States) eachState(x float64, visit func(k int, weight float64)) {
	const standIns = 8
	last := len(s.knots) - 1
	switch u := s.unit(x); {
	case math.IsNaN(u):
		count := min(standIns, last)
		for j := 0; s.standsIn && j < count; j++ {
			visit((2*j+1)*len(s.knots)/(2*count), 1/float64(count))
		}
	case u <= 0:
		visit(0, s.Step(-u).Keep)
	case u >= s.knots[last]:
		visit(last, s.Step(u-s.knots[last]).Keep)
	default:
		k, share := s.gapAt(u)
		left, right := 1-share, share
		if l := s.within(k, share); l.Distance > 0 {
			right = l.Pull(s)
			left = s.Step(l.Distance).Keep - right*s.Step(l.Length).Keep
		}
		if left != 0 {
			visit(k, left)
		}
		if right != 0 {
			visit(k+1, right)
		}
	}
}

// within returns the location at a share of gap k.
func (s *States) within(k int, share float64) Location {
	if share == 0 || share == 1 {
		return Location{}
	}
	if _, isCovered := slices.BinarySearch(s.covered, k); isCovered {
		return Location{}
	}
	width := s.knots[k+1] - s.knots[k]
	return Location{float64(k), share * width, width}
}

func (s *States) Locate(x float64) Location {
	u, end := s.unit(x), s.knots[len(s.knots)-1]
	if u > 0 && u < end {
		return s.within(s.gapAt(u))
	}
	return Location{math.Copysign(math.Inf(1), u), max(-u, u-end), math.Inf(1)}
}

// unseen returns where x lies on the path of a level that has had no rows. A walk has that path up to the
// last training time, and then goes on as every other does.
func (s *States) unseen(x float64) Location {
	const (
		stretch   = -1
		forgotten = 40 // time constants
	)
	u, end := s.unit(x), s.knots[len(s.knots)-1]
	if s.IsWalk() {
		return Location{stretch, min(end, max(0, u)) + end/float64(len(s.knots)-1), math.Inf(1)}
	}
	start := -end - forgotten*s.timeConstant
	return Location{stretch, max(u-start, forgotten*s.timeConstant), math.Inf(1)}
}

func (s *States) Step(distance float64) Transition {
	t := brownian(distance)
	if !s.IsWalk() {
		t.Keep = math.Exp(-distance / s.timeConstant)
		t.ValueVar = -math.Expm1(-2 * distance / s.timeConstant)
	}
	return t
}

// States returns the basis of block k if that is one, and otherwise nil.
func (d *Design) States(k int) *States {
	s, _ := d.Blocks[k].Basis.(*States)
	return s
}

// HasStates reports whether any block has states.
func (d *Design) HasStates() bool {
	return slices.ContainsFunc(d.Blocks, func(b Block) bool { return isStates(b.Basis) })
}

func isStates(b Basis) bool {
	_, ok := b.(*States)
	return ok
}

// WithStates returns d with a copy of the states of each block, which change may alter.
func (d Design) WithStates(change func(block int, s *States)) *Design {
	d.Blocks, d.processes = slices.Clone(d.Blocks), slices.Clone(d.processes)
	for k := range d.Blocks {
		if s := d.States(k); s != nil {
			own := *s
			change(k, &own)
			d.Blocks[k].Basis, d.processes[k] = &own, &own
		}
	}
	return &d
}

// WithTimeConstants returns d with those that a fit has learned, given the first column of each block.
func (d *Design) WithTimeConstants(learned func(column int) float64) *Design {
	return d.WithStates(func(k int, s *States) { s.timeConstant = learned(d.Start[k]) })
}

// expandStates adds a share of the states of one level, or of the path of an unseen one.
func (d *Design) expandStates(e *Expansion, locator Locator, key Key, share, x float64) {
	s, first := d.States(key.Block), d.Start[key.Block]
	if d.Blocks[key.Block].Levels > 0 {
		first = locator.Locate(key)
	}
	switch first {
	case Dropped:
	case Unlearned:
		if math.IsNaN(x) {
			x = s.low + (s.high-s.low)*s.knots[len(s.knots)/2]
		}
		e.Effects = append(e.Effects, onPath(key, s, s.unseen(x)))
	default:
		s.eachState(x, func(k int, weight float64) {
			e.Columns = append(e.Columns, int32(first+k))
			e.Values = append(e.Values, share*weight)
		})
	}
}

// isBeyondWalk reports whether block k is a walk, and a row lies outside its training times.
func (d *Design) isBeyondWalk(k int, row []float64) bool {
	s := d.States(k)
	return s.IsWalk() && math.IsInf(s.Locate(row[d.Blocks[k].Inputs[0]]).Stretch, 0)
}

// IsWellBeyond reports whether a time lies outside the training times by more than a small share of their span.
func (s *States) IsWellBeyond(x float64) bool {
	const margin = 0.02
	share := s.unit(x) / s.knots[len(s.knots)-1]
	return share < -margin || share > 1+margin
}
