package blrbeam

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

// Models and sums of package tabular travel in their binary form, since Beam's coders cannot be generic.

func init() {
	register.Combiner1[[]byte](&mergeSumsFn{})
	register.Function2x2(fitSums)
	register.Emitter1[[]byte]()
	register.Iter1[[]byte]()
}

var savedType = reflect.TypeFor[[]byte]()

// RegisterTable lets workers run [FitTable] and [PredictTable] on rows of the struct type T. Call it from an init function.
func RegisterTable[T any]() {
	register.DoFn4x1[T, func(*[]byte) bool, func([]byte), func(T, string), error](&sumFn[T]{})
	register.DoFn5x1[beam.Window, T, func(*[]byte) bool, func(T, Forecast), func(T, string), error](&forecastFn[T]{})
	register.Emitter2[T, string]()
	register.Emitter2[T, Forecast]()
}

// checkTable refuses rows that are not of a registered type T.
func checkTable[T any](s beam.Scope, rows beam.PCollection) error {
	if err := checkCollection(s, "rows", rows, reflect.TypeFor[T](), false); err != nil {
		return err
	}
	key, _ := runtime.TypeKey(reflect.TypeFor[sumFn[T]]())
	if _, ok := runtime.LookupType(key); !ok {
		return fmt.Errorf("%w: call RegisterTable[%v] from an init function", blr.ErrOption, reflect.TypeFor[T]())
	}
	return nil
}

// maxPasses is far more than Newton's method needs. Each pass adds its own steps to the pipeline.
const maxPasses = 100

// FitTable fits a bounded PCollection<T> through [tabular.Sums], in so many passes over all its windows together. The model of a
// sample fixes the terms. One pass is exact under normal noise; successes, counts and Robust need about four.
//
// It returns a PCollection<[]byte> with one element, which is the binary form of the [tabular.Model].
// A row that [tabular.Sums.Add] refuses fails the job, or goes to [DeadLetter] as a KV<T, string> with its cause.
// The job always fails if the other rows cannot be fitted.
func FitTable[T any](s beam.Scope, sample *tabular.Model[T], rows beam.PCollection, passes int, opts ...Option) (beam.PCollection, error) {
	if err := checkTable[T](s, rows); err != nil {
		return beam.PCollection{}, err
	}
	rej, err := newRejects(opts, false)
	switch {
	case err != nil:
		return beam.PCollection{}, err
	case passes < 1 || passes > maxPasses:
		return beam.PCollection{}, fmt.Errorf("%w: passes is %d, want 1 to %d", blr.ErrOption, passes, maxPasses)
	case !isBounded(rows):
		return beam.PCollection{}, fmt.Errorf("%w: rows is unbounded, and a pass over it would never end", blr.ErrShape)
	}
	saved, err := saveSample(sample)
	if err != nil {
		return beam.PCollection{}, err
	}

	s = s.Scope("blrbeam.FitTable")
	rows = beam.WindowInto(s, window.NewGlobalWindows(), rows)
	model := beam.Create(s, saved)
	for pass := 1; pass <= passes; pass++ {
		s := s.Scope(fmt.Sprint("Pass", pass))
		sums, bad := beam.ParDo2(s, &sumFn[T]{Divert: rej.Divert}, rows, beam.SideInput{Input: model})
		if pass == 1 && rej.Divert { // The later passes would only repeat them.
			*rej.dst = bad
		}
		// The fit hangs on an impulse, since nothing downstream of an empty collection runs at all.
		model = beam.ParDo(s, fitSums, beam.Impulse(s), beam.SideInput{Input: beam.Combine(s, &mergeSumsFn{}, sums)})
	}
	return model, nil
}

// saveSample refuses a model to whose sums no row could be added.
func saveSample[T any](sample *tabular.Model[T]) ([]byte, error) {
	sums, err := sample.Sums()
	if err != nil {
		return nil, err
	}
	if err := sums.Add(); err != nil {
		return nil, err
	}
	return sample.MarshalBinary()
}

// loadModel reads a side input of one saved model.
func loadModel[T any](models func(*[]byte) bool) (*tabular.Model[T], error) {
	var saved []byte
	if !models(&saved) {
		return nil, fmt.Errorf("%w: there is no model", blr.ErrNoData)
	}
	if models(new([]byte)) {
		return nil, fmt.Errorf("%w: there are several models, want 1", blr.ErrShape)
	}
	model := new(tabular.Model[T])
	if err := model.UnmarshalBinary(saved); err != nil {
		return nil, err
	}
	return model, nil
}

// divertRow sends a row to the dead letters if it is to blame for err, and otherwise returns err.
func divertRow[T any](divert bool, row T, err error, bad func(T, string)) error {
	var blamed *tabular.RowError
	if !divert || !errors.As(err, &blamed) {
		return err
	}
	bad(row, err.Error())
	return nil
}

// sumFn sums each bundle of rows. A CombineFn cannot, as it takes no side input.
type sumFn[T any] struct {
	Divert bool

	model *tabular.Model[T] // It is the same for every bundle.
	sums  *tabular.Sums[T]
}

// StartBundle forgets the rows of a bundle that failed.
func (f *sumFn[T]) StartBundle(func(*[]byte) bool, func([]byte), func(T, string)) { f.sums = nil }

func (f *sumFn[T]) ProcessElement(row T, models func(*[]byte) bool, _ func([]byte), bad func(T, string)) (err error) {
	if f.model == nil {
		f.model, err = loadModel[T](models)
	}
	if f.sums == nil && err == nil {
		f.sums, err = f.model.Sums()
	}
	if err != nil {
		return err
	}
	if err := f.sums.Add(row); err != nil {
		return divertRow(f.Divert, row, err, bad)
	}
	return nil
}

func (f *sumFn[T]) FinishBundle(_ func(*[]byte) bool, emit func([]byte), _ func(T, string)) error {
	if f.sums == nil {
		return nil
	}
	saved, err := f.sums.MarshalBinary()
	f.sums = nil
	if err == nil {
		emit(saved)
	}
	return err
}

// anySums load whatever the type of their rows was. Merging and fitting read no row.
type anySums = tabular.Sums[map[string]any]

type mergeSumsFn struct{}

// MergeAccumulators takes no bytes for no sums, as Beam starts from a zero accumulator.
func (*mergeSumsFn) MergeAccumulators(a, b []byte) ([]byte, error) {
	if len(a) == 0 {
		return b, nil
	}
	if len(b) == 0 {
		return a, nil
	}
	var sums, more anySums
	if err := errors.Join(sums.UnmarshalBinary(a), more.UnmarshalBinary(b)); err != nil {
		return nil, err
	}
	if err := sums.Merge(&more); err != nil {
		return nil, err
	}
	return sums.MarshalBinary()
}

func fitSums(_ []byte, merged func(*[]byte) bool) ([]byte, error) {
	var saved []byte
	if !merged(&saved) {
		return nil, fmt.Errorf("%w: no rows to fit: the input is empty", blr.ErrNoData)
	}
	var sums anySums
	if err := sums.UnmarshalBinary(saved); err != nil {
		return nil, err
	}
	model, err := sums.Fit()
	if err != nil {
		return nil, err
	}
	return model.MarshalBinary()
}
