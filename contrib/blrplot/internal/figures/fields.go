package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

type house struct {
	Price, Area, Age float64
	Kind, Street     string
}

func houses() []house {
	rng := rand.New(rand.NewPCG(6, 6))
	kinds := []string{"studio", "flat", "terraced", "cottage", "detached", "villa"}
	streets := make([]float64, 300)
	for i := range streets {
		streets[i] = 40 * rng.NormFloat64()
	}
	rows := make([]house, 1500)
	for i := range rows {
		kind, street := rng.IntN(len(kinds)), i%len(streets)
		h := house{Area: 30 + 170*rng.Float64(), Age: 100 * rng.Float64(), Kind: kinds[kind], Street: fmt.Sprint("street ", street+1)}
		h.Price = 100*math.Log(h.Area) + 20*math.Cos(math.Pi*h.Age/50) + 8*float64(kind) + streets[street] + 40*rng.NormFloat64()
		rows[i] = h
	}
	return rows
}

func priceModel() (*tabular.Model[house], error) {
	return tabular.Fit(houses(), "Price", tabular.Smooth("Area"), tabular.Smooth("Age"), tabular.Factor("Kind"), tabular.Factor("Street"))
}

func effects() ([]*plot.Plot, error) { return priceEffects("Area", "Age") }

func levels() ([]*plot.Plot, error) { return priceEffects("Kind", "Street") }

func priceEffects(fields ...string) ([]*plot.Plot, error) {
	model, err := priceModel()
	if err != nil {
		return nil, err
	}
	return effectsOn(model, "Price", fields...)
}

func effectsOn[T any](model *tabular.Model[T], target string, fields ...string) (panels []*plot.Plot, err error) {
	panels = make([]*plot.Plot, len(fields))
	for i, field := range fields {
		if panels[i], err = blrplot.PlotEffect(model, field); err != nil {
			return nil, err
		}
		panels[i].Title.Text = target + " by " + field
	}
	return panels, nil
}

func waterfall() ([]*plot.Plot, error) {
	model, err := priceModel()
	if err != nil {
		return nil, err
	}
	p, err := blrplot.PlotExplanation(model, house{Area: 180, Age: 50, Kind: "villa", Street: "street 7"})
	if err != nil {
		return nil, err
	}
	p.Title.Text = "Why this price? A villa of 180 m², 50 years old"
	return []*plot.Plot{p}, nil
}
