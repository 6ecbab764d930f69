package codec

import (
	"errors"
	"math"
	"reflect"
	"slices"
)

var errNotFinite = errors.New("a number is NaN or Inf")

func appendValue(data []byte, v reflect.Value) (_ []byte, err error) {
	switch v.Kind() {
	case reflect.Bool:
		return appendBool(data, v.Bool()), nil
	case reflect.Int:
		return order.AppendUint64(data, uint64(v.Int())), nil
	case reflect.Float64:
		return appendFloats(data, v.Float())
	case reflect.Pointer:
		data = appendBool(data, !v.IsNil())
		if v.IsNil() {
			return data, nil
		}
		return appendValue(data, v.Elem())
	case reflect.Slice:
		data = order.AppendUint64(data, uint64(v.Len()))
		if floats, ok := v.Interface().([]float64); ok {
			return appendFloats(data, floats...)
		}
		for i := range v.Len() {
			data = appendBool(data, v.Index(i).Bool())
		}
		return data, nil
	}
	for i := 0; i < v.NumField() && err == nil; i++ {
		data, err = appendValue(data, v.Field(i))
	}
	return data, err
}

func appendBool(data []byte, b bool) []byte {
	if b {
		return append(data, 1)
	}
	return append(data, 0)
}

func appendFloats(data []byte, values ...float64) ([]byte, error) {
	data = slices.Grow(data, 8*len(values))
	for _, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errNotFinite
		}
		if v == 0 {
			v = 0 // many JSON stores drop the sign of a zero, so it has none
		}
		data = order.AppendUint64(data, math.Float64bits(v))
	}
	return data, nil
}

// reader keeps its first error, and yields zeros from then on.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) require(ok bool, otherwise error) bool {
	if !ok && r.err == nil {
		r.err = otherwise
	}
	return r.err == nil
}

var (
	errShort = errors.New("the model is longer than its bytes")
	errRange = errors.New("a flag or a count is out of range")
)

func (r *reader) uint(size int) uint64 {
	var word [8]byte
	if r.require(len(r.rest) >= size, errShort) {
		r.rest = r.rest[copy(word[:size], r.rest):]
	}
	return order.Uint64(word[:])
}

func (r *reader) bool() bool {
	b := r.uint(1)
	return r.require(b <= 1, errRange) && b == 1
}

func (r *reader) float() float64 {
	v := math.Float64frombits(r.uint(8))
	r.require(!math.IsNaN(v) && !math.IsInf(v, 0), errNotFinite)
	return v
}

// readSlice believes a length only if the bytes are there, so that it never
// allocates more than it was given.
func readSlice[T any](r *reader, size int, next func() T) reflect.Value {
	var values []T
	if n := r.uint(8); r.require(n <= uint64(len(r.rest)/size), errShort) && n > 0 {
		values = make([]T, n)
	}
	for i := range values {
		values[i] = next()
	}
	return reflect.ValueOf(values)
}

func (r *reader) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(r.bool())
	case reflect.Int:
		if n := int64(r.uint(8)); r.require(n == int64(int32(n)), errRange) {
			v.SetInt(n)
		}
	case reflect.Float64:
		v.SetFloat(r.float())
	case reflect.Pointer:
		if r.bool() {
			v.Set(reflect.New(v.Type().Elem()))
			r.value(v.Elem())
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Bool {
			v.Set(readSlice(r, 1, r.bool))
		} else {
			v.Set(readSlice(r, 8, r.float))
		}
	default:
		for i := range v.NumField() {
			r.value(v.Field(i))
		}
	}
}
