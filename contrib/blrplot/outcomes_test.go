package blrplot_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// A visit has a target of each kind.
type visit struct {
	X, Bought, Clicks, Tries, Items, Spend, W float64
	Arm, Shop                                 string
}

func visits(n int) []visit {
	rng := rand.New(rand.NewPCG(1, 2))
	rows := make([]visit, n)
	for i := range rows {
		x := 2*rng.Float64() - 1
		chance := 1 / (1 + math.Exp(-2*x))
		rows[i] = visit{
			X: x, Tries: 3, W: 1, Arm: string(rune('a' + i%2)), Shop: string(rune('A' + i%30)),
			Bought: distuv.Bernoulli{P: chance, Src: rng}.Rand(),
			Clicks: distuv.Binomial{N: 3, P: chance, Src: rng}.Rand(),
			Items:  distuv.Poisson{Lambda: math.Exp(x - 0.5), Src: rng}.Rand(),
			Spend:  math.Exp(x + rng.NormFloat64()),
		}
	}
	return rows
}

var targets = []struct {
	field, axis string
	part        tabular.Part
	of          func(visit) float64
}{
	{"Bought", "factor on the odds of Bought (log scale)", tabular.Binary(), func(v visit) float64 { return v.Bought }},
	{"Clicks", "factor on the odds of Clicks (log scale)", tabular.Binomial("Tries"), func(v visit) float64 { return v.Clicks }},
	{"Items", "factor on Items (log scale)", tabular.Counts(), func(v visit) float64 { return v.Items }},
	{"Spend", "factor on Spend (log scale)", tabular.Positive(), func(v visit) float64 { return v.Spend }},
}

func valuesOf(rows []visit, of func(visit) float64) (values []float64) {
	for _, row := range rows {
		values = append(values, of(row))
	}
	return values
}

func outcomesOf(rows []visit, target string, parts ...tabular.Part) []tabular.Outcome {
	return must(must(tabular.Fit(rows, target, parts...)).Outcomes(nil, rows))
}

func TestEffectAxesNameTheLink(t *testing.T) {
	for _, c := range targets {
		model := must(tabular.Fit(visits(120), c.field, c.part, tabular.Linear("X"), tabular.Factor("Arm"), tabular.Factor("Shop")))
		axes := []string{
			must(blrplot.PlotEffect(model, "X")).Y.Label.Text,
			must(blrplot.PlotEffect(model, "Arm")).X.Label.Text,
			must(blrplot.PlotEffect(model, "Shop")).X.Label.Text,
		}
		if !slices.Equal(axes, []string{c.axis, c.axis, c.axis}) {
			t.Errorf("%s: the axes are %q, want %q", c.field, axes, c.axis)
		}
	}
}

func TestPlainOutcomesDrawAsPredictionsDo(t *testing.T) {
	rows := visits(40)
	at, y := valuesOf(rows, func(v visit) float64 { return v.X }), valuesOf(rows, targets[3].of)
	outcomes := outcomesOf(rows, "Spend", tabular.Fixed("X"))
	post := must(blr.Fit(column(at), y, blr.Intercept(), blr.Flat(0)))
	pred := must(post.PredictBatch(nil, column(at)))
	for name, pair := range map[string][2]*plot.Plot{
		"forecast":    {must(blrplot.PlotOutcomeForecast(at, y, at, outcomes)), must(blrplot.PlotForecast(at, y, at, pred))},
		"calibration": {must(blrplot.PlotOutcomeCalibration(outcomes, y)), must(blrplot.PlotCalibration(pred, y))},
	} {
		got, want := renderPlot(pair[0]), renderPlot(pair[1])
		wantShape(t, name+" lines", slices.Concat(got.strokes...), slices.Concat(want.strokes...))
		wantShape(t, name+" fills", slices.Concat(got.fills...), slices.Concat(want.fills...))
	}

	got := render(must(blrplot.NewOutcomeMeanBand(at, outcomes, 0.9)))
	want := render(must(blrplot.NewLatentBand(post, at, 0.9)))
	wantShape(t, "the band of the mean", got.fills[0], want.fills[0])
	wantShape(t, "the mean", got.strokes[0], want.strokes[0])

	// The quantile residual is the standardised one, carried from the Student-t to the normal.
	residuals := render(must(blrplot.NewResiduals(pred, y, 0.9))).dots
	for i, pt := range residuals {
		p := blr.Dist{Scale: 1, DoF: pred[0].DoF}.CDF(pt.Y)
		residuals[i].Y = distuv.UnitNormal.Quantile(p)
	}
	wantShape(t, "residuals", render(must(blrplot.NewOutcomeResiduals(outcomes, y, 0.9))).dots, residuals)
}

func TestHonestOutcomesHaveNormalResiduals(t *testing.T) {
	rows := visits(1500)
	distance := func(outcomes []tabular.Outcome, y []float64) (gap float64) {
		var levels []float64
		for _, pt := range residualsOf(outcomes, y) {
			levels = append(levels, distuv.UnitNormal.CDF(pt.Y))
		}
		slices.Sort(levels)
		for i, level := range levels {
			gap = max(gap, math.Abs(level-float64(i)/float64(len(y))))
		}
		return gap
	}
	limit := 1.63 / math.Sqrt(float64(len(rows))) // Kolmogorov's 1% point
	for _, c := range targets {
		outcomes := outcomesOf(rows, c.field, c.part, tabular.Linear("X"))
		y := valuesOf(rows, c.of)
		if gap := distance(outcomes, y); gap > limit {
			t.Errorf("%s: the residuals are %v from normal, want at most %v", c.field, gap, limit)
		}
		slices.Reverse(y)
		if gap := distance(outcomes, y); gap < limit {
			t.Errorf("%s: for other rows' targets the residuals are only %v from normal", c.field, gap)
		}
	}
}

func TestFarOutcomeResidualsStayInThePlot(t *testing.T) {
	outcomes := outcomesOf(visits(100), "Spend", tabular.Linear("X"))[:2]
	y := []float64{-1e9, 1e9}
	want := plotter.XYs{{X: outcomes[0].Mean(), Y: -8}, {X: outcomes[1].Mean(), Y: 8}}
	wantShape(t, "residuals", residualsOf(outcomes, y), want)

	p := must(blrplot.PlotOutcomeResiduals(outcomes, y))
	if p.Y.Label.Text != "quantile residual" || p.Y.Min > -8 || p.Y.Max < 8 {
		t.Errorf("the axis %q runs from %v to %v", p.Y.Label.Text, p.Y.Min, p.Y.Max)
	}
}

func residualsOf(outcomes []tabular.Outcome, y []float64) plotter.XYs {
	r := must(blrplot.NewOutcomeResiduals(outcomes, y, 0.95))
	r.OutlierStyle = r.GlyphStyle // so that every row is a dot
	return render(r).dots
}

func TestOutcomeBandShowsAMeanOutsideIt(t *testing.T) {
	outcomes := outcomesOf(visits(100), "Spend", tabular.Positive(), tabular.Linear("X"))[:2]
	lo0, hi0 := outcomes[0].Interval(0.1)
	lo1, hi1 := outcomes[1].Interval(0.1)
	pic := render(must(blrplot.NewOutcomeBand([]float64{5, 3}, outcomes, 0.1)))
	wantShape(t, "band", pic.fills[0], plotter.XYs{{X: 3, Y: lo1}, {X: 5, Y: lo0}, {X: 5, Y: hi0}, {X: 3, Y: hi1}})
	wantShape(t, "mean", pic.strokes[0], plotter.XYs{{X: 3, Y: outcomes[1].Mean()}, {X: 5, Y: outcomes[0].Mean()}})
}

func TestHonestOutcomesFollowTheDiagonal(t *testing.T) {
	rows := visits(1500)
	furthest := func(outcomes []tabular.Outcome, y []float64) (gap float64) {
		lines := render(must(blrplot.NewOutcomeCalibration(outcomes, y))).strokes
		for _, pt := range lines[1] {
			gap = max(gap, math.Abs(pt.Y-pt.X))
		}
		for _, pt := range slices.Concat(lines[3], lines[4]) {
			gap = max(gap, math.Abs(pt.Y-(1-pt.X)/2))
		}
		return gap
	}
	limit := 1.63 / math.Sqrt(float64(len(rows))) // Kolmogorov's 1% point
	for _, c := range targets {
		outcomes, y := outcomesOf(rows, c.field, c.part, tabular.Linear("X")), valuesOf(rows, c.of)
		if gap := furthest(outcomes, y); gap > limit {
			t.Errorf("%s: the curve strays by %v, want at most %v", c.field, gap, limit)
		}
		slices.Reverse(y)
		if gap := furthest(outcomes, y); gap < limit {
			t.Errorf("%s: for other rows' targets the curve strays by only %v", c.field, gap)
		}
	}
}

func TestReliabilityGroupsRowsByProbability(t *testing.T) {
	rows := visits(200)
	slices.SortFunc(rows, func(a, b visit) int { return int(math.Copysign(1, b.X-a.X)) })
	outcomes, y := outcomesOf(rows, "Bought", tabular.Binary(), tabular.Linear("X")), valuesOf(rows, targets[0].of)
	want := make(plotter.XYs, 10)
	for i, o := range outcomes {
		want[9-i/20].X += o.Mean() / 20
		want[9-i/20].Y += y[i] / 20
	}
	wantShape(t, "shares", renderPlot(must(blrplot.PlotReliability(outcomes, y))).dots[:10], want)
}

func TestReliabilityKeepsEqualProbabilitiesTogether(t *testing.T) {
	rows := visits(100)
	for i := range rows {
		rows[i].Bought = float64(i / 50)
	}
	outcomes := outcomesOf(rows, "Bought", tabular.Binary(), tabular.Factor("Arm"))
	pic := renderPlot(must(blrplot.PlotReliability(slices.Repeat(outcomes[:1], 100), valuesOf(rows, targets[0].of))))
	chance := outcomes[0].Mean()
	// The last dot is the legend's.
	wantShape(t, "shares", pic.dots[:len(pic.dots)-1], plotter.XYs{{X: chance, Y: 0.5}})
	// A fair coin gives 40 to 60 heads in 100 tosses, 95 times in 100.
	if !slices.ContainsFunc(pic.strokes, func(s plotter.XYs) bool { return near(s[0].X, chance) && near(s[0].Y, 0.4) && near(s[1].Y, 0.6) }) {
		t.Errorf("no bar runs from 0.4 to 0.6 at %v: %v", chance, pic.strokes)
	}
}

func TestHeldOutOutcomesOfWeightZeroAreSkipped(t *testing.T) {
	rows, fold := visits(90), make([]int, 90)
	for i := range fold {
		fold[i] = i % 3
	}
	rows[0].W = 0
	for _, c := range targets {
		outcomes := must(tabular.CrossValidateOutcomes(rows, c.field, fold, c.part, tabular.Linear("X"), tabular.Weight("W")))
		y := valuesOf(rows, c.of)
		wantShape(t, c.field, render(must(blrplot.NewOutcomeCalibration(outcomes, y))).strokes[1],
			render(must(blrplot.NewOutcomeCalibration(outcomes[1:], y[1:]))).strokes[1])
		wantShape(t, c.field+" residuals", residualsOf(outcomes, y), residualsOf(outcomes[1:], y[1:]))
	}
}

func TestBadOutcomesAreRefused(t *testing.T) {
	rows, two := visits(60), []float64{0, 1}
	binary := outcomesOf(rows, "Bought", tabular.Binary(), tabular.Linear("X"))[:2]
	counts := outcomesOf(rows, "Items", tabular.Counts(), tabular.Linear("X"))[:2]
	errOf := func(_ any, err error) error { return err }
	for _, c := range []struct {
		err, kind error
		names     string
	}{
		{errOf(blrplot.PlotReliability(counts, two)), blr.ErrOption, "outcomes[0]"},
		{errOf(blrplot.PlotReliability(binary, []float64{0, 2})), blr.ErrOption, "y[1]"},
		{errOf(blrplot.PlotReliability(binary, two[:1])), blr.ErrShape, "2 outcomes"},
		{errOf(blrplot.PlotReliability(nil, nil)), blr.ErrNoData, "no outcome"},
		{errOf(blrplot.PlotOutcomeCalibration(counts, []float64{0, math.NaN()})), blr.ErrNotFinite, "y[1]"},
		{errOf(blrplot.PlotOutcomeForecast(nil, nil, two, make([]tabular.Outcome, 2))), blr.ErrNotFinite, "outcomes[0]"},
		{errOf(blrplot.PlotOutcomeForecast(nil, nil, two, counts[:1])), blr.ErrShape, "outcomes has 1"},
		{errOf(blrplot.NewOutcomeBand(two, counts, 95)), blr.ErrOption, "level 95"},
		{errOf(blrplot.NewOutcomeMeanBand(two, counts[:1], 0.95)), blr.ErrShape, "outcomes has 1"},
		{errOf(blrplot.NewOutcomeResiduals(counts, two, 95)), blr.ErrOption, "level 95"},
		{errOf(blrplot.PlotOutcomeResiduals(counts, two[:1])), blr.ErrShape, "2 outcomes"},
		{errOf(blrplot.PlotOutcomeResiduals(make([]tabular.Outcome, 2), two)), blr.ErrNotFinite, "outcomes[0]"},
		{errOf(blrplot.PlotOutcomeResiduals(nil, nil)), blr.ErrNoData, "no outcome"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.names) {
			t.Errorf("got %v, want %v with %q", c.err, c.kind, c.names)
		}
	}
}
