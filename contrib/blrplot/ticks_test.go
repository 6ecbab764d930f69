package blrplot_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/blr/blr/contrib/blrplot"
)

func TestTickLabelsSayWhereTheTicksAre(t *testing.T) {
	p := must(blrplot.PlotBands(fitLine(xs, ys), xs, ys, nil))
	for _, r := range [][2]float64{{2.84, 3.16}, {101.31, 101.36}, {-20.05, -19.99}, {1.7e12, 1.7e12 + 9e7}, {0.9e100, 2.4e100}, {-1, 1}} {
		for _, tick := range p.Y.Tick.Marker.Ticks(r[0], r[1]) {
			if tick.IsMinor() {
				continue
			}
			if said := must(strconv.ParseFloat(tick.Label, 64)); math.Abs(said-tick.Value) > (r[1]-r[0])/1000 {
				t.Errorf("from %v to %v, the tick at %v is labelled %s", r[0], r[1], tick.Value, tick.Label)
			}
		}
	}
}

func TestTicksAreRoundAndPassThroughZero(t *testing.T) {
	axis := must(blrplot.PlotEffect(lineModel(), "X")).Y
	for limits, want := range map[[2]float64]string{
		{-130, 80}:    "-100 -50 0 50",
		{-0.31, 0.29}: "-0.3 -0.2 -0.1 0.0 0.1 0.2",
		{-3e9, 5e9}:   "-2e+09 0 2e+09 4e+09",
		{1990, 2002}:  "1990 1992 1994 1996 1998 2000 2002",
	} {
		axis.Min, axis.Max = limits[0], limits[1]
		if got := strings.Join(labelsOf(axis), " "); got != want {
			t.Errorf("%v: got %s, want %s", limits, got, want)
		}
	}
}
