package fields

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unsafe"
)

// A form is how a value is laid out in memory.
type form int

const (
	formOther form = iota
	formBool
	formInt
	formUint
	formFloat
	formString
	formJSON
	formTime
	formSlice
	formArray
	formInterface
)

// maxDepth bounds the unwrapping of a type or value that refers to itself.
const maxDepth = 16

// A plan leads from an address, through pointers and sql.Null… wrappers, to a
// value. Its methods keep no address that they are given, so rows stay on the stack.
type plan struct {
	steps    []step
	offset   uintptr // of the value, after the steps
	typ      reflect.Type
	size     uintptr
	form     form
	stringer bool  // String gives the label
	valuer   bool  // Value gives the value, as nothing else does
	nullable bool  // Value tells only whether the value is missing
	embeds   bool  // its methods may come from an embedded pointer or interface
	wrappers bool  // as in Input
	entry    *plan // of a slice or array of numbers
	stride   uintptr
	texts    enumCache[string]
	nulls    enumCache[bool]
}

// A step follows the pointer at an offset, or tests the Valid flag there.
type step struct {
	offset uintptr
	isFlag bool
}

func newPlan(t reflect.Type, wrappers bool) *plan {
	p := &plan{typ: t, wrappers: wrappers}
	p.unwrap()
	return p
}

func (p *plan) dereference() {
	p.steps = append(p.steps, step{offset: p.offset})
	p.typ, p.offset = p.typ.Elem(), 0
}

func (p *plan) enter(field int) {
	f := p.typ.Field(field)
	p.typ, p.offset = f.Type, p.offset+f.Offset
}

// unwrap extends the plan to the value inside its type, and describes that value.
func (p *plan) unwrap() {
	p.unwrapScalar()
	if p.form == formSlice || p.form == formArray {
		entry := &plan{typ: p.typ.Elem(), wrappers: p.wrappers}
		entry.unwrapScalar()
		entry.nullable = p.wrappers && hasValueMethod(entry.typ)
		if entry.isNumber() || entry.isAny() {
			p.entry, p.stride = entry, p.typ.Elem().Size()
		}
	}
	p.valuer = !p.isScalar() && (p.entry == nil || p.stringer) && hasValueMethod(p.typ)
	p.nullable = p.wrappers && !p.valuer && hasValueMethod(p.typ)
	p.embeds = p.isOpaque() && embedsPointer(p.typ)
}

func hasValueMethod(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[driver.Valuer]())
}

func (p *plan) unwrapScalar() {
	for range maxDepth {
		if t := p.typ; t.Kind() == reflect.Pointer {
			p.dereference()
		} else if isNullable(t) {
			p.steps = append(p.steps, step{p.offset + t.Field(1).Offset, true})
			p.enter(0)
		} else if p.wrapsValue() {
			p.enter(0)
		} else {
			break
		}
	}
	p.size, p.form = p.typ.Size(), formOf(p.typ)
	p.stringer = p.form != formJSON && p.form != formTime &&
		reflect.PointerTo(p.typ).Implements(reflect.TypeFor[fmt.Stringer]())
}

// nullableValues are the names that database/sql gives to the field beside Valid.
var nullableValues = []string{"V", "Bool", "Byte", "Float64", "Int16", "Int32", "Int64", "String", "Time"}

// isNullable recognises sql.Null[T], sql.NullString and the like, and types defined from them.
func isNullable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && slices.Contains(nullableValues, t.Field(0).Name) &&
		t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

// wrapsValue recognises a struct that only embeds a time or a nullable value.
func (p *plan) wrapsValue() bool {
	if p.typ.Kind() != reflect.Struct || p.typ.NumField() != 1 || !p.typ.Field(0).Anonymous {
		return false
	}
	inner := p.typ.Field(0).Type
	if p.wrappers && inner.Kind() == reflect.Pointer {
		return formOf(inner.Elem()) == formTime
	}
	return isNullable(inner) || formOf(inner) == formTime
}

func formOf(t reflect.Type) form {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[json.Number]():
		return formJSON
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return formTime
	case zero.CanInt():
		return formInt
	case zero.CanUint():
		return formUint
	case zero.CanFloat():
		return formFloat
	}
	return formOfKind[t.Kind()]
}

var formOfKind = map[reflect.Kind]form{
	reflect.Bool:      formBool,
	reflect.String:    formString,
	reflect.Slice:     formSlice,
	reflect.Array:     formArray,
	reflect.Interface: formInterface,
}

// isBasic reports whether the value is a bool, integer, float or string.
func (p *plan) isBasic() bool { return formBool <= p.form && p.form <= formString }

func (p *plan) isDiscrete() bool { return p.isBasic() && p.form != formFloat }

func (p *plan) isScalar() bool { return formBool <= p.form && p.form <= formTime }

func (p *plan) isNumber() bool { return p.isScalar() && p.form != formString }

func (p *plan) isInteger() bool { return p.form == formInt || p.form == formUint }

func (p *plan) isBytes() bool { return p.entry != nil && p.typ.Elem().Kind() == reflect.Uint8 }

// isOpaque reports whether the value may be a number that only its methods can give, as a decimal is.
func (p *plan) isOpaque() bool { return p.valuer || p.stringer && p.form == formOther }

func (p *plan) isZeroTime(at unsafe.Pointer) bool {
	return p.form == formTime && (*time.Time)(at).IsZero()
}

func (p *plan) isAny() bool { return p.form == formInterface && p.typ.NumMethod() == 0 }

func (p *plan) kind() Kind {
	isQuantity := p.form == formFloat || p.typ == reflect.TypeFor[time.Duration]()
	switch {
	case p.form == formTime:
		return Time
	case p.form == formString, p.stringer && !isQuantity, p.valuer:
		return Label
	case p.isNumber():
		return Number
	case p.entry != nil && (p.form == formSlice || p.typ.Len() > 0):
		return Vector
	}
	return Unusable
}

// follow returns the value's address, or nil if the value is missing.
func (p *plan) follow(at unsafe.Pointer) unsafe.Pointer {
	for _, s := range p.steps {
		if at == nil {
			return nil
		}
		if next := unsafe.Add(at, s.offset); !s.isFlag {
			at = *(*unsafe.Pointer)(next)
		} else if !*(*bool)(next) {
			return nil
		}
	}
	if at == nil {
		return nil
	}
	at = unsafe.Add(at, p.offset)
	if p.form == formSlice && *(*[]byte)(at) == nil {
		return nil
	}
	return at
}

// entries returns the first address and the length of a slice or array.
func (p *plan) entries(at unsafe.Pointer) (unsafe.Pointer, int) {
	if p.form == formArray {
		return at, p.typ.Len()
	}
	s := *(*[]byte)(at)
	return unsafe.Pointer(unsafe.SliceData(s)), len(s)
}

// bits returns a bool, integer or float as it is stored.
func (p *plan) bits(at unsafe.Pointer) uint64 {
	switch p.size {
	case 1:
		return uint64(*(*uint8)(at))
	case 2:
		return uint64(*(*uint16)(at))
	case 4:
		return uint64(*(*uint32)(at))
	}
	return *(*uint64)(at)
}

func (p *plan) int(at unsafe.Pointer) int64 {
	unused := 64 - 8*p.size
	return int64(p.bits(at)<<unused) >> unused
}

func (p *plan) float(at unsafe.Pointer) float64 {
	if p.size == 4 {
		return float64(*(*float32)(at))
	}
	return *(*float64)(at)
}

func (p *plan) isNaN(at unsafe.Pointer) bool { return p.form == formFloat && math.IsNaN(p.float(at)) }

// number reads a value for which isNumber holds. Only a json.Number can fail.
func (p *plan) number(at unsafe.Pointer, wallClock bool) (v float64, ok bool) {
	switch p.form {
	case formFloat:
		return p.float(at), true
	case formInt:
		return float64(p.int(at)), true
	case formJSON:
		text := *(*string)(at)
		if text == "" { // as encoding/json leaves it for null or an absent key
			return math.NaN(), true
		}
		v, err := strconv.ParseFloat(text, 64)
		return v, err == nil || math.IsInf(v, 0)
	case formTime:
		t := *(*time.Time)(at)
		seconds := t.Unix()
		if wallClock {
			_, offset := t.Zone()
			seconds += int64(offset)
		}
		return float64(seconds) + float64(t.Nanosecond())/1e9, true
	}
	return float64(p.bits(at)), true
}
