package fields

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"
)

// appendText prints a bool, number or time so that equal values print alike,
// whatever their types.
func (p *plan) appendText(dst []byte, at unsafe.Pointer, v float64) []byte {
	switch p.form {
	case formBool:
		return strconv.AppendBool(dst, v != 0)
	case formInt:
		return strconv.AppendInt(dst, p.int(at), 10)
	case formUint:
		return strconv.AppendUint(dst, p.bits(at), 10)
	case formTime:
		return (*time.Time)(at).UTC().AppendFormat(dst, time.RFC3339Nano)
	case formJSON:
		const mostExact = 1 << 53 // a long id has more digits than a float64 keeps
		whole, fraction, _ := strings.Cut(*(*string)(at), ".")
		if math.Abs(v) >= mostExact && strings.Trim(fraction, "0") == "" && strings.Trim(whole, "-0123456789") == "" {
			return append(dst, whole...)
		}
		return appendFloat(dst, v, 64)
	}
	return appendFloat(dst, v, 8*int(p.size))
}

func appendFloat(dst []byte, v float64, bits int) []byte {
	const small, large = 1e-6, 1e21 // beyond which encoding/json too writes an exponent
	switch size := math.Abs(v); {
	case v == 0:
		return append(dst, '0')
	case size < small || size >= large:
		return strconv.AppendFloat(dst, v, 'g', -1, bits)
	case v == math.Trunc(v): // every digit, as the equal integer has
		return strconv.AppendFloat(dst, v, 'f', 0, 64)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, bits)
}

// maxTexts bounds the memory that a stream of new values can take.
const maxTexts = 1 << 16

// A textCache remembers what String returned for each value of an enum.
type textCache struct {
	sync.RWMutex
	of map[enumValue]string
}

type enumValue struct {
	bits uint64
	text string
}

// enumText returns the String of a value for which isBasic holds.
func (p *plan) enumText(at unsafe.Pointer) string {
	var key enumValue
	if p.form == formString {
		key.text = *(*string)(at)
	} else {
		key.bits = p.bits(at)
	}
	p.texts.RLock()
	text, ok := p.texts.of[key]
	p.texts.RUnlock()
	if ok {
		return text
	}

	clone := reflect.New(p.typ).UnsafePointer()
	if p.form == formString {
		*(*string)(clone) = key.text
	} else {
		copy(unsafe.Slice((*byte)(clone), p.size), unsafe.Slice((*byte)(at), p.size))
	}
	text = p.callString(clone)

	p.texts.Lock()
	defer p.texts.Unlock()
	if p.texts.of == nil {
		p.texts.of = map[enumValue]string{}
	}
	if len(p.texts.of) < maxTexts {
		p.texts.of[key] = text
	}
	return text
}

// callString lets the address escape.
func (p *plan) callString(at unsafe.Pointer) string {
	return reflect.NewAt(p.typ, at).Interface().(fmt.Stringer).String()
}

// label returns the level of a scalar, whose value as a number, if it has one, is v.
func (c *column) label(p *plan, at unsafe.Pointer, v float64) float64 {
	switch {
	case p.stringer:
		return c.level(p.enumText(at))
	case p.form == formString:
		return c.level(*(*string)(at))
	}
	var buffer [64]byte
	text := p.appendText(buffer[:0], at, v)
	return c.level(unsafe.String(unsafe.SliceData(text), len(text)))
}

// level does not keep text, which may lie in a buffer.
func (c *column) level(text string) float64 {
	if i, ok := c.index[text]; ok {
		return float64(i)
	}
	if !c.learning {
		return -1
	}
	level := strings.Clone(text)
	c.index[level] = len(c.levels)
	c.levels = append(c.levels, level)
	return float64(len(c.levels) - 1)
}
