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

// Below its centre a target is measured in the log of its height above the edge. That is a line if the edge is far.

// bend returns the height of a row's centre above the edge, and the unit of its errors below the centre, over that height.
func (s *Shape) bend(p outcome.Placement) (height, unit float64) {
	height = p.Centre - s.edge()
	return height, p.Spread / model.Hypot(p.Spread, height)
}

// standardise is the inverse of unstandardise.
func (s *Shape) standardise(p outcome.Placement, y float64) float64 {
	const leastRatio = 1e-6
	if y >= p.Centre || !s.Support.hasLow() {
		return (y - p.Centre) / p.Spread
	}
	height, unit := s.bend(p)
	return math.Log1p(max(leastRatio-1, (y-p.Centre)/height)) / unit
}

func (s *Shape) unstandardise(p outcome.Placement, q float64) float64 {
	if q >= 0 || !s.Support.hasLow() {
		return p.Centre + p.Spread*q
	}
	height, unit := s.bend(p)
	if !(height > 0) {
		return p.Centre
	}
	if ratio := math.Exp(q * unit); ratio < 0.5 { // This keeps the digits of a target near its edge.
		return s.edge() + height*ratio
	}
	return p.Centre + height*math.Expm1(q*unit)
}

// counted returns p with only as much excess as a mean counts.
func counted(p outcome.Placement) outcome.Placement {
	p.Excess = p.Counted
	return p
}

// noiseOf returns the spread of a row on the link's scale.
func (s *Shape) noiseOf(p outcome.Placement) float64 {
	if s.Log {
		return math.Sqrt(math.Log1p(math.Pow(p.Spread/p.Centre, 2)))
	}
	return p.Spread
}

// value returns the target at a normal score, among those above the point mass, before it is rounded.
// The score is shared between the noise and the excess by their sizes, which is exact if both are normal.
func (s *Shape) value(p outcome.Placement, z float64) float64 {
	var y float64
	switch {
	case p.Excess == 0:
		y = s.unstandardise(p, quantileAt(s.Bins, p.Bin, z))
	case s.Log:
		noise := s.noiseOf(p)
		both := model.Hypot(noise, p.Excess)
		y = s.unstandardise(p, quantileAt(s.Bins, p.Bin, z*noise/both))
		y = max(y, 0) * math.Exp(p.Excess*(p.Excess/both)*z-p.Counted*p.Counted/2)
	default:
		both := model.Hypot(p.Spread, p.Excess)
		y = s.unstandardise(p, quantileAt(s.Bins, p.Bin, z*p.Spread/both)) + p.Excess*(p.Excess/both)*z
	}
	if s.Support.Whole { // An edge is half a step beyond the bound.
		return min(s.Support.High+0.5, max(s.Support.Low-0.5, y))
	}
	return min(s.Support.High, max(s.Support.Low, y))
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
	if !b.Whole {
		return s.value(p, z)
	}
	const rounding = 1e-9 // It must not decide at the very probability of some whole number.
	return cmp.Or(s.Bounded(math.Ceil(s.value(p, z-rounding)-0.5)), 0)
}

// score returns the greatest standard normal score at which the target above the point mass is at most y.
func (s *Shape) score(p outcome.Placement, y float64) float64 {
	const bisections, widest = 56, 1 << 11
	low, high := -8.0, 8.0
	for ; s.value(p, low) > y; low *= 2 {
		if low < -widest {
			return math.Inf(-1)
		}
	}
	for ; s.value(p, high) <= y; high *= 2 {
		if high > widest {
			return math.Inf(1)
		}
	}
	for range bisections {
		if middle := (low + high) / 2; s.value(p, middle) <= y {
			low = middle
		} else {
			high = middle
		}
	}
	return low - p.Shift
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
	return atom + between*normalCDF(s.score(d.Placement, y))
}

// LogProb is the log of a probability at a whole number or a bound, and otherwise of a density.
func (s *Shape) LogProb(d outcome.Dist, y float64) float64 {
	p, b := d.Placement, s.Support
	if y < b.Low || y > b.High || s.Log && b.Whole && y != math.Floor(y) {
		return math.Inf(-1)
	}
	_, between := masses(p)
	above := math.Log(between)
	var logProb float64
	switch {
	case y == b.Low:
		logProb = math.Log(s.CDF(d, y))
	case y == b.High:
		logProb = math.Log1p(-s.CDF(d, math.Nextafter(y, math.Inf(-1))))
	case b.Whole && p.Spread < 1e6:
		logProb = above + logMass(s.score(p, y-0.5), s.score(p, y+0.5))
	default:
		const step = 1e-5
		z := s.score(p, y)
		slope := (s.value(p, p.Shift+z+step) - s.value(p, p.Shift+z-step)) / (2 * step)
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
