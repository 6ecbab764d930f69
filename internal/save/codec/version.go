package codec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

func (l *layout) checkVersion(version int64) error {
	if version < 1 || version > int64(l.newest) {
		return fmt.Errorf("the format is version %d, and this release reads 1 to %d", version, l.newest)
	}
	return nil
}

// lowestVersion returns the first version that holds all of v.
func (l *layout) lowestVersion(v reflect.Value) int {
	version := 1
	switch {
	case l.newest == 1:
	case l.kind == reflect.Pointer && !v.IsNil():
		version = l.elem.lowestVersion(v.Elem())
	case l.kind == reflect.Slice:
		for i := 0; i < v.Len() && version < l.newest; i++ {
			version = max(version, l.elem.lowestVersion(v.Index(i)))
		}
	case l.kind == reflect.Struct:
		for i, f := range l.fields {
			if !isZero(v.Field(i)) {
				version = max(version, f.since, f.lowestVersion(v.Field(i)))
			}
		}
	}
	return version
}

// isZero reports whether v has the bytes of a zero value, as an empty list has.
func isZero(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		return v.Len() == 0
	case reflect.Struct:
		for i := range v.NumField() {
			if !isZero(v.Field(i)) {
				return false
			}
		}
		return true
	}
	return v.IsZero()
}

// upTo returns v with the fields after that version cleared, so that JSON omits
// them: omitzero alone keeps a list that is empty but not nil. It does not change v.
func (l *layout) upTo(version int, v reflect.Value) reflect.Value {
	if l.newest <= version || v.IsZero() {
		return v
	}
	switch l.kind {
	case reflect.Pointer:
		pointer := reflect.New(v.Type().Elem())
		pointer.Elem().Set(l.elem.upTo(version, v.Elem()))
		return pointer
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			list.Index(i).Set(l.elem.upTo(version, v.Index(i)))
		}
		return list
	}
	record := reflect.New(v.Type()).Elem()
	for i, f := range l.fields {
		if f.since <= version {
			record.Field(i).Set(f.upTo(version, v.Field(i)))
		}
	}
	return record
}

// checkKeys refuses JSON with a key from after that version, whatever its value.
func (l *layout) checkKeys(version int, data json.RawMessage) error {
	if l.newest <= version {
		return nil
	}
	switch l.kind {
	case reflect.Pointer:
		return l.elem.checkKeys(version, data)
	case reflect.Slice:
		var list []json.RawMessage
		err := json.Unmarshal(data, &list)
		for i := 0; i < len(list) && err == nil; i++ {
			err = l.elem.checkKeys(version, list[i])
		}
		return err
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	for _, f := range l.fields {
		for key, value := range object {
			if !strings.EqualFold(key, f.key) { // as encoding/json matches them
				continue
			}
			if f.since > version {
				return fmt.Errorf("the key %q belongs to version %d, and the JSON is version %d", key, f.since, version)
			}
			if err := f.checkKeys(version, value); err != nil {
				return err
			}
		}
	}
	return nil
}
