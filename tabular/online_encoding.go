package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/tabular/internal/online"
)

const savedOnlineName = "tabular.Online"

// MarshalBinary implements [encoding.BinaryMarshaler]. Loaded, the model goes on to the bit as this one would.
func (o *Online[T]) MarshalBinary() ([]byte, error) { return o.save(codec.Binary) }

// MarshalJSON implements [encoding/json.Marshaler], with the rules of [Model.MarshalJSON].
func (o *Online[T]) MarshalJSON() ([]byte, error) { return o.save(codec.JSON) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler], with the rules of
// [Model.UnmarshalBinary]. Only [Online.Add] needs T to have the target.
func (o *Online[T]) UnmarshalBinary(data []byte) error { return o.load(codec.FromBinary, data) }

// UnmarshalJSON implements [encoding/json.Unmarshaler], with the rules of [Online.UnmarshalBinary].
func (o *Online[T]) UnmarshalJSON(data []byte) error { return o.load(codec.FromJSON, data) }

func (o *Online[T]) save(encode func(name string, record any) ([]byte, error)) ([]byte, error) {
	if err := o.lockToRead(); err != nil {
		return nil, err
	}
	record := o.state.Record()
	o.mu.RUnlock()
	data, err := encode(savedOnlineName, record)
	if err != nil {
		return nil, check.Errorf(blr.ErrFormat, "saving the %s: %v", savedOnlineName, err)
	}
	return data, nil
}

// load sets o only once the whole of data has proved good.
func (o *Online[T]) load(decode decoder, data []byte) error {
	if o == nil {
		return check.Errorf(blr.ErrNoData, "the %s to load into is nil", savedOnlineName)
	}
	loaded, err := decodeStream[T](decode, data)
	if err != nil {
		return check.Errorf(blr.ErrFormat, "loading the %s: %v", savedOnlineName, err)
	}
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream = loaded
	return nil
}

func decodeStream[T any](decode decoder, data []byte) (s stream[T], err error) {
	var r online.Record
	if err := decode(savedOnlineName, data, &r); err != nil {
		return s, err
	}
	fitted, err := r.Fitted.Load()
	if err != nil {
		return s, err
	}
	return newStream[T](fitted, r.Load)
}
