package tabular_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func TestContextStopsAFit(t *testing.T) {
	rows := trades(1, 400)
	for _, stopAt := range []float64{0, 0.3, 0.8} {
		ctx, cancel := context.WithCancel(t.Context())
		given := parts{tabular.Binary(), tabular.Smooth("X"), tabular.Context(ctx), tabular.With(blr.Progress(func(done float64) error {
			if done >= stopAt {
				cancel()
			}
			return nil
		}))}
		if m, err := tabular.Fit(rows, "Sold", given...); m != nil || !errors.Is(err, context.Canceled) {
			t.Errorf("at %v: got %v, %v", stopAt, m, err)
		}
		if _, err := tabular.BacktestOutcomes(rows, "Sold", []int{300}, given...); !errors.Is(err, context.Canceled) {
			t.Errorf("a backtest: got %v", err)
		}
		cancel()
	}
}

func TestStdDevIsThatOfTheDistribution(t *testing.T) {
	slow(t)
	rows := trades(1, 2000)
	for _, target := range crossedTargets {
		m := testkit.Must(tabular.Fit(rows, target.field, append(parts{tabular.Fixed("X"), tabular.Factor("Shop")}, target.parts...)...))
		o := testkit.Must(m.Outcome(trade{X: 1, Shop: "new", Tries: 7}))
		quantiles := make([]float64, 4000)
		for k := range quantiles {
			quantiles[k] = o.Quantile((float64(k) + 0.5) / float64(len(quantiles)))
		}
		if want := stat.PopStdDev(quantiles, nil); !scalar.EqualWithinRel(o.StdDev(), want, 0.01) {
			t.Errorf("%s: got %v, want %v", target.field, o.StdDev(), want)
		}
	}
}

func TestOutcomesAndModelsPrint(t *testing.T) {
	m := testkit.Must(tabular.Fit(trades(1, 100), "Orders", tabular.Counts(), tabular.Fixed("X"), tabular.Factor("Shop")))
	if got, want := fmt.Sprint(m), "Orders (Counts) from 100 rows: Fixed(X), Factor(Shop)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	o := testkit.Must(m.Outcome(trade{Shop: "new"}))
	lo, hi := o.Interval(0.95)
	if got, want := fmt.Sprint(o), fmt.Sprintf("%.4g (95%%: %v to %v), unfamiliar Shop", o.Mean(), lo, hi); got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	type report struct {
		Mean, P05, P50, P95 float64
		Unfamiliar          string
	}
	var marshalled report
	var logged struct {
		Outcome report
		Model   struct{ Target, Kind string }
	}
	var line bytes.Buffer
	slog.New(slog.NewJSONHandler(&line, nil)).Info("", "outcome", o, "model", m)
	if err := errors.Join(json.Unmarshal(testkit.Must(json.Marshal(o)), &marshalled), json.Unmarshal(line.Bytes(), &logged)); err != nil {
		t.Fatal(err)
	}
	want := report{o.Mean(), o.Quantile(0.05), o.Quantile(0.5), o.Quantile(0.95), "Shop"}
	if marshalled != want || logged.Outcome != want || logged.Model.Target != "Orders" || logged.Model.Kind != "Counts" {
		t.Errorf("got %+v and %+v, want %+v", marshalled, logged, want)
	}

	var none *tabular.Model[trade]
	if got := fmt.Sprintf("%v, %v, %s", none, tabular.Outcome{}, testkit.Must(json.Marshal(tabular.Outcome{}))); got != "a model that was never fitted, no outcome, null" {
		t.Errorf("got %q", got)
	}
}

func TestBadDataIsARowError(t *testing.T) {
	good := trades(1, 60)
	given := parts{tabular.Counts(), tabular.Exposure("Tries"), tabular.Fixed("X", "Arm")}
	m := testkit.Must(tabular.Fit(good, "Orders", given...))
	online := testkit.Must(m.Online())
	check := func(call string, err error, row int, field string, kind error) {
		t.Helper()
		var bad *tabular.RowError
		if !errors.As(err, &bad) || bad.Row != row || bad.Field != field || !errors.Is(bad.Err, kind) {
			t.Errorf("%s: got %#v (%v), want row %d and field %s", call, bad, err, row, field)
		}
	}
	second := func(_ any, err error) error { return err }
	for _, c := range []struct {
		field string
		kind  error
		spoil func(*trade)
	}{
		{"X", blr.ErrNotFinite, func(v *trade) { v.X = math.NaN() }},
		{"X", blr.ErrNotFinite, func(v *trade) { v.X = math.Inf(1) }},
		{"Tries", blr.ErrOption, func(v *trade) { v.Tries = -1 }},
	} {
		rows := slices.Clone(good)
		c.spoil(&rows[41])
		check("Fit", second(tabular.Fit(rows, "Orders", given...)), 41, c.field, c.kind)
		check("Backtest", second(tabular.BacktestOutcomes(rows, "Orders", []int{30}, given...)), 41, c.field, c.kind)
		check("Outcome", second(m.Outcome(rows[41])), 0, c.field, c.kind)
		check("Outcomes", second(m.Outcomes(nil, rows)), 41, c.field, c.kind)
		check("Total", second(m.Total(rows)), 41, c.field, c.kind)
		check("Sample", second(m.Sample(nil, rows, nil)), 41, c.field, c.kind)
		check("Difference", second(m.Difference(rows[0], rows[41])), 1, c.field, c.kind)
		check("Add", online.Add(rows...), 41, c.field, c.kind)
	}
	check("a level", second(m.Explain(trade{Arm: "new", Tries: 1})), 0, "Arm", blr.ErrNoData)
	check("a target", online.Add(good[0], trade{Arm: "a0", Tries: 1, Orders: 0.5}), 1, "Orders", blr.ErrOption)

	var bad *tabular.RowError
	for _, err := range []error{second(tabular.Fit(good, "Nothing")), second(tabular.Fit(good, "Number", tabular.Smooth("Shop"))), second(m.Total(nil))} {
		if err == nil || errors.As(err, &bad) {
			t.Errorf("a bad call: got %#v", err)
		}
	}
}

func TestStructTags(t *testing.T) {
	type Audit struct{ Leak float64 }
	type row struct {
		Audit  `blr:"-"`
		Y      float64
		Copy   float64 `blr:"-"`
		Shop   int     `blr:",label"`
		Zip    string  `blr:",label"`
		Stored float64 `json:"-"`
	}
	var rows []row
	for i, v := range trades(1, 60) {
		rows = append(rows, row{Audit{v.Number}, v.Number, v.Number, i % 5, fmt.Sprint(i % 3), v.Z})
	}
	if got, want := testkit.Must(tabular.Fit(rows, "Y")).String(), "Y (a number) from 60 rows: Factor(Shop), Factor(Zip), Smooth(Stored)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if s := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("Shop"))).Summary()); len(s.Fixed) != 5 {
		t.Errorf("Fixed gives %v, want an intercept and four levels", s.Fixed)
	}
	for _, term := range []tabular.Term{tabular.Fixed("Copy"), tabular.Smooth("Shop")} {
		if _, err := tabular.Fit(rows, "Y", term); !errors.Is(err, blr.ErrOption) {
			t.Errorf("%v: got %v", term, err)
		}
	}
	type misspelled struct {
		Y, X float64 `blr:"label"`
	}
	if _, err := tabular.Fit(make([]misspelled, 9), "Y"); !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), "tag") {
		t.Errorf("a misspelled tag: got %v", err)
	}
}

func TestANewLevelIsNamedAsTheFittedOnesAre(t *testing.T) {
	var rows []map[string]any
	for i, v := range trades(1, 60) {
		rows = append(rows, map[string]any{"Y": v.Number, "Shop": i % 3})
	}
	saved := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("Shop"))).MarshalBinary())
	type named struct {
		Y    float64
		Shop time.Weekday
	}
	m := new(tabular.Model[named])
	if err := m.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	online := testkit.Must(m.Online())
	if err := online.Add(named{1, time.Saturday}); err != nil {
		t.Fatal(err)
	}
	for _, day := range []time.Weekday{time.Monday, time.Saturday} {
		if o := testkit.Must(online.Outcome(named{Shop: day})); o.Unfamiliar() != "" {
			t.Errorf("%v is unseen", day)
		}
	}
}
