package shape

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// A HeldOut is a training row, with the textbook's forecast of it from the other rows.
type HeldOut struct {
	Forecast
	Row []float64
	Y   float64
	// Key stands for the mean where rows are sorted by it. Rows that share a fit would otherwise be sorted by their own targets.
	Key float64
	// Score is the normal score of the target under the textbook's distribution.
	Score float64
}

// A Target is what is known of the training rows as a whole.
type Target struct {
	Inputs    fields.Inputs
	Y         []float64
	Log       bool // It has a log link.
	IsCount   bool
	OffCentre bool
}

// LeastRows is the fewest from which a shape is learned.
const LeastRows = 50

// jitter returns evenly spread values from 0 to 1, which follow no pattern in the rows.
func jitter(i int) float64 { return math.Mod(0.5+float64(i)*(math.Sqrt2-1), 1) }

// Fits reports whether the textbook's distribution fits some rows, as far as they can show.
func (t Target) Fits(rows []HeldOut) bool {
	scores := make([]float64, len(rows))
	for i, r := range rows {
		scores[i] = r.Score
	}
	return isNormal(scores, t.Log || t.OffCentre) && !t.strainsSupport(rows, nil) && !newSpreadFitter(scores, t.candidates(rows, true)).findsAny()
}

// isNormal is the Anderson–Darling test, at a level of about 1 in 2,000. Unless the scores
// must be standard, it standardises them. A departure that many rows show must also be large enough to matter.
func isNormal(scores []float64, isStandard bool) bool {
	const critical, criticalIfStandard, manyRows, furthest = 1.6, 4, 3000, 8
	sorted := terms.Sorted(scores)
	limit := critical
	mean, stdDev := stat.MeanStdDev(sorted, nil)
	if isStandard && !isStandardEnough(mean, stdDev, len(sorted)) {
		mean, stdDev, limit = 0, 1, criticalIfStandard
	}
	n := float64(len(sorted))
	statistic := -n
	for i, z := range sorted {
		below := normalCDF(min(furthest, max(-furthest, (z-mean)/stdDev)))
		statistic -= ((2*float64(i)+1)*math.Log(below) + (2*(n-float64(i))-1)*math.Log1p(-below)) / n
	}
	return !(statistic > limit*max(1, n/manyRows))
}

func isStandardEnough(mean, stdDev float64, rows int) bool {
	const standardErrors = 3
	return math.Hypot(mean, math.Sqrt2*math.Log(stdDev)) < standardErrors/math.Sqrt(float64(rows))
}

// strainsSupport reports whether normal noise, at some spreads, would pass a bound that no row does, or miss that they are whole.
func (t Target) strainsSupport(rows []HeldOut, s *Shape) bool {
	const (
		manyBeyond = 7  // rows
		coarse     = 10 // A standard deviation of fewer whole steps shows them.
	)
	if t.Log {
		return false
	}
	b, _ := supportOf(t.Y, false)
	var beyond, isCoarse float64
	for _, r := range rows {
		stdDev := math.Hypot(r.Noise*s.SpreadAt(r.Row, r.Key), r.Doubt)
		beyond += normalCDF((b.Low-r.Mean)/stdDev) + normalCDF((r.Mean-b.High)/stdDev)
		if b.Whole && stdDev < coarse {
			isCoarse++
		}
	}
	return beyond > manyBeyond || 2*isCoarse > float64(len(rows))
}

// candidates returns the effects that a function of some rows may have.
func (t Target) candidates(rows []HeldOut, withMean bool) (all []*candidate) {
	column := make([]float64, len(rows))
	add := func(place, levels int, value func(r *HeldOut) float64) {
		for i := range rows {
			column[i] = value(&rows[i])
		}
		if c := newCandidate(place, column, levels); c != nil {
			all = append(all, c)
		}
	}
	if withMean {
		add(ofMean, 0, func(r *HeldOut) float64 { return r.Key })
	}
	place := 0
	for _, in := range t.Inputs {
		if in.Role == fields.AsNumber || len(in.Levels) > 0 {
			add(place, len(in.Levels), func(r *HeldOut) float64 { return r.Row[place] })
		}
		place += in.Width
	}
	return all
}

// newScaleFitter regresses some sizes on the log scale, as a gamma. A vast one would overshoot, so it counts for less.
func newScaleFitter(sizes []float64, most float64, candidates []*candidate) *backfitter {
	mean := stat.Mean(sizes, nil)
	var dispersion float64
	for _, size := range sizes {
		dispersion += math.Pow(min(most, size/mean)-1, 2) / float64(len(sizes))
	}
	return newBackfitter(len(sizes), math.Log(mean), func(i int, value float64) (slope, curvature float64) {
		return (min(most, sizes[i]*math.Exp(-value)) - 1) / dispersion, 1 / dispersion
	}, candidates)
}

func newSpreadFitter(errors []float64, candidates []*candidate) *backfitter {
	const most = 6
	sizes := make([]float64, len(errors))
	for i, e := range errors {
		sizes[i] = math.Abs(e)
	}
	return newScaleFitter(sizes, most, candidates)
}

// Learn returns the shape of some rows that the textbook does not fit. It returns nil if they are too alike to show one.
func (t Target) Learn(rows []HeldOut) *Shape {
	support, atLow := supportOf(t.Y, t.Log)
	support.Whole = support.Whole && (t.IsCount || !t.Log)
	s := &Shape{Support: support, Log: t.Log, OffCentre: t.OffCentre, Usual: usualDoubt(rows, t.Log)}
	s.Support.Floor = floorOf(rows, support.Low)
	if t.Log && !t.IsCount && !t.OffCentre {
		s.Lift = t.learnLift(rows)
		for i := range rows {
			factor := math.Exp(s.LiftAt(rows[i].Row))
			rows[i].Mean *= factor
			rows[i].Noise *= factor
			rows[i].Key *= factor
		}
	}
	const leastShare, leastAtLow = 0.01, 5
	if atLow >= leastAtLow && float64(atLow) > leastShare*float64(len(t.Y)) {
		s.Atom = t.learnAtom(rows, support.Low)
	}
	rows = slices.DeleteFunc(rows, func(r HeldOut) bool { return r.Y == support.Low && s.Atom != nil })
	if support.High < math.MaxFloat64 && !support.Whole { // Rounding gives a whole number its mass.
		s.Top = t.learnAtom(rows, support.High)
		rows = slices.DeleteFunc(rows, func(r HeldOut) bool { return r.Y == support.High })
	}
	const leastOthers = 15
	if len(rows) < leastOthers {
		return s.ofFew(rows)
	}
	errors := s.errorsOf(rows, false)
	if t.OffCentre { // Gross outliers are no part of what Robust predicts.
		fences := terms.FencesOf(errors)
		all := rows
		rows = nil
		for i, r := range all {
			if !fences.Excludes(errors[i]) {
				rows = append(rows, r)
			}
		}
		errors = s.errorsOf(rows, false)
	}
	t.learnSpread(s, rows, errors)
	errors = s.errorsOf(rows, false)
	if !linalg.Floats(errors).IsFinite() {
		return nil
	}
	if !t.Log && !t.OffCentre && s.Atom == nil && s.Top == nil && isNormal(errors, false) && !t.strainsSupport(rows, s) {
		if len(s.Spread.Effects) == 0 {
			return nil
		}
		return s
	}
	keys := make([]float64, len(rows))
	for i, r := range rows {
		keys[i] = r.Key
	}
	s.Bins = newBins(keys, s.errorsOf(rows, true))
	return s
}

// ofFew completes a shape whose rows are nearly all at its bounds. The others get the quantiles of a Student-t.
func (s *Shape) ofFew(rows []HeldOut) *Shape {
	const leastDoF = 4
	if len(rows) == 0 {
		return nil
	}
	// One more row is taken to miss by its own height.
	p, _ := s.place(rows[0].Forecast, rows[0].Row)
	errors := append(s.errorsOf(rows, false), min(p.Centre-s.Support.Low, s.Support.High-p.Centre, 1e3*p.Spread)/p.Spread)
	s.Spread.Base = math.Log(floats.Norm(errors, 2) / math.Sqrt(float64(len(errors))))
	if !check.IsFinite(s.Spread.Base) {
		return nil
	}
	b, t := Bin{}, blr.Dist{Scale: 1, DoF: max(leastDoF, float64(len(rows)))}
	for k := range nodes {
		b.Quantiles = append(b.Quantiles, t.Quantile(normalCDF(spacing*float64(k)-furthest)))
	}
	s.Bins = []Bin{b}
	return s
}

// errorsOf returns the standardised errors of some rows. A whole number is spread over its step.
func (s *Shape) errorsOf(rows []HeldOut, isBent bool) []float64 {
	errors := make([]float64, len(rows))
	for i, r := range rows {
		p, _ := s.place(r.Forecast, r.Row)
		if s.Log {
			p.Excess *= r.Mean
		}
		p.Spread = math.Hypot(p.Spread, p.Excess)
		if s.Support.Whole {
			r.Y += jitter(i) - 0.5
		}
		errors[i] = (r.Y - p.Centre) / p.Spread
		if isBent {
			transform := s.transformAt(p)
			errors[i] = transform.standardise(r.Y)
		}
	}
	return errors
}

// usualDoubt returns the variance of the fit over that of the noise, which most training rows stay within.
func usualDoubt(rows []HeldOut, isLog bool) float64 {
	const most, margin = 0.8, 0.05
	ratios := make([]float64, len(rows))
	for i, r := range rows {
		ratios[i] = r.Doubt / r.Noise
		if isLog {
			ratios[i] *= r.Mean
		}
	}
	return math.Pow(stat.Quantile(most, stat.Empirical, terms.Sorted(ratios), nil), 2) + margin
}

// floorOf returns half the mean height above a bound of the rows whose fits are the lowest.
func floorOf(rows []HeldOut, low float64) float64 {
	const leastRows, share = 25, 20
	if low == -math.MaxFloat64 {
		return 0
	}
	rows = slices.SortedFunc(slices.Values(rows), func(a, b HeldOut) int { return cmp.Compare(a.Key, b.Key) })
	var sum, all float64
	lowest := min(len(rows), max(leastRows, len(rows)/share))
	for i, r := range rows {
		all += (r.Y - low) / float64(len(rows))
		if i < lowest {
			sum += r.Y - low
		}
	}
	return (sum + all) / float64(lowest+1) / 2
}

// learnSpread sets the spread of s, at which some errors have a mean square of 1.
func (t Target) learnSpread(s *Shape, rows []HeldOut, errors []float64) {
	s.Spread = *newSpreadFitter(errors, t.candidates(rows, true)).run(nil)
	for k := range s.Spread.Effects {
		e := &s.Spread.Effects[k]
		// Noise that has grown with the mean goes on doing so.
		if last := len(e.Knots) - 1; e.Place == ofMean && !t.Log && e.Knots[last/2] > 0 {
			e.Power = min(1, max(0, (e.Values[last]-e.Values[last/2])/math.Log(e.Knots[last]/e.Knots[last/2])))
		}
	}
	s.Spread.Base += math.Log(floats.Norm(s.errorsOf(rows, false), 2) / math.Sqrt(float64(len(rows))))
}

// learnAtom is a logistic regression of whether a target is at a bound.
func (t Target) learnAtom(rows []HeldOut, bound float64) *Additive {
	count := 0.5
	for _, r := range rows {
		if r.Y == bound {
			count++
		}
	}
	base := math.Log(count / (float64(len(rows)) + 1 - count))
	return newBackfitter(len(rows), base, func(i int, value float64) (slope, curvature float64) {
		p := 1 / (1 + math.Exp(-value))
		if rows[i].Y == bound {
			return 1 - p, p * (1 - p)
		}
		return -p, p * (1 - p)
	}, t.candidates(rows, true)).run(nil)
}

// learnLift corrects a mean that was fitted on the log scale. Where the noise there is wider, the mean is higher.
// It returns nil if the noise is alike in all the rows.
func (t Target) learnLift(rows []HeldOut) *Additive {
	const most = 30
	scores, ratios := make([]float64, len(rows)), make([]float64, len(rows))
	for i, r := range rows {
		scores[i], ratios[i] = r.Score, r.Y/r.Mean
	}
	candidates := t.candidates(rows, false)
	spread := newSpreadFitter(scores, candidates).run(nil)
	lift := newScaleFitter(ratios, most, candidates).run(func(place int) bool {
		return slices.ContainsFunc(spread.Effects, func(e Effect) bool { return e.Place == place })
	})
	if lift.Effects == nil {
		return nil
	}
	return lift
}
