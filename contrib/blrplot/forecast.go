package blrplot

import (
	"github.com/blr/blr"
	"gonum.org/v1/plot"
)

// PlotForecast plots the values y that were observed at times, and the
// predictions for two or more times at, with their 50% and 95% bands. The
// history may be empty, or overlap the forecast to show how it turned out.
//
// For dates, pass Unix seconds and set X.Tick.Marker to a [plot.TimeTicks].
func PlotForecast(times, y, at []float64, pred []blr.Prediction) (*plot.Plot, error) {
	history, err := newData("times", times, y)
	if err != nil {
		return nil, err
	}
	history.style.Radius = 1.5
	bands, err := newFan("pred", at, distsOf(pred, observed))
	if err != nil {
		return nil, err
	}
	p := newPlot("time", "y", bands.outer, bands.inner, history)
	history.addToLegend(p, "observed")
	bands.addToLegend(p, "forecast")
	return p, nil
}
