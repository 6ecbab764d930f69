package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/blr/blr/internal/check"
)

// respellIntegers returns valid JSON of a record with its integers in plain digits. JSON has one kind of
// number, so a tool may write 1 as 1.0 or 1e0, which encoding/json refuses for an int. The
// error names the first value that is not of its field's kind.
func respellIntegers(data []byte, record *layout) ([]byte, error) {
	text := &layout{kind: reflect.String}
	whole := &layout{kind: reflect.Struct, fields: []field{
		{key: "type", layout: text},
		{key: "version", layout: &layout{kind: reflect.Int}},
		{key: "checksum", layout: text},
		{key: "model", layout: record},
	}}
	r := respeller{data: data, decoder: json.NewDecoder(bytes.NewReader(data))}
	r.decoder.UseNumber()
	if err := r.value(whole, ""); err != nil {
		return nil, err
	}
	return append(r.out, data[r.copied:]...), nil
}

// A respeller copies JSON while it follows a layout through it.
type respeller struct {
	data    []byte
	decoder *json.Decoder
	out     []byte
	copied  int // the bytes of data that out stands for
}

// kindNames says what JSON holds each kind of value.
var kindNames = map[reflect.Kind]string{
	reflect.Bool:    "true or false",
	reflect.Int:     "an integer",
	reflect.Float64: "a finite number",
	reflect.String:  "a text",
	reflect.Slice:   "a list",
	reflect.Struct:  "an object",
}

// value reads the next value, which lies at a path such as .model.blocks[2].
func (r *respeller) value(l *layout, path string) error {
	for l.kind == reflect.Pointer {
		l = l.elem
	}
	token, err := r.decoder.Token()
	if err != nil || token == nil { // The checksum judges a null.
		return err
	}
	kind, found := describe(token)
	if number, ok := token.(json.Number); ok && l.kind == reflect.Int && r.integer(number) {
		return nil
	}
	switch {
	case kind != l.kind && path == "":
		return fmt.Errorf("the JSON is %s, want an object", found)
	case kind != l.kind:
		return fmt.Errorf("%s is %s, want %s", path[1:], found, kindNames[l.kind])
	case kind == reflect.Slice:
		return r.list(l, path)
	case kind == reflect.Struct:
		return r.object(l, path)
	}
	return nil
}

// describe returns the kind of the value that a token starts, and how an error shows it.
func describe(token json.Token) (reflect.Kind, string) {
	switch token := token.(type) {
	case json.Number:
		if _, err := token.Float64(); err != nil {
			return reflect.Invalid, check.Abridge(token.String())
		}
		return reflect.Float64, check.Abridge(token.String())
	case string:
		return reflect.String, check.Sprintf("%q", token)
	case bool:
		return reflect.Bool, strconv.FormatBool(token)
	}
	if token == json.Delim('[') {
		return reflect.Slice, "a list"
	}
	return reflect.Struct, "an object"
}

// integer respells the number that has just been read, and reports whether it is an integer.
func (r *respeller) integer(number json.Number) bool {
	const mostExact = 1 << 53
	v, err := number.Float64()
	if err != nil || v != math.Trunc(v) || math.Abs(v) > mostExact {
		return false
	}
	end := int(r.decoder.InputOffset())
	r.out = append(r.out, r.data[r.copied:end-len(number)]...)
	r.out = strconv.AppendInt(r.out, int64(v), 10)
	r.copied = end
	return true
}

func (r *respeller) list(l *layout, path string) error {
	for i := 0; r.decoder.More(); i++ {
		if err := r.value(l.elem, path+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	_, err := r.decoder.Token()
	return err
}

func (r *respeller) object(l *layout, path string) error {
	for r.decoder.More() {
		key, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if err := r.member(l, key.(string), path); err != nil {
			return err
		}
	}
	_, err := r.decoder.Token()
	return err
}

// member reads the value of a key. It skips that of an unknown one, which decoding will refuse.
func (r *respeller) member(l *layout, key, path string) error {
	for _, f := range l.fields {
		if strings.EqualFold(key, f.key) { // as encoding/json matches them
			return r.value(f.layout, path+"."+f.key)
		}
	}
	return r.decoder.Decode(new(json.RawMessage))
}
