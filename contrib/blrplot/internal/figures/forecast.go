package main

import (
	"slices"

	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/internal/demo/co2"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

func forecast() ([]*plot.Plot, error) {
	const firstShown, firstForecast = 1990, 1997
	months := co2.Load()
	cut := slices.IndexFunc(months, func(m co2.Month) bool { return m.Year >= firstForecast })
	outcomes, err := tabular.BacktestOutcomes(months, "CO2", []int{cut}, tabular.Trend("Year"), tabular.Seasonal("Year", 1))
	if err != nil {
		return nil, err
	}
	var years, ppm []float64
	for _, m := range months {
		if m.Year >= firstShown {
			years, ppm = append(years, m.Year), append(ppm, m.CO2)
		}
	}
	p, err := blrplot.PlotOutcomeForecast(years, ppm, years[len(years)-len(outcomes):], outcomes)
	if err != nil {
		return nil, err
	}
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Carbon dioxide at Mauna Loa, forecast from the end of 1996", "year", "parts per million"
	return []*plot.Plot{p}, nil
}
