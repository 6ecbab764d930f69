package blrplot_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// A trip takes 10 minutes, twice as long in rain, and 1.5 times as long on a Friday.
type trip struct {
	Day     time.Time
	Rain    bool
	Minutes float64
}

func trips() []trip {
	rng := rand.New(rand.NewPCG(1, 2))
	rows := make([]trip, 42)
	for i := range rows {
		t := trip{time.Date(2024, 4, 1+i, 0, 0, 0, 0, time.FixedZone("", 11*3600)), i%2 == 1, 10 * math.Exp(1e-4*rng.NormFloat64())}
		if t.Rain {
			t.Minutes *= 2
		}
		if t.Day.Weekday() == time.Friday {
			t.Minutes *= 1.5
		}
		rows[i] = t
	}
	return rows
}

func tripModel() *tabular.Model[trip] {
	return must(tabular.Fit(trips(), "Minutes", tabular.Positive(), tabular.Linear("Rain"), tabular.Trend("Day").Damped(), tabular.Calendar("Day")))
}

// wantTicksAt checks that each label of an axis, read as a number, lies where place puts it.
func wantTicksAt(t *testing.T, a plot.Axis, place func(float64) float64) {
	t.Helper()
	ticks := a.Tick.Marker.Ticks(a.Min, a.Max)
	if len(ticks) < 2 || len(ticks) > 11 {
		t.Errorf("from %v to %v the ticks are %v", a.Min, a.Max, ticks)
	}
	for _, tick := range ticks {
		if want := place(must(strconv.ParseFloat(strings.Trim(tick.Label, "×%"), 64))); math.Abs(tick.Value-want) > 1e-6 {
			t.Errorf("the tick %s is at %v, want %v", tick.Label, tick.Value, want)
		}
	}
}

func logOdds(percent float64) float64 { return math.Log(percent / (100 - percent)) }

func TestExplanationMultipliesUpToTheTarget(t *testing.T) {
	p := must(blrplot.PlotExplanation(tripModel(), trips()[11])) // a rainy Friday
	// The baseline is 10·√2·1.5^(1/7), and a Friday is 1.5^(6/7) times the average day.
	want := []string{"baseline  15.0", "Day: cycles  ×1.42", "Rain  ×1.41", "Day: trend  ×1.00", "prediction  30.0"}
	if got := labelsOf(p.Y); !slices.Equal(got, want) || !strings.Contains(p.X.Label.Text, "Minutes, on a log scale") {
		t.Errorf("the rows are %q, want %q; the axis is %q", got, want, p.X.Label.Text)
	}
	wantTicksAt(t, p.X, math.Log)
}

func TestExplanationGivesASkewedMeanAndAProbability(t *testing.T) {
	rows := visits(120)
	spend := must(tabular.Fit(rows, "Spend", tabular.Positive(), tabular.Fixed("X"), tabular.Smooth("X")))
	labels := labelsOf(must(blrplot.PlotExplanation(spend, rows[0])).Y)
	if want := fmt.Sprintf("(mean %.2f)", must(spend.Outcome(rows[0])).Mean()); !strings.HasSuffix(labels[3], want) || !strings.HasPrefix(labels[1], "Fixed(X)") {
		t.Errorf("the rows are %q, want both terms on X by their full names, and %q", labels, want)
	}

	// Of 4000 rows in each arm, 3000 and 1000 are successes.
	rows = []visit{{Arm: "a", Clicks: 3000, Tries: 4000}, {Arm: "b", Clicks: 1000, Tries: 4000}}
	p := must(blrplot.PlotExplanation(must(tabular.Fit(rows, "Clicks", tabular.Binomial("Tries"), tabular.Fixed("Arm"))), rows[0]))
	if got, want := labelsOf(p.Y), []string{"baseline  50.0%", "Arm  ×3.00", "prediction  75.0%"}; !slices.Equal(got, want) || !strings.Contains(p.X.Label.Text, "log-odds scale") {
		t.Errorf("the rows are %q, want %q; the axis is %q", got, want, p.X.Label.Text)
	}
	factors := must(blrplot.PlotImportance(spend)).X
	for _, span := range [][2]float64{{-0.001, 0.002}, {-0.8, 0.8}, {-1, 3}, {-9, -7}, {6, 12}, {-15, 15}} {
		p.X.Min, p.X.Max = span[0], span[1]
		wantTicksAt(t, p.X, logOdds)
		factors.Min, factors.Max = span[0], span[1]
		wantTicksAt(t, factors, math.Log)
	}
}

func TestBoolHasTwoBars(t *testing.T) {
	p := must(blrplot.PlotEffect(tripModel(), "Rain"))
	if got, want := labelsOf(p.X), []string{"false\n×0.707", "true\n×1.41"}; !slices.Equal(got, want) {
		t.Errorf("the bars are %q, want %q", got, want)
	}
	for x, height := range []float64{-math.Ln2 / 2, math.Ln2 / 2} {
		if !slices.ContainsFunc(renderPlot(p).fills, func(shape plotter.XYs) bool {
			left, right, bottom, top := plotter.XYRange(shape)
			return near((left+right)/2, float64(x)) && math.Abs(bottom-min(0, height))+math.Abs(top-max(0, height)) < 1e-3
		}) {
			t.Errorf("no bar at %d reaches %v", x, height)
		}
	}
}

func TestTimeHasDatesAndItsCyclesApart(t *testing.T) {
	model := tripModel()
	p := must(blrplot.PlotEffect(model, "Day"))
	if first := p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max)[0]; first.Label != "1 Apr\n2024" || first.Value != float64(trips()[0].Day.Unix()) {
		t.Errorf("the first tick is %+v, want the rows' own midnight on 1 April", first)
	}
	plots := must(blrplot.PlotComponents(model, "Day"))
	if len(plots) != 2 || plots[0].Title.Text != "trend" || plots[1].Title.Text != "week" {
		t.Fatalf("there are %d plots, want the trend and the week", len(plots))
	}
	trend, week := plots[0], plots[1]
	if trend.Y.Max-trend.Y.Min > 0.01 || p.Y.Max-p.Y.Min < math.Log(1.5) {
		t.Errorf("the trend spans %v and the whole effect %v, want Fridays in the whole alone", trend.Y.Max-trend.Y.Min, p.Y.Max-p.Y.Min)
	}
	tallest := slices.IndexFunc(renderPlot(week).fills, func(bar plotter.XYs) bool {
		_, _, _, top := plotter.XYRange(bar)
		return math.Abs(top-math.Log(1.5)*6/7) < 1e-3
	})
	if days := labelsOf(week.X); tallest != 5 || days[4] != "Fri" { // The first fill is the background.
		t.Errorf("fill %d is the tallest, over %q", tallest, days)
	}
}

func TestDateTicksAreRound(t *testing.T) {
	start := time.Date(2023, 12, 30, 22, 10, 0, 0, time.UTC)
	const day = 24 * time.Hour
	for span, want := range map[time.Duration]string{
		time.Hour:  "22:15 30 Dec 2023|22:30|22:45|23:00",
		day:        "00:00 31 Dec 2023|06:00|12:00|18:00",
		3 * day:    "00:00 31 Dec 2023|12:00|00:00 1 Jan 2024|12:00|00:00 2 Jan 2024|12:00",
		20 * day:   "1 Jan 2024|8 Jan|15 Jan",
		500 * day:  "Jan 2024|Apr|Jul|Oct|Jan 2025|Apr",
		4000 * day: "2024|2026|2028|2030|2032|2034",
	} {
		var labels []string
		for _, tick := range (blrplot.DateTicks{}).Ticks(float64(start.Unix()), float64(start.Add(span).Unix())) {
			labels = append(labels, strings.Join(strings.Fields(tick.Label), " "))
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("over %v: got %s, want %s", span, got, want)
		}
	}
	if ticks := (blrplot.DateTicks{}).Ticks(0, 1e18); len(ticks) < 2 || ticks[0].Label != "0" {
		t.Errorf("beyond the calendar the ticks are %v, want plain numbers", ticks)
	}
}

func TestImportanceRanksTheFields(t *testing.T) {
	// The effects are ±ln(2)/2 for rain, and ln(1.5) on one day in seven, whose standard deviation is ln(1.5)·√6/7.
	if got, want := labelsOf(must(blrplot.PlotImportance(tripModel())).Y), []string{"Rain  ×1.41", "Day  ×1.15"}; !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}

	rng := rand.New(rand.NewPCG(1, 2))
	rows, names := make([]map[string]float64, 200), make([]string, 24)
	for i := range rows {
		rows[i] = map[string]float64{"y": rng.NormFloat64()}
		for k := range names {
			names[k] = fmt.Sprint("x", k)
			rows[i][names[k]] = float64(2*rng.IntN(2) - 1)
			rows[i]["y"] += 10 * float64(k) * rows[i][names[k]]
		}
	}
	p := must(blrplot.PlotImportance(must(tabular.Fit(rows, "y", tabular.Fixed(names...)))))
	labels := labelsOf(p.Y)
	if len(labels) != 20 || !strings.HasPrefix(labels[0], "x23  ±2") || !strings.HasPrefix(labels[19], "x4  ±") || p.Y.Label.Text != "the greatest 20 of 24 fields" {
		t.Errorf("%s: the rows are %q", p.Y.Label.Text, labels)
	}
}

func TestBadReports(t *testing.T) {
	for name, c := range map[string]struct{ got, want error }{
		"importance of nil":  {errOf(blrplot.PlotImportance[row](nil)), blr.ErrNoData},
		"components of nil":  {errOf(blrplot.PlotComponents[row](nil, "X")), blr.ErrNoData},
		"explanation of nil": {errOf(blrplot.PlotExplanation(nil, row{})), blr.ErrNoData},
		"unknown field":      {errOf(blrplot.PlotComponents(lineModel(), "Z")), blr.ErrOption},
		"infinite input":     {errOf(blrplot.PlotExplanation(lineModel(), row{X: math.Inf(1)})), blr.ErrNotFinite},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
