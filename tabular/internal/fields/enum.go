package fields

import (
	"reflect"
	"sync"
	"unsafe"
)

// maxCached bounds the memory that a stream of new values can take.
const maxCached = 1 << 16

// An enumCache remembers what a method returned for each value of an enum, so that
// reading a known value allocates nothing.
type enumCache[V any] struct {
	sync.RWMutex
	of map[enumValue]V
}

type enumValue struct {
	bits uint64
	text string
}

// get returns what call makes of a value for which isBasic holds. It passes call a copy, so that at does not escape.
func (c *enumCache[V]) get(p *plan, at unsafe.Pointer, call func(*plan, unsafe.Pointer) V) V {
	var key enumValue
	if p.form == formString {
		key.text = *(*string)(at)
	} else {
		key.bits = p.bits(at)
	}
	c.RLock()
	result, ok := c.of[key]
	c.RUnlock()
	if ok {
		return result
	}

	clone := reflect.New(p.typ).UnsafePointer()
	if p.form == formString {
		*(*string)(clone) = key.text
	} else {
		copy(unsafe.Slice((*byte)(clone), p.size), unsafe.Slice((*byte)(at), p.size))
	}
	result = call(p, clone)

	c.Lock()
	defer c.Unlock()
	if c.of == nil {
		c.of = map[enumValue]V{}
	}
	if len(c.of) < maxCached {
		c.of[key] = result
	}
	return result
}
