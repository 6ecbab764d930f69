package main

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
)

func fiveFolds(n int) []int {
	fold := make([]int, n)
	for i := range fold {
		fold[i] = i % 5
	}
	return fold
}

func counts() ([]*plot.Plot, error) {
	type day struct{ Day, Orders float64 }
	const total, known, shown = 280, 259, 231
	rng := rand.New(rand.NewPCG(7, 7))
	rows, times, y := make([]day, total), make([]float64, total), make([]float64, total)
	for i := range rows {
		days := float64(i)
		times[i] = float64(time.Date(2024, 1, 1+i, 0, 0, 0, 0, time.UTC).Unix())
		mean := math.Exp(0.6 + days/300 + 0.8*math.Sin(2*math.Pi*days/7))
		y[i] = distuv.Poisson{Lambda: distuv.Gamma{Alpha: 8, Beta: 8 / mean, Src: rng}.Rand(), Src: rng}.Rand()
		rows[i] = day{days, y[i]}
	}
	parts := []tabular.Part{tabular.Counts(), tabular.Linear("Day"), tabular.Seasonal("Day", 7)}
	model, err := tabular.Fit(rows[:known], "Orders", parts...)
	if err != nil {
		return nil, err
	}
	ahead, err := model.Outcomes(nil, rows[known:])
	if err != nil {
		return nil, err
	}
	left, err := blrplot.PlotOutcomeForecast(times[shown:], y[shown:], times[known:], ahead)
	if err != nil {
		return nil, err
	}
	left.X.Tick.Marker = blrplot.DateTicks{}
	heldOut, err := tabular.CrossValidateOutcomes(rows, "Orders", fiveFolds(total), parts...)
	if err != nil {
		return nil, err
	}
	right, err := blrplot.PlotOutcomeCalibration(heldOut, y)
	if err != nil {
		return nil, err
	}
	left.Title.Text, left.X.Label.Text, left.Y.Label.Text = "A forecast of counts", "", "orders"
	right.Title.Text = "Calibration of counts"
	return []*plot.Plot{left, right}, nil
}

func binary() ([]*plot.Plot, error) {
	type customer struct{ Tenure, Left float64 }
	rng := rand.New(rand.NewPCG(8, 8))
	rows, y := make([]customer, 1500), make([]float64, 1500)
	for i := range rows {
		tenure := 60 * rng.Float64()
		y[i] = distuv.Bernoulli{P: 1 / (1 + math.Exp(2.5-4*math.Exp(-tenure/20))), Src: rng}.Rand()
		rows[i] = customer{tenure, y[i]}
	}
	parts := []tabular.Part{tabular.Binary(), tabular.Smooth("Tenure")}
	model, err := tabular.Fit(rows, "Left", parts...)
	if err != nil {
		return nil, err
	}
	left, err := blrplot.PlotEffect(model, "Tenure")
	if err != nil {
		return nil, err
	}
	heldOut, err := tabular.CrossValidateOutcomes(rows, "Left", fiveFolds(len(rows)), parts...)
	if err != nil {
		return nil, err
	}
	right, err := blrplot.PlotReliability(heldOut, y)
	if err != nil {
		return nil, err
	}
	left.Title.Text, right.Title.Text = "Leaving by tenure", "Reliability"
	return []*plot.Plot{left, right}, nil
}
