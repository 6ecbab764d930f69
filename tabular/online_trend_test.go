package tabular_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
	"github.com/blr/blr/tabular/internal/online"
)

// drifting returns a row for each user at each time X. The users share a walk, and each has passing deviations of its own.
func drifting(seed, times, users int) (rows []arrival) {
	rng, own := testkit.Seeded(seed), make([]float64, users)
	var common float64
	for step := range times {
		common += 0.1 * rng.NormFloat64()
		for user := range users {
			own[user] = 0.9*own[user] + 0.2*rng.NormFloat64()
			r := arrival{X: float64(step), Z: rng.NormFloat64(), User: fmt.Sprint("u", user), Plan: fmt.Sprint("p", rng.IntN(3))}
			eta := common + own[user] + math.Cos(float64(3*user))/2 + 0.3*r.Z
			r.Y = 50 + eta + 0.1*rng.NormFloat64()
			r.Price, r.Count = math.Exp(r.Y-48), poisson(rng, 5*math.Exp(eta))
			if rng.Float64() < 1/(1+math.Exp(-2*eta)) {
				r.Clicked = 1
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func panelOfTrends(more ...tabular.Part) []tabular.Part {
	trend := tabular.Trend("X").Damped()
	return append(more, trend, trend.By("User"), tabular.Factor("User"), tabular.Fixed("Z"))
}

// later returns some rows at a few later times, and those of a new user.
func later(rows []arrival) (probes []arrival) {
	for _, row := range rows[len(rows)-3:] {
		for _, ahead := range []float64{0, 1, 20} {
			row.X = rows[len(rows)-1].X + ahead
			probes = append(probes, row)
		}
		row.User = "new"
		probes = append(probes, row)
	}
	return probes
}

func TestAnOnlineTrendKnowsTheLastReading(t *testing.T) {
	const rho, fitted, rest = 0.95, 700, 3000
	rng, deviation := testkit.Seeded(1), 0.0
	rows := make([]timed, fitted+rest)
	for i := range rows {
		deviation = rho*deviation + rng.NormFloat64()
		rows[i] = timed{newYear.Add(time.Duration(i) * time.Hour), deviation + 10*math.Sin(float64(i)*math.Pi/12)}
	}
	o := goOnline(rows[:fitted], "Y")
	var squares, half, most float64
	for _, row := range rows[fitted:] {
		next := testkit.Must(o.Outcome(row))
		squares += math.Pow(next.Mean()-row.Y, 2) / rest
		level := 2 * math.Abs(next.CDF(row.Y)-0.5)
		if level < 0.5 {
			half += 1.0 / rest
		}
		if level < 0.95 {
			most += 1.0 / rest
		}
		succeed(t, o.Add(row))
	}
	wantBetween(t, "the error, which is 1 at best", math.Sqrt(squares), 0.96, 1.06)
	wantBetween(t, "the 50% interval", half, 0.47, 0.54)
	wantBetween(t, "the 95% interval", most, 0.935, 0.965)
}

func TestAnOnlineTrendFollowsARefit(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		users, times int
		target       string
		parts        []tabular.Part
	}{
		"a plain trend": {1, 200, "Y", []tabular.Part{tabular.Trend("X"), tabular.Fixed("Z")}},
		"many series":   {30, 40, "Y", panelOfTrends(tabular.Factor("Plan").By("User"))},
		"Positive":      {20, 40, "Price", panelOfTrends(tabular.Positive())},
		"Robust":        {4, 80, "Y", panelOfTrends(tabular.Robust())},
		"NoiseBy":       {4, 80, "Y", panelOfTrends(tabular.NoiseBy(tabular.Factor("User")))},
		"Counts":        {4, 80, "Count", panelOfTrends(tabular.Counts())},
		"Binary":        {10, 60, "Clicked", []tabular.Part{tabular.Binary(), tabular.Trend("X").Damped(), tabular.Factor("User")}},
	} {
		t.Run(name, func(t *testing.T) {
			rows := drifting(2, c.times, c.users)
			warmUp := rows[:c.users*c.times*3/4]
			model := testkit.Must(tabular.Fit(warmUp, c.target, c.parts...))
			o := testkit.Must(model.Online())
			wantLike(t, o, model, later(warmUp), 0.02, 0.1)
			succeed(t, o.Add(rows[len(warmUp):]...))
			wantLike(t, o, testkit.Must(tabular.Fit(rows, c.target, c.parts...)), later(rows), 0.4, 0.2)

			snapshot := reloaded[arrival](testkit.Must(o.Model()))
			probes := append(later(rows), rows[0], rows[len(rows)-5*c.users])
			wantBetween(t, "the gap to a snapshot", gap(o, snapshot, probes), 0, 1e-6)
			wantBetween(t, "the gap to a snapshot's own filter", gap(o, testkit.Must(snapshot.Online()), probes), 0, 1e-6)
			testkit.Must(snapshot.Summary())
			testkit.Must(snapshot.Explain(probes[1]))
			testkit.Must(snapshot.Total(probes))
		})
	}
}

// Most users lag behind the present, whose first rows have come.
func TestAnOnlineTrendSamplesItsOutcomes(t *testing.T) {
	const users = 20
	rows := drifting(8, 30, users)
	o := goOnline(rows[:25*users], "Price", panelOfTrends(tabular.Positive())...)
	succeed(t, o.Add(rows[29*users:][:users-2]...))
	wantDrawsCovered(t, o, later(rows)[:7])
}

func TestADamagedTrackerIsRefused(t *testing.T) {
	saved := testkit.Must(goOnline(drifting(9, 12, 20), "Y", panelOfTrends()...).MarshalJSON())
	at := bytes.Index(saved, []byte(`"tracker":`))
	for _, damage := range [][2]string{
		{`"presents":[`, `"presents":[1,`}, {`"presents":[`, `"presents":[-`}, {`"moments":[`, `"moments":[{"sum":0,"squares":1},`},
		{`"units":[`, `"units":[{"apart":false},`}, {`"block":`, `"block":9`}, {`"level":1,`, `"level":2,`}, {`"column":1`, `"column":0`},
		{`"present":`, `"present":9`}, {`"cross":[`, `"cross":[1,`}, {`"covariance":[`, `"covariance":[1,`},
	} {
		var whole struct{ Model online.Record }
		succeed(t, json.Unmarshal(slices.Concat(saved[:at], bytes.Replace(saved[at:], []byte(damage[0]), []byte(damage[1]), 1)), &whole))
		resealed := testkit.Must(codec.Binary("tabular.Online", &whole.Model))
		if err := new(tabular.Online[arrival]).UnmarshalBinary(resealed); !errors.Is(err, blr.ErrFormat) || strings.Contains(err.Error(), "checksum") {
			t.Errorf("%s gave %v", damage[1], err)
		}
	}
}

func TestAnOnlineTrendDropsDecaysAndGoesOnAfterSaving(t *testing.T) {
	for _, users := range []int{4, 25} {
		rows := drifting(3, 60, users)
		warmUp := slices.DeleteFunc(slices.Clone(rows[:30*users]), func(r arrival) bool { return r.User == "u1" })
		o := goOnline(warmUp, "Y", panelOfTrends(tabular.Factor("Plan"))...)
		succeed(t, o.Add(rows[30*users:45*users+2]...))

		frozen, probes := testkit.Must(o.Model()), later(rows[:45*users+users])[:8]
		probes = slices.DeleteFunc(probes, func(r arrival) bool { return r.User == "u1" || r.User == "new" })
		before := testkit.Must(frozen.Outcomes(nil, probes))
		succeed(t, o.Drop("User", "u0"), o.Drop("User", "u1"), o.Relearn())
		for k, row := range probes {
			wantBetween(t, "the move by Drop", testkit.Must(o.Outcome(row)).Mean()-before[k].Mean(), -1e-8, 1e-8)
		}
		wantBetween(t, "a dropped level beside a new one", gap(o, renamed{o, "new"}, rows[len(rows)-users:][:2]), 0, 1e-12)

		twin := restarted(t, o)
		for _, each := range []*tabular.Online[arrival]{o, twin} {
			succeed(t, each.Add(rows[45*users+2:50*users]...), each.Decay(0.5), each.Add(rows[50*users:]...))
		}
		if !bytes.Equal(testkit.Must(o.MarshalBinary()), testkit.Must(twin.MarshalBinary())) {
			t.Errorf("%d users: a loaded model goes another way", users)
		}
		if after := testkit.Must(frozen.Outcome(probes[0])); after.Mean() != before[0].Mean() {
			t.Errorf("%d users: a snapshot has moved from %v to %v", users, before[0], after)
		}
		wantLike(t, o, testkit.Must(tabular.Fit(rows, "Y", panelOfTrends(tabular.Factor("Plan"))...)), later(rows), 0.5, 0.3)
	}
}

// renamed forecasts every row as one user's.
type renamed struct {
	forecaster
	user string
}

func (r renamed) Outcome(row arrival) (tabular.Outcome, error) {
	row.User = r.user
	return r.forecaster.Outcome(row)
}

func TestADecayedTrendFollowsAnEffectThatChanges(t *testing.T) {
	for _, users := range []int{1, 25} {
		rows := drifting(4, 40+2000/users, users)
		o := goOnline(rows[:40*users], "Y", panelOfTrends()...)
		for day := range slices.Chunk(rows[40*users:], 25) {
			for i := range day {
				day[i].Y += day[i].Z
			}
			succeed(t, o.Add(day...), o.Decay(0.9))
		}
		last := rows[len(rows)-1]
		at := func(z float64) tabular.Outcome {
			return testkit.Must(o.Outcome(arrival{X: last.X + 1, Z: z, User: last.User}))
		}
		wantBetween(t, "the effect", at(1).Mean()-at(0).Mean(), 1.25, 1.35)
		wantBetween(t, "the width", width95(at(0))/3.92, 0.2, 0.33)
		for range 200 {
			succeed(t, o.Decay(0.5))
		}
		wantBetween(t, "the width after idle years", width95(at(0))/3.92, 0.2, 3)
	}
}

func TestAnOnlineTrendRefusesRowsOutOfOrder(t *testing.T) {
	rows := drifting(5, 40, 2)
	o := goOnline(rows[:60], "Y", panelOfTrends(tabular.AllowMissing())...)
	before := testkit.Must(o.MarshalBinary())
	at := func(time float64) arrival { return arrival{X: time, User: "new"} }
	for name, c := range map[string]struct {
		rows []arrival
		kind error
	}{
		"before the fit's last": {[]arrival{at(28.9)}, blr.ErrOption},
		"before its neighbour":  {[]arrival{at(29), at(35), at(35), at(34)}, blr.ErrOption},
		"in another unit":       {[]arrival{at(30), at(30e6)}, blr.ErrOption},
		"without a time":        {[]arrival{at(30), at(math.NaN())}, blr.ErrNotFinite},
	} {
		var blamed *tabular.RowError
		if err := o.Add(c.rows...); !errors.Is(err, c.kind) || !errors.As(err, &blamed) || blamed.Row != len(c.rows)-1 || blamed.Field != "X" {
			t.Errorf("%s: got %v, want %v for X in the last row", name, err, c.kind)
		}
	}
	if !bytes.Equal(before, testkit.Must(o.MarshalBinary())) {
		t.Error("a refused call has changed the model")
	}
}

func TestAnOnlineTrendNeitherGrowsNorAllocates(t *testing.T) {
	const users = 25
	rows := drifting(6, 60, users)
	o := goOnline(rows[:30*users], "Y", panelOfTrends()...)
	size, next := savedValues(o), 30*users
	allocations := testing.AllocsPerRun(25*users, func() {
		_, err := o.Outcome(rows[next])
		if err != nil || o.Add(rows[next]) != nil {
			t.Fatal("a step has failed")
		}
		next++
	})
	if grown := savedValues(o); grown != size || allocations > 0 && !testkit.RaceEnabled {
		t.Errorf("%d saved values have become %d, with %v allocations for each row", size, grown, allocations)
	}
}

func TestAnOnlineTrendOutgrowsAWarmUpWithoutNoise(t *testing.T) {
	for _, trend := range []tabular.Term{tabular.Trend("T"), tabular.Trend("T").Damped()} {
		for _, slope := range []float64{0, 1} {
			rng, rows := testkit.Seeded(7), make([]period, 500)
			for i := range rows {
				rows[i] = period{T: float64(i), Y: 5 + slope*float64(i) + float64(min(1, i/40))*rng.NormFloat64()}
			}
			o := goOnline(rows[:40], "Y", trend)
			succeed(t, o.Add(rows[40:499]...))
			next := testkit.Must(o.Outcome(rows[499]))
			wantBetween(t, "the error", next.Mean()-5-499*slope, -4, 4)
			wantBetween(t, "the width", width95(next)/3.92, 0.9, 3)
		}
	}
}

// Each origin is fitted to the 56 days before it, and then goes on for four weeks.
func TestAnOnlineTrendCatchesDropsInHalfHourlyLoad(t *testing.T) {
	const window, steps, tail = 56 * 48, 28 * 48, 0.0005
	readSeries(t, "../co2.csv")
	table := testkit.Must(tables.ReadService(os.Getenv("BLR_DATA"), "number-demand"))[0]
	y := table.Targets(table.Rows)
	offsetOf := func(i int) int {
		_, offset := table.Rows[i]["Time"].(time.Time).Zone()
		return offset
	}
	var caught, alarms []float64
	for _, origin := range []int{30_000, 37_000, 44_000, 50_000} {
		model := testkit.Must(tabular.Fit(table.Rows[origin-window:origin], "Demand"))
		o := testkit.Must(model.Online())
		var drops, wrong, ofStep float64
		for i := origin; i < origin+steps; i++ {
			next := testkit.Must(o.Outcome(table.Rows[i]))
			if next.CDF(0.9*y[i]) < tail {
				drops += 1.0 / steps
			}
			if math.Abs(next.CDF(y[i])-0.5) > 0.5-tail {
				wrong += 1.0 / steps
			}
			ofStep += math.Abs(next.Mean()-y[i]) / steps
			succeed(t, o.Add(table.Rows[i]))
		}
		t.Logf("from row %d: caught %.3f, with %.4f of false alarms and a mean error of %.0f", origin, drops, wrong, ofStep)
		caught = append(caught, drops)
		// Some of the daily cycle keeps to the sun, and so is out of place once the clocks have changed.
		if offsetOf(origin) == offsetOf(origin+steps) {
			alarms = append(alarms, wrong)
		}
	}
	wantBetween(t, "the drops that are caught", stat.Mean(caught, nil), 0.9, 1)
	wantBetween(t, "the false alarms", stat.Mean(alarms, nil), 0, 0.01)
}

// BenchmarkOnlineTrend adds rows, each at a time of its own, to panels of two sizes. Their costs should be alike.
func BenchmarkOnlineTrend(b *testing.B) {
	for _, users := range []int{100, 10_000} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			o, rows := goOnline(drifting(1, 20, 20), "Y", panelOfTrends()...), drifting(1, 1, users)
			for i := range rows {
				rows[i].X = 20
			}
			succeed(b, o.Add(rows...))
			for i := 0; b.Loop(); i++ {
				row := rows[i%users]
				row.X += float64(i) / float64(users)
				succeed(b, o.Add(row))
			}
		})
	}
}
