package blrplot_test

import (
	"math"
	"slices"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/plot/plotter"
)

func predictions(dists ...blr.Dist) (pred []blr.Prediction) {
	for _, d := range dists {
		pred = append(pred, blr.Prediction{Dist: d})
	}
	return pred
}

func TestResidualsAreThoseOfRefits(t *testing.T) {
	var want plotter.XYs
	for i, x := range xs {
		rest := textbook(slices.Concat(xs[:i], xs[i+1:]), slices.Concat(ys[:i], ys[i+1:]))
		want = append(want, plotter.XY{X: rest.at(x), Y: (ys[i] - rest.at(x)) / math.Sqrt(rest.noiseVar()*(1+rest.leverage(x)))})
	}
	pred := must(blr.LeaveOneOut(column(xs), ys, blr.Intercept(), blr.Penalty(0)))
	pic := render(must(blrplot.NewResiduals(pred, ys, 0.95)))
	wantShape(t, "residuals", pic.dots, want)
	const t3 = 3.182446305284263
	if _, _, lo, hi := plotter.XYRange(pic.fills[0]); !near(lo, -t3) || !near(hi, t3) {
		t.Errorf("the band runs from %v to %v, want ±%v", lo, hi, t3)
	}
}

func TestResidualsJudgeEachRowByItsOwnInterval(t *testing.T) {
	pred := predictions(blr.Dist{Mean: 1, Scale: 2, DoF: 4}, blr.Dist{Mean: 2, Scale: 2}, blr.Dist{Mean: 3}, blr.Dist{Mean: 4, Scale: math.Inf(1)})
	r := must(blrplot.NewResiduals(pred, []float64{6, 7, 3, 0}, 0.95))
	wantShape(t, "inside", render(r).dots, plotter.XYs{{X: 1, Y: 2.5}, {X: 3, Y: 0}})
	r.GlyphStyle, r.OutlierStyle = r.OutlierStyle, r.GlyphStyle
	wantShape(t, "outside", render(r).dots, plotter.XYs{{X: 2, Y: 2.5}})
}

func TestCalibrationCountsCoveredRows(t *testing.T) {
	normal, cauchy := blr.Dist{Scale: 1}, blr.Dist{Scale: 1, DoF: 1}
	pred := predictions(normal, normal, cauchy, blr.Dist{Mean: 5}, blr.Dist{Mean: 5}, blr.Dist{Scale: math.Inf(1)})
	y := []float64{1, -2, 3, 5, 6, 0}
	// ±1σ holds 68.3% and ±2σ 95.4%, and ±3 holds 2·atan(3)/π = 79.5% of a
	// Cauchy. One point mass is always right, and the other never.
	var want plotter.XYs
	for percent := 0.0; percent <= 100; percent++ {
		pt := plotter.XY{X: percent / 100}
		for _, needed := range []float64{0, 68.3, 79.5, 95.4} {
			if needed <= percent {
				pt.Y += 1.0 / 5
			}
		}
		want = append(want, pt)
	}
	wantShape(t, "curve", render(must(blrplot.NewCalibration(pred, y))).strokes[1], want)
}

func TestCalibrationShowsEachSide(t *testing.T) {
	normal := blr.Dist{Scale: 1}
	k := must(blrplot.NewCalibration(predictions(normal, normal, normal, blr.Dist{Mean: 5}), []float64{1, 2, -1, 4}))
	pic := render(k)
	// ±1σ holds 68.3% and ±2σ 95.4%, and the point mass always lies above its target.
	for stroke, want := range map[int][3]float64{2: {0.25, 0.1, 0.01}, 3: {0.5, 0.25, 0}, 4: {0.5, 0.25, 0.25}} {
		got := pic.strokes[stroke]
		wantShape(t, "misses", plotter.XYs{got[50], got[80], got[98]},
			plotter.XYs{{X: 0.5, Y: want[0]}, {X: 0.8, Y: want[1]}, {X: 0.98, Y: want[2]}})
	}
	k.AboveStyle.Width = 0
	k.BelowStyle.Width = 0
	if pic = render(k); len(pic.strokes) != 2 || len(pic.fills) != 1 {
		t.Errorf("the coverage alone has %d lines and %d bands, want 2 and 1", len(pic.strokes), len(pic.fills))
	}
}

func TestCalibrationBandIsBinomial(t *testing.T) {
	pred := slices.Repeat(predictions(blr.Dist{Scale: 1}), 100)
	band := render(must(blrplot.NewCalibration(pred, make([]float64, 100)))).fills[0]
	// A fair coin gives 40 to 60 heads in 100 tosses, 95 times in 100.
	wantShape(t, "band", plotter.XYs{band[0], band[50], band[100], band[151]},
		plotter.XYs{{}, {X: 0.5, Y: 0.4}, {X: 1, Y: 1}, {X: 0.5, Y: 0.6}})
}
