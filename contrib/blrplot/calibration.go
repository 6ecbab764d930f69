package blrplot

import (
	"image/color"
	"math"
	"slices"
	"sort"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// PlotCalibration plots the [Calibration] of held-out predictions of y, such as
// those of [blr.LeaveOneOut].
func PlotCalibration(pred []blr.Prediction, y []float64) (*plot.Plot, error) {
	return plotCalibration(NewCalibration(pred, y))
}

// PlotOutcomeCalibration is [PlotCalibration] for held-out outcomes, such as
// those of [tabular.CrossValidateOutcomes]. For a target of 0 or 1,
// [PlotReliability] tells more.
func PlotOutcomeCalibration(outcomes []tabular.Outcome, y []float64) (*plot.Plot, error) {
	return plotCalibration(NewOutcomeCalibration(outcomes, y))
}

func plotCalibration(k *Calibration, err error) (*plot.Plot, error) {
	if err != nil {
		return nil, err
	}
	p := newPlot("level of the interval", "share of y", k)
	p.Legend.Add("within", k)
	p.Legend.Add("above", swatch{line: k.AboveStyle})
	p.Legend.Add("below", swatch{line: k.BelowStyle})
	p.Legend.Add("ideal", swatch{line: k.IdealStyle})
	p.Legend.Add("chance", swatch{fill: k.FillColor})
	return p, nil
}

// Calibration draws the share of y that lies within its predicted interval,
// against the level of the interval, from 0 to 1 in steps of 0.01. Honest
// intervals follow the diagonal, and those that are too narrow fall below it.
//
// It also draws the shares above and below the interval, each of which should be
// (1 − level)/2. A bias or a wrong skew parts them, even if the coverage is right.
//
// Bands show what chance allows: at each level, the central 95% of the share
// that as many independent rows would give under honest intervals.
type Calibration struct {
	// LineStyle is the style of the coverage, and IdealStyle that of the lines
	// that honest intervals follow. Width 0 hides either.
	LineStyle, IdealStyle draw.LineStyle
	// AboveStyle and BelowStyle are those of the misses on each side. Width 0
	// hides either, and hiding both hides their ideal line and band too.
	AboveStyle, BelowStyle draw.LineStyle
	// FillColor is the colour of the bands. Nil hides them.
	FillColor color.Color

	covered, above, below plotter.XYs
	ofCoverage, ofMisses  expectation
}

// An expectation is the share of rows that honest intervals would give at each
// level, and the bounds that chance puts on it. The ideal line has a point at
// each level too, since it bends on a log axis.
type expectation struct{ lower, ideal, upper plotter.XYs }

// add appends a level, at which each of n rows counts with some chance.
func (e *expectation) add(level, chance float64, n int) {
	const tail = (1 - helperLevel) / 2
	bound := func(p float64) plotter.XY {
		return plotter.XY{X: level, Y: float64(binomialQuantile(n, chance, p)) / float64(n)}
	}
	e.lower = append(e.lower, bound(tail))
	e.ideal = append(e.ideal, plotter.XY{X: level, Y: chance})
	e.upper = append(e.upper, bound(1-tail))
}

// NewCalibration returns the calibration of the predictions of y. As
// [blr.Score] does, it skips those of Scale +Inf. One of Scale 0 covers its y
// at every level if it is exact, and at none if not.
func NewCalibration(pred []blr.Prediction, y []float64) (*Calibration, error) {
	rows, err := scoredRows(pred, y)
	if err != nil {
		return nil, err
	}
	// These are the levels that the rows on each side need to be covered.
	var high, low []float64
	for _, i := range rows {
		needed := leastLevel(pred[i].Dist, y[i])
		if y[i] > pred[i].Mean {
			high = append(high, needed)
		} else {
			low = append(low, needed)
		}
	}
	slices.Sort(high)
	slices.Sort(low)
	return calibrationOf(len(rows), func(level float64) (above, below float64) {
		return countAbove(high, level), countAbove(low, level)
	}), nil
}

func countAbove(sorted []float64, limit float64) float64 {
	return float64(len(sorted) - sort.Search(len(sorted), func(k int) bool { return sorted[k] > limit }))
}

// NewOutcomeCalibration returns the calibration of the outcomes of y. As
// [tabular.Score] does, it skips rows whose weight, trials or exposure is 0.
//
// An interval of whole numbers holds more than its level, so honest counts
// would lie above the diagonal. A count is therefore covered in part: by the
// share of its own step of the CDF that lies within the central level of 0 to 1.
// The rest misses above or below. Such shares vary less than all or nothing, so
// the bands err on the wide side.
func NewOutcomeCalibration(outcomes []tabular.Outcome, y []float64) (*Calibration, error) {
	rows, err := scoredOutcomes(outcomes, y)
	if err != nil {
		return nil, err
	}
	steps := make([]cdfStep, len(rows))
	for r, i := range rows {
		steps[r] = stepAt(outcomes[i], y[i])
	}
	return calibrationOf(len(rows), func(level float64) (above, below float64) {
		for _, step := range steps {
			above += step.above((1 + level) / 2)
			below += step.below((1 - level) / 2)
		}
		return above, below
	}), nil
}

// A cdfStep is the probability of a value below y, and of one at most y.
type cdfStep struct{ from, to float64 }

func stepAt(o tabular.Outcome, y float64) cdfStep {
	below := math.Nextafter(y, math.Inf(-1))
	return cdfStep{o.CDF(below), o.CDF(y)}
}

// below returns the share of the step that lies below p.
func (s cdfStep) below(p float64) float64 {
	switch {
	case p <= s.from:
		return 0
	case p >= s.to:
		return 1
	}
	return (p - s.from) / (s.to - s.from)
}

// above returns the share of the step that lies above p.
func (s cdfStep) above(p float64) float64 { return cdfStep{-s.to, -s.from}.below(-p) }

// calibrationOf returns the calibration of n rows, given how many miss on each side at each level.
func calibrationOf(n int, misses func(level float64) (above, below float64)) *Calibration {
	const steps = 100
	k := &Calibration{
		LineStyle:  solid(blue, 1.75),
		IdealStyle: dashed(grey),
		AboveStyle: solid(vermilion, 1.25),
		BelowStyle: draw.LineStyle{Color: ink, Width: 1.5, Dashes: []vg.Length{1.5, 1.5}},
		FillColor:  translucent(grey, 0.15),
	}
	for step := range steps + 1 {
		level := float64(step) / steps
		share := func(count float64) plotter.XY { return plotter.XY{X: level, Y: count / float64(n)} }
		above, below := misses(level)
		k.covered = append(k.covered, share(max(0, float64(n)-above-below)))
		k.above = append(k.above, share(above))
		k.below = append(k.below, share(below))
		k.ofCoverage.add(level, level, n)
		k.ofMisses.add(level, (1-level)/2, n)
	}
	return k
}

// leastLevel returns the level of the narrowest interval of d that holds y, or
// +Inf if none does.
func leastLevel(d blr.Dist, y float64) float64 {
	switch {
	case y == d.Mean:
		return 0
	case d.Scale == 0:
		return math.Inf(1)
	}
	return math.Abs(d.CDF(y) - d.Survival(y))
}

// binomialQuantile returns the least count of n trials whose CDF reaches p.
func binomialQuantile(n int, chance, p float64) int {
	dist := distuv.Binomial{N: float64(n), P: chance}
	return sort.Search(n, func(count int) bool { return dist.CDF(float64(count)) >= p })
}

// Plot implements [plot.Plotter].
func (k *Calibration) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	showsMisses := k.AboveStyle.Width > 0 || k.BelowStyle.Width > 0
	on.fill(k.FillColor, between(k.ofCoverage.lower, k.ofCoverage.upper))
	if showsMisses {
		on.fill(k.FillColor, between(k.ofMisses.lower, k.ofMisses.upper))
	}
	on.stroke(k.IdealStyle, k.ofCoverage.ideal)
	on.stroke(k.LineStyle, k.covered)
	if showsMisses {
		on.stroke(k.IdealStyle, k.ofMisses.ideal)
		on.stroke(k.AboveStyle, k.above)
		on.stroke(k.BelowStyle, k.below)
	}
}

// DataRange implements [plot.DataRanger].
func (k *Calibration) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(k.ofCoverage.lower, k.ofCoverage.upper)
}

// Thumbnail implements [plot.Thumbnailer].
func (k *Calibration) Thumbnail(c *draw.Canvas) { swatch{line: k.LineStyle}.Thumbnail(c) }
