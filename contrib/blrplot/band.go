package blrplot

import (
	"cmp"
	"image/color"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// PlotBands plots the data x and y, the predictive mean of post, and two 95%
// bands: the latent one for the function, and the predictive one for a new
// observation. The data may be empty. If at is empty, the curves reach a tenth
// of the range of x beyond each end of it.
func PlotBands(post *blr.Posterior, x, y, at []float64, bases ...blr.Basis) (*plot.Plot, error) {
	data, err := newData("x", x, y)
	if err != nil {
		return nil, err
	}
	at = inputsAround(at, x)
	predictive, err := NewPredictiveBand(post, at, helperLevel, bases...)
	if err != nil {
		return nil, err
	}
	latent, err := NewLatentBand(post, at, helperLevel, bases...)
	if err != nil {
		return nil, err
	}
	predictive.MeanStyle.Width = 0

	p := newPlot("x", "y", predictive, latent, data)
	data.addToLegend(p, "data")
	p.Legend.Add("mean", swatch{line: latent.MeanStyle})
	p.Legend.Add("95% latent", predictive, swatch{fill: latent.FillColor})
	p.Legend.Add("95% predictive", predictive)
	return p, nil
}

// A Band draws the predictive mean and, at each input, an interval about it.
// Where the scale is 0, the band closes onto the mean.
type Band struct {
	// FillColor is the colour of the band. Nil leaves it unfilled.
	FillColor color.Color
	// MeanStyle is the style of the mean. Width 0 hides it.
	MeanStyle draw.LineStyle
	// EdgeStyle is the style of the two edges, by default of width 0.
	EdgeStyle draw.LineStyle

	lower, mean, upper plotter.XYs
}

// NewPredictiveBand returns the band that holds a new observation of weight 1
// with probability level, at each of the two or more inputs in at.
func NewPredictiveBand(post *blr.Posterior, at []float64, level float64, bases ...blr.Basis) (*Band, error) {
	return predictedBand(post, at, level, bases, observed, translucent(blue, 0.15))
}

// NewLatentBand is [NewPredictiveBand] for the function x·φ, without the noise.
func NewLatentBand(post *blr.Posterior, at []float64, level float64, bases ...blr.Basis) (*Band, error) {
	return predictedBand(post, at, level, bases, blr.Prediction.Latent, translucent(blue, 0.28))
}

func predictedBand(post *blr.Posterior, at []float64, level float64, bases []blr.Basis, distOf func(blr.Prediction) blr.Dist, fill color.Color) (*Band, error) {
	if err := checkLevel(level); err != nil {
		return nil, err
	}
	at, design, err := newGrid(post, at, bases)
	if err != nil {
		return nil, err
	}
	pred, err := post.PredictBatch(nil, design)
	if err != nil {
		return nil, err
	}
	return bandThrough(at, distsOf(pred, distOf), level, fill)
}

// NewBand returns the band that holds the probability level of dists[i] at
// at[i], for two or more inputs in any order. A Scale of +Inf is
// [blr.ErrNotFinite].
func NewBand(at []float64, dists []blr.Dist, level float64) (*Band, error) {
	return bandOf("dists", at, dists, level)
}

// bandOf is NewBand, whose errors call dists by name.
func bandOf(name string, at []float64, dists []blr.Dist, level float64) (*Band, error) {
	if err := checkBand(name, at, len(dists), level); err != nil {
		return nil, err
	}
	for i, d := range dists {
		if err := checkDist(name, i, d); err != nil {
			return nil, err
		}
	}
	return bandThrough(at, dists, level, translucent(blue, 0.28))
}

// NewOutcomeBand is [NewBand] for the outcomes of a model from package tabular.
// Its line is their Mean, which may lie outside the band of a skewed target.
func NewOutcomeBand(at []float64, outcomes []tabular.Outcome, level float64) (*Band, error) {
	return outcomeBand(at, outcomes, level, tabular.Outcome.Interval)
}

// NewOutcomeMeanBand is [NewOutcomeBand] for the expected value, without the noise.
// It draws each outcome's MeanInterval, as [NewLatentBand] does for a posterior.
func NewOutcomeMeanBand(at []float64, outcomes []tabular.Outcome, level float64) (*Band, error) {
	return outcomeBand(at, outcomes, level, tabular.Outcome.MeanInterval)
}

func outcomeBand(at []float64, outcomes []tabular.Outcome, level float64, intervalOf func(tabular.Outcome, float64) (lo, hi float64)) (*Band, error) {
	if err := checkBand("outcomes", at, len(outcomes), level); err != nil {
		return nil, err
	}
	for i, o := range outcomes {
		if err := checkMean(i, o); err != nil {
			return nil, err
		}
	}
	return bandAlong(at, translucent(blue, 0.28), func(i int) interval {
		lo, hi := intervalOf(outcomes[i], level)
		return interval{lo, outcomes[i].Mean(), hi}
	})
}

// checkBand checks the inputs of a band through n distributions, which its errors call by name.
func checkBand(name string, at []float64, n int, level float64) error {
	if err := checkLevel(level); err != nil {
		return err
	}
	if len(at) != n || n < 2 {
		return errorf(blr.ErrShape, "at has %d entries and %s has %d; a band needs the same number of each, 2 or more", len(at), name, n)
	}
	return checkValues("at", at)
}

func bandThrough(at []float64, dists []blr.Dist, level float64, fill color.Color) (*Band, error) {
	return bandAlong(at, fill, func(i int) interval {
		lo, hi := dists[i].Interval(level)
		return interval{lo, dists[i].Mean, hi}
	})
}

func bandAlong(at []float64, fill color.Color, intervalAt func(i int) interval) (*Band, error) {
	b := &Band{FillColor: fill, MeanStyle: solid(blue, 1.75), EdgeStyle: solid(blue, 0)}
	for i, x := range at {
		v := intervalAt(i)
		b.lower = append(b.lower, plotter.XY{X: x, Y: v.lo})
		b.mean = append(b.mean, plotter.XY{X: x, Y: v.mean})
		b.upper = append(b.upper, plotter.XY{X: x, Y: v.hi})
	}
	for _, line := range []plotter.XYs{b.lower, b.mean, b.upper} {
		sortByX(line)
	}
	if err := checkShapes("the band", b.lower, b.upper); err != nil {
		return nil, err
	}
	return b, nil
}

func sortByX(line plotter.XYs) {
	slices.SortStableFunc(line, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
}

func observed(p blr.Prediction) blr.Dist { return p.Dist }

func distsOf[T any](items []T, distOf func(T) blr.Dist) []blr.Dist {
	dists := make([]blr.Dist, len(items))
	for i, item := range items {
		dists[i] = distOf(item)
	}
	return dists
}

// Plot implements [plot.Plotter].
func (b *Band) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	on.fill(b.FillColor, between(b.lower, b.upper))
	on.stroke(b.EdgeStyle, b.lower, b.upper)
	on.stroke(b.MeanStyle, b.mean)
}

// DataRange implements [plot.DataRanger].
func (b *Band) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(b.lower, b.mean, b.upper)
}

// Thumbnail implements [plot.Thumbnailer].
func (b *Band) Thumbnail(c *draw.Canvas) { swatch{fill: b.FillColor, line: b.MeanStyle}.Thumbnail(c) }
