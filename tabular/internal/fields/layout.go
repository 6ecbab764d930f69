package fields

import (
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/blr/blr/internal/check"
)

// A layout is what the type of the rows says about them.
type layout struct {
	typ    reflect.Type
	fields []reflect.StructField // none for a map
}

func layoutOf[T any]() (*layout, error) {
	l := &layout{typ: reflect.TypeFor[T]()}
	t := l.typ
	if l.isMap() && t.Key().Kind() == reflect.String {
		return l, nil
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil, check.Errorf(check.ErrOption, "a row is of type %v, want a struct, a pointer to one, or a map from string", l.typ)
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() && !onlyPromotes(f) {
			l.fields = append(l.fields, f)
		}
	}
	return l, nil
}

// onlyPromotes reports whether f is an embedded struct that is not a value itself.
func onlyPromotes(f reflect.StructField) bool {
	if !f.Anonymous {
		return false
	}
	p := newPlan(f.Type)
	return p.form == formOther && p.typ.Kind() == reflect.Struct
}

func (l *layout) isMap() bool { return l.typ.Kind() == reflect.Map }

func (l *layout) isNil(row unsafe.Pointer) bool {
	return l.typ.Kind() != reflect.Struct && *(*unsafe.Pointer)(row) == nil
}

// planOf returns the way from a row to its field, or from a map's element to its value.
func (l *layout) planOf(name string) (*plan, error) {
	if l.isMap() {
		return newPlan(l.typ.Elem()), nil
	}
	i := slices.IndexFunc(l.fields, func(f reflect.StructField) bool { return f.Name == name })
	if i < 0 {
		return nil, unknownField(name, l.fieldNames())
	}
	p := &plan{typ: l.typ}
	for _, index := range l.fields[i].Index {
		if p.typ.Kind() == reflect.Pointer {
			p.dereference()
		}
		p.enter(index)
	}
	p.unwrap()
	return p, nil
}

func (l *layout) fieldNames() []string {
	names := make([]string, len(l.fields))
	for i, f := range l.fields {
		names[i] = f.Name
	}
	return names
}

func unknownField(name string, known []string) error {
	return check.Errorf(check.ErrOption, "there is no field %q; the fields are %q", name, known)
}

// namesIn returns the names of the fields of rows, none of which may be nil.
func namesIn[T any](l *layout, rows []T) ([]string, error) {
	for i := range rows {
		if l.isNil(addressOf(&rows[i])) {
			return nil, errNilRow.inRow(i)
		}
	}
	if !l.isMap() {
		return l.fieldNames(), nil
	}
	keys := map[string]bool{}
	key := reflect.New(l.typ.Key()).Elem()
	for _, row := range rows {
		for entry := reflect.ValueOf(row).MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			keys[key.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

// requireKey refuses a name that is a key of none of the rows, if they are maps.
func requireKey[T any](l *layout, rows []T, name string) error {
	if !l.isMap() {
		return nil
	}
	key := reflect.ValueOf(name).Convert(l.typ.Key())
	for _, row := range rows {
		if reflect.ValueOf(row).MapIndex(key).IsValid() {
			return nil
		}
	}
	names, err := namesIn(l, rows)
	if err != nil {
		return err
	}
	return unknownField(name, names)
}
