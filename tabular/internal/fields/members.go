package fields

import (
	"reflect"
	"slices"

	"github.com/blr/blr/internal/check"
)

// A member is a field of a struct that can be read.
type member struct {
	name    string
	index   []int
	isLabel bool   // by its tag
	partOf  string // as in Field
}

// membersOf returns the exported fields of a struct in order, with those that Go promotes. Where
// Go finds a name ambiguous, each field that has it is known by its path, such as Buyer.Age.
func membersOf(t reflect.Type) (members []member, err error) {
	all := appendFields(nil, t, nestedField{}, nil)
	depths, counts := shallowest(all)
	var whole member // the latest that is no part of another
	for _, f := range all {
		isShadowed := len(f.Index) > depths[f.Name]
		if !f.IsExported() || f.isHidden || isShadowed || onlyPromotes(f.StructField) {
			continue
		}
		tag := f.Tag.Get("blr")
		m := member{name: f.Name, index: f.Index, isLabel: tag != ""}
		if counts[f.Name] > 1 {
			m.name = f.path
		}
		if tag != "" && tag != ",label" {
			return nil, check.Errorf(check.ErrOption, `field %q has the tag blr:%q, want blr:"-" or blr:",label"`, m.name, tag)
		}
		if whole.contains(m) {
			m.partOf = whole.name
		} else {
			whole = m
		}
		members = append(members, m)
	}
	return members, nil
}

func (m member) contains(other member) bool {
	depth := len(m.index)
	return 0 < depth && depth < len(other.index) && slices.Equal(m.index, other.index[:depth])
}

// A nestedField is a field of a struct, or of one that it embeds. Its Index starts from the outermost.
type nestedField struct {
	reflect.StructField
	path     string
	isHidden bool // by its tag, or that of a struct around it
}

// appendFields appends the fields of t, which is the type of parent, each before those that it embeds.
// Unlike [reflect.VisibleFields], it keeps those whose names clash.
func appendFields(all []nestedField, t reflect.Type, parent nestedField, outer []reflect.Type) []nestedField {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return all
	}
	for i := range t.NumField() {
		f := nestedField{StructField: t.Field(i)}
		f.Index = append(slices.Clip(parent.Index), i)
		f.isHidden = parent.isHidden || f.Tag.Get("blr") == "-"
		f.path = f.Name
		if parent.path != "" {
			f.path = parent.path + "." + f.Name
		}
		all = append(all, f)
		if f.Anonymous {
			all = appendFields(all, f.Type, f, append(outer, t))
		}
	}
	return all
}

// shallowest returns the least depth of each name, and how many fields have it there.
func shallowest(all []nestedField) (depths, counts map[string]int) {
	depths, counts = map[string]int{}, map[string]int{}
	for _, f := range all {
		switch depth := len(f.Index); {
		case counts[f.Name] == 0 || depth < depths[f.Name]:
			depths[f.Name] = depth
			counts[f.Name] = 1
		case depth == depths[f.Name]:
			counts[f.Name]++
		}
	}
	return depths, counts
}

// onlyPromotes reports whether f is an embedded struct that is not a value itself. A record may have
// a String or a Value too, but a decimal exports no field, and a driver's type has a Valid flag.
func onlyPromotes(f reflect.StructField) bool {
	if !f.Anonymous {
		return false
	}
	p := newPlan(f.Type, true)
	if p.form != formOther || p.typ.Kind() != reflect.Struct {
		return false
	}
	inner := reflect.VisibleFields(p.typ)
	isValidFlag := func(f reflect.StructField) bool {
		return f.Name == "Valid" && f.Type.Kind() == reflect.Bool && len(f.Index) == 1
	}
	isDecimal := p.isOpaque() && !slices.ContainsFunc(inner, reflect.StructField.IsExported)
	isDriverType := p.valuer && slices.ContainsFunc(inner, isValidFlag)
	return !isDecimal && !isDriverType
}
