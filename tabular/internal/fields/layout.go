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
	typ     reflect.Type
	members []member // none for a map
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
	var err error
	l.members, err = membersOf(t)
	return l, err
}

func (l *layout) member(name string) (member, bool) {
	i := slices.IndexFunc(l.members, func(m member) bool { return m.name == name })
	if i < 0 {
		return member{}, false
	}
	return l.members[i], true
}

func (l *layout) isMap() bool { return l.typ.Kind() == reflect.Map }

func (l *layout) isNil(row unsafe.Pointer) bool {
	return l.typ.Kind() != reflect.Struct && *(*unsafe.Pointer)(row) == nil
}

// planOf returns the way from a row to its field, or from a map's element to its value.
func (l *layout) planOf(in Input) (*plan, error) {
	if l.isMap() {
		return newPlan(l.typ.Elem(), in.Wrappers), nil
	}
	m, ok := l.member(in.Field)
	if !ok {
		return nil, unknownField(in.Field, l.fieldNames())
	}
	p := &plan{typ: l.typ, wrappers: in.Wrappers}
	for _, index := range m.index {
		if p.typ.Kind() == reflect.Pointer {
			p.dereference()
		}
		p.enter(index)
	}
	p.unwrap()
	return p, nil
}

func (l *layout) fieldNames() []string {
	names := make([]string, len(l.members))
	for i, m := range l.members {
		names[i] = m.name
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
