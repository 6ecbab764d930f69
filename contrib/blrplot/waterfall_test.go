package blrplot_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

func part(term string, mean, scale float64) tabular.Contribution {
	return tabular.Contribution{Term: term, Effect: blr.Dist{Mean: mean, Scale: scale}}
}

func labelsOf(a plot.Axis) (labels []string) {
	for _, tick := range a.Tick.Marker.Ticks(a.Min, a.Max) {
		labels = append(labels, tick.Label)
	}
	return labels
}

func TestWaterfallRunsFromTheAverageToThePrediction(t *testing.T) {
	parts := []tabular.Contribution{part("(Average)", 10, 1), part("a", 2, 0.5), part("b", -5, 1)}
	p := must(blrplot.PlotWaterfall(parts))
	if got, want := labelsOf(p.Y), []string{"average  10.00", "b  -5.00", "a  +2.00", "prediction  7.00"}; !slices.Equal(got, want) || parts[1].Term != "a" {
		t.Errorf("the rows are %q, want %q; the input is now %v", got, want, parts)
	}
	pic := renderPlot(p)
	for _, span := range [][2]float64{{5, 10}, {5, 7}, {5 - z975, 5 + z975}, {7 - z975/2, 7 + z975/2}} {
		if !slices.ContainsFunc(slices.Concat(pic.fills, pic.strokes), func(shape plotter.XYs) bool {
			lo, hi, _, _ := plotter.XYRange(shape)
			return near(lo, span[0]) && near(hi, span[1])
		}) {
			t.Errorf("no bar or interval spans %v", span)
		}
	}
}

func TestWaterfallSumsSmallTermsAndShortensNames(t *testing.T) {
	parts := []tabular.Contribution{part("", 0, 0), part("a\nb", 200, 1), part("Surface("+strings.Repeat("é, ", 50)+"z).By(City)", 100, math.Inf(1))}
	for k := range 100 {
		parts = append(parts, part(fmt.Sprint(k), 1, 1))
	}
	got := labelsOf(must(blrplot.PlotWaterfall(parts)).Y)
	if len(got) != 14 || got[1] != `"a\nb"  +200` || got[2] != "Surface(é, é, é, é, é, … z).By(City)  +100" ||
		got[12] != "91 other terms  +91" || got[13] != "prediction  400" {
		t.Errorf("the rows are %q", got)
	}
}

func TestWaterfallDrawsOrRefuses(t *testing.T) {
	for _, c := range []struct {
		parts []tabular.Contribution
		want  error
	}{
		{must(lineModel().Explain(row{X: 3})), nil},
		{[]tabular.Contribution{part("", 0, 0)}, nil},
		{[]tabular.Contribution{part("", 1e20, 0), part("φ", 1, math.Inf(1))}, nil},
		{nil, blr.ErrNoData},
		{[]tabular.Contribution{part("", math.NaN(), 0)}, blr.ErrNotFinite},
		{[]tabular.Contribution{part("", 0, 0), part("a", 1, -1)}, blr.ErrOption},
		{[]tabular.Contribution{part("", 1e150, 0), part("a", 1e150, 0)}, blr.ErrNotFinite},
		{[]tabular.Contribution{part("", 0, 0), part("a", 1, 1e200)}, blr.ErrNotFinite},
	} {
		p, err := blrplot.PlotWaterfall(c.parts)
		if !errors.Is(err, c.want) {
			t.Errorf("%v: got %v, want %v", c.parts, err, c.want)
		} else if err == nil {
			for _, format := range []string{"svg", "pdf", "eps"} {
				must(must(p.WriterTo(400, 300, format)).WriteTo(io.Discard))
			}
		}
	}
}
