package blrplot

import (
	"github.com/blr/blr"
	"gonum.org/v1/plot"
)

// A fan is a mean, inside a 50% band, inside a 95% band.
type fan struct{ outer, inner *Band }

func newFan(name string, at []float64, dists []blr.Dist) (fan, error) {
	return fanOf(func(level float64) (*Band, error) { return bandOf(name, at, dists, level) })
}

func fanOf(band func(level float64) (*Band, error)) (fan, error) {
	outer, err := band(helperLevel)
	if err != nil {
		return fan{}, err
	}
	outer.FillColor, outer.MeanStyle.Width = translucent(blue, 0.15), 0
	inner, err := band(0.5)
	return fan{outer, inner}, err
}

func (f fan) addToLegend(p *plot.Plot, mean string) {
	p.Legend.Add(mean, swatch{line: f.inner.MeanStyle})
	p.Legend.Add("50%", f.outer, swatch{fill: f.inner.FillColor})
	p.Legend.Add("95%", f.outer)
}
