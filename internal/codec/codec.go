// Package codec writes records as binary or JSON, with a type, a version and a
// checksum. docs/format.md describes the bytes.
//
// A record is a struct of float64, int, bool, slices of float64 or bool, and
// other records or pointers to them. Its fields, in order, are the format.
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

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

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

// Binary returns the record, of the named type, as bytes.
func Binary(name string, record any) ([]byte, error) {
	header := order.AppendUint32(append([]byte(magic), name[0]), Version)
	data, err := appendValue(header, reflect.ValueOf(record).Elem())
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
	if err := checkVersion(int64(order.Uint32(data[len(magic)+1:]))); err != nil {
		return err
	}
	body := data[:len(data)-checksumSize]
	if crc32.Checksum(body, castagnoli) != order.Uint32(data[len(body):]) {
		return errDamaged
	}
	if initial := data[len(magic)]; initial != name[0] {
		return fmt.Errorf("the bytes hold another type, marked %q", initial)
	}
	r := reader{rest: body[headerSize:]}
	r.value(reflect.ValueOf(record).Elem())
	if r.err == nil && len(r.rest) > 0 {
		return fmt.Errorf("%d bytes follow the model", len(r.rest))
	}
	return r.err
}

func checkVersion(version int64) error {
	if version < 1 || version > Version {
		return fmt.Errorf("the format is version %d, and this release reads 1 to %d", version, Version)
	}
	return nil
}

// envelope is the JSON form. Its checksum is that of the binary form, so that it
// survives changes of spacing and of the order of keys.
type envelope struct {
	Type     string `json:"type"`
	Version  int64  `json:"version"`
	Checksum string `json:"checksum"`
	Model    any    `json:"model"`
}

func checksum(name string, record any) (string, error) {
	data, err := Binary(name, record)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%08x", order.Uint32(data[len(data)-checksumSize:])), nil
}

// JSON returns the record, of the named type, as JSON.
func JSON(name string, record any) ([]byte, error) {
	sum, err := checksum(name, record)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{magic + "." + name, Version, sum, record})
}

// FromJSON reads what [JSON] wrote.
func FromJSON(name string, data []byte, record any) error {
	e := envelope{Model: new(json.RawMessage)}
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type != magic+"."+name {
		return fmt.Errorf("the JSON holds the type %.40q", e.Type)
	}
	if err := checkVersion(e.Version); err != nil {
		return err
	}
	e.Model = record
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&e); err != nil {
		return err
	}
	if sum, err := checksum(name, record); err != nil || sum != e.Checksum || e.Model == nil {
		return errDamaged
	}
	return nil
}
