package fields

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/blr/blr/internal/check"
)

// Reader reads the same inputs from row after row. It is safe for concurrent use.
type Reader[T any] struct {
	layout  *layout
	columns []*column
	width   int
}

// NewReader resolves the inputs' fields in T. It trusts nothing in the inputs,
// which may come from saved bytes.
func NewReader[T any](inputs []Input) (*Reader[T], error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	r := &Reader[T]{layout: l}
	for i, in := range inputs {
		if err := in.validate(check.MaxValues - r.width); err != nil {
			return nil, err
		}
		c, err := l.column(in)
		if err != nil {
			return nil, err
		}
		if f := c.suits(c.plan); f != nil {
			return nil, f.alone()
		}
		if c.plan.form == formArray && c.role == AsVector && c.plan.typ.Len() != in.Width {
			return nil, c.wrongLength(c.plan.typ.Len()).alone()
		}
		c.input, c.start = i, r.width
		r.columns = append(r.columns, c)
		r.width += in.Width
	}
	return r, nil
}

func (in Input) validate(maxWidth int) error {
	switch {
	case in.Role < AsNumber || in.Role > AsVector:
		return check.Errorf(check.ErrOption, "field %q has the unknown role %d", in.Field, in.Role)
	case in.Width < 1 || in.Width > maxWidth || in.Width > 1 && in.Role != AsVector:
		return check.Errorf(check.ErrOption, "field %q cannot have width %d", in.Field, in.Width)
	case len(in.Levels) > 0 && in.Role != AsLabel:
		return check.Errorf(check.ErrOption, "field %q has levels, but is not a label", in.Field)
	}
	return nil
}

// Only returns a reader of just the inputs that keep accepts. It writes them
// to their usual places, and leaves the rest of dst alone.
func (r *Reader[T]) Only(keep func(input int) bool) *Reader[T] {
	only := &Reader[T]{layout: r.layout, width: r.width}
	for _, c := range r.columns {
		if keep(c.input) {
			only.columns = append(only.columns, c)
		}
	}
	return only
}

// Read writes the row's inputs side by side at the start of dst.
func (r *Reader[T]) Read(dst []float64, row *T) error {
	if len(dst) < r.width {
		return check.Len("dst", len(dst), r.width)
	}
	if f := r.read(dst, row); f != nil {
		return f.alone()
	}
	return nil
}

func (r *Reader[T]) read(dst []float64, row *T) *fault {
	at := addressOf(row)
	if at == nil || r.layout.isNil(at) {
		return errNilRow
	}
	var clone *T // for reflection, which would move the caller's row to the heap
	for _, c := range r.columns {
		if c.plainFloat {
			if v := *(*float64)(unsafe.Add(at, c.plan.offset)); !math.IsInf(v, 0) {
				dst[c.start] = v
				continue
			}
		}
		var f *fault
		if out := dst[c.start : c.start+c.width]; c.needsHeap {
			if clone == nil {
				clone = new(T)
				*clone = *row
			}
			f = c.readHeap(out, addressOf(clone))
		} else {
			f = c.read(out, at)
		}
		if f != nil {
			return f
		}
	}
	return nil
}

func addressOf[T any](row *T) unsafe.Pointer { return unsafe.Pointer(row) }

// A fault is an error that does not yet say which row it is in.
type fault struct {
	kind  error
	cause string
}

var errNilRow = &fault{check.ErrNotFinite, "the row is nil"}

func faultf(kind error, format string, args ...any) *fault {
	return &fault{kind, fmt.Sprintf(format, args...)}
}

func (f *fault) alone() error { return check.Errorf(f.kind, "%s", f.cause) }

func (f *fault) inRow(i int) error { return check.Errorf(f.kind, "row %d: %s", i, f.cause) }

// SetLevel makes the label at a place read a name as the given index, or as unseen if that is −1.
// No call of r may run beside it.
func (r *Reader[T]) SetLevel(place int, name string, index int) {
	c := r.labelAt(place)
	if index < 0 {
		delete(c.index, name)
		return
	}
	c.index[name], c.holds[kindOfText(name)] = index, true
}

// Level returns the index of a name for the label at a place, if it has one.
func (r *Reader[T]) Level(place int, name string) (index int, ok bool) {
	index, ok = r.labelAt(place).index[name]
	return index, ok
}

func (r *Reader[T]) labelAt(place int) *column {
	return r.columns[slices.IndexFunc(r.columns, func(c *column) bool { return c.start == place })]
}
