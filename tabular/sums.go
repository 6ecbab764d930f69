package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/tabular/internal/sums"
)

// Sums are one pass over some rows, under the terms of a model that was fitted to a sample. Shards of the rows can be summed
// apart and merged. The result does not depend on the order of the rows or on how they were sharded, but for rounding.
//
// Under normal noise one pass is exact. Otherwise each pass is one Newton step from the model that made the sums, which
// is shortened where it would overshoot. For successes and counts, [Model.Summary] warns until another pass would change little.
// Knots, centres, the times of a trend, correlations, what fills a gap, and the dispersion and shape of the noise stay as the sample had them.
//
// Sums are not safe for concurrent use. They marshal as binary and JSON, with their model.
type Sums[T any] struct{ typed *sums.Typed[T] }

// Sums returns empty sums. The model is unchanged.
func (m *Model[T]) Sums() (*Sums[T], error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	typed, err := sums.Bind[T](m.core, sums.New)
	if err != nil {
		return nil, err
	}
	return &Sums[T]{typed}, nil
}

func (s *Sums[T]) isMade() bool { return s != nil && s.typed != nil }

// Add adds all of the rows, or none. A new level gets effects of its own, unless its label
// is [Fixed], which is [blr.ErrNoData]. A time well beyond those of a [Trend] is [blr.ErrOption].
func (s *Sums[T]) Add(rows ...T) error {
	if !s.isMade() {
		return check.ErrNotFitted
	}
	return exported(s.typed.AddRows(rows, 0))
}

// Merge adds the rows of other, which must come from the same model or a loaded copy of it. Levels match by name.
func (s *Sums[T]) Merge(other *Sums[T]) error {
	if !s.isMade() || !other.isMade() {
		return check.ErrNotFitted
	}
	return s.typed.Merge(other.typed.Sums)
}

// Fit returns the model of the rows that were added, with the variances learned again. The rows of
// the sample count only if they were added too. Its warnings about the rows are those of the sample.
func (s *Sums[T]) Fit() (*Model[T], error) {
	if !s.isMade() {
		return nil, check.ErrNotFitted
	}
	fitted, err := s.typed.Fit()
	if err != nil {
		return nil, err
	}
	return bind[T](fitted)
}

const savedSumsName = "tabular.Sums"

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s Sums[T]) MarshalBinary() ([]byte, error) { return s.save(codec.Binary) }

// MarshalJSON implements [encoding/json.Marshaler], with the rules of [Model.MarshalJSON].
func (s Sums[T]) MarshalJSON() ([]byte, error) { return s.save(codec.JSON) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler], with the rules of
// [Model.UnmarshalBinary]. Only [Sums.Add] needs T to have the target.
func (s *Sums[T]) UnmarshalBinary(data []byte) error { return s.load(codec.FromBinary, data) }

// UnmarshalJSON implements [encoding/json.Unmarshaler], with the rules of [Sums.UnmarshalBinary].
func (s *Sums[T]) UnmarshalJSON(data []byte) error { return s.load(codec.FromJSON, data) }

func (s *Sums[T]) save(encode func(name string, record any) ([]byte, error)) ([]byte, error) {
	if !s.isMade() {
		return nil, check.ErrNotFitted
	}
	data, err := encode(savedSumsName, s.typed.Record())
	if err != nil {
		return nil, check.Errorf(blr.ErrFormat, "saving the %s: %v", savedSumsName, err)
	}
	return data, nil
}

// load sets s only once the whole of data has proved good.
func (s *Sums[T]) load(decode decoder, data []byte) error {
	if s == nil {
		return check.Errorf(blr.ErrNoData, "the %s to load into is nil", savedSumsName)
	}
	typed, err := decodeSums[T](decode, data)
	if err != nil {
		return check.Errorf(blr.ErrFormat, "loading the %s: %v", savedSumsName, err)
	}
	s.typed = typed
	return nil
}

func decodeSums[T any](decode decoder, data []byte) (*sums.Typed[T], error) {
	var r sums.Record
	if err := decode(savedSumsName, data, &r); err != nil {
		return nil, err
	}
	fitted, err := r.Fitted.Load()
	if err != nil {
		return nil, err
	}
	return sums.Bind[T](fitted, r.Load)
}
