// Package codec writes records as binary or JSON, with a type, a version and a
// checksum. docs/format.md describes the bytes.
//
// A record is a struct of float64, int, bool, string, other records, pointers to
// records, and slices of any of these. Its fields, in order, are the format. One
// that a later version added is tagged `json:"name,omitzero" since:"2"`.
package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
)

const (
	magic        = "blr"
	headerSize   = len(magic) + 1 + 4 // the type's initial, and the version
	checksumSize = 4
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errDamaged = errors.New("the checksum does not match: the bytes are cut short or altered")
)

// Binary returns the record, of the named type, as bytes of the lowest version
// that holds it.
func Binary(name string, record any) ([]byte, error) {
	v, l, err := open(record)
	if err != nil {
		return nil, err
	}
	return writer{version: l.lowestVersion(v)}.seal(name, l, v)
}

// letter marks a type in the binary encoding. No two types may share one.
func letter(name string) byte {
	switch name { // tabular.Model has the t.
	case "tabular.Online":
		return 'o'
	case "tabular.Sums":
		return 's'
	}
	return name[0]
}

// seal returns v between its header and its checksum.
func (w writer) seal(name string, l *layout, v reflect.Value) ([]byte, error) {
	header := order.AppendUint32(append([]byte(magic), letter(name)), uint32(w.version))
	data, err := w.appendValue(header, l, v)
	if err != nil {
		return nil, err
	}
	return order.AppendUint32(data, crc32.Checksum(data, castagnoli)), nil
}

// FromBinary reads what [Binary] wrote.
func FromBinary(name string, data []byte, record any) error {
	if len(data) < headerSize+checksumSize || !bytes.HasPrefix(data, []byte(magic)) {
		return errors.New("the bytes are not a saved model")
	}
	v, l, err := open(record)
	if err != nil {
		return err
	}
	// A version means something only for its own type.
	initial, version := data[len(magic)], order.Uint32(data[len(magic)+1:])
	if err := l.checkVersion(int64(version)); err != nil && initial == letter(name) {
		return err
	}
	body := data[:len(data)-checksumSize]
	if crc32.Checksum(body, castagnoli) != order.Uint32(data[len(body):]) {
		return errDamaged
	}
	if initial != letter(name) {
		return fmt.Errorf("the bytes hold another type, marked %q", initial)
	}
	v.SetZero()
	r := reader{rest: body[headerSize:], version: int(version)}
	r.value(l, v)
	if r.err == nil && len(r.rest) > 0 {
		return fmt.Errorf("%d bytes follow the model", len(r.rest))
	}
	return r.err
}

// envelope is the JSON form. Its checksum is that of the binary form, so that it
// survives changes of spacing and of the order of keys.
type envelope struct {
	Type     string `json:"type"`
	Version  int64  `json:"version"`
	Checksum string `json:"checksum"`
	Model    any    `json:"model"`
}

func checksum(name string, version int, l *layout, v reflect.Value) (string, error) {
	data, err := writer{version: version, forJSON: true}.seal(name, l, v)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%08x", order.Uint32(data[len(data)-checksumSize:])), nil
}

// JSON returns the record, of the named type, as JSON of the lowest version that
// holds it.
func JSON(name string, record any) ([]byte, error) {
	v, l, err := open(record)
	if err != nil {
		return nil, err
	}
	version := l.lowestVersion(v)
	sum, err := checksum(name, version, l, v)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{magic + "." + name, int64(version), sum, l.upTo(version, v).Addr().Interface()})
}

// FromJSON reads what [JSON] wrote, however its numbers have since been spelled.
func FromJSON(name string, data []byte, record any) error {
	v, l, err := open(record)
	if err != nil {
		return err
	}
	err = l.decodeJSON(name, data, v)
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	data, err = respellIntegers(data, l)
	if err != nil {
		return err
	}
	return l.decodeJSON(name, data, v)
}

// decodeJSON is FromJSON for integers that are plain digits.
func (l *layout) decodeJSON(name string, data []byte, v reflect.Value) error {
	var model json.RawMessage
	e := envelope{Model: &model}
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type != magic+"."+name {
		return fmt.Errorf("the JSON holds the type %.40q", e.Type)
	}
	if err := l.checkVersion(e.Version); err != nil {
		return err
	}
	version := int(e.Version)
	v.SetZero()
	e.Model = v.Addr().Interface()
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&e); err != nil {
		return err
	}
	if sum, err := checksum(name, version, l, v); err != nil || sum != e.Checksum || e.Model == nil {
		return errDamaged
	}
	if err := l.checkKeys(version, model); err != nil {
		return err
	}
	if l.lowestVersion(v) > version { // a repeated key hid a later field
		return errDamaged
	}
	return nil
}
