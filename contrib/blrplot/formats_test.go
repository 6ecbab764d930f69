package blrplot_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/plot"
)

// operators returns the drawing commands of p as an EPS or a PDF.
func operators(p *plot.Plot, format string) string {
	var file bytes.Buffer
	must(must(p.WriterTo(400, 300, format)).WriteTo(&file))
	if format == "eps" {
		return file.String()
	}
	_, page, _ := bytes.Cut(file.Bytes(), []byte("stream\n"))
	return string(must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(page))))))
}

var setsFill = regexp.MustCompile(`(?m)^(?:([\d.]+) ([\d.]+) ([\d.]+) (?:rg|setrgbcolor)|([\d.]+) g)$`)

// countColor counts the times that ops sets a colour, given from 0 to 255.
func countColor(ops string, rgb [3]float64) (n int) {
	for _, match := range setsFill.FindAllStringSubmatch(ops, -1) {
		var miss float64
		for i, want := range rgb {
			miss = max(miss, math.Abs(255*must(strconv.ParseFloat(match[i+1]+match[4], 64))-want))
		}
		if miss < 1.5 {
			n++
		}
	}
	return n
}

func TestTranslucentColorsKeepTheirLookInPDFAndEPS(t *testing.T) {
	blue, grey := [3]float64{0, 114, 178}, [3]float64{110, 110, 110}
	plots := everyHelper(ys)
	for _, c := range []struct {
		plot    string
		hue     [3]float64
		opacity float64
	}{
		{"bands", blue, 0.15}, {"bands", blue, 0.28}, {"draws", blue, 0.4}, {"contours", blue, 0.2},
		{"residuals", blue, 0.75}, {"residuals", grey, 0.15}, {"calibration", grey, 0.15},
	} {
		var onWhite, darkened [3]float64
		for i, v := range c.hue {
			darkened[i] = c.opacity * v
			onWhite[i] = darkened[i] + 255*(1-c.opacity)
		}
		for format, want := range map[string][3]float64{"eps": onWhite, "pdf": c.hue} {
			ops := operators(plots[c.plot], format)
			if right, wrong := countColor(ops, want), countColor(ops, darkened); right == 0 || wrong > 0 {
				t.Errorf("%v as %s: the right colour is set %d times, and a darkened one %d", c, format, right, wrong)
			}
		}
	}
}

func TestLabelsSurvivePDFAndEPS(t *testing.T) {
	for _, label := range []string{"φ[0]", "x²", "é) show (\\"} {
		for place, set := range map[string]func(*plot.Plot){
			"title":  func(p *plot.Plot) { p.Title.Text = label },
			"x":      func(p *plot.Plot) { p.X.Label.Text = label },
			"y":      func(p *plot.Plot) { p.Y.Label.Text = label },
			"legend": func(p *plot.Plot) { p.Legend.Add(label) },
			"tick":   func(p *plot.Plot) { p.Y.Tick.Marker = plot.ConstantTicks{{Label: label}} },
		} {
			for format, curve := range map[string]string{"eps": " curveto\n", "pdf": " c\n"} {
				t.Run(fmt.Sprint(label, place, format), func(t *testing.T) {
					p := must(blrplot.PlotCoefficients(fitLine(xs, ys), ""))
					p.X.Label.Text = ""
					before := operators(p, format)
					set(p)
					after := operators(p, format)
					if strings.ContainsFunc(after, func(r rune) bool { return r > '~' }) || strings.Contains(after, ") show") {
						t.Error("the label's bytes are in the file")
					}
					if strings.Count(after, curve) <= strings.Count(before, curve) {
						t.Error("the label's letters are not drawn")
					}
					if format == "pdf" && !strings.Contains(after, "(mean)") {
						t.Error("ASCII is not kept as text")
					}
				})
			}
		}
	}
}
