package blrbeam

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/blr/blr"
)

func init() {
	register.DoFn4x1[beam.X, Row, func(beam.X, Row), func(beam.X, Rejected), error](&screenFn{})
	register.DoFn4x1[beam.X, *blr.Stats, func(beam.X, *blr.Posterior), func(beam.X, Rejected), error](&fitFn{})
	register.Emitter2[beam.X, Row]()
	register.Emitter2[beam.X, Rejected]()
	register.Emitter2[beam.X, *blr.Posterior]()
}

// Fit fits the model to a PCollection<Row>. It returns a
// PCollection<*blr.Posterior> with one element for each window that has rows.
//
// A window that cannot be fitted, as when it has too few rows of positive
// weight, fails the job or goes to [DeadLetter]. The job always fails if the
// input is bounded and has no row at all.
func Fit(s beam.Scope, model Model, rows beam.PCollection, opts ...Option) (beam.PCollection, error) {
	return fit(s, "blrbeam.Fit", model, rows, false, opts)
}

// FitPerKey fits the model to each key of a PCollection<KV<K, Row>>. It returns
// a PCollection<KV<K, *blr.Posterior>> with one element for each key and window.
//
// A key that cannot be fitted in a window, as when it has too few rows of
// positive weight, fails the job or goes to [DeadLetter]. The job always fails
// if the input is bounded and has no row at all.
func FitPerKey(s beam.Scope, model Model, rows beam.PCollection, opts ...Option) (beam.PCollection, error) {
	return fit(s, "blrbeam.FitPerKey", model, rows, true, opts)
}

func fit(s beam.Scope, name string, model Model, rows beam.PCollection, keyed bool, opts []Option) (beam.PCollection, error) {
	if err := checkCollection(s, "rows", rows, rowType, keyed); err != nil {
		return beam.PCollection{}, err
	}
	rej, err := newRejects(opts, keyed)
	if err != nil {
		return beam.PCollection{}, err
	}
	if err := model.check(); err != nil {
		return beam.PCollection{}, err
	}
	packed, err := model.pack()
	if err != nil {
		return beam.PCollection{}, err
	}

	s = s.Scope(name)
	good, badRows := beam.ParDo2(s, &screenFn{Features: model.Features, Rejects: rej}, ensureKeys(s, rows, keyed))
	stats := beam.CombinePerKey(s, &statsFn{Features: model.Features}, good)
	failIfEmpty(s, stats, badRows)
	posteriors, badKeys := beam.ParDo2(s, &fitFn{Model: packed, Rejects: rej}, stats)
	rej.deliver(s, badRows, badKeys)
	return restoreKeys(s, posteriors, keyed), nil
}

// screenFn parts good rows from bad, while their keys are still at hand.
type screenFn struct {
	Features int
	Rejects  rejects
}

func (f *screenFn) ProcessElement(key beam.X, row Row, good func(beam.X, Row), bad func(beam.X, Rejected)) error {
	if err := row.check(f.Features); err != nil {
		return f.Rejects.reject(key, Rejected{Row: row}, err, bad)
	}
	good(key, row)
	return nil
}

// fitFn turns the merged sums of each key into a posterior.
type fitFn struct {
	Model   []byte
	Rejects rejects

	options []blr.Option
}

func (f *fitFn) Setup() error {
	model, err := unpackModel(f.Model)
	f.options = model.options()
	return err
}

func (f *fitFn) ProcessElement(key beam.X, stats *blr.Stats, fitted func(beam.X, *blr.Posterior), bad func(beam.X, Rejected)) error {
	posterior, err := stats.Fit(f.options...)
	if err != nil {
		return f.Rejects.reject(key, Rejected{WholeKey: true}, err, bad)
	}
	fitted(key, posterior)
	return nil
}
