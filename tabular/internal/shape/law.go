package shape

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/outcome"
)

// place returns the parameters of a row, before its mean is matched, and that mean.
func (s *Shape) place(f Forecast, row []float64) (p outcome.Placement, mean float64) {
	stdDev, excess := s.split(f)
	mean = f.Mean
	if !s.Log {
		mean = s.Support.hold(mean, stdDev)
	}
	p = outcome.Placement{Centre: mean, Spread: stdDev * s.SpreadAt(row, f.Mean), Excess: excess, Atom: math.Inf(-1), Top: math.Inf(-1), Bin: position(s.Bins, f.Mean)}
	if s.Atom != nil {
		others := shareOfOthers(s.Atom.At(row, f.Mean))
		p.Atom = -mathext.NormalQuantile(others)
		p.Centre = min(s.Support.High, s.Support.Low+(mean-s.Support.Low)/others)
	}
	if s.Top != nil {
		others := shareOfOthers(s.Top.At(row, f.Mean))
		p.Top = -mathext.NormalQuantile(others)
		// Where nearly all rows are at the top, the mean says little of the others.
		p.Centre = max(s.Support.High-(s.Support.High-p.Centre)/others, p.Centre-2*stdDev, p.Centre/2+s.Support.Low/2)
		p.Centre = min(p.Centre, s.Support.High-min(stdDev, s.Support.High-s.Support.Low)/4)
	}
	if s.Support.Whole {
		p.Centre = max(p.Centre, s.edge()+0.5)
	}
	p.Counted = min(excess, max(p.Spread, (p.Centre-s.Support.Low)/2))
	if s.Log {
		f.Doubt = f.Counted
		_, p.Counted = s.split(f)
	}
	return p, mean
}

// shareOfOthers returns the probability that an event with some log odds does not happen.
func shareOfOthers(logOdds float64) float64 {
	const furthest = 12
	return 1 / (1 + math.Exp(min(furthest, max(-furthest, logOdds))))
}

// masses returns the probabilities of the least value, and of the values that are at neither end.
func masses(p outcome.Placement) (atom, between float64) {
	return normalCDF(p.Atom), normalCDF(-p.Atom) * normalCDF(-p.Top)
}

// edge returns the value that the rows above the point mass stay above, before they are rounded.
func (s *Shape) edge() float64 {
	switch {
	case !s.Support.Whole:
		return s.Support.Low
	case s.Atom != nil:
		return s.Support.Low + 0.5
	}
	return s.Support.Low - 0.5
}

// counted returns p with only as much excess as a mean counts.
func counted(p outcome.Placement) outcome.Placement {
	p.Excess = p.Counted
	return p
}

// noiseOf returns the spread of a row on the link's scale.
func (s *Shape) noiseOf(p outcome.Placement) float64 {
	if s.Log {
		return math.Sqrt(math.Log1p(p.Spread / p.Centre * (p.Spread / p.Centre)))
	}
	return p.Spread
}

// Outcome returns the distribution of a row, given the textbook's.
func (s *Shape) Outcome(textbook outcome.Dist, f Forecast, row []float64) outcome.Dist {
	p, mean := s.place(f, row)
	if !(p.Spread > 0) || !check.IsFinite(p.Spread+p.Centre+p.Excess) {
		return textbook
	}
	if !s.OffCentre {
		p.Shift, mean = s.match(counted(p), mean)
		p.Atom -= p.Shift
		p.Top += p.Shift
	}
	// Far from the rows, the point masses are as doubtful as the rest, and the shift must not grow with the doubt.
	beyond, noise := p.Excess-p.Counted, s.noiseOf(p)
	if !s.Log {
		beyond /= p.Spread
	}
	p.Atom /= model.Hypot(1, beyond)
	p.Top /= model.Hypot(1, beyond)
	p.Shift *= model.Hypot(noise, p.Counted) / model.Hypot(noise, p.Excess)
	return outcome.Dist{Law: s, Eta: textbook.Eta, Expected: mean, Placement: p}
}

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// A Shape is an [outcome.Law].

func (s *Shape) Mean(d outcome.Dist) float64 { return d.Expected }

func (s *Shape) StdDev(d outcome.Dist) float64 {
	stdDev, _ := s.Moments(d)
	return stdDev
}

func (s *Shape) InverseLink(d outcome.Dist, eta float64) float64 {
	if s.Log {
		return math.Exp(eta)
	}
	// An interval about a fit that has passed a bound still holds the mean.
	if eta > d.Eta.Mean {
		return s.Bounded(eta + max(0, d.Expected-d.Eta.Mean))
	}
	return s.Bounded(eta + min(0, d.Expected-d.Eta.Mean))
}

func (s *Shape) Interval(d outcome.Dist, level float64) (lo, hi float64) {
	return s.Quantile(d, (1-level)/2), s.Quantile(d, (1+level)/2)
}

func (s *Shape) Quantile(d outcome.Dist, probability float64) float64 {
	p, b := d.Placement, s.Support
	atom, between := masses(p)
	switch {
	case probability == 0 && !b.hasLow():
		return math.Inf(-1)
	case probability == 1 && b.High == math.MaxFloat64:
		return math.Inf(1)
	case probability <= atom:
		return b.Low
	case probability == 1, s.Top != nil && probability >= atom+between:
		return b.High
	}
	z := p.Shift + mathext.NormalQuantile(min(1, (probability-atom)/between))
	t := s.transformAt(p)
	if !b.Whole {
		return t.value(z)
	}
	const rounding = 1e-9 // It must not decide at the very probability of some whole number.
	return cmp.Or(s.Bounded(math.Ceil(t.value(z-rounding)-0.5)), 0)
}

func (s *Shape) CDF(d outcome.Dist, y float64) float64 {
	switch {
	case y < s.Support.Low:
		return 0
	case y >= s.Support.High:
		return 1
	case s.Support.Whole:
		y = math.Floor(y) + 0.5
	}
	atom, between := masses(d.Placement)
	t := s.transformAt(d.Placement)
	return atom + between*normalCDF(t.score(y))
}

// LogProb is the log of a probability at a whole number or a bound, and otherwise of a density.
func (s *Shape) LogProb(d outcome.Dist, y float64) float64 {
	p, b := d.Placement, s.Support
	if y < b.Low || y > b.High || s.Log && b.Whole && y != math.Floor(y) {
		return math.Inf(-1)
	}
	_, between := masses(p)
	above := math.Log(between)
	t := s.transformAt(p)
	var logProb float64
	switch {
	case y == b.Low:
		logProb = math.Log(s.CDF(d, y))
	case y == b.High:
		logProb = math.Log1p(-s.CDF(d, math.Nextafter(y, math.Inf(-1))))
	case b.Whole && p.Spread < 1e6:
		logProb = above + logMass(t.score(y-0.5), t.score(y+0.5))
	default:
		const step = 1e-5
		z := t.score(y)
		slope := (t.value(p.Shift+z+step) - t.value(p.Shift+z-step)) / (2 * step)
		logProb = above + distuv.UnitNormal.LogProb(z) - math.Log(slope)
	}
	// A value that the bounds allow is never ruled out: one row in so many may be wild.
	const wild = 1e-7
	least := math.Log(wild/max(p.Spread, 1e-300)) - 2*math.Log(model.Hypot(1, (y-p.Centre)/p.Spread))
	if b.Whole {
		least = min(least, math.Log(wild))
	}
	if !check.IsFinite(logProb) {
		return least
	}
	return max(logProb, least)
}

// logMass returns the log probability of a standard normal between two scores.
func logMass(low, high float64) float64 {
	if low > 0 {
		low, high = -high, -low
	}
	return math.Log(normalCDF(high) - normalCDF(low))
}
