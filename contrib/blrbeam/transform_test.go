package blrbeam

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/blr/blr"
)

func errorOf[T any](_ T, err error) error { return err }

func TestMistakesAreFoundWhileBuilding(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	model := Model{Features: 1}
	rows := beam.Create(s, Row{X: []float64{1}})
	keyed := beam.AddFixedKey(s, rows)
	byName := beam.ParDo(s, func(r Row) (string, Row) { return "", r }, rows)
	posterior, posteriors := must(Fit(s, model, rows)), must(FitPerKey(s, model, keyed))
	windowed := must(Fit(s, model, beam.WindowInto(s, window.NewFixedWindows(1e9), rows)))
	var bad beam.PCollection
	for name, c := range map[string]struct{ got, want error }{
		"no scope":         {errorOf(Fit(beam.Scope{}, model, rows)), blr.ErrOption},
		"no rows":          {errorOf(Fit(s, model, beam.PCollection{})), blr.ErrShape},
		"not rows":         {errorOf(Fit(s, model, beam.Create(s, 1))), blr.ErrShape},
		"unwanted keys":    {errorOf(Fit(s, model, keyed)), blr.ErrShape},
		"missing keys":     {errorOf(FitPerKey(s, model, rows)), blr.ErrShape},
		"bad model":        {errorOf(Fit(s, Model{}, rows)), blr.ErrOption},
		"nil dead letter":  {errorOf(Fit(s, model, rows, DeadLetter(nil))), blr.ErrOption},
		"repeated option":  {errorOf(Predict(s, posterior, rows, DeadLetter(&bad), DeadLetter(&bad))), blr.ErrOption},
		"swapped":          {errorOf(Predict(s, rows, posterior)), blr.ErrShape},
		"keyed models":     {errorOf(Predict(s, posteriors, keyed)), blr.ErrShape},
		"unkeyed model":    {errorOf(PredictPerKey(s, posterior, keyed)), blr.ErrShape},
		"other keys":       {errorOf(PredictPerKey(s, posteriors, byName)), blr.ErrShape},
		"other windows":    {errorOf(Predict(s, windowed, rows)), blr.ErrShape},
		"CombineFn of D=0": {errorOf(CombineFn(0)), blr.ErrOption},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestBadRowsFailOrAreDiverted(t *testing.T) {
	for _, bad := range badRows {
		var diverted []Rejected
		screen := func(divert bool) error {
			fn := screenFn{Features: features, Rejects: rejects{Divert: divert, Keyed: true}}
			return fn.ProcessElement("k", bad.row,
				func(beam.X, Row) { t.Errorf("%v passed", bad.row) },
				func(_ beam.X, r Rejected) { diverted = append(diverted, r) })
		}
		if err := screen(false); !errors.Is(err, bad.err) || !strings.HasPrefix(err.Error(), "key k: ") {
			t.Errorf("got %v, want %v with its key", err, bad.err)
		}
		if err := screen(true); err != nil || len(diverted) != 1 || !strings.Contains(diverted[0].Cause, bad.cause) {
			t.Errorf("diverted %v with error %v, want one row for %q", diverted, err, bad.cause)
		} else if diverted[0].Row.X == nil {
			t.Errorf("%q: X is null", bad.cause)
		}
	}
}

func TestUnfittedSumsAreDiverted(t *testing.T) {
	sums := &statsFn{Features: 1}
	for _, row := range []Row{{X: []float64{1}}, {X: []float64{1}, Weight: new(0.0)}} {
		for _, keyed := range []bool{false, true} {
			var diverted []Rejected
			fn := fitFn{Rejects: rejects{Divert: true, Keyed: keyed}, options: []blr.Option{blr.Intercept()}}
			stats := must(sums.ExtractOutput(accumulate(sums, []Row{row})))
			err := fn.ProcessElement(0, stats, nil, func(_ beam.X, r Rejected) { diverted = append(diverted, r) })
			if err != nil || len(diverted) != 1 || !diverted[0].WholeKey || diverted[0].Row.X == nil {
				t.Errorf("keyed %v: diverted %#v with error %v", keyed, diverted, err)
			}
		}
	}
}

func TestStreamsAreNoSideInput(t *testing.T) {
	for _, bounded := range []bool{false, true} {
		p, s := beam.NewPipelineWithRoot()
		rows := beam.External(s, "source", nil, nil, []beam.FullType{typex.New(rowType)}, bounded)[0]
		must(Fit(s, Model{Features: 1}, beam.WindowInto(s, window.NewFixedWindows(1e9), rows)))
		edges, _, err := p.Build()
		if err != nil {
			t.Fatal(err)
		}
		waits := slices.ContainsFunc(edges, func(e *graph.MultiEdge) bool { return e.Op == graph.ParDo && len(e.Input) > 1 })
		if waits != bounded {
			t.Errorf("bounded is %v, and a side input is %v", bounded, waits)
		}
	}
}

func iterate[T any](values ...T) func(*T) bool {
	return func(dst *T) bool {
		if len(values) == 0 {
			return false
		}
		*dst, values = values[0], values[1:]
		return true
	}
}

func TestEmptyInputIsAnError(t *testing.T) {
	if err := requireRows(nil, iterate[bool](), iterate[bool]()); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("no rows: got %v", err)
	}
	if err := errors.Join(requireRows(nil, iterate(true), iterate[bool]()), requireRows(nil, iterate[bool](), iterate(true))); err != nil {
		t.Error(err)
	}
	if err := new(predictFn).ProcessElement(0, Row{}, nil, nil, nil); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("no model: got %v", err)
	}
}

func TestModelsAreLookedUpOnceInABundle(t *testing.T) {
	posterior := fitInMemory(randomRows(1, 20, features))
	models := map[string][]*blr.Posterior{"one": {posterior}, "two": {posterior, posterior}}
	lookUps := 0
	lookUp := func(key beam.X) func(**blr.Posterior) bool {
		lookUps++
		return iterate(models[string(key.([]byte))]...)
	}
	fn := &predictPerKeyFn{Key: beam.EncodedType{T: reflect.TypeFor[[]byte]()}}
	fn.Setup()
	for bundle := 1; bundle <= 2; bundle++ {
		fn.StartBundle(nil, nil, nil)
		for _, key := range []string{"one", "none", "one", "none"} {
			if got := must(fn.posterior(window.GlobalWindow{}, []byte(key), lookUp)); (got == posterior) != (key == "one") {
				t.Errorf("key %s has the wrong model", key)
			}
		}
		if lookUps != 2*bundle {
			t.Errorf("%d look-ups in %d bundles, want 2 in each", lookUps, bundle)
		}
	}
	if _, err := fn.posterior(window.GlobalWindow{}, []byte("two"), lookUp); !errors.Is(err, blr.ErrShape) {
		t.Errorf("two models: got %v", err)
	}
}
