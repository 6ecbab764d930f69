package blrbeam

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

type visit struct {
	Bought bool
	Price  float64
	User   string
	When   time.Time
}

func init() { RegisterTable[visit]() }

// visits are sorted by user, so that each bundle has levels of its own.
func visits(n int) []visit {
	rng, rows := rand.New(rand.NewPCG(1, 1)), make([]visit, n)
	for i := range rows {
		user := 30 * i / n
		v := visit{Price: rng.Float64(), User: fmt.Sprint(user), When: time.Unix(int64(1e9+rng.IntN(1e6)), 0).UTC()}
		v.Bought = rng.Float64() < 1/(1+math.Exp(v.Price-math.Sin(float64(user))))
		rows[i] = v
	}
	return rows
}

func fitVisits(rows []visit) *tabular.Model[visit] {
	return must(tabular.Fit(rows, "Bought", tabular.Fixed("Price", "When"), tabular.Factor("User"), tabular.Binary()))
}

// passInMemory is the reference: one Sums of all the rows.
func passInMemory(m *tabular.Model[visit], rows []visit) *tabular.Model[visit] {
	sums := must(m.Sums())
	must(0, sums.Add(rows...))
	return must(sums.Fit())
}

func checkTableModel(t *testing.T, saved []byte, want *tabular.Model[visit], rows []visit) {
	t.Helper()
	got := must(loadModel[visit](sideInput(saved)))
	checkClose(t, "N", must(got.Summary()).N, must(want.Summary()).N)
	for i := 0; i < len(rows); i += 50 {
		checkClose(t, "Mean", must(got.Outcome(rows[i])).Mean(), must(want.Outcome(rows[i])).Mean())
	}
}

func sideInput(elements ...[]byte) func(*[]byte) bool {
	return func(dst *[]byte) bool {
		if len(elements) == 0 {
			return false
		}
		*dst, elements = elements[0], elements[1:]
		return true
	}
}

// sumBundle does what a runner would, and returns the saved sums and the causes of the dead letters.
func sumBundle(fn *sumFn[visit], model []byte, rows []visit) (saved []byte, causes []string, err error) {
	emit := func(sums []byte) { saved = sums }
	bad := func(_ visit, cause string) { causes = append(causes, cause) }
	fn.StartBundle(sideInput(model), emit, bad)
	for _, row := range rows {
		if err := fn.ProcessElement(row, sideInput(model), emit, bad); err != nil {
			return nil, nil, err
		}
	}
	err = fn.FinishBundle(sideInput(model), emit, bad)
	return saved, causes, err
}

func TestMergedBundlesAreOnePass(t *testing.T) {
	rows := visits(1200)
	sample := fitVisits(rows[:200])
	model, fn := must(sample.MarshalBinary()), new(sumFn[visit])
	if _, _, err := sumBundle(fn, model, []visit{rows[0], {Price: math.NaN()}}); !errors.Is(err, blr.ErrNotFinite) {
		t.Errorf("got %v from a bad row", err)
	}
	var left [][]byte
	for _, bundle := range append(slices.Collect(slices.Chunk(rows, 170)), nil) {
		saved, _, err := sumBundle(fn, model, bundle)
		left = append(left, must(saved, err))
	}
	for rng := rand.New(rand.NewPCG(2, 2)); len(left) > 1; left = left[1:] {
		rng.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
		left[1] = must(new(mergeSumsFn).MergeAccumulators(left[0], left[1]))
	}
	checkTableModel(t, must(fitSums(nil, sideInput(left[0]))), passInMemory(sample, rows), rows)
}

func TestTableStepsRefuseBadInput(t *testing.T) {
	rows, merge := visits(200), new(mergeSumsFn)
	model := must(fitVisits(rows).MarshalBinary())
	onlyBad, causes, err := sumBundle(&sumFn[visit]{Divert: true}, model, []visit{{Price: math.NaN(), When: rows[0].When}})
	if err != nil || len(causes) != 1 || !strings.Contains(causes[0], "Price") {
		t.Errorf("got the dead letters %q and %v", causes, err)
	}
	other := must(must(fitVisits(rows[1:]).Sums()).MarshalBinary())
	for name, c := range map[string]struct{ got, want error }{
		"other model":    {errorOf(merge.MergeAccumulators(onlyBad, other)), blr.ErrOption},
		"damaged sums":   {errorOf(merge.MergeAccumulators(onlyBad, onlyBad[1:])), blr.ErrFormat},
		"no sums":        {errorOf(fitSums(nil, sideInput())), blr.ErrNoData},
		"only bad rows":  {errorOf(fitSums(nil, sideInput(onlyBad))), blr.ErrNoData},
		"no model":       {errorOf(loadModel[visit](sideInput())), blr.ErrNoData},
		"several models": {errorOf(loadModel[visit](sideInput(model, model))), blr.ErrShape},
		"damaged model":  {(&forecastFn[visit]{Divert: true}).ProcessElement(window.GlobalWindow{}, rows[0], sideInput(other), nil, nil), blr.ErrFormat},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestTableMistakesAreFoundWhileBuilding(t *testing.T) {
	type unregistered struct{ Price float64 }
	_, s := beam.NewPipelineWithRoot()
	sample, rows := fitVisits(visits(200)), beam.Create(s, visit{})
	model := must(FitTable(s, sample, rows, 2))
	for name, c := range map[string]struct{ got, want error }{
		"no sample":       {errorOf(FitTable[visit](s, nil, rows, 1)), blr.ErrNoData},
		"no passes":       {errorOf(FitTable(s, sample, rows, 0)), blr.ErrOption},
		"other rows":      {errorOf(FitTable(s, sample, beam.Create(s, 1), 1)), blr.ErrShape},
		"keys":            {errorOf(FitTable(s, sample, beam.AddFixedKey(s, rows), 1)), blr.ErrShape},
		"nil dead letter": {errorOf(FitTable(s, sample, rows, 1, DeadLetter(nil))), blr.ErrOption},
		"swapped":         {errorOf(PredictTable[visit](s, rows, model, nil)), blr.ErrShape},
		"percent":         {errorOf(PredictTable[visit](s, model, rows, []float64{95})), blr.ErrOption},
		"unregistered":    {errorOf(PredictTable[unregistered](s, model, beam.Create(s, unregistered{}), nil)), blr.ErrOption},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
