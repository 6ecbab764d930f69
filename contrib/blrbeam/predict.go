package blrbeam

import (
	"fmt"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/blr/blr"
)

func init() {
	register.DoFn5x1[beam.X, Row, []*blr.Posterior, func(beam.X, Predicted), func(beam.X, Rejected), error](&predictFn{})
	register.DoFn6x1[beam.Window, beam.X, Row, func(beam.X) func(**blr.Posterior) bool, func(beam.X, Predicted), func(beam.X, Rejected), error](&predictPerKeyFn{})
	register.Emitter2[beam.X, Predicted]()
	register.Iter1[*blr.Posterior]()
}

// Predicted is a row with the prediction at its X.
type Predicted struct {
	// Row is the input, whose Y and Weight are passed on unread.
	Row Row
	// Prediction is for a new observation of weight 1.
	Prediction blr.Prediction
}

// Predict applies one model to every row. The side input posterior is a
// PCollection<*blr.Posterior>, as from [Fit]. A PCollection<Row> gives a
// PCollection<Predicted>, and a PCollection<KV<K, Row>> keeps its keys, which
// may thus identify the rows. No rows give no predictions.
//
// A row that [blr.Posterior.Predict] refuses fails the job or goes to
// [DeadLetter]. The job always fails if a row's window has no model, or several.
func Predict(s beam.Scope, posterior, rows beam.PCollection, opts ...Option) (beam.PCollection, error) {
	keyed := isKeyed(rows)
	if err := checkCollection(s, "posterior", posterior, posteriorType, false); err != nil {
		return beam.PCollection{}, err
	}
	if err := checkCollection(s, "rows", rows, rowType, keyed); err != nil {
		return beam.PCollection{}, err
	}
	rej, err := newRejects(opts, keyed)
	if err != nil {
		return beam.PCollection{}, err
	}
	return predict(s.Scope("blrbeam.Predict"), &predictFn{Rejects: rej}, posterior, rows, rej)
}

// PredictPerKey applies to each row of a PCollection<KV<K, Row>> the model of
// its key, and returns a PCollection<KV<K, Predicted>>. The side input
// posteriors is a PCollection<KV<K, *blr.Posterior>>, as from [FitPerKey].
//
// A row that [blr.Posterior.Predict] refuses, or whose key has no model, fails
// the job or goes to [DeadLetter]. The job always fails if its key has several.
func PredictPerKey(s beam.Scope, posteriors, rows beam.PCollection, opts ...Option) (beam.PCollection, error) {
	if err := checkCollection(s, "posteriors", posteriors, posteriorType, true); err != nil {
		return beam.PCollection{}, err
	}
	if err := checkCollection(s, "rows", rows, rowType, true); err != nil {
		return beam.PCollection{}, err
	}
	key := keyType(rows)
	if key != keyType(posteriors) {
		return beam.PCollection{}, fmt.Errorf("%w: rows has keys of type %v, and posteriors of type %v", blr.ErrShape, key, keyType(posteriors))
	}
	rej, err := newRejects(opts, true)
	if err != nil {
		return beam.PCollection{}, err
	}
	fn := &predictPerKeyFn{Key: beam.EncodedType{T: key}, Rejects: rej}
	return predict(s.Scope("blrbeam.PredictPerKey"), fn, posteriors, rows, rej)
}

func predict(s beam.Scope, fn any, posteriors, rows beam.PCollection, rej rejects) (beam.PCollection, error) {
	out, err := beam.TryParDo(s, fn, ensureKeys(s, rows, rej.Keyed), beam.SideInput{Input: posteriors})
	if err != nil {
		return beam.PCollection{}, fmt.Errorf("%w: the models do not suit the rows: %w", blr.ErrShape, err)
	}
	rej.deliver(s, out[1])
	return restoreKeys(s, out[0], rej.Keyed), nil
}

func predictRow(p *blr.Posterior, key beam.X, row Row, rej rejects, good func(beam.X, Predicted), bad func(beam.X, Rejected)) error {
	prediction, err := p.Predict(row.X)
	if err != nil {
		return rej.reject(key, Rejected{Row: row}, err, bad)
	}
	good(key, Predicted{Row: row, Prediction: prediction})
	return nil
}

type predictFn struct{ Rejects rejects }

// ProcessElement takes a slice, which Beam decodes once for a run of rows,
// where an iterator would decode the model for each.
func (f *predictFn) ProcessElement(key beam.X, row Row, posteriors []*blr.Posterior, good func(beam.X, Predicted), bad func(beam.X, Rejected)) error {
	switch len(posteriors) {
	case 0:
		return fmt.Errorf("%w: there is no model to predict with", blr.ErrNoData)
	case 1:
		return predictRow(posteriors[0], key, row, f.Rejects, good, bad)
	}
	return fmt.Errorf("%w: there are %d models to predict with, want 1", blr.ErrShape, len(posteriors))
}

// maxCachedValues bounds the models that a predictPerKeyFn keeps decoded, to
// the order of 100 MB.
const maxCachedValues = 1 << 23

type predictPerKeyFn struct {
	Key     beam.EncodedType
	Rejects rejects

	keyEncoder   beam.ElementEncoder
	cache        map[cacheKey]*blr.Posterior // nil for a key without a model
	cachedValues int
}

// A cacheKey holds the key encoded, since not every Beam key is comparable.
type cacheKey struct {
	window beam.Window
	key    string
}

func (f *predictPerKeyFn) Setup() { f.keyEncoder = beam.NewElementEncoder(f.Key.T) }

// StartBundle forgets the models, which a trigger may have replaced.
func (f *predictPerKeyFn) StartBundle(func(beam.X) func(**blr.Posterior) bool, func(beam.X, Predicted), func(beam.X, Rejected)) {
	f.clearCache()
}

func (f *predictPerKeyFn) clearCache() {
	f.cache, f.cachedValues = make(map[cacheKey]*blr.Posterior), 0
}

func (f *predictPerKeyFn) ProcessElement(w beam.Window, key beam.X, row Row, lookUp func(beam.X) func(**blr.Posterior) bool, good func(beam.X, Predicted), bad func(beam.X, Rejected)) error {
	posterior, err := f.posterior(w, key, lookUp)
	switch {
	case err != nil:
		return err
	case posterior == nil:
		return f.Rejects.reject(key, Rejected{Row: row}, fmt.Errorf("%w: the key has no model", blr.ErrNoData), bad)
	}
	return predictRow(posterior, key, row, f.Rejects, good, bad)
}

// posterior returns the model of a key, or nil. Each look-up is a call to the
// runner and a decoding, which cost far more than a prediction.
func (f *predictPerKeyFn) posterior(w beam.Window, key beam.X, lookUp func(beam.X) func(**blr.Posterior) bool) (*blr.Posterior, error) {
	var encoded strings.Builder
	if err := f.keyEncoder.Encode(key, &encoded); err != nil {
		return nil, fmt.Errorf("key %v: %w", key, err)
	}
	at := cacheKey{w, encoded.String()}
	posterior, ok := f.cache[at]
	if ok {
		return posterior, nil
	}
	if next := lookUp(key); next(&posterior) && next(new(*blr.Posterior)) {
		return nil, fmt.Errorf("key %v: %w: the key has several models, want 1", key, blr.ErrShape)
	}
	if f.cachedValues > maxCachedValues {
		f.clearCache()
	}
	f.cache[at] = posterior
	f.cachedValues += footprint(posterior)
	return posterior, nil
}

// footprint is roughly the number of float64 values that caching p takes up.
func footprint(p *blr.Posterior) int {
	const overhead = 256
	if p == nil {
		return overhead
	}
	_, params := p.Dims()
	return overhead + params*params
}
