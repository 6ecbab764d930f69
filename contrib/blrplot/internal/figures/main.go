// Figures redraws the manual's pictures from seeded data. Run it in the
// directory of the blrplot module:
//
//	go run ./internal/figures
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// A figure is a row of panels, or two rows of two, saved under one name.
type figure struct {
	name   string
	height vg.Length
	panels func() ([]*plot.Plot, error)
}

var figures = []figure{
	{"importance", 200, importance},
	{"effects", 230, effects},
	{"levels", 300, levels},
	{"dates", 250, dates},
	{"components", 440, components},
	{"waterfall", 240, waterfall},
	{"factors", 260, factors},
	{"forecast", 290, forecast},
	{"counts", 250, counts},
	{"checks", 250, checks},
	{"binary", 250, binary},
	{"lines", 270, manyLines},
	{"prior", 250, linePrior},
	{"posterior", 250, linePosterior},
	{"band", 310, curveBands},
	{"draws", 230, curveDraws},
	{"coefficients", 250, coefficients},
}

func main() {
	dir := flag.String("dir", filepath.Join("..", "..", "docs", "figures"), "the directory to write to")
	flag.Parse()
	if err := drawAll(*dir); err != nil {
		log.Fatal(err)
	}
}

func drawAll(dir string) error {
	plot.DefaultFont.Variant = "Sans"
	for _, f := range figures {
		panels, err := f.panels()
		if err == nil {
			err = save(filepath.Join(dir, f.name+".png"), f.height, panels)
		}
		if err != nil {
			return fmt.Errorf("figure %s: %w", f.name, err)
		}
	}
	return nil
}
