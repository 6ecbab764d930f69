package tabular_test

import (
	"database/sql"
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

func componentNames(all []tabular.Component) (names []string) {
	for _, c := range all {
		names = append(names, c.Name)
	}
	return names
}

func TestComponentsRecoverTheTrendAndTheCycles(t *testing.T) {
	type day struct {
		At time.Time
		Y  float64
	}
	const days = 730
	start := time.Date(2021, 3, 10, 0, 0, 0, 0, time.FixedZone("", 11*3600))
	truth := map[string]func(time.Time) float64{
		"trend": func(at time.Time) float64 { return 6 * (at.Sub(start).Hours()/24/days - 0.5) },
		"week":  func(at time.Time) float64 { return map[time.Weekday]float64{time.Saturday: 7}[at.Weekday()] - 1 },
		"month": func(time.Time) float64 { return 0 },
		"year":  func(at time.Time) float64 { return 3 * math.Sin(2*math.Pi*float64(at.YearDay())/365) },
	}
	rng := rand.New(rand.NewPCG(1, 2))
	rows := make([]day, days)
	for i := range rows {
		at := start.AddDate(0, 0, i)
		rows[i] = day{at, truth["trend"](at) + truth["week"](at) + truth["year"](at) + 0.2*rng.NormFloat64()}
	}
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Linear("At"), tabular.Calendar("At"), tabular.Normal()))
	all := testkit.Must(m.Components("At", 40))
	if got, want := componentNames(all), []string{"", "trend", "week", "month", "year"}; !slices.Equal(got, want) {
		t.Fatalf("the components are %q, want %q", got, want)
	}
	if week := all[2].Points; len(week) != 7 || week[0].Level != "Monday" || len(all[3].Points) != 31 {
		t.Errorf("the week is %v, and the month has %d days", week, len(all[3].Points))
	}
	for _, c := range all {
		for _, p := range c.Points {
			at := time.UnixMilli(int64(1000 * p.X)).In(c.Location)
			want, tolerance := testkit.Must(m.Effect("At", day{At: at})).Mean, 1e-6
			if c.Name != "" {
				want, tolerance = truth[c.Name](at), 0.15
			}
			if math.Abs(p.Effect.Mean-want) > tolerance {
				t.Fatalf("%q at %v is %v, want %v", c.Name, at, p.Effect.Mean, want)
			}
		}
	}
}

func TestComponentsSuitTheField(t *testing.T) {
	type row struct {
		On       bool
		Maybe    sql.NullBool
		Bit, Day int
		At       time.Time
		Share, Y float64
	}
	rng := rand.New(rand.NewPCG(3, 4))
	rows := make([]row, 96)
	for i := range rows {
		on := i%3 == 0
		rows[i] = row{on, sql.NullBool{Bool: on, Valid: true}, i % 2, 11 - i%12, time.Unix(int64(i)*3*3600, 0).UTC(), float64(i%5) / 4, float64(i%12%5) + rng.NormFloat64()}
	}
	for _, c := range []struct {
		field         string
		parts         []tabular.Part
		names, levels []string
		points        int
	}{
		{"On", []tabular.Part{tabular.Linear("On")}, []string{""}, []string{"false", "true"}, 2},
		{"On", []tabular.Part{tabular.Smooth("On"), tabular.Factor("On")}, []string{""}, []string{"false", "true"}, 2},
		{"Maybe", []tabular.Part{tabular.Linear("Maybe")}, []string{""}, []string{"false", "true"}, 2},
		{"Bit", []tabular.Part{tabular.Smooth("Bit")}, []string{""}, []string{"0", "1"}, 2},
		{"Share", []tabular.Part{tabular.Smooth("Share")}, []string{""}, nil, 15},
		{"Share", []tabular.Part{tabular.Linear("Share")}, []string{""}, nil, 15},
		{"Day", []tabular.Part{tabular.Smooth("Day"), tabular.Factor("Day")}, []string{"", "trend"}, nil, 12},
		{"Day", []tabular.Part{tabular.Seasonal("Day", 5)}, []string{"", "Seasonal(Day, 5)"}, nil, 15},
		{"At", []tabular.Part{tabular.Linear("At")}, []string{""}, nil, 15},
		{"At", []tabular.Part{tabular.Seasonal("At", 86400)}, []string{"", "day"}, nil, 15},
		{"At", []tabular.Part{tabular.Trend("At").Damped(), tabular.Calendar("At")}, []string{"", "trend", "week"}, nil, 15},
	} {
		m := testkit.Must(tabular.Fit(rows, "Y", c.parts...))
		all := testkit.Must(m.Components(c.field, 15))
		whole := all[0]
		if !slices.Equal(componentNames(all), c.names) || len(whole.Points) != c.points || (whole.Location != nil) != (c.field == "At") {
			t.Fatalf("%v: the components are %q, and the first is %v", m, componentNames(all), whole)
		}
		for i, p := range whole.Points {
			if p.IsLevel != (c.levels != nil) || p.IsLevel && p.Level != c.levels[i] {
				t.Errorf("%v: point %d is %+v, want the levels %q", m, i, p, c.levels)
			}
			if c.points == 15 {
				continue
			}
			on := p.X == 1
			want := testkit.Must(m.Effect(c.field, row{On: on, Maybe: sql.NullBool{Bool: on, Valid: true}, Bit: int(p.X), Day: int(p.X)}))
			if p.Effect != want {
				t.Errorf("%v: at %v the effect is %v, want %v", m, p.X, p.Effect, want)
			}
		}
	}

	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Smooth("Day"), tabular.Factor("Day")))
	if few := testkit.Must(m.Components("Day", 3))[0].Points; len(few) != 3 || few[0].X != 0 || few[1].X != 5 || few[2].X != 11 {
		t.Errorf("three of the days are %v, want 0, 5 and 11", few)
	}
	for field, points := range map[string]int{"Day": 1, "Share": 9} {
		if _, err := m.Components(field, points); !errors.Is(err, blr.ErrOption) {
			t.Errorf("%s at %d points: got %v, want ErrOption", field, points, err)
		}
	}
	if _, err := new(tabular.Model[row]).Components("Day", 9); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("no fit: got %v, want ErrNoData", err)
	}
}
