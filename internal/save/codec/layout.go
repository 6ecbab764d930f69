package codec

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A layout is what a type and its tags say about the format.
type layout struct {
	kind   reflect.Kind
	elem   *layout // of a pointer or a slice
	fields []field // of a struct
	newest int     // the highest version that any part has
}

type field struct {
	*layout
	key   string // in JSON
	since int    // the first version that has it
}

var layouts sync.Map // by reflect.Type

// open returns the value that record points to, and its layout.
func open(record any) (reflect.Value, *layout, error) {
	v := reflect.ValueOf(record).Elem()
	if l, ok := layouts.Load(v.Type()); ok {
		return v, l.(*layout), nil
	}
	l, err := newLayout(v.Type(), 1, nil)
	if err == nil {
		layouts.Store(v.Type(), l)
	}
	return v, l, err
}

// newLayout describes t, which first appears in version since, within the types outer.
func newLayout(t reflect.Type, since int, outer []reflect.Type) (_ *layout, err error) {
	if slices.Contains(outer, t) { // the bytes would choose how deep reading goes
		return nil, fmt.Errorf("%v contains itself", t)
	}
	outer = append(outer, t)
	l := &layout{kind: t.Kind(), newest: since}
	switch l.kind {
	case reflect.Bool, reflect.Int, reflect.Float64, reflect.String:
	case reflect.Pointer, reflect.Slice:
		if l.elem, err = newLayout(t.Elem(), since, outer); err != nil {
			return nil, err
		}
		if l.kind == reflect.Slice && l.elem.minSize(since) == 0 { // nothing would bound its length
			return nil, fmt.Errorf("the entries of %v take no bytes in version %d", t, since)
		}
		l.newest = l.elem.newest
	case reflect.Struct:
		for i := range t.NumField() {
			f, err := newField(t.Field(i), since, outer)
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", t.Field(i).Name, err)
			}
			l.fields, l.newest = append(l.fields, f), max(l.newest, f.newest)
		}
	default:
		return nil, fmt.Errorf("a record cannot hold %v", t)
	}
	return l, nil
}

func newField(s reflect.StructField, since int, outer []reflect.Type) (f field, err error) {
	tag := strings.Split(s.Tag.Get("json"), ",")
	f = field{key: tag[0], since: since}
	if text, ok := s.Tag.Lookup("since"); ok {
		version, err := strconv.Atoi(text)
		if err != nil || version < 2 {
			return f, fmt.Errorf("since is %q, want a version from 2", text)
		}
		omitted := slices.Contains(tag[1:], "omitzero") || slices.Contains(tag[1:], "omitempty") && s.Type.Kind() != reflect.Struct
		if f.key == "" || !omitted {
			return f, fmt.Errorf("a field of version %d needs a JSON name and omitzero", version)
		}
		f.since = max(since, version)
	}
	if f.key == "" {
		f.key = s.Name
	}
	f.layout, err = newLayout(s.Type, f.since, outer)
	return f, err
}

// minSize returns the fewest bytes that a value takes in that version.
func (l *layout) minSize(version int) (size int) {
	switch l.kind {
	case reflect.Bool, reflect.Pointer:
		return 1
	case reflect.Int:
		return intSize(version)
	case reflect.Struct:
		for _, f := range l.fields {
			if f.since <= version {
				size += f.minSize(version)
			}
		}
		return size
	}
	return 8
}
