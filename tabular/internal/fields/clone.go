package fields

import "reflect"

// Cloner returns a way to copy a row with what it points to, since a source may fill the same map, slice or struct again for each row.
func Cloner[T any]() func(T) T {
	if !hasReferences(reflect.TypeFor[T]()) {
		return func(row T) T { return row }
	}
	return func(row T) T {
		detach(reflect.ValueOf(&row).Elem(), 0)
		return row
	}
}

func hasReferences(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface:
		return true
	case reflect.Array:
		return hasReferences(t.Elem())
	case reflect.Struct:
		for k := range t.NumField() {
			if isRead(t.Field(k)) && hasReferences(t.Field(k).Type) {
				return true
			}
		}
	}
	return false
}

func isRead(f reflect.StructField) bool {
	return (f.IsExported() || f.Anonymous) && f.Tag.Get("blr") != "-"
}

// detach replaces what the exported parts of v point to by copies. It goes no deeper than a field can lie.
func detach(v reflect.Value, depth int) {
	const deepest = 4
	kind := v.Kind()
	switch {
	case depth > deepest || !hasReferences(v.Type()):
	case kind == reflect.Struct:
		for k := range v.NumField() {
			if isRead(v.Type().Field(k)) && v.Field(k).Kind() != reflect.Map { // A map in a field is never read, and may be large and shared.
				detach(v.Field(k), depth)
			}
		}
	case kind == reflect.Array:
		for k := range v.Len() {
			detach(v.Index(k), depth)
		}
	case !v.CanSet() || v.IsNil():
	case kind == reflect.Pointer:
		v.Set(detached(v.Elem(), depth+1).Addr())
	case kind == reflect.Interface:
		v.Set(detached(v.Elem(), depth))
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
	case kind == reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, detached(value, depth+1))
		}
		v.Set(copied)
	}
}

func detached(v reflect.Value, depth int) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	detach(copied, depth)
	return copied
}
