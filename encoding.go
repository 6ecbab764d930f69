package blr

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/internal/save/record"
)

// The marshalling methods have value receivers, so that a model held by value
// is not written as {}.

// MarshalBinary implements [encoding.BinaryMarshaler].
func (e Estimate) MarshalBinary() ([]byte, error) { return save(codec.Binary, "Estimate", e.record) }

// MarshalJSON implements [encoding/json.Marshaler].
func (e Estimate) MarshalJSON() ([]byte, error) { return save(codec.JSON, "Estimate", e.record) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. Bad data is
// [ErrFormat], and leaves e as it was.
func (e *Estimate) UnmarshalBinary(data []byte) error {
	return load(e, codec.FromBinary, "Estimate", data, loadEstimate)
}

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Bad data is
// [ErrFormat], and leaves e as it was.
func (e *Estimate) UnmarshalJSON(data []byte) error {
	return load(e, codec.FromJSON, "Estimate", data, loadEstimate)
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (p Posterior) MarshalBinary() ([]byte, error) { return save(codec.Binary, "Posterior", p.record) }

// MarshalJSON implements [encoding/json.Marshaler].
func (p Posterior) MarshalJSON() ([]byte, error) { return save(codec.JSON, "Posterior", p.record) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. Bad data is
// [ErrFormat], and leaves p as it was.
func (p *Posterior) UnmarshalBinary(data []byte) error {
	return load(p, codec.FromBinary, "Posterior", data, loadPosterior)
}

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Bad data is
// [ErrFormat], and leaves p as it was.
func (p *Posterior) UnmarshalJSON(data []byte) error {
	return load(p, codec.FromJSON, "Posterior", data, loadPosterior)
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s Stats) MarshalBinary() ([]byte, error) { return save(codec.Binary, "Stats", s.record) }

// MarshalJSON implements [encoding/json.Marshaler].
func (s Stats) MarshalJSON() ([]byte, error) { return save(codec.JSON, "Stats", s.record) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. Bad data is
// [ErrFormat], and leaves s as it was.
func (s *Stats) UnmarshalBinary(data []byte) error {
	return load(s, codec.FromBinary, "Stats", data, loadStats)
}

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Bad data is
// [ErrFormat], and leaves s as it was.
func (s *Stats) UnmarshalJSON(data []byte) error {
	return load(s, codec.FromJSON, "Stats", data, loadStats)
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (o Online) MarshalBinary() ([]byte, error) { return save(codec.Binary, "Online", o.record) }

// MarshalJSON implements [encoding/json.Marshaler].
func (o Online) MarshalJSON() ([]byte, error) { return save(codec.JSON, "Online", o.record) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. Bad data is
// [ErrFormat], and leaves o as it was.
func (o *Online) UnmarshalBinary(data []byte) error { return o.load(codec.FromBinary, data) }

// UnmarshalJSON implements [encoding/json.Unmarshaler]. Bad data is
// [ErrFormat], and leaves o as it was.
func (o *Online) UnmarshalJSON(data []byte) error { return o.load(codec.FromJSON, data) }

// load replaces the state under its lock, so that a model in use can be reloaded.
func (o *Online) load(decode decoder, data []byte) error {
	if o == nil || o.shared == nil {
		return load(o, decode, "Online", data, loadOnline)
	}
	var loaded Online
	if err := loaded.load(decode, data); err != nil {
		return err
	}
	o.shared.Lock()
	defer o.shared.Unlock()
	o.shared.Tracker = loaded.shared.Tracker
	return nil
}

type (
	encoder func(name string, record any) ([]byte, error)
	decoder func(name string, data []byte, record any) error
)

func save[Record any](encode encoder, name string, toRecord func() (*Record, error)) ([]byte, error) {
	r, err := toRecord()
	if err != nil {
		return nil, err
	}
	data, err := encode(name, r)
	if err != nil {
		return nil, check.Errorf(ErrNotFinite, "saving the %s: %v", name, err)
	}
	return data, nil
}

// load sets dst only once the whole of data has proved good.
func load[Model, Record any](dst *Model, decode decoder, name string, data []byte, fromRecord func(*record.Loader, *Record) Model) error {
	if dst == nil {
		return check.Errorf(ErrNoData, "the %s to load into is nil", name)
	}
	var loaded Model
	r := new(Record)
	loader := record.Loader{Err: decode(name, data, r)}
	if loader.Err == nil {
		loaded = fromRecord(&loader, r)
	}
	if loader.Err != nil {
		return check.Errorf(ErrFormat, "loading the %s: %v", name, loader.Err)
	}
	*dst = loaded
	return nil
}

// Each type turns into its record, and back. What a loader returns is good only
// if it has noted no error.

func (e *Estimate) record() (*record.Estimate, error) {
	if e.slope.Len() == 0 {
		return nil, check.ErrNotFitted
	}
	return &record.Estimate{Intercept: e.intercept, Offset: record.OfNumber(e.offset), Slope: record.OfVector(e.slope), NoiseVar: e.noiseVar}, nil
}

func loadEstimate(l *record.Loader, r *record.Estimate) Estimate {
	l.Require(r.NoiseVar >= 0, "noiseVar")
	c := l.Coefficients(r.Intercept, r.Offset, r.Slope)
	return Estimate{offset: c.Offset, slope: c.Slope, intercept: r.Intercept, noiseVar: r.NoiseVar}
}

func (p *Posterior) record() (*record.Posterior, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	return record.OfSolution(p.state().Solution), nil
}

func loadPosterior(l *record.Loader, r *record.Posterior) Posterior {
	sol := l.Solution(r)
	if l.Err != nil {
		return Posterior{}
	}
	return *model.Wrap[Posterior](model.Loaded(sol))
}

func (s *Stats) record() (*record.Stats, error) { return record.OfStats(s.sums), nil }

func loadStats(l *record.Loader, r *record.Stats) Stats { return Stats{l.Stats(r)} }

func (o *Online) record() (*record.Online, error) {
	s, err := o.write()
	if err != nil {
		return nil, err
	}
	defer s.Unlock()
	s.Checkpoint()
	return record.OfTracker(s.Tracker), nil
}

func loadOnline(l *record.Loader, r *record.Online) Online { return *newOnline(l.Tracker(r)) }
