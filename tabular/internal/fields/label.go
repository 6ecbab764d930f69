package fields

import (
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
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

// enumText returns the String of a value for which isBasic holds.
func (p *plan) enumText(at unsafe.Pointer) string { return p.texts.get(p, at, (*plan).callString) }

// callString lets the address escape.
func (p *plan) callString(at unsafe.Pointer) string {
	return reflect.NewAt(p.typ, at).Interface().(fmt.Stringer).String()
}

// label returns the level of a scalar, whose value as a number, if it has one, is v.
func (c *column) label(p *plan, at unsafe.Pointer, v float64) float64 {
	var buffer [64]byte
	switch {
	case p.stringer && p.isNumber():
		return c.enumLabel(p, at, v)
	case p.stringer:
		return c.level(p.enumText(at))
	case p.form == formString:
		return c.level(*(*string)(at))
	}
	return c.level(asString(p.appendText(buffer[:0], at, v)))
}

// enumLabel is label for a number with a String method.
func (c *column) enumLabel(p *plan, at unsafe.Pointer, v float64) float64 {
	var buffer [64]byte
	text := p.enumText(at)
	if id := c.levels.ID(text); id != Unseen {
		return float64(id)
	}
	bare := asString(p.appendText(buffer[:0], at, v))
	if c.learning {
		c.met.renamed = c.met.renamed || text != bare
	} else if c.levels.holds[numbers] && !c.levels.holds[words] && !c.named { // The model was fitted to the bare numbers.
		return c.level(bare)
	}
	return c.level(text)
}

// bytesLabel reads bytes as text if they are UTF-8, and otherwise in hex, which JSON can hold.
func (c *column) bytesLabel(p *plan, at unsafe.Pointer) float64 {
	first, n := p.entries(at)
	text := unsafe.Slice((*byte)(first), n)
	if utf8.Valid(text) {
		return c.level(asString(text))
	}
	var buffer [128]byte
	return c.level(asString(hex.AppendEncode(append(buffer[:0], `\x`...), text)))
}

func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// A textKind is the kind of value that prints as some text.
type textKind int

const (
	words textKind = iota
	numbers
	bools
	times
	textKinds
)

func parseNumber(text string) (v float64, ok bool) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return v, err == nil || math.IsInf(v, 0)
}

func kindOfText(text string) textKind {
	if _, ok := parseNumber(text); ok {
		return numbers
	}
	if _, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return times
	}
	if text == "true" || text == "false" {
		return bools
	}
	return words
}

// canMatch reports whether a value of this type could be one of the levels. An int
// cannot if they are the names of an enum, and would pass for an unseen level.
func (c *column) canMatch(p *plan) bool {
	switch {
	case c.learning || c.levels.Fitted() == 0 || p.stringer || !p.isNumber():
		return true
	case p.form == formBool:
		return c.levels.holds[bools]
	case p.form == formTime:
		return c.levels.holds[times]
	}
	return c.levels.holds[numbers] && !c.named
}

// level returns the ID of a level. It does not keep text, which may lie in a buffer.
func (c *column) level(text string) float64 {
	id := c.levels.ID(text)
	switch {
	case id != Unseen:
	case c.learning:
		id = c.levels.Add(strings.Clone(text))
	case c.unseen != nil:
		k := c.unseen.ID(text)
		if k == Unseen {
			k = c.unseen.Add(strings.Clone(text))
		}
		id = Unseen - k
	}
	return float64(id)
}
