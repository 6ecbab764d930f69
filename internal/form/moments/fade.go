package moments

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
)

// How much of a row may be left of all those in which a column varied, when it
// is taken to be constant.
const (
	// A prior that scales a column by its standard deviation has by then widened a thousandfold.
	fadedColumn = 1e-6
	// The standard deviation of y is by then a rounding of what it was.
	fadedTarget = 1e-32
)

// Plateau is a value at which a column has stayed. Sums alone cannot tell a
// column that has decayed from one in small units; the rows off its plateau can.
type Plateau struct {
	Value     float64
	N, Weight float64 // of the rows that may have another value
}

// beside returns p with some more rows that are off it.
func (p Plateau) beside(more Count) Plateau {
	return Plateau{p.Value, p.N + more.N, p.Weight + more.Weight.Hi}
}

// plateauOf returns the plateau of column j, or of y if j is D. With no record, every
// row is off it unless the column is constant.
func (s *Sums) plateauOf(j int) Plateau {
	if s.Plateaus != nil {
		return s.Plateaus[j]
	}
	p := Plateau{Value: s.mean(j).Hi}
	if s.Squares(j, true) != 0 || s.Rounding[j] != 0 || s.HasTiny[j] {
		return p.beside(s.Count)
	}
	return p
}

// keepPlateaus starts the record, which sums that never decay do without.
func (s *Sums) keepPlateaus() {
	if s.Plateaus != nil {
		return
	}
	plateaus := make([]Plateau, s.Features()+1)
	for j := range plateaus {
		plateaus[j] = s.plateauOf(j)
	}
	s.Plateaus = plateaus
}

// addToPlateaus records a row that s does not count yet.
func (s *Sums) addToPlateaus(x []float64, y float64) {
	for j, p := range s.Plateaus {
		v := y
		if j < len(x) {
			v = x[j]
		}
		if v != p.Value {
			s.Plateaus[j] = Plateau{Value: v}.beside(s.Count)
		}
	}
}

// mergePlateaus records the rows of t, which s does not count yet.
func (s *Sums) mergePlateaus(t *Sums) {
	if t.Plateaus != nil {
		s.keepPlateaus()
	}
	for j, ours := range s.Plateaus {
		switch theirs := t.plateauOf(j); {
		case ours.Value == theirs.Value:
			s.Plateaus[j] = Plateau{ours.Value, ours.N + theirs.N, ours.Weight + theirs.Weight}
		case theirs.N == 0 && t.N >= 1 || theirs.N+s.N < ours.N+t.N: // a constant batch may start a plateau
			s.Plateaus[j] = theirs.beside(s.Count)
		default:
			s.Plateaus[j] = ours.beside(t.Count)
		}
	}
}

// hasFaded reports whether column j is constant but for the given part of a
// row, which must also be that small a part of the count and of the weight.
func (s *Sums) hasFaded(j int, part float64) bool {
	p := s.plateauOf(j)
	return p.N <= part*min(1, s.N) && p.Weight <= part*s.Weight.Hi
}

// IsFading reports whether some column may be on its way to being constant, so
// that the record is worth saving: it has varied, and its latest value is one
// that repeats. Other sums stay in the oldest format.
func (s *Sums) IsFading() bool {
	for _, p := range s.Plateaus {
		// A record that is lost after every row never sees a repeat, so a dummy's values count at once.
		rows, isDummy := s.N-p.N, p.Value == 0 || p.Value == 1
		if p.N > 0 && (rows > 1.25 || rows > 0.5 && isDummy) {
			return true
		}
	}
	return false
}

// isSpent reports whether column j has faded to where a model sees nothing of
// it: to 0, or under an intercept to any constant.
func (s *Sums) isSpent(j int, part float64, centered bool) bool {
	return s.hasFaded(j, part) && (centered || s.plateauOf(j).Value == 0)
}

// IsSpent reports whether every column of x has decayed away, or never varied.
func (s *Sums) IsSpent(centered bool) bool {
	for j := range s.Features() {
		if !s.isSpent(j, fadedColumn, centered) {
			return false
		}
	}
	return true
}

// ForgetColumns makes each column of x that has decayed away one that never
// varied. That is for a prior that would scale up what is left of it.
func (s *Sums) ForgetColumns(centered bool) {
	for j := range s.Features() {
		s.forget(j, fadedColumn, centered)
	}
}

// ForgetTarget does the same for y.
func (s *Sums) ForgetTarget(centered bool) { s.forget(s.Features(), fadedTarget, centered) }

func (s *Sums) forget(j int, part float64, centered bool) {
	if s.Plateaus != nil && s.isSpent(j, part, centered) {
		s.makeConstant(j, s.Plateaus[j].Value)
	}
}

// dropUnderflow makes constant each column whose variance has decayed to less than
// can be summed. One that is only in tiny units stays, to be reported.
func (s *Sums) dropUnderflow() {
	for j, p := range s.Plateaus {
		squares := math.Abs(s.Squares(j, true)) + s.Rounding[j]
		switch variance := squares / s.Weight.Hi; {
		case squares >= Smallest:
		case s.hasFaded(j, fadedColumn):
			s.makeConstant(j, p.Value)
		case variance < Smallest && !s.HasTiny[j]: // it decayed before the record began
			value := s.mean(j).Hi
			if value*value <= variance {
				value = 0
			}
			s.makeConstant(j, value)
		}
	}
}

// makeConstant gives column j, or y if j is D, the same value in every row.
func (s *Sums) makeConstant(j int, value float64) {
	if d := s.Features(); j == d {
		s.YMean, s.YY = dd.Of(value), dd.Float{}
		s.XY.Clear()
	} else {
		s.XMean.Set(j, dd.Of(value))
		s.XY.Set(j, dd.Float{})
		for i := range d {
			s.XX.Set(min(i, j), max(i, j), dd.Float{})
		}
	}
	s.Rounding[j], s.Plateaus[j] = 0, Plateau{Value: value}
	s.HasTiny[j] = s.HasTiny[j] && value != 0 && s.Squares(j, false) < Tiny
}
