package tabular_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A timed row is one reading of a series.
type timed struct {
	At time.Time
	Y  float64
}

var newYear = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func everyDay(days int, value func(day time.Time) float64) (rows []timed) {
	for i := range days {
		day := newYear.AddDate(0, 0, i)
		rows = append(rows, timed{day, value(day)})
	}
	return rows
}

func width95(o tabular.Outcome) float64 {
	lo, hi := o.Interval(0.95)
	return hi - lo
}

func TestAutoFindsTheCyclesOfTheCalendar(t *testing.T) {
	flag := func(b bool) float64 { return map[bool]float64{true: 20}[b] }
	for name, c := range map[string]struct {
		days  int
		truth func(day time.Time) float64
	}{
		"a week":             {140, func(day time.Time) float64 { return []float64{22, 0, 2, 3, 4, 9, 30}[day.Weekday()] }},
		"the first":          {360, func(day time.Time) float64 { return flag(day.Day() == 1) }},
		"the last":           {360, func(day time.Time) float64 { return flag(day.AddDate(0, 0, 1).Day() == 1) }},
		"the fifteenth":      {360, func(day time.Time) float64 { return flag(day.Day() == 15) }},
		"the seasons":        {900, func(day time.Time) float64 { return 20 * math.Sin(float64(day.YearDay())*2*math.Pi/365) }},
		"nothing that turns": {400, func(time.Time) float64 { return 0 }},
	} {
		rng := testkit.Seeded(1)
		rows := everyDay(c.days+62, func(day time.Time) float64 { return c.truth(day) + rng.NormFloat64() })
		model := reloaded[timed](testkit.Must(tabular.Fit(rows[:c.days], "Y")))
		var squares float64
		for _, row := range rows[c.days:] {
			o := testkit.Must(model.Outcome(row))
			squares += math.Pow(o.Mean()-c.truth(row.At), 2) / 62
			if o.Unfamiliar() != "" {
				t.Fatalf("%s: a forecast is unfamiliar", name)
			}
		}
		wantBetween(t, name+": the error of the mean", math.Sqrt(squares), 0, 0.6)
	}
}

func TestCalendarKnowsTheMonthsOfAMonthlySeries(t *testing.T) {
	rng := testkit.Seeded(2)
	var rows []timed
	for month := range 72 {
		last := newYear.AddDate(0, month+1, -1)
		rows = append(rows, timed{last, float64(month%12*(month%12)%7) + 0.1*rng.NormFloat64()})
	}
	model := testkit.Must(tabular.Fit(rows[:60], "Y", tabular.Calendar("At")))
	for _, row := range rows[60:] {
		wantBetween(t, row.At.Month().String(), testkit.Must(model.Outcome(row)).Mean()-row.Y, -0.4, 0.4)
	}
	if _, err := tabular.Fit(wandering(1), "Y", tabular.Calendar("T")); !errors.Is(err, blr.ErrOption) {
		t.Errorf("a Calendar of a number gives %v, want ErrOption", err)
	}
}

func TestPassingDeviationsHaveTheirOwnWidths(t *testing.T) {
	const rho = 0.95
	rng, deviation := testkit.Seeded(3), 0.0
	rows := make([]timed, 24*60)
	for i := range rows {
		deviation = rho*deviation + rng.NormFloat64()
		rows[i] = timed{newYear.Add(time.Duration(i) * time.Hour), deviation + 10*math.Sin(float64(i)*math.Pi/12)}
	}
	last := rows[len(rows)-1].At
	rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	model := testkit.Must(tabular.Fit(rows, "Y"))
	wantBetween(t, "an hour ahead", width95(testkit.Must(model.Outcome(timed{At: last.Add(time.Hour)})))/3.92, 0.9, 1.2)
	wantBetween(t, "two weeks ahead", width95(testkit.Must(model.Outcome(timed{At: last.AddDate(0, 0, 14)})))/3.92*math.Sqrt(1-rho*rho), 0.8, 1.5)
}

func TestAGapInAWalkIsCovered(t *testing.T) {
	slow(t)
	const runs = 60
	for _, trend := range []tabular.Term{tabular.Trend("T"), tabular.Trend("T").Damped()} {
		rng, covered := testkit.Seeded(4), 0.0
		for range runs {
			rows := make([]period, 422)
			for i := 1; i < len(rows); i++ {
				rows[i] = period{T: float64(i), Y: rows[i-1].Y + rng.NormFloat64()}
			}
			model := fitPeriods(t, slices.Concat(rows[:151], rows[271:]), trend)
			for i, o := range testkit.Must(model.Outcomes(nil, rows[151:271])) {
				if math.Abs(o.CDF(rows[151+i].Y)-0.5) < 0.475 {
					covered += 1.0 / (120 * runs)
				}
			}
		}
		wantBetween(t, "the coverage of the gap", covered, 0.91, 0.985)
	}
}

func TestEveryTimeHasItsOwnShock(t *testing.T) {
	trend := tabular.Trend("T").Damped()
	for _, c := range []struct {
		parts, days int
		trend       tabular.Term
	}{{1, 700, trend}, {8, 90, trend.By("Part")}} {
		rng := testkit.Seeded(5)
		var rows []period
		for i := range c.parts * c.days {
			shock := 3 * rng.NormFloat64()
			for range 4 {
				rows = append(rows, period{i / c.days, float64(i % c.days), shock + rng.NormFloat64()})
			}
		}
		tomorrow := testkit.Must(fitPeriods(t, rows, c.trend).Outcome(period{T: float64(c.days)}))
		wantBetween(t, "tomorrow's width", width95(tomorrow)/(3.92*math.Sqrt(10)), 0.93, 1.08)
	}
}

func TestCountsAreForecastAtTheirRate(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		weeks        int
		rate         func(rng *rand.Rand, week int) float64
		want, within float64
	}{
		"a launch": {52, func(_ *rand.Rand, week int) float64 { return float64(10 * (week / 40)) }, 10, 1.5},
		"sales":    {104, func(rng *rand.Rand, _ int) float64 { return float64(6 * (rng.IntN(4) / 3)) }, 1.5, 1.2},
	} {
		rng := testkit.Seeded(6)
		var ratios []float64
		for range 15 {
			rows := make([]period, c.weeks+13)
			for week := range rows {
				rows[week] = period{T: float64(week), Y: poisson(rng, c.rate(rng, week))}
			}
			model := fitPeriods(t, rows[:c.weeks], tabular.Trend("T").Damped(), tabular.Counts())
			ratios = append(ratios, testkit.Must(model.Total(rows[c.weeks:])).Mean()/13/c.want)
		}
		slices.Sort(ratios)
		wantBetween(t, name+": the median ratio", ratios[7], 1/c.within, c.within)
		wantBetween(t, name+": the greatest ratio", ratios[14], 0, 4)
	}
}

func TestAMissingTimeTakesTheUsualLevel(t *testing.T) {
	rng := testkit.Seeded(7)
	rows := everyDay(200, func(day time.Time) float64 { return 30*math.Tanh(float64(day.YearDay())/5) + rng.NormFloat64() })
	for _, gaps := range []int{0, 20} {
		for i := range gaps {
			rows[10*i+9].At = time.Time{}
		}
		o := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.AllowMissing())).Outcome(timed{}))
		wantBetween(t, "the mean without a time", o.Mean(), 27, 32)
	}
}

// A load follows the temperature with a lag, so its quick changes show little of that effect.
func TestSmoothReadingsKeepTheLastingEffectOfAField(t *testing.T) {
	type load struct {
		At             time.Time
		Temperature, Y float64
	}
	rng := testkit.Seeded(8)
	rows := make([]load, 3000)
	var weather, felt float64
	for i := range rows {
		weather = 0.99*weather + rng.NormFloat64()
		felt += (weather - felt) / 4
		rows[i] = load{newYear.Add(time.Duration(i) * 10 * time.Minute), weather, felt}
	}
	model := testkit.Must(tabular.Fit(rows, "Y"))
	last := rows[len(rows)-1]
	later := last.At.AddDate(0, 0, 7)
	// Beside the next step the slope is 0.25, and over all rows 0.97.
	wantBetween(t, "the slope", testkit.Must(model.Difference(load{later, 5, 0}, load{later, -5, 0})).Mean/10, 0.7, 1.1)
	next := testkit.Must(model.Outcome(load{At: last.At.Add(10 * time.Minute), Temperature: last.Temperature}))
	wantBetween(t, "the next step", next.Mean()-last.Y, -1.5, 1.5)
	wantBetween(t, "its width", width95(next), 1, 5)
}
