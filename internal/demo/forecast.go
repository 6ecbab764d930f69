package main

import (
	"fmt"
	"io"
	"math"

	"github.com/blr/blr/internal/demo/co2"
	"github.com/blr/blr/tabular"
)

const firstBacktest, backtestYears = 1975, 2

func showForecast(out io.Writer) error {
	months := co2.Load()
	terms := []tabular.Part{tabular.Trend("Year").Damped(), tabular.Seasonal("Year", 1)}
	model, err := tabular.Fit(months, "CO2", terms...)
	if err != nil {
		return err
	}
	scores, err := backtest(months, terms)
	if err != nil {
		return err
	}

	last := math.Floor(months[len(months)-1].Year)
	fmt.Fprintf(out, "\nCO₂ at Mauna Loa (Keeling and Whorf): a damped trend and a season, fitted to %d months up to %.0f\n", len(months), last)
	fmt.Fprintln(out, "Forecast     ppm  95% interval")
	for _, ahead := range []float64{1, 2, 5} {
		const midMay = 4.5 / 12
		forecast, err := model.Outcome(co2.Month{Year: last + ahead + midMay})
		if err != nil {
			return err
		}
		lo, hi := forecast.Interval(0.95)
		fmt.Fprintf(out, "May %.0f  %6.1f  %.1f to %.1f\n", last+ahead, forecast.Mean(), lo, hi)
	}
	fmt.Fprintf(out, "Backtests of %d years each, from %d: RMSE %.2f ppm, and the intervals cover %.0f%%\n",
		backtestYears, firstBacktest, scores.RMSE, 100*scores.Coverage95)
	return nil
}

func backtest(months []co2.Month, terms []tabular.Part) (tabular.Scores, error) {
	var (
		cuts     []int
		observed []float64
	)
	for i, m := range months {
		if m.Year >= float64(firstBacktest+backtestYears*len(cuts)) {
			cuts = append(cuts, i)
		}
		if len(cuts) > 0 {
			observed = append(observed, m.CO2)
		}
	}
	outcomes, err := tabular.BacktestOutcomes(months, "CO2", cuts, terms...)
	if err != nil {
		return tabular.Scores{}, err
	}
	return tabular.Score(outcomes, observed)
}
