package fields

import (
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
func NewReader[T any](inputs Inputs) (*Reader[T], error) {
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
			return nil, f.inType()
		}
		if c.plan.form == formArray && c.role == AsVector && c.plan.typ.Len() != in.Width {
			return nil, c.wrongLength(c.plan.typ.Len()).inType()
		}
		c.input = i
		c.start = r.width
		r.columns = append(r.columns, c)
		r.width += in.Width
	}
	return r, nil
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

// Dictionaries returns the levels that r reads, for each place. A place that is no label has none.
// No call of r may run beside a change to them.
func (r *Reader[T]) Dictionaries() (all []*Dictionary) {
	for _, c := range r.columns {
		all = append(all, slices.Repeat([]*Dictionary{c.levels}, c.width)...)
	}
	return all
}

// A Group reads the rows of one call, and gives each of their unseen levels an ID of its own.
type Group[T any] struct {
	shared *Reader[T]
	own    *Reader[T] // It is made at the first unseen level, which most calls never meet.
}

// Group starts a call.
func (r *Reader[T]) Group() Group[T] { return Group[T]{shared: r} }

// Read is [Reader.Read].
func (g *Group[T]) Read(dst []float64, row *T) error {
	if g.own == nil {
		err := g.shared.Read(dst, row)
		isUnseen := func(c *column) bool { return c.role == AsLabel && dst[c.start] < 0 }
		if err != nil || !slices.ContainsFunc(g.shared.columns, isUnseen) {
			return err
		}
		g.own = &Reader[T]{layout: g.shared.layout, width: g.shared.width}
		for _, c := range g.shared.columns {
			own := *c
			own.unseen = NewDictionary(nil)
			g.own.columns = append(g.own.columns, &own)
		}
	}
	return g.own.Read(dst, row)
}

// UnseenName returns the name of an unseen level that the group has read for an input.
func (g *Group[T]) UnseenName(input int, id float64) string {
	return g.own.columns[input].unseen.Name(Unseen - int(id))
}
