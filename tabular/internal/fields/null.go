package fields

import (
	"math"
	"reflect"
	"slices"
	"unsafe"
)

// unlessNull returns at, or nil if the value there is missing in a way that only its methods show.
// It lets the address escape.
func (p *plan) unlessNull(at unsafe.Pointer) unsafe.Pointer {
	if at == nil || p.nullable && p.givesNil(at) || p.embeds && p.isHollow(at) {
		return nil
	}
	return at
}

// givesNil reports whether a Valuer is an SQL NULL.
func (p *plan) givesNil(at unsafe.Pointer) bool {
	value, err := p.callValue(at)
	return value == nil && err == nil
}

// isNullEnum is givesNil for a discrete value in a row that may be on the stack.
func (p *plan) isNullEnum(at unsafe.Pointer) bool { return p.nulls.get(p, at, (*plan).givesNil) }

func (p *plan) hasNullableEntries() bool { return p.entry != nil && p.entry.nullable }

// storeNullableEntries is storeVector for entries that may be NULL.
func (c *column) storeNullableEntries(dst []float64, p *plan, at unsafe.Pointer) *fault {
	if f := c.storeVector(dst, p, at); f != nil {
		return f
	}
	first, _ := p.entries(at)
	for i := range dst {
		entry := p.entry.follow(unsafe.Add(first, uintptr(i)*p.stride))
		if p.entry.unlessNull(entry) == nil {
			dst[i] = math.NaN()
		}
	}
	return nil
}

// embedsPointer reports whether a struct embeds a pointer or an interface, at any depth.
func embedsPointer(t reflect.Type) bool {
	return slices.ContainsFunc(appendFields(nil, t, nestedField{}, nil), func(f nestedField) bool {
		return f.Anonymous && (f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Interface)
	})
}

// isHollow reports whether a struct has its methods from something that it embeds, and that is nil.
func (p *plan) isHollow(at unsafe.Pointer) (hollow bool) {
	v := reflect.NewAt(p.typ, at).Elem()
	if !embedsNil(v, maxDepth) {
		return false
	}
	if p.wrappers && v.NumField() == 1 && v.Field(0).Kind() != reflect.Struct && v.Field(0).IsNil() {
		return true
	}
	// Reflection cannot tell a promoted method from the struct's own, which may allow for the nil.
	defer func() { hollow = recover() != nil }()
	if p.stringer {
		p.callString(at)
	}
	if p.valuer {
		p.givesNil(at)
	}
	return false
}

// embedsNil reports whether v is nil, or embeds something that is, within so many steps.
func embedsNil(v reflect.Value, steps int) bool {
	if steps == 0 {
		return false
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return v.IsNil() || embedsNil(v.Elem(), steps-1)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Anonymous && embedsNil(v.Field(i), steps-1) {
				return true
			}
		}
	}
	return false
}
