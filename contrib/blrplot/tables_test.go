package blrplot_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot/plotter"
)

type row struct {
	X, Y  float64
	Group string
}

func lineModel() *tabular.Model[row] {
	var rows []row
	for i, x := range xs {
		rows = append(rows, row{X: x, Y: ys[i]})
	}
	return must(tabular.Fit(rows, "Y", tabular.Fixed("X")))
}

func TestEffectOfALineIsTheTextbooks(t *testing.T) {
	line := textbook(xs, ys)
	pic := renderPlot(must(blrplot.PlotEffect(lineModel(), "X")))
	band := pic.fills[slices.IndexFunc(pic.fills, func(shape plotter.XYs) bool { return len(shape) > 100 })]
	if lo, hi, _, _ := plotter.XYRange(band); !near(lo, 1) || !near(hi, 7) {
		t.Errorf("the band runs from %v to %v, want 1 to 7", lo, hi)
	}
	for _, pt := range band {
		dx := pt.X - line.meanX
		if got, want := math.Abs(pt.Y-line.slope*dx), t4*math.Abs(dx)*math.Sqrt(line.noiseVar()/line.sxx); !near(got, want) {
			t.Fatalf("the half-width at %v is %v, want %v", pt.X, got, want)
		}
	}
}

func TestLevelsAreRankedAndFewAreNamed(t *testing.T) {
	for levels, names := range map[int]int{3: 3, 25: 25, 26: 13, 400: 13} {
		rng := rand.New(rand.NewPCG(1, 2))
		var rows []row
		for i := range 3 * levels {
			rows = append(rows, row{Y: float64(i%levels) + 0.1*rng.NormFloat64(), Group: fmt.Sprint("g", i%levels)})
		}
		p := must(blrplot.PlotEffect(must(tabular.Fit(rows, "Y", tabular.Factor("Group"))), "Group"))
		ticks := p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max)
		if len(ticks) != names || ticks[0].Value != 0 || ticks[names-1].Label != "g0" {
			t.Errorf("%d levels: ticks %v, want %d from the highest to the lowest", levels, ticks, names)
		}
		for _, tick := range ticks {
			if want := fmt.Sprint("g", levels-1-int(tick.Value)); tick.Label != want {
				t.Errorf("%d levels: rank %v is %s, want %s", levels, tick.Value, tick.Label, want)
			}
		}
		if reach := float64(levels-1) / 2; p.X.Max < reach || p.X.Min > -reach {
			t.Errorf("%d levels: effects run from %v to %v, want ±%v", levels, p.X.Min, p.X.Max, reach)
		}
	}
}

func TestForecastSortsItsTimes(t *testing.T) {
	at, pred := []float64{9, 8}, predictions(blr.Dist{Mean: 5, Scale: 2}, blr.Dist{Mean: 3, Scale: 1, DoF: 4})
	pic := renderPlot(must(blrplot.PlotForecast(xs[:2], ys[:2], at, pred)))
	wantShape(t, "95% band", pic.fills[1], plotter.XYs{{X: 8, Y: 3 - t4}, {X: 9, Y: 5 - 2*z975}, {X: 9, Y: 5 + 2*z975}, {X: 8, Y: 3 + t4}})
	wantShape(t, "history", pic.dots[:2], plotter.XYs{{X: 1, Y: 2.1}, {X: 2, Y: 2.9}})
	if at[0] != 9 {
		t.Errorf("at became %v", at)
	}
}

func TestBadEffectsAndForecasts(t *testing.T) {
	at, unit := []float64{1, 2}, blr.Dist{Scale: 1}
	forecast := func(at []float64, dists ...blr.Dist) error {
		return errOf(blrplot.PlotForecast(nil, nil, at, predictions(dists...)))
	}
	for name, c := range map[string]struct{ got, want error }{
		"nil model":      {errOf(blrplot.PlotEffect[row](nil, "X")), blr.ErrNoData},
		"unfitted model": {errOf(blrplot.PlotEffect(new(tabular.Model[row]), "X")), blr.ErrNoData},
		"unknown field":  {errOf(blrplot.PlotEffect(lineModel(), "Z")), blr.ErrOption},
		"history":        {errOf(blrplot.PlotForecast(xs, ys[1:], at, predictions(unit, unit))), blr.ErrShape},
		"at and pred":    {forecast(at, unit), blr.ErrShape},
		"one time":       {forecast(at[:1], unit), blr.ErrShape},
		"NaN time":       {forecast([]float64{1, math.NaN()}, unit, unit), blr.ErrNotFinite},
		"infinite scale": {forecast(at, unit, blr.Dist{Scale: math.Inf(1)}), blr.ErrNotFinite},
		"negative scale": {forecast(at, unit, blr.Dist{Scale: -1}), blr.ErrOption},
		"level":          {errOf(blrplot.NewBand(at, []blr.Dist{unit, unit}, 95)), blr.ErrOption},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestForecastErrorsNameItsArguments(t *testing.T) {
	at, unit := []float64{1, 2}, blr.Dist{Scale: 1}
	for want, err := range map[string]error{
		"times has 2": errOf(blrplot.PlotForecast(at, nil, at, predictions(unit, unit))),
		"times[1]":    errOf(blrplot.PlotForecast([]float64{1, math.NaN()}, at, at, predictions(unit, unit))),
		"pred has 1":  errOf(blrplot.PlotForecast(nil, nil, at, predictions(unit))),
		"pred[1]":     errOf(blrplot.PlotForecast(nil, nil, at, predictions(unit, blr.Dist{Scale: -1}))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
