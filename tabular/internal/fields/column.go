package fields

import (
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/blr/blr/internal/check"
)

// A column reads one input.
type column struct {
	plainFloat   bool // a float64 in the row itself
	needsHeap    bool // only readHeap can read it
	start, width int  // its place among a row's values
	plan         *plan
	input        int
	name         string
	role         Role

	mapType reflect.Type // nil for a struct
	key     reflect.Value
	plans   *sync.Map // by the types met in interfaces

	nulls bool // as in Input
	named bool // as in Input
	met   sightings

	levels   *Dictionary
	learning bool        // An unseen level is added to levels.
	unseen   *Dictionary // It numbers the unseen levels of one call, unless it is nil.
}

// sightings are what a column has met while learning.
type sightings struct {
	nullable bool // a value whose reading depends on Input.Nulls
	zeroTime bool
	renamed  bool // a number that prints as some other text
}

var (
	anyPlan    = newPlan(reflect.TypeFor[any](), true)
	floatPlan  = newPlan(reflect.TypeFor[float64](), true)
	intPlan    = newPlan(reflect.TypeFor[int](), true)
	stringPlan = newPlan(reflect.TypeFor[string](), true)
)

func (l *layout) column(in Input) (*column, error) {
	p, err := l.planOf(in)
	if err != nil {
		return nil, err
	}
	c := &column{name: in.Field, role: in.Role, width: in.Width, plan: p, plans: new(sync.Map), nulls: in.Nulls, named: in.Named, levels: NewDictionary(in.Levels)}
	for id, level := range in.Levels {
		if c.levels.ID(level) != id {
			return nil, check.Errorf(check.ErrOption, "field %q has the level %q twice", in.Field, level)
		}
	}
	if !l.isMap() {
		c.needsHeap = p.form == formInterface && !p.isAny() || c.callsString(p) || p.isOpaque() || p.nullable && !p.isDiscrete() || p.hasNullableEntries()
		c.plainFloat = p.form == formFloat && p.size == 8 && len(p.steps) == 0 && c.role == AsNumber && !p.nullable
		return c, nil
	}
	c.mapType = l.typ
	c.key = reflect.ValueOf(in.Field).Convert(l.typ.Key())
	elem := l.typ.Elem()
	c.needsHeap = elem != anyPlan.typ && elem != floatPlan.typ && elem != stringPlan.typ
	return c, nil
}

// callsString reports whether every value needs a call of its String method.
func (c *column) callsString(p *plan) bool { return c.role == AsLabel && p.stringer && !p.isBasic() }

// suits refuses a type that cannot play the column's role.
func (c *column) suits(p *plan) *fault {
	ok, want := p.isNumber() || p.isOpaque(), "a number"
	switch c.role {
	case AsWallClock: // a number does not tell its zone, and so would have another phase
		ok, want = p.form == formTime || p.valuer, "a time, as in training"
	case AsLabel:
		ok, want = p.isScalar() || p.stringer || p.valuer || p.isBytes(), "a label"
		if ok && !c.canMatch(p) {
			ok, want = false, "the type that it had in training, or its text"
		}
	case AsVector:
		ok, want = p.entry != nil, "a slice or array of numbers"
	}
	if ok || p.form == formInterface {
		return nil
	}
	return c.faultf(check.ErrOption, "field %q is of type %v, want %s", c.name, p.typ, want)
}

func (c *column) wrongLength(n int) *fault {
	return c.faultf(check.ErrShape, "field %q has %d entries, want %d", c.name, n, c.width)
}

// read reads from a row that may be on the stack.
func (c *column) read(dst []float64, row unsafe.Pointer) *fault {
	switch {
	case c.mapType == nil:
		at := c.plan.follow(row)
		if at != nil && c.plan.form == formInterface {
			return c.readAny(dst, *(*any)(at))
		}
		if at != nil && c.plan.nullable && c.plan.isNullEnum(at) {
			return missing(dst)
		}
		return c.store(dst, c.plan, at)
	case c.plan.form == formFloat:
		if v, ok := (*(*map[string]float64)(row))[c.name]; ok {
			return c.store(dst, floatPlan, unsafe.Pointer(&v))
		}
	case c.plan.form == formString:
		if v, ok := (*(*map[string]string)(row))[c.name]; ok {
			return c.store(dst, stringPlan, unsafe.Pointer(&v))
		}
	default:
		return c.readAny(dst, (*(*map[string]any)(row))[c.name])
	}
	return missing(dst)
}

func (c *column) readAny(dst []float64, value any) *fault {
	switch v := value.(type) {
	case float64:
		if c.suits(floatPlan) == nil {
			return c.store(dst, floatPlan, unsafe.Pointer(&v))
		}
	case int:
		if c.suits(intPlan) == nil {
			return c.store(dst, intPlan, unsafe.Pointer(&v))
		}
	case string:
		if c.role == AsLabel {
			return c.store(dst, stringPlan, unsafe.Pointer(&v))
		}
	}
	p, at := c.unbox(reflect.ValueOf(value))
	return c.storeHeap(dst, p, at)
}

// readHeap reads any field, and lets the row escape.
func (c *column) readHeap(dst []float64, row unsafe.Pointer) *fault {
	p, at := c.locate(row)
	return c.storeHeap(dst, p, at)
}

// locate returns the row's value, out of any interface, or a nil address if it is missing.
func (c *column) locate(row unsafe.Pointer) (*plan, unsafe.Pointer) {
	if c.mapType != nil {
		return c.unbox(reflect.NewAt(c.mapType, row).Elem().MapIndex(c.key))
	}
	at := c.plan.follow(row)
	if at != nil && c.plan.form == formInterface {
		return c.unbox(reflect.NewAt(c.plan.typ, at).Elem())
	}
	return c.plan, c.plan.unlessNull(at)
}

// unbox is locate for a value that has no address.
func (c *column) unbox(v reflect.Value) (*plan, unsafe.Pointer) {
	for range maxDepth {
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if !v.IsValid() {
			return nil, nil
		}
		cached, ok := c.plans.Load(v.Type())
		if !ok {
			cached, _ = c.plans.LoadOrStore(v.Type(), newPlan(v.Type(), c.plan.wrappers))
		}
		p, clone := cached.(*plan), reflect.New(v.Type())
		clone.Elem().Set(v)
		at := p.follow(clone.UnsafePointer())
		if at == nil || p.form != formInterface {
			return p, p.unlessNull(at)
		}
		v = reflect.NewAt(p.typ, at).Elem()
	}
	return &plan{typ: v.Type()}, v.Addr().UnsafePointer() // a cycle, which suits no role
}

// storeHeap is store for a value of any type, and lets its address escape.
func (c *column) storeHeap(dst []float64, p *plan, at unsafe.Pointer) *fault {
	if at == nil || p.isNaN(at) {
		return missing(dst)
	}
	if f := c.suits(p); f != nil {
		return f
	}
	switch {
	case c.callsString(p):
		if dst[0] = math.NaN(); !c.isNull(p, at) {
			dst[0] = c.level(p.callString(at))
		}
		return nil
	case p.isOpaque() && c.role != AsVector:
		return c.storeOpaque(dst, p, at)
	case p.hasNullableEntries() && c.role == AsVector:
		return c.storeNullableEntries(dst, p, at)
	}
	return c.store(dst, p, at)
}

// store converts a value that suits the role, or is missing.
func (c *column) store(dst []float64, p *plan, at unsafe.Pointer) (f *fault) {
	switch {
	case at == nil:
		return missing(dst)
	case c.role == AsVector:
		return c.storeVector(dst, p, at)
	case p.isBytes():
		dst[0] = c.bytesLabel(p, at)
		return nil
	case p.form == formString:
		dst[0] = c.label(p, at, 0)
		return nil
	}
	dst[0], f = c.number(p, at)
	if f == nil && c.role == AsLabel && !math.IsNaN(dst[0]) {
		dst[0] = c.label(p, at, dst[0])
	}
	return f
}

func (c *column) storeVector(dst []float64, p *plan, at unsafe.Pointer) (f *fault) {
	first, n := p.entries(at)
	if n != len(dst) {
		return c.wrongLength(n)
	}
	for i := range dst {
		if dst[i], f = c.entry(p.entry, unsafe.Add(first, uintptr(i)*p.stride)); f != nil {
			return c.faultf(f.kind, "entry %d of %s", i, f.cause)
		}
	}
	return nil
}

func (c *column) entry(p *plan, at unsafe.Pointer) (float64, *fault) {
	if at = p.follow(at); at != nil && p.form == formInterface {
		p, at = c.unbox(reflect.ValueOf(*(*any)(at)))
	}
	switch {
	case at == nil:
		return math.NaN(), nil
	case !p.isNumber():
		return 0, c.faultf(check.ErrOption, "field %q is of type %v, want a number or a time.Time", c.name, p.typ)
	}
	return c.number(p, at)
}

func (c *column) number(p *plan, at unsafe.Pointer) (float64, *fault) {
	if p.form == formTime {
		isZero := p.isZeroTime(at)
		if c.learning {
			c.met.nullable, c.met.zeroTime = true, c.met.zeroTime || isZero
		}
		if isZero && c.nulls {
			return math.NaN(), nil
		}
	}
	v, ok := p.number(at, c.role == AsWallClock)
	switch {
	case !ok:
		return 0, c.faultf(check.ErrOption, "field %q is %q, want a number", c.name, *(*string)(at))
	case math.IsInf(v, 0):
		return 0, c.faultf(check.ErrNotFinite, "field %q is %v", c.name, v)
	}
	return v, nil
}

func missing(dst []float64) *fault {
	for i := range dst {
		dst[i] = math.NaN()
	}
	return nil
}
