package blrbeam

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

func init() { beam.RegisterType(reflect.TypeFor[Forecast]()) }

// A Forecast has the figures of a [tabular.Outcome].
type Forecast struct {
	Mean, StdDev float64
	// Quantiles has one for each probability that [PredictTable] was given. It is never nil.
	Quantiles  []float64
	Unfamiliar string
}

// PredictTable applies one model to a PCollection<T>, and returns a PCollection<KV<T, Forecast>> with the quantiles at some
// probabilities. The side input model is a PCollection<[]byte> with the binary form of a [tabular.Model], as from [FitTable].
//
// A row that [tabular.Model.Outcome] refuses fails the job, or goes to [DeadLetter] as a KV<T, string> with its cause.
// The job always fails if a row's window has no model, or several.
func PredictTable[T any](s beam.Scope, model, rows beam.PCollection, probabilities []float64, opts ...Option) (beam.PCollection, error) {
	if err := checkCollection(s, "model", model, savedType, false); err != nil {
		return beam.PCollection{}, err
	}
	if err := checkTable[T](s, rows); err != nil {
		return beam.PCollection{}, err
	}
	for _, p := range probabilities {
		if !(p > 0 && p < 1) {
			return beam.PCollection{}, fmt.Errorf("%w: a probability is %v, want one between 0 and 1", blr.ErrOption, p)
		}
	}
	rej, err := newRejects(opts, false)
	if err != nil {
		return beam.PCollection{}, err
	}
	fn := &forecastFn[T]{Probabilities: slices.Clone(probabilities), Divert: rej.Divert}
	out, err := beam.TryParDo(s.Scope("blrbeam.PredictTable"), fn, rows, beam.SideInput{Input: model})
	if err != nil {
		return beam.PCollection{}, fmt.Errorf("%w: the model does not suit the rows: %w", blr.ErrShape, err)
	}
	if rej.Divert {
		*rej.dst = out[1]
	}
	return out[0], nil
}

type forecastFn[T any] struct {
	Probabilities []float64
	Divert        bool

	model  *tabular.Model[T]
	window beam.Window // that of the model
}

// StartBundle forgets the model, which a trigger may have replaced.
func (f *forecastFn[T]) StartBundle(func(*[]byte) bool, func(T, Forecast), func(T, string)) {
	f.model = nil
}

func (f *forecastFn[T]) ProcessElement(w beam.Window, row T, models func(*[]byte) bool, good func(T, Forecast), bad func(T, string)) (err error) {
	if f.model == nil || !w.Equals(f.window) {
		f.window = w
		f.model, err = loadModel[T](models)
	}
	if err != nil {
		return err
	}
	o, err := f.model.Outcome(row)
	if err != nil {
		return divertRow(f.Divert, row, err, bad)
	}
	forecast := Forecast{Mean: o.Mean(), StdDev: o.StdDev(), Quantiles: make([]float64, len(f.Probabilities)), Unfamiliar: o.Unfamiliar()}
	for k, p := range f.Probabilities {
		forecast.Quantiles[k] = o.Quantile(p)
	}
	good(row, forecast)
	return nil
}
