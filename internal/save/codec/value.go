package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"
)

var errNotFinite = errors.New("a number is NaN or Inf")

type writer struct {
	version int
	forJSON bool // which would alter a string that is not UTF-8
}

func (w writer) appendValue(data []byte, l *layout, v reflect.Value) (_ []byte, err error) {
	switch l.kind {
	case reflect.Bool:
		return appendBool(data, v.Bool()), nil
	case reflect.Int:
		if n := v.Int(); n != int64(int32(n)) && w.version >= compactVersion {
			return nil, errRange
		}
		return order.AppendUint64(data, uint64(v.Int()))[:len(data)+intSize(w.version)], nil
	case reflect.Float64:
		return appendFloats(data, v.Float())
	case reflect.String:
		if w.forJSON && !utf8.ValidString(v.String()) {
			return nil, fmt.Errorf("the text %.40q is not valid UTF-8, which JSON needs", v.String())
		}
		return append(order.AppendUint64(data, uint64(v.Len())), v.String()...), nil
	case reflect.Pointer:
		data = appendBool(data, !v.IsNil())
		if v.IsNil() {
			return data, nil
		}
		return w.appendValue(data, l.elem, v.Elem())
	case reflect.Slice:
		data = order.AppendUint64(data, uint64(v.Len()))
		if floats, ok := v.Interface().([]float64); ok {
			return w.appendList(data, floats)
		}
		for i := 0; i < v.Len() && err == nil; i++ {
			data, err = w.appendValue(data, l.elem, v.Index(i))
		}
		return data, err
	}
	for i, f := range l.fields {
		if f.since <= w.version && err == nil {
			data, err = w.appendValue(data, f.layout, v.Field(i))
		}
	}
	return data, err
}

func appendBool(data []byte, b bool) []byte {
	if b {
		return append(data, 1)
	}
	return append(data, 0)
}

// compactVersion is the first in which an integer takes four bytes, and so does each number of a list that float32 can hold.
const compactVersion = 5

func intSize(version int) int {
	if version >= compactVersion {
		return 4
	}
	return 8
}

func (w writer) appendList(data []byte, values []float64) ([]byte, error) {
	if w.version < compactVersion || len(values) == 0 {
		return appendFloats(data, values...)
	}
	isSingle := !slices.ContainsFunc(values, func(v float64) bool { return float64(float32(v)) != v || math.IsInf(v, 0) })
	data = appendBool(data, isSingle)
	if !isSingle {
		return appendFloats(data, values...)
	}
	for _, v := range values {
		data = order.AppendUint32(data, math.Float32bits(float32(cmp.Or(v, 0))))
	}
	return data, nil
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
	rest    []byte
	version int
	err     error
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
	return r.finite(math.Float64frombits(r.uint(8)))
}

func (r *reader) single() float64 {
	return r.finite(float64(math.Float32frombits(uint32(r.uint(4)))))
}

func (r *reader) finite(v float64) float64 {
	r.require(!math.IsNaN(v) && !math.IsInf(v, 0), errNotFinite)
	return v
}

// length believes a count of entries only if their bytes are there, so that
// reading allocates in proportion to what it was given.
func (r *reader) length(entrySize int) int {
	if n := r.uint(8); r.require(n <= uint64(len(r.rest)/entrySize), errShort) {
		return int(n)
	}
	return 0
}

func (r *reader) list(l *layout, v reflect.Value) {
	floats, isFloats := v.Addr().Interface().(*[]float64)
	isCompact := isFloats && r.version >= compactVersion
	size := l.elem.minSize(r.version)
	if isCompact {
		size /= 2
	}
	n := r.length(size)
	v.Grow(n)
	v.SetLen(n)
	v.SetCap(n)
	if isFloats {
		read := r.float
		if isCompact && n > 0 && r.bool() {
			read = r.single
		}
		for i := range *floats {
			(*floats)[i] = read()
		}
		return
	}
	for i := 0; i < n && r.err == nil; i++ {
		r.value(l.elem, v.Index(i))
	}
}

// value fills v, which must be zero.
func (r *reader) value(l *layout, v reflect.Value) {
	switch l.kind {
	case reflect.Bool:
		v.SetBool(r.bool())
	case reflect.Int:
		n := int64(r.uint(intSize(r.version)))
		if r.require(n == int64(int32(n)) || r.version >= compactVersion, errRange) {
			v.SetInt(int64(int32(n)))
		}
	case reflect.Float64:
		v.SetFloat(r.float())
	case reflect.Pointer:
		if r.bool() {
			v.Set(reflect.New(v.Type().Elem()))
			r.value(l.elem, v.Elem())
		}
	case reflect.String:
		n := r.length(1)
		v.SetString(string(r.rest[:n]))
		r.rest = r.rest[n:]
	case reflect.Slice:
		r.list(l, v)
	default:
		for i, f := range l.fields {
			if f.since <= r.version {
				r.value(f.layout, v.Field(i))
			}
		}
	}
}
