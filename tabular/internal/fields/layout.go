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
	labels map[string]bool       // the fields whose tag says that they are labels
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
	l.labels = map[string]bool{}
	for _, f := range reflect.VisibleFields(t) {
		if !f.IsExported() || onlyPromotes(f) || isHidden(t, f.Index) {
			continue
		}
		tag := f.Tag.Get("blr")
		if tag != "" && tag != ",label" {
			return nil, check.Errorf(check.ErrOption, `field %q has the tag blr:%q, want blr:"-" or blr:",label"`, f.Name, tag)
		}
		l.fields = append(l.fields, f)
		l.labels[f.Name] = tag != ""
	}
	return l, nil
}

// isHidden reports whether a tag hides a field, or a struct from which it is promoted.
func isHidden(t reflect.Type, index []int) bool {
	for depth := range index {
		if t.FieldByIndex(index[:depth+1]).Tag.Get("blr") == "-" {
			return true
		}
	}
	return false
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
func namesIn[T any](l *layout, rows Rows[T]) ([]string, error) {
	for i, row := range rows.all {
		if l.isNil(addressOf(row)) {
			return nil, errNilRow.inRow(i)
		}
	}
	if !l.isMap() {
		return l.fieldNames(), nil
	}
	keys := map[string]bool{}
	key := reflect.New(l.typ.Key()).Elem()
	for _, row := range rows.all {
		for entry := reflect.ValueOf(*row).MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			keys[key.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

// requireKey refuses a name that is a key of none of the rows, if they are maps.
func requireKey[T any](l *layout, rows Rows[T], name string) error {
	if !l.isMap() {
		return nil
	}
	key := reflect.ValueOf(name).Convert(l.typ.Key())
	for _, row := range rows.all {
		if reflect.ValueOf(*row).MapIndex(key).IsValid() {
			return nil
		}
	}
	names, err := namesIn(l, rows)
	if err != nil {
		return err
	}
	return unknownField(name, names)
}
