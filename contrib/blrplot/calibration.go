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
	p := newPlot("level of the interval", "share of y covered", k)
	p.Legend.Add("observed", k)
	p.Legend.Add("ideal", swatch{line: k.IdealStyle})
	p.Legend.Add("chance", swatch{fill: k.FillColor})
	return p, nil
}

// Calibration draws the share of y that lies within its predicted interval,
// against the level of the interval, from 0 to 1 in steps of 0.01. Honest
// intervals follow the diagonal, and those that are too narrow fall below it.
//
// A band shows what chance allows: at each level, the central 95% of the share
// that as many independent rows would give under honest intervals.
type Calibration struct {
	// LineStyle is the style of the curve, and IdealStyle that of the diagonal.
	// Width 0 hides either.
	LineStyle, IdealStyle draw.LineStyle
	// FillColor is the colour of the band. Nil hides it.
	FillColor color.Color

	lower, covered, upper plotter.XYs
}

// NewCalibration returns the calibration of the predictions of y. As
// [blr.Score] does, it skips those of Scale +Inf. One of Scale 0 covers its y
// at every level if it is exact, and at none if not.
func NewCalibration(pred []blr.Prediction, y []float64) (*Calibration, error) {
	rows, err := scoredRows(pred, y)
	if err != nil {
		return nil, err
	}
	needed := make([]float64, len(rows))
	for r, i := range rows {
		needed[r] = leastLevel(pred[i].Dist, y[i])
	}
	slices.Sort(needed)
	return calibrationOf(len(rows), func(level float64) float64 {
		return float64(sort.Search(len(rows), func(r int) bool { return needed[r] > level }))
	}), nil
}

// NewOutcomeCalibration returns the calibration of the outcomes of y. As
// [tabular.Score] does, it skips rows whose weight, trials or exposure is 0.
//
// An interval of whole numbers holds more than its level, so honest counts
// would lie above the diagonal. A count is therefore covered in part: by the
// share of its own step of the CDF that lies within the central level of 0 to 1.
// Such shares vary less than all or nothing, so the band errs on the wide side.
func NewOutcomeCalibration(outcomes []tabular.Outcome, y []float64) (*Calibration, error) {
	rows, err := scoredOutcomes(outcomes, y)
	if err != nil {
		return nil, err
	}
	steps := make([]cdfStep, len(rows))
	for r, i := range rows {
		steps[r] = stepAt(outcomes[i], y[i])
	}
	return calibrationOf(len(rows), func(level float64) (covered float64) {
		for _, step := range steps {
			covered += step.within((1-level)/2, (1+level)/2)
		}
		return covered
	}), nil
}

// A cdfStep is the probability of a value below y, and of one at most y.
type cdfStep struct{ from, to float64 }

func stepAt(o tabular.Outcome, y float64) cdfStep {
	below := math.Nextafter(y, math.Inf(-1))
	return cdfStep{o.CDF(below), o.CDF(y)}
}

// within returns the share of the step that lies from lo to hi.
func (s cdfStep) within(lo, hi float64) float64 {
	switch {
	case s.from < s.to:
		return max(0, min(s.to, hi)-max(s.from, lo)) / (s.to - s.from)
	case lo <= s.to && s.to <= hi:
		return 1
	}
	return 0
}

// calibrationOf returns the calibration of n rows, given how many are covered at each level.
func calibrationOf(n int, covered func(level float64) float64) *Calibration {
	const steps, tail = 100, (1 - helperLevel) / 2
	k := &Calibration{LineStyle: solid(blue, 1.75), IdealStyle: dashed(grey), FillColor: translucent(grey, 0.15)}
	for step := range steps + 1 {
		level := float64(step) / steps
		share := func(count int) plotter.XY { return plotter.XY{X: level, Y: float64(count) / float64(n)} }
		k.covered = append(k.covered, plotter.XY{X: level, Y: covered(level) / float64(n)})
		k.lower = append(k.lower, share(binomialQuantile(n, level, tail)))
		k.upper = append(k.upper, share(binomialQuantile(n, level, 1-tail)))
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
	// The diagonal has a point at each level, since it bends on a log axis.
	ideal := make(plotter.XYs, len(k.covered))
	for i, pt := range k.covered {
		ideal[i] = plotter.XY{X: pt.X, Y: pt.X}
	}
	on.fill(k.FillColor, between(k.lower, k.upper))
	on.stroke(k.IdealStyle, ideal)
	on.stroke(k.LineStyle, k.covered)
}

// DataRange implements [plot.DataRanger].
func (k *Calibration) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(k.lower, k.upper)
}

// Thumbnail implements [plot.Thumbnailer].
func (k *Calibration) Thumbnail(c *draw.Canvas) { swatch{line: k.LineStyle}.Thumbnail(c) }
