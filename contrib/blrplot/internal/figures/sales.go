package main

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

// A sale is a café's takings on one day.
type sale struct {
	Date           time.Time
	Offer          bool
	Weather        string
	Price, Takings float64
}

func sales() []sale {
	rng := rand.New(rand.NewPCG(9, 9))
	weekdays := [7]float64{0.1, -0.2, -0.15, -0.1, -0.05, 0.1, 0.3}
	weathers := []string{"rain", "cloud", "sun"}
	rows := make([]sale, 3*365)
	for i := range rows {
		weather := rng.IntN(len(weathers))
		s := sale{Date: time.Date(2022, 1, 1+i, 0, 0, 0, 0, time.UTC), Offer: rng.IntN(4) == 0, Weather: weathers[weather], Price: 3 + rng.Float64()}
		logs := 7 + 0.5*math.Tanh(float64(i-500)/300) + weekdays[s.Date.Weekday()] - 0.2*math.Cos(2*math.Pi*float64(s.Date.YearDay())/365)
		logs += 0.1*float64(weather) - 0.15*s.Price + 0.1*rng.NormFloat64()
		if s.Offer {
			logs += 0.3
		}
		if s.Date.Day() == 1 {
			logs += 0.2
		}
		s.Takings = math.Exp(logs)
		rows[i] = s
	}
	return rows
}

var salesModel = sync.OnceValues(func() (*tabular.Model[sale], error) {
	return tabular.Fit(sales(), "Takings", tabular.Auto())
})

func importance() ([]*plot.Plot, error) {
	prices, err := priceModel()
	if err != nil {
		return nil, err
	}
	left, err := blrplot.PlotImportance(prices)
	if err != nil {
		return nil, err
	}
	takings, err := salesModel()
	if err != nil {
		return nil, err
	}
	right, err := blrplot.PlotImportance(takings)
	if err != nil {
		return nil, err
	}
	left.Title.Text, right.Title.Text = "What moves the price of a house", "What moves a café's takings"
	return []*plot.Plot{left, right}, nil
}

func dates() ([]*plot.Plot, error) {
	model, err := salesModel()
	if err != nil {
		return nil, err
	}
	return effectsOn(model, "Takings", "Offer", "Date")
}

func components() ([]*plot.Plot, error) {
	model, err := salesModel()
	if err != nil {
		return nil, err
	}
	return blrplot.PlotComponents(model, "Date")
}

func factors() ([]*plot.Plot, error) {
	model, err := salesModel()
	if err != nil {
		return nil, err
	}
	p, err := blrplot.PlotExplanation(model, sale{Date: time.Date(2024, 11, 16, 0, 0, 0, 0, time.UTC), Offer: true, Weather: "rain", Price: 3.9})
	if err != nil {
		return nil, err
	}
	p.Title.Text = "Why these takings? A rainy Saturday in November 2024, with an offer"
	return []*plot.Plot{p}, nil
}
