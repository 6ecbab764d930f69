package blrplot

import (
	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

// PlotForecast plots the values y that were observed at times, and the
// predictions for two or more times at, with their 50% and 95% bands. The
// history may be empty, or overlap the forecast to show how it turned out.
//
// For dates, pass Unix seconds and set X.Tick.Marker to [DateTicks].
func PlotForecast(times, y, at []float64, pred []blr.Prediction) (*plot.Plot, error) {
	return plotForecast(times, y, func(level float64) (*Band, error) { return bandOf("pred", at, distsOf(pred, observed), level) })
}

// PlotOutcomeForecast is [PlotForecast] for the result of [tabular.Model.Outcomes],
// whatever the kind of target. It is in the target's own units, and its line is the mean.
func PlotOutcomeForecast(times, y, at []float64, outcomes []tabular.Outcome) (*plot.Plot, error) {
	return plotForecast(times, y, func(level float64) (*Band, error) { return NewOutcomeBand(at, outcomes, level) })
}

func plotForecast(times, y []float64, band func(level float64) (*Band, error)) (*plot.Plot, error) {
	history, err := newData("times", times, y)
	if err != nil {
		return nil, err
	}
	history.style.Radius = 1.5
	bands, err := fanOf(band)
	if err != nil {
		return nil, err
	}
	p := newPlot("time", "y", bands.outer, bands.inner, history)
	history.addToLegend(p, "observed")
	bands.addToLegend(p, "forecast")
	return p, nil
}
