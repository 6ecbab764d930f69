package blrplot_test

import (
	"errors"
	"math"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/plot"
)

func errOf[T any](_ T, err error) error { return err }

func TestBadInput(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	post, unfitted := fitLine(xs, ys), new(blr.Posterior)
	heavy := priorOf(2, blr.Penalty(1), blr.NoisePrior(1e-3, 1e-3))
	one := func(d blr.Dist) []blr.Prediction { return predictions(d) }
	unit, y := blr.Dist{Scale: 1}, []float64{1}
	withAxis := func(change func(*plot.Axis)) error {
		p := must(blrplot.PlotCalibration(one(unit), y))
		change(&p.Y)
		return blrplot.Check(p)
	}

	for want, cases := range map[error]map[string]error{
		blr.ErrShape: {
			"x and y":       errOf(blrplot.PlotBands(post, xs, ys[1:], nil)),
			"no inputs":     errOf(blrplot.PlotDraws(post, nil, nil, nil, 1, nil)),
			"one input":     errOf(blrplot.NewLatentBand(post, y, 0.9)),
			"other bases":   errOf(blrplot.NewDraws(post, xs, 1, nil, blr.Polynomial(2))),
			"no bases":      errOf(blrplot.NewPredictiveBand(heavy, xs, 0.9)),
			"names":         errOf(blrplot.PlotCoefficients(post, "a", "b")),
			"another prior": errOf(blrplot.PlotContours(priorOf(3, blr.NoiseVar(1), blr.PriorVar(1)), post, nil, 0, 1)),
			"another ML":    errOf(blrplot.PlotContours(nil, post, must(blr.FitML(column(xs), ys)), 0, 1)),
			"pred and y":    errOf(blrplot.PlotCalibration(one(unit), ys)),
			"nil plot":      blrplot.Check(nil),
		},
		blr.ErrNoData: {
			"nil posterior":  errOf(blrplot.PlotBands(nil, xs, ys, nil)),
			"nil for coefs":  errOf(blrplot.PlotCoefficients(nil)),
			"unfitted":       errOf(blrplot.NewContours(unfitted, 0, 1)),
			"unfitted prior": errOf(blrplot.PlotContours(unfitted, post, nil, 0, 1)),
			"unfitted ML":    errOf(blrplot.PlotContours(nil, post, new(blr.Estimate), 0, 1)),
			"no parameters":  errOf(blrplot.NewCoefficients(nil, 0.9)),
			"no predictions": errOf(blrplot.PlotResiduals(nil, nil)),
			"all skipped":    errOf(blrplot.PlotCalibration(one(blr.Dist{Scale: inf}), y)),
		},
		blr.ErrOption: {
			"level 0":        errOf(blrplot.NewLatentBand(post, xs, 0)),
			"level 1":        errOf(blrplot.NewContours(post, 0, 1, 0.5, 1)),
			"level 95":       errOf(blrplot.NewCoefficients([]blr.Dist{unit}, 95)),
			"level NaN":      errOf(blrplot.NewResiduals(one(unit), y, nan)),
			"no draws":       errOf(blrplot.NewDraws(post, xs, 0, nil)),
			"nil basis":      errOf(blrplot.PlotBands(post, xs, ys, nil, nil)),
			"equal indices":  errOf(blrplot.NewContours(post, 1, 1)),
			"negative index": errOf(blrplot.NewContours(post, -1, 1)),
			"large index":    errOf(blrplot.PlotContours(nil, post, nil, 0, 2)),
			"negative scale": errOf(blrplot.PlotResiduals(one(blr.Dist{Scale: -1}), y)),
			"log scale":      withAxis(func(a *plot.Axis) { a.Scale = plot.LogScale{} }),
			"zero plot":      blrplot.Check(new(plot.Plot)),
			"tick at 0": withAxis(func(a *plot.Axis) {
				a.Scale, a.Min, a.Tick.Marker = plot.LogScale{}, 0.1, plot.ConstantTicks{{Label: "0"}}
			}),
			"log ticks":      withAxis(func(a *plot.Axis) { a.Tick.Marker = plot.LogTicks{} }),
			"empty log axis": withAxis(func(a *plot.Axis) { a.Scale, a.Min, a.Max = plot.LogScale{}, 0.5, 0.5 }),
		},
		blr.ErrNotFinite: {
			"x":                 errOf(blrplot.PlotBands(post, []float64{nan}, y, nil)),
			"y":                 errOf(blrplot.PlotDraws(post, y, []float64{inf}, nil, 1, nil)),
			"at":                errOf(blrplot.NewLatentBand(post, []float64{0, 1e200}, 0.9)),
			"mean":              errOf(blrplot.NewCoefficients([]blr.Dist{{Mean: nan}}, 0.9)),
			"huge scale":        errOf(blrplot.NewCoefficients([]blr.Dist{{Scale: 1e308}}, 0.99)),
			"held-out y":        errOf(blrplot.PlotCalibration(one(unit), []float64{nan})),
			"missed point mass": errOf(blrplot.PlotResiduals(one(blr.Dist{}), y)),
			"heavy contours":    errOf(blrplot.NewContours(heavy, 0, 1)),
			"heavy band":        errOf(blrplot.NewLatentBand(heavy, xs, 0.95, blr.Polynomial(2))),
			"axis":              withAxis(func(a *plot.Axis) { a.Max = nan }),
		},
		blr.ErrTooLarge: {
			"draws": errOf(blrplot.NewDraws(post, xs, math.MaxInt, nil)),
		},
	} {
		for name, err := range cases {
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
}
