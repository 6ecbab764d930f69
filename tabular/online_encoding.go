package tabular

import (
	"cmp"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/tabular/internal/online"
)

const savedOnlineName = "tabular.Online"

// onlineRecord is a saved [Online]; docs/format.md describes it. It starts at version 4, as its sums do.
type onlineRecord struct {
	Fitted modelRecord   `json:"fitted"`
	State  online.Record `json:"state,omitzero" since:"4"`
}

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
	fitted, state := *o.fitted.core, o.state.Record()
	fitted.training = fitted.widened()
	o.mu.RUnlock()
	data, err := encode(savedOnlineName, &onlineRecord{*fitted.record(), state})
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
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream = loaded
	return nil
}

func decodeStream[T any](decode decoder, data []byte) (s stream[T], err error) {
	var r onlineRecord
	if err := decode(savedOnlineName, data, &r); err != nil {
		return s, err
	}
	c, err := r.Fitted.load()
	if err != nil {
		return s, err
	}
	state, err := r.State.Load(c.mean, c.Inputs, c.Family.IsDiscrete())
	if err = cmp.Or(err, c.checkTimeless()); err != nil {
		return s, err
	}
	return newStream[T](c, state)
}
