//go:build prism

package blrbeam

import (
	"context"
	"fmt"
	"math"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/blr/blr"
)

func TestMain(m *testing.M) {
	if err := requireLoopbackOnly(); err != nil {
		fmt.Fprintf(os.Stderr, "refusing to start Prism, which listens on every interface: %v\n"+
			"run go test with -exec and the absolute path of .ci/loopback-only\n", err)
		os.Exit(1)
	}
	register.Function2x0(load)
	register.Function2x0(loadHourly)
	register.Function2x1(waitFor)
	register.DoFn1x2[Row, string, Row](&keyFn{})
	register.DoFn2x0[beam.X, beam.Y](&sinkFn{})
	register.Emitter1[Row]()
	register.Emitter2[beam.EventTime, Row]()
	beam.RegisterCoder(accumulatorType, encodeAccumulator, decodeAndRecord)
	beam.Init()
	m.Run()
}

func requireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is up", i.Name)
		}
	}
	return err
}

// Prism's workers share the test's process, so they can report through memory.
var seen struct {
	sync.Mutex
	outputs map[string][]element
	decoded []float64 // the number of rows in the sums of each decoded accumulator
}

type element struct{ key, value any }

func decodeAndRecord(data []byte) (*accumulator, error) {
	a, err := decodeAccumulator(data)
	if err == nil {
		seen.Lock()
		defer seen.Unlock()
		seen.decoded = append(seen.decoded, a.stats.Count())
	}
	return a, err
}

type sinkFn struct{ Name string }

func (f *sinkFn) ProcessElement(key beam.X, value beam.Y) {
	seen.Lock()
	defer seen.Unlock()
	seen.outputs[f.Name] = append(seen.outputs[f.Name], element{key, value})
}

// collect records a collection, after a shuffle that puts its coder to work.
func collect(s beam.Scope, name string, col beam.PCollection) {
	beam.ParDo0(s, &sinkFn{name}, beam.Reshuffle(s, ensureKeys(s, col, isKeyed(col))))
}

func output(t *testing.T, name string, n int) []element {
	t.Helper()
	if got := len(seen.outputs[name]); got != n {
		t.Fatalf("%s has %d elements, want %d", name, got, n)
	}
	return seen.outputs[name]
}

// Rows enter a pipeline by number, since the fields of a DoFn cannot carry NaN.
var stored struct {
	sync.Mutex
	parts [][]Row
}

func store(rows []Row) int64 {
	stored.Lock()
	defer stored.Unlock()
	stored.parts = append(stored.parts, rows)
	return int64(len(stored.parts) - 1)
}

func load(part int64, emit func(Row)) {
	stored.Lock()
	rows := stored.parts[part]
	stored.Unlock()
	for _, row := range rows {
		emit(row)
	}
}

type keyFn struct{ Key string }

func (f *keyFn) ProcessElement(row Row) (string, Row) { return f.Key, row }

// keyedSource sets no event time, with which Prism may read a side input early.
func keyedSource(s beam.Scope, key string, rows []Row) beam.PCollection {
	return beam.Reshuffle(s, beam.ParDo(s, &keyFn{key}, beam.ParDo(s, load, beam.Create(s, store(rows)))))
}

func source(s beam.Scope, rows []Row) beam.PCollection {
	return beam.DropKey(s, keyedSource(s, "", rows))
}

func run(build func(s beam.Scope)) error {
	seen.Lock()
	seen.outputs, seen.decoded = make(map[string][]element), nil
	seen.Unlock()
	p, s := beam.NewPipelineWithRoot()
	build(s)
	_, err := prism.Execute(context.Background(), p)
	return err
}

func mustRun(t *testing.T, build func(s beam.Scope)) {
	t.Helper()
	if err := run(build); err != nil {
		t.Fatal(err)
	}
}

var affine = Model{Features: features, Intercept: true}

func TestPrismFitMergesEncodedSums(t *testing.T) {
	const parts, partRows = 4, 2500
	rows := randomRows(1, parts*partRows, features)
	mustRun(t, func(s beam.Scope) {
		// Prism puts all of a small input in one bundle, and so has nothing to
		// merge. But it finishes each event of a test stream before the next.
		stream := teststream.NewConfig()
		for part := range slices.Chunk(rows, partRows) {
			if err := stream.AddElements(0, store(part)); err != nil {
				t.Fatal(err)
			}
		}
		collect(s, "model", beam.Must(Fit(s, affine, beam.ParDo(s, load, teststream.Create(s, stream)))))
	})
	checkPosterior(t, output(t, "model", 1)[0].value.(*blr.Posterior), fitInMemory(rows, blr.Intercept()))

	// The model has every row, so sums that were decoded with a part each were merged.
	if want := slices.Repeat([]float64{partRows * 9 / 10}, parts); !slices.Equal(seen.decoded[:min(parts, len(seen.decoded))], want) {
		t.Errorf("decoded sums of %v rows, want first %v", seen.decoded, want)
	}
}

func TestPrismEveryOptionReachesTheWorkers(t *testing.T) {
	rows := randomRows(2, 60, features)
	mustRun(t, func(s beam.Scope) {
		col := source(s, rows)
		for name, c := range modelCases {
			collect(s, name, beam.Must(Fit(s, c.model, col)))
		}
	})
	for name, c := range modelCases {
		t.Run(name, func(t *testing.T) {
			checkPosterior(t, output(t, name, 1)[0].value.(*blr.Posterior), fitInMemory(rows, c.opts...))
		})
	}
}

func TestPrismCombineFn(t *testing.T) {
	rows := randomRows(3, 100, features)
	mustRun(t, func(s beam.Scope) {
		collect(s, "stats", beam.Combine(s, must(CombineFn(features)), source(s, rows)))
	})
	checkPosterior(t, must(output(t, "stats", 1)[0].value.(*blr.Stats).Fit()), fitInMemory(rows))
}

func checkPredicted(t *testing.T, e element, want *blr.Posterior) {
	t.Helper()
	got := e.value.(Predicted)
	prediction := must(want.Predict(got.Row.X))
	checkDist(t, got.Prediction.Dist, prediction.Dist)
	checkDist(t, got.Prediction.Latent(), prediction.Latent())
}

func TestPrismPredict(t *testing.T) {
	rows, at := randomRows(4, 100, features), randomRows(5, 20, features)
	mustRun(t, func(s beam.Scope) {
		var bad beam.PCollection
		posterior := beam.Must(Fit(s, affine, source(s, rows)))
		collect(s, "plain", beam.Must(Predict(s, posterior, source(s, append(at, badRows[2].row)), DeadLetter(&bad))))
		collect(s, "bad", bad)
		collect(s, "keyed", beam.Must(Predict(s, posterior, keyedSource(s, "id", at[:1]))))
	})
	want := fitInMemory(rows, blr.Intercept())
	for _, e := range output(t, "plain", len(at)) {
		checkPredicted(t, e, want)
		if row := e.value.(Predicted).Row; !slices.ContainsFunc(at, func(r Row) bool { return reflect.DeepEqual(r, row) }) {
			t.Errorf("row %v is not among the inputs", row)
		}
	}
	if e := output(t, "keyed", 1)[0]; e.key != "id" {
		t.Errorf("key = %v, want id", e.key)
	}
	if bad := output(t, "bad", 1)[0].value.(Rejected); !math.IsNaN(bad.Row.X[1]) || !strings.Contains(bad.Cause, "NaN") {
		t.Errorf("rejected %+v, want the row with NaN", bad)
	}
}

func TestPrismPerKey(t *testing.T) {
	data := map[string][]Row{"a": randomRows(6, 1500, features), "b": randomRows(7, 40, features), "few": randomRows(8, 1, features)}
	mustRun(t, func(s beam.Scope) {
		var cols []beam.PCollection
		for key, rows := range data {
			cols = append(cols, keyedSource(s, key, rows))
		}
		var unfitted, unpredicted beam.PCollection
		rows := beam.Flatten(s, cols...)
		posteriors := beam.Must(FitPerKey(s, affine, rows, DeadLetter(&unfitted)))
		collect(s, "models", posteriors)
		collect(s, "predicted", beam.Must(PredictPerKey(s, posteriors, rows, DeadLetter(&unpredicted))))
		collect(s, "unfitted", unfitted)
		collect(s, "unpredicted", unpredicted)
	})
	want := map[any]*blr.Posterior{"a": fitInMemory(data["a"], blr.Intercept()), "b": fitInMemory(data["b"], blr.Intercept())}
	for _, e := range output(t, "models", 2) {
		checkPosterior(t, e.value.(*blr.Posterior), want[e.key])
	}
	for _, e := range output(t, "predicted", 1540) {
		checkPredicted(t, e, want[e.key])
	}
	for name, wholeKey := range map[string]bool{"unfitted": true, "unpredicted": false} {
		e := output(t, name, 1)[0]
		if r := e.value.(Rejected); e.key != "few" || r.WholeKey != wholeKey || !strings.Contains(r.Cause, blr.ErrNoData.Error()) {
			t.Errorf("%s holds %+v", name, e)
		}
	}
}

// loadHourly puts each part in an hour of its own.
func loadHourly(parts []int64, emit func(beam.EventTime, Row)) {
	for hour, part := range parts {
		load(part, func(row Row) { emit(mtime.FromDuration(time.Duration(hour)*time.Hour), row) })
	}
}

func waitFor(parts []int64, _ []*blr.Posterior) []int64 { return parts }

func TestPrismWindows(t *testing.T) {
	early, late := randomRows(9, 30, features), randomRows(10, 50, features)
	mustRun(t, func(s beam.Scope) {
		hourly := func(parts beam.PCollection) beam.PCollection {
			rows := beam.ParDo(s, &keyFn{"k"}, beam.ParDo(s, loadHourly, parts))
			return beam.WindowInto(s, window.NewFixedWindows(time.Hour), rows)
		}
		parts := beam.Create(s, []int64{store(early), store(late)})
		rows := hourly(parts)
		perKey, one := beam.Must(FitPerKey(s, affine, rows)), beam.Must(Fit(s, affine, beam.DropKey(s, rows)))

		// Prism may hand a row with an event time a side input that is not
		// ready, so the rows to predict are read only once the models exist.
		models := beam.WindowInto(s, window.NewGlobalWindows(), beam.Flatten(s, one, beam.DropKey(s, perKey)))
		at := hourly(beam.ParDo(s, waitFor, parts, beam.SideInput{Input: models}))
		collect(s, "per key", beam.Must(PredictPerKey(s, perKey, at)))
		collect(s, "one", beam.Must(Predict(s, one, at)))
	})
	want := make(map[float64]*blr.Posterior)
	for _, rows := range [][]Row{early, late} {
		posterior := fitInMemory(rows, blr.Intercept())
		for _, row := range rows {
			want[row.Y] = posterior
		}
	}
	for _, e := range slices.Concat(output(t, "per key", 80), output(t, "one", 80)) {
		checkPredicted(t, e, want[e.value.(Predicted).Row.Y])
	}
}

func TestPrismDeadLetter(t *testing.T) {
	good := randomRows(11, 50, features)
	rows := slices.Clone(good)
	for i, bad := range badRows {
		rows = slices.Insert(rows, 5*i, bad.row)
	}
	mustRun(t, func(s beam.Scope) {
		var bad beam.PCollection
		collect(s, "model", beam.Must(Fit(s, affine, source(s, rows), DeadLetter(&bad))))
		collect(s, "bad", bad)
	})
	checkPosterior(t, output(t, "model", 1)[0].value.(*blr.Posterior), fitInMemory(good, blr.Intercept()))
	rejected := output(t, "bad", len(badRows))
	for _, bad := range badRows {
		if !slices.ContainsFunc(rejected, func(e element) bool {
			r := e.value.(Rejected)
			return strings.Contains(r.Cause, bad.cause) && r.Row.check(features).Error() == r.Cause
		}) {
			t.Errorf("no row was rejected for %q", bad.cause)
		}
	}
}

func TestPrismDivertsWhatCannotBeFitted(t *testing.T) {
	good := randomRows(13, 20, features)
	inputs := map[string][]Row{"few": good[:1], "weight 0": good[9:10], "all bad": {{}}}
	mustRun(t, func(s beam.Scope) {
		var bad beam.PCollection
		for name, rows := range inputs {
			must(Fit(s, affine, source(s, rows), DeadLetter(&bad)))
			collect(s, name, bad)
			must(FitPerKey(s, affine, keyedSource(s, "k", rows), DeadLetter(&bad)))
			collect(s, name, bad)
		}
		hours := beam.ParDo(s, loadHourly, beam.Create(s, []int64{store(good[:1]), store(good), store(good[9:10])}))
		collect(s, "model", beam.Must(Fit(s, affine, beam.WindowInto(s, window.NewFixedWindows(time.Hour), hours), DeadLetter(&bad))))
		collect(s, "hours", bad)
	})
	checkPosterior(t, output(t, "model", 1)[0].value.(*blr.Posterior), fitInMemory(good, blr.Intercept()))
	for _, name := range []string{"few", "weight 0", "all bad", "hours"} {
		for _, e := range output(t, name, 2) {
			if r := e.value.(Rejected); r.WholeKey == (name == "all bad") || r.Row.X == nil || r.Cause == "" {
				t.Errorf("%s: rejected %#v", name, r)
			}
		}
	}
}

func TestPrismFailures(t *testing.T) {
	good, withNaN := randomRows(12, 20, features), []Row{badRows[2].row}
	var bad beam.PCollection
	for name, c := range map[string]struct {
		build func(s beam.Scope)
		want  string
	}{
		"bad row":          {func(s beam.Scope) { must(Fit(s, affine, source(s, slices.Concat(good, withNaN)))) }, "X[1] is NaN"},
		"bad keyed row":    {func(s beam.Scope) { must(FitPerKey(s, affine, keyedSource(s, "k", withNaN))) }, "key k: blr: not finite"},
		"CombineFn":        {func(s beam.Scope) { beam.Combine(s, must(CombineFn(2)), source(s, good)) }, "X has 3 entries, want 2"},
		"empty":            {func(s beam.Scope) { must(Fit(s, affine, source(s, nil))) }, "no rows to fit"},
		"empty, keyed":     {func(s beam.Scope) { must(FitPerKey(s, affine, keyedSource(s, "k", nil))) }, "no rows to fit"},
		"empty, diverting": {func(s beam.Scope) { must(Fit(s, affine, source(s, nil), DeadLetter(&bad))) }, "no rows to fit"},
		"too few rows":     {func(s beam.Scope) { must(Fit(s, affine, source(s, good[:1]))) }, blr.ErrNoData.Error()},
		"weight 0":         {func(s beam.Scope) { must(Fit(s, affine, source(s, good[9:10]))) }, blr.ErrNoData.Error()},
		"unknown key": {func(s beam.Scope) {
			must(PredictPerKey(s, must(FitPerKey(s, affine, keyedSource(s, "a", good))), keyedSource(s, "b", good)))
		}, "key b: blr: not enough data: the key has no model"},
		"two models": {func(s beam.Scope) {
			must(Predict(s, beam.Create(s, fitInMemory(good), fitInMemory(good)), source(s, good)))
		}, "there are 2 models"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := run(c.build); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}
