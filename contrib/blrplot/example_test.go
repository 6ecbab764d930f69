package blrplot_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

func ExamplePlotBands() {
	x := []float64{0, 1, 2, 3, 4, 5, 6}
	y := []float64{0.1, 0.9, 1.5, 1.6, 1.7, 1.1, 0.4}
	basis := blr.Polynomial(2)
	design, err := blr.Design(mat.NewVecDense(len(x), x), basis)
	if err != nil {
		log.Fatal(err)
	}
	post, err := blr.Fit(design, y, blr.Intercept(), blr.Standardize())
	if err != nil {
		log.Fatal(err)
	}

	p, err := blrplot.PlotBands(post, x, y, nil, basis)
	if err != nil {
		log.Fatal(err)
	}
	p.Title.Text = "A parabola"
	svg, err := p.WriterTo(6*vg.Inch, 3*vg.Inch, "svg") // or p.Save, for a file
	if err != nil {
		log.Fatal(err)
	}
	if _, err := svg.WriteTo(io.Discard); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("x from %.2f to %.2f\n", p.X.Min, p.X.Max)
	// Output: x from -0.84 to 6.84
}

// Plotters are layers: here, functions drawn from a prior over its 95% band.
func Example_layers() {
	online, err := blr.NewOnline(4, blr.NoiseVar(0.1), blr.PriorVar(0.5))
	if err != nil {
		log.Fatal(err)
	}
	prior, err := online.Posterior()
	if err != nil {
		log.Fatal(err)
	}
	waves, at := blr.Fourier(24, 2), floats.Span(make([]float64, 200), 0, 24)

	band, err := blrplot.NewLatentBand(prior, at, 0.95, waves)
	if err != nil {
		log.Fatal(err)
	}
	band.MeanStyle.Width = 0
	draws, err := blrplot.NewDraws(prior, at, 10, rand.NewPCG(1, 2), waves)
	if err != nil {
		log.Fatal(err)
	}
	draws.Width = vg.Points(1.5)

	p := plot.New()
	p.Add(band, draws)
	p.Legend.Add("prior", band, draws)

	_, _, lo, hi := band.DataRange()
	fmt.Printf("band from %.2f to %.2f\n", lo, hi)
	// Output: band from -1.96 to 1.96
}

func ExampleCheck() {
	intervals, err := blrplot.NewCoefficients([]blr.Dist{{Mean: 1, Scale: 2}, {Mean: 50, Scale: 9}}, 0.95)
	if err != nil {
		log.Fatal(err)
	}
	p := plot.New()
	p.Add(intervals)
	p.NominalY("small", "large")

	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{}
	fmt.Println(errors.Is(blrplot.Check(p), blr.ErrOption)) // an interval reaches below 0
	p.X.Min = 0.1
	fmt.Println(blrplot.Check(p))
	// Output:
	// true
	// <nil>
}
