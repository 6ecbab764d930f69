package tabular_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type stamped struct {
	At      time.Time
	Hour, Y float64
}

func daily(days int, zone *time.Location) []stamped {
	rng, rows := testkit.Seeded(days), make([]stamped, days)
	for i := range rows {
		rows[i] = stamped{time.Date(2024, 1, 1+i, 0, 0, 0, 0, zone), float64(i % 24), math.Sin(2*math.Pi*float64(i)/7) + 0.3*rng.NormFloat64()}
	}
	return rows
}

func warningsOf[T any](rows []T, target string, parts ...tabular.Part) []string {
	return summaryOf(rows, target, parts...).Warnings
}

func TestAPeriodThatDoesNotSuitTheRows(t *testing.T) {
	const day = 86400
	for _, c := range []struct {
		days   int
		field  string
		period float64
		want   string
	}{
		{150, "At", 365.25 * day, "At runs from 2024-01-01 00:00:00 to 2024-05-29 00:00:00 (1.287e+07 seconds), and its Seasonal has a period of 31557600: the rows do not cover"},
		{150, "At", float64(7 * 24 * time.Hour), "do not cover one cycle"},
		{150, "At", 365.25, "too far apart"},
		{150, "At", day, "too far apart"},
		{12, "Hour", 24, "Hour runs from 0 to 11"},
		{150, "At", 7 * day, ""},
		{7, "At", 7 * day, ""},
		{24, "Hour", 24, ""},
	} {
		all := strings.Join(warningsOf(daily(c.days, time.UTC), "Y", tabular.Seasonal(c.field, c.period)), "\n")
		if strings.Contains(all, "period") != (c.want != "") || !strings.Contains(all, c.want) {
			t.Errorf("%+v: got %q", c, all)
		}
	}
}

func TestProfileOfATimeIsInUnixSeconds(t *testing.T) {
	rows, weekly := daily(50, time.FixedZone("", -5*3600)), tabular.Seasonal("At", 7*86400)
	for _, parts := range [][]tabular.Part{{weekly}, {weekly, tabular.Trend("At")}} {
		m := testkit.Must(tabular.Fit(rows, "Y", parts...))
		for i, p := range testkit.Must(m.Profile("At", len(rows))) {
			if want := testkit.Must(m.Effect("At", rows[i])); math.Abs(p.X-float64(rows[i].At.Unix())) > 1e-3 || math.Abs(p.Effect.Mean-want.Mean) > 1e-7 {
				t.Fatalf("point %d is %+v, want %v at %d", i, p, want, rows[i].At.Unix())
			}
		}
	}
}

func TestRobustOnManyEqualTargets(t *testing.T) {
	rows := sales(300, 6)
	yesOrNo := changed(rows, func(_ int, r *sale) { r.Y = math.Floor(r.X / 5) })
	if _, err := tabular.Fit(yesOrNo, "Y", tabular.Smooth("Z"), tabular.Robust()); !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), `"Y" is 0 or 1`) {
		t.Errorf("got %v, want ErrOption", err)
	}
	for _, fifths := range []int{2, 3, 4} {
		revenue := changed(rows, func(i int, r *sale) { r.Y = math.Exp(r.Y/3) * float64(min(1, max(0, i*7%5-fifths+1))) })
		want := fmt.Sprintf("Y is 0 in %d%% of the rows", 20*fifths)
		if got := warningsOf(revenue, "Y", tabular.Smooth("X"), tabular.Smooth("Z"), tabular.Robust()); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}

func TestAutoIsQuietAboutAYesOrNo(t *testing.T) {
	rows := sales(200, 2)
	if got := warningsOf(rows, "Y", tabular.Auto("W")); len(got) > 0 {
		t.Errorf("got %q", got)
	}
	if got := warningsOf(rows, "Y", tabular.Auto("W"), tabular.Factor("G")); len(got) != 1 || !strings.Contains(got[0], "handful") {
		t.Errorf("got %q for a factor that was named", got)
	}
}

func TestFarValuesThatFitTheCurveAreKept(t *testing.T) {
	rows := changed(sales(300, 1), func(i int, r *sale) {
		if i%60 == 0 {
			r.X += 500 + float64(i)/3
		}
		r.Y = 2*r.X + r.Z
	})
	pred := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Smooth("X"))).Outcome(sale{X: 200}))
	if lo, hi := pred.Interval(0.95); lo > 400 || hi < 400 || hi-lo > 40 {
		t.Errorf("got %v to %v, want 400 closely", lo, hi)
	}
}
