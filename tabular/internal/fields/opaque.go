package fields

import (
	"database/sql/driver"
	"math"
	"reflect"
	"unsafe"

	"github.com/blr/blr/internal/check"
)

// callValue lets the address escape.
func (p *plan) callValue(at unsafe.Pointer) (driver.Value, error) {
	return reflect.NewAt(p.typ, at).Interface().(driver.Valuer).Value()
}

// isNull reports whether a value that has a String is an SQL NULL all the same.
func (c *column) isNull(p *plan, at unsafe.Pointer) bool {
	if !p.valuer || !c.nulls {
		return false
	}
	if c.learning {
		c.met.nullable = true
	}
	return p.givesNil(at)
}

// kindOfValue returns the kind of what a Valuer gives, or Unusable if it gives nothing.
func (c *column) kindOfValue(p *plan, at unsafe.Pointer) Kind {
	value, err := p.callValue(at)
	switch p, at = c.unbox(reflect.ValueOf(value)); {
	case err != nil || at == nil:
		return Unusable
	case p.isBytes():
		return Label
	}
	return p.kind()
}

// storeOpaque stores what a value's Value method gives, or else its String.
func (c *column) storeOpaque(dst []float64, p *plan, at unsafe.Pointer) *fault {
	if !p.valuer {
		return c.storeText(dst, p.callString(at))
	}
	value, err := p.callValue(at)
	if err != nil {
		return c.faultf(check.ErrOption, "the Value method of field %q failed: %v", c.name, err)
	}
	switch inner, at := c.unbox(reflect.ValueOf(value)); {
	case at == nil:
		return missing(dst)
	case inner.valuer:
		return c.faultf(check.ErrOption, "the Value method of field %q gives a %v, want a driver.Value", c.name, inner.typ)
	case c.role == AsNumber && inner.form == formString:
		return c.storeText(dst, *(*string)(at))
	case c.role == AsNumber && inner.isBytes() && inner.form == formSlice:
		return c.storeText(dst, string(*(*[]byte)(at)))
	default:
		return c.storeHeap(dst, inner, at)
	}
}

// storeText stores the number that a decimal prints.
func (c *column) storeText(dst []float64, text string) *fault {
	v, ok := parseNumber(text)
	switch {
	case !ok:
		return c.faultf(check.ErrOption, "field %q is %q, want a number", c.name, text)
	case math.IsInf(v, 0):
		return c.faultf(check.ErrNotFinite, "field %q is %v", c.name, v)
	}
	dst[0] = v
	return nil
}
