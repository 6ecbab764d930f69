//go:build prism

package blrbeam

import (
	"math"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func TestPrismTableInSeveralPasses(t *testing.T) {
	const passes = 3
	rows := visits(900)
	sample, spoiled := fitVisits(rows[:200]), visit{Price: math.NaN(), User: "spoiled", When: rows[0].When}
	mustRun(t, func(s beam.Scope) {
		var unfitted, unpredicted beam.PCollection
		all := beam.Flatten(s, beam.CreateList(s, rows[:400]), beam.CreateList(s, rows[400:]), beam.Create(s, spoiled))
		model := beam.Must(FitTable(s, sample, all, passes, DeadLetter(&unfitted)))
		at := beam.Create(s, rows[899], spoiled)
		collect(s, "model", model)
		collect(s, "forecasts", beam.Must(PredictTable[visit](s, model, at, []float64{0.001, 0.999}, DeadLetter(&unpredicted))))
		collect(s, "unfitted", unfitted)
		collect(s, "unpredicted", unpredicted)
	})
	want := sample
	for range passes {
		want = passInMemory(want, rows)
	}
	checkTableModel(t, output(t, "model", 1)[0].value.([]byte), want, rows)

	e := output(t, "forecasts", 1)[0]
	got, outcome := e.value.(Forecast), must(want.Outcome(rows[899]))
	checkClose(t, "Mean", got.Mean, outcome.Mean())
	checkClose(t, "StdDev", got.StdDev, outcome.StdDev())
	if e.key.(visit).User != rows[899].User || got.Quantiles[0] != 0 || got.Quantiles[1] != 1 || got.Unfamiliar != "" {
		t.Errorf("got %+v", e)
	}
	for _, name := range []string{"unfitted", "unpredicted"} {
		if e := output(t, name, 1)[0]; e.key.(visit).User != "spoiled" || !strings.Contains(e.value.(string), "Price") {
			t.Errorf("%s has %+v", name, e)
		}
	}
}

func TestPrismTableFailsWithItsCause(t *testing.T) {
	sample := fitVisits(visits(200))
	for cause, rows := range map[string][]visit{"the input is empty": nil, "Price": {{Price: math.Inf(1)}}} {
		err := run(func(s beam.Scope) {
			collect(s, "model", beam.Must(FitTable(s, sample, beam.CreateList(s, rows), 1)))
		})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
