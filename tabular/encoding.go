package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/tabular/internal/predict"
)

const savedName = "tabular.Model"

// The marshalling methods have value receivers, so that a model held by value
// is not written as {}.

// MarshalBinary implements [encoding.BinaryMarshaler].
func (m Model[T]) MarshalBinary() ([]byte, error) { return m.save(codec.Binary) }

// MarshalJSON implements [encoding/json.Marshaler]. A field or level whose name is
// not valid UTF-8 is [blr.ErrFormat]; [Model.MarshalBinary] keeps any name.
func (m Model[T]) MarshalJSON() ([]byte, error) { return m.save(codec.JSON) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. T need not be the type
// that was fitted, nor have the target. Bad data, or a T that lacks an input or has
// it in another kind, is [blr.ErrFormat], and leaves m as it was.
func (m *Model[T]) UnmarshalBinary(data []byte) error { return m.load(codec.FromBinary, data) }

// UnmarshalJSON implements [encoding/json.Unmarshaler], with the rules of
// [Model.UnmarshalBinary].
func (m *Model[T]) UnmarshalJSON(data []byte) error { return m.load(codec.FromJSON, data) }

func (m *Model[T]) save(encode func(name string, record any) ([]byte, error)) ([]byte, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	data, err := encode(savedName, m.core.Record())
	if err != nil {
		return nil, check.Errorf(blr.ErrFormat, "saving the %s: %v", savedName, err)
	}
	return data, nil
}

type decoder func(name string, data []byte, record any) error

// load sets m only once the whole of data has proved good.
func (m *Model[T]) load(decode decoder, data []byte) error {
	if m == nil {
		return check.Errorf(blr.ErrNoData, "the %s to load into is nil", savedName)
	}
	loaded, err := decodeModel[T](decode, data)
	if err != nil {
		return check.Errorf(blr.ErrFormat, "loading the %s: %v", savedName, err)
	}
	*m = *loaded
	return nil
}

func decodeModel[T any](decode decoder, data []byte) (*Model[T], error) {
	var r predict.Record
	if err := decode(savedName, data, &r); err != nil {
		return nil, err
	}
	c, err := r.Load()
	if err != nil {
		return nil, err
	}
	return bind[T](c)
}
