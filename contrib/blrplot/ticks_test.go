package blrplot_test

import (
	"math"
	"strconv"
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
