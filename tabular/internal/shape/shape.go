// Package shape learns the distribution of a target about its fitted mean, from the errors of the training rows
// when each is left out: its spread from row to row, its skew, its bounds and its point masses. It leaves the fit alone.
//
// A target is at its least or its greatest value with probabilities that are learned from the row's fields. Otherwise it is
//
//	centre + spread · Q(z)
//
// for a standard normal z, bent so that it stays above that least value. Q is a table of quantiles for each of a
// few ranges of the mean. Last, z is shifted so that the whole distribution has the fitted mean.
package shape

import (
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
)

// A Shape never changes. docs/format.md describes it as it is saved.
type Shape struct {
	Support Support `json:"support"`
	// Log says that the model's uncertainty multiplies the mean.
	Log bool `json:"log"`
	// OffCentre says that the fit is no mean, as under Robust, and so does not hold the distribution in place.
	OffCentre bool `json:"offCentre"`
	// Usual is the variance of the fit, over that of the noise, that the training errors already have.
	Usual float64 `json:"usual"`

	Spread Additive  `json:"spread"`         // the log of a factor on the textbook's standard deviation
	Lift   *Additive `json:"lift,omitempty"` // the log of a factor on the mean
	Atom   *Additive `json:"atom,omitempty"` // the log odds of the least value
	Top    *Additive `json:"top,omitempty"`  // those of the greatest, among the other rows
	Bins   []Bin     `json:"bins,omitempty"` // With none, the noise is the textbook's but for its spread.
}

// A Forecast is what the textbook says of one row.
type Forecast struct {
	Mean  float64
	Noise float64 // the standard deviation about a known mean
	// Doubt is the standard deviation of that mean, or of its log under a log link.
	Doubt float64
	// Counted is as much of the doubt as the mean counts under a log link.
	Counted float64
}

// split returns the standard deviation that the shape describes, and the rest of the doubt, which is normal on the link's scale.
func (s *Shape) split(f Forecast) (stdDev, excess float64) {
	unit := 1.0
	if s.Log {
		unit = f.Mean
	}
	if !(unit > 0) {
		return f.Noise, f.Doubt
	}
	usual := min(f.Doubt, math.Sqrt(s.Usual)*f.Noise/unit)
	return math.Hypot(f.Noise, usual*unit), math.Sqrt(f.Doubt-usual) * math.Sqrt(f.Doubt+usual)
}

// IsTextbook reports whether the noise has the textbook's shape, at the spread of [Shape.SpreadAt].
func (s *Shape) IsTextbook() bool { return s == nil || len(s.Bins) == 0 }

// SpreadAt returns the factor on the standard deviation of a row's noise.
func (s *Shape) SpreadAt(row []float64, mean float64) float64 {
	if s == nil {
		return 1
	}
	return math.Exp(s.Spread.At(row, mean))
}

// DoubtAt returns the factor on the standard deviation of a row's mean. A level's mean rests on its own rows,
// but a line at its quiet end rests on the noisy rows too.
func (s *Shape) DoubtAt(row []float64, mean float64) float64 {
	if s == nil || s.Atom != nil {
		return 1
	}
	return math.Exp(max(s.Spread.Base+s.Spread.ofLabels(row), s.Spread.At(row, mean)))
}

// LiftAt returns what is added to the log of a row's mean.
func (s *Shape) LiftAt(row []float64) float64 {
	if s == nil || s.Lift == nil {
		return 0
	}
	return s.Lift.At(row, 0)
}

// Bounded returns an expected value, kept within the bounds.
func (s *Shape) Bounded(mean float64) float64 {
	if s.IsTextbook() {
		return mean
	}
	return min(s.Support.High, max(s.Support.Low, mean))
}

// Admits reports whether a target is one that the shape can give.
func (s *Shape) Admits(y float64) bool {
	return s.IsTextbook() || s.Bounded(y) == y && (!s.Support.Whole || y == math.Floor(y))
}

// Relabeled returns s for other levels. For each label's place, from has the earlier ID of each of them.
func (s *Shape) Relabeled(from func(place int) []int) *Shape {
	if s == nil {
		return nil
	}
	other := *s
	other.Spread = *s.Spread.relabeled(from)
	other.Lift = s.Lift.relabeled(from)
	other.Atom = s.Atom.relabeled(from)
	other.Top = s.Top.relabeled(from)
	return &other
}

// Suits checks a saved shape against the length of a row.
func (s *Shape) Suits(length int) bool {
	if s == nil {
		return true
	}
	for k, b := range s.Bins {
		if len(b.Quantiles) != nodes || !slices.IsSorted(b.Quantiles) || k > 0 && !(b.Mean > s.Bins[k-1].Mean) {
			return false
		}
	}
	return s.Usual >= 0 && s.Support.Low < s.Support.High && s.Support.Floor >= 0 && (s.Atom == nil || s.Support.hasLow()) &&
		s.Spread.suits(length) && s.Lift.suits(length) && s.Atom.suits(length) && s.Top.suits(length)
}

// Describe says in plain words what was learned.
func (s *Shape) Describe(inputs fields.Inputs) (lines []string) {
	if s == nil {
		return nil
	}
	if names := s.Spread.names(inputs); names != "" {
		lines = append(lines, "the spread of the target depends on "+names)
	}
	if s.IsTextbook() {
		return lines
	}
	lines = append(lines, "its quantiles come from the errors of the training rows, which the usual distribution does not fit")
	b := s.Support
	switch {
	case s.Atom != nil:
		lines = append(lines, fmt.Sprintf("it is often exactly %v, and never less", b.Low))
	case b.hasLow() && !s.Log:
		lines = append(lines, fmt.Sprintf("it is never less than %v", b.Low))
	}
	if b.High < math.MaxFloat64 {
		lines = append(lines, fmt.Sprintf("it is never more than %v", b.High))
	}
	if b.Whole && !s.Log {
		lines = append(lines, "it is a whole number")
	}
	return lines
}
