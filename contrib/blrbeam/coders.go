package blrbeam

import (
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/blr/blr"
)

// Beam ignores MarshalBinary, and without a coder would deliver zero values. It
// finds a coder's functions by name, so they cannot be generic or closures.
func init() {
	beam.RegisterCoder(statsType, encodeStats, decodeStats)
	beam.RegisterCoder(posteriorType, encodePosterior, decodePosterior)
	beam.RegisterCoder(accumulatorType, encodeAccumulator, decodeAccumulator)
	beam.RegisterType(rowType)
	beam.RegisterType(reflect.TypeFor[Predicted]())
	beam.RegisterType(reflect.TypeFor[Rejected]())
}

var (
	rowType         = reflect.TypeFor[Row]()
	statsType       = reflect.TypeFor[*blr.Stats]()
	posteriorType   = reflect.TypeFor[*blr.Posterior]()
	accumulatorType = reflect.TypeFor[*accumulator]()
)

func encodeStats(s *blr.Stats) ([]byte, error) {
	if s == nil {
		return nil, fmt.Errorf("%w: the Stats is nil", blr.ErrNoData)
	}
	return s.MarshalBinary()
}

func decodeStats(data []byte) (*blr.Stats, error) {
	s := new(blr.Stats)
	return s, s.UnmarshalBinary(data)
}

func encodePosterior(p *blr.Posterior) ([]byte, error) {
	if p == nil {
		return nil, fmt.Errorf("%w: the Posterior is nil", blr.ErrNoData)
	}
	return p.MarshalBinary()
}

func decodePosterior(data []byte) (*blr.Posterior, error) {
	p := new(blr.Posterior)
	return p, p.UnmarshalBinary(data)
}

// An accumulator is encoded as this header, its pending rows, and its Stats.
type accumulatorHeader struct{ Features, PendingRows uint32 }

// encodeAccumulator sends fewer than D pending rows as they are. They are no
// larger than their sums, and can join a batch where they arrive.
func encodeAccumulator(a *accumulator) ([]byte, error) {
	if err := a.flushAt(a.features); err != nil {
		return nil, err
	}
	header := accumulatorHeader{uint32(a.features), uint32(len(a.pending) / a.stride())}
	data, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		return nil, err
	}
	if data, err = binary.Append(data, binary.LittleEndian, a.pending); err != nil {
		return nil, err
	}
	stats, err := a.stats.MarshalBinary()
	return append(data, stats...), err
}

func decodeAccumulator(data []byte) (*accumulator, error) {
	var header accumulatorHeader
	n, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || checkFeatures(int(header.Features)) != nil {
		return nil, errDamagedAccumulator
	}
	data = data[n:]
	a := &accumulator{features: int(header.Features)}
	values := uint64(header.PendingRows) * uint64(a.stride())
	if values > uint64(len(data)/8) {
		return nil, errDamagedAccumulator
	}
	a.pending = make([]float64, values)
	if n, err = binary.Decode(data, binary.LittleEndian, a.pending); err != nil {
		return nil, errDamagedAccumulator
	}
	return a, a.stats.UnmarshalBinary(data[n:])
}

var errDamagedAccumulator = fmt.Errorf("%w: the accumulator is damaged", blr.ErrFormat)
