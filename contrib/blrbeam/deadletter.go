package blrbeam

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/blr/blr"
)

// An Option changes how a transform runs.
type Option struct{ deadLetter *beam.PCollection }

// DeadLetter keeps bad rows, and keys or windows that cannot be fitted, from
// failing the job. The transform sets *dst to a collection of what it left out:
// [Rejected], or KV<K, Rejected> if the rows have keys. For [FitTable] and
// [PredictTable] it holds KV<T, string>: each row with its cause.
func DeadLetter(dst *beam.PCollection) Option { return Option{deadLetter: dst} }

// Rejected is an element of the output of [DeadLetter].
type Rejected struct {
	// Row is the row that was left out. It is empty if WholeKey is set. Its X
	// is never nil, which Beam would write as a null that the schema forbids.
	Row Row
	// Cause is the text of the error that would have failed the job.
	Cause string
	// WholeKey reports that no model could be fitted to the rows of this key
	// and window, or under [Fit] to those of this window.
	WholeKey bool
}

// rejects is what a transform does with the things it cannot use. Beam sends
// only exported fields to workers.
type rejects struct {
	Divert bool // to the dead-letter output, instead of failing
	Keyed  bool // the keys are the caller's, and worth naming

	dst *beam.PCollection
}

func newRejects(opts []Option, keyed bool) (rejects, error) {
	r := rejects{Keyed: keyed}
	for i, opt := range opts {
		switch {
		case opt.deadLetter == nil:
			return r, fmt.Errorf("%w: option %d is the zero Option, or DeadLetter(nil)", blr.ErrOption, i)
		case r.Divert:
			return r, fmt.Errorf("%w: DeadLetter is given twice", blr.ErrOption)
		}
		r.Divert, r.dst = true, opt.deadLetter
	}
	return r, nil
}

// reject diverts what, or returns the error that fails the job.
func (r rejects) reject(key beam.X, what Rejected, cause error, emit func(beam.X, Rejected)) error {
	switch {
	case r.Divert:
		what.Cause = cause.Error()
		if what.Row.X == nil {
			what.Row.X = []float64{}
		}
		emit(key, what)
		return nil
	case r.Keyed:
		return fmt.Errorf("key %v: %w", key, cause)
	}
	return cause
}

// deliver hands the dead letters to the caller, if they were asked for.
func (r rejects) deliver(s beam.Scope, rejected ...beam.PCollection) {
	if r.Divert {
		*r.dst = restoreKeys(s, beam.Flatten(s, rejected...), r.Keyed)
	}
}
