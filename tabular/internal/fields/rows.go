package fields

import "iter"

// A Source is some rows, whatever their type. Each method reaches them only by passes
// from the first to the last, which an iterator can serve.
type Source interface {
	// Len returns the number of rows.
	Len() int
	// Indices yields the index by which the caller knows each row.
	Indices() iter.Seq[int]
	// Where returns the rows whose indices keep accepts.
	Where(keep func(index int) bool) Source

	Fields() (Schema, error)
	Survey(field Field) (Survey, error)
	Learn(inputs Inputs) (table []float64, err error)
}

// Rows is the [Source] of rows of one type.
type Rows[T any] struct {
	count int
	all   iter.Seq2[int, *T] // each row, with its index
}

// Slice returns the rows of a slice.
func Slice[T any](rows []T) Rows[T] {
	return Rows[T]{len(rows), func(yield func(int, *T) bool) {
		for i := range rows {
			if !yield(i, &rows[i]) {
				return
			}
		}
	}}
}

func (r Rows[T]) Len() int { return r.count }

func (r Rows[T]) Indices() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.all(func(i int, _ *T) bool { return yield(i) })
	}
}

func (r Rows[T]) Where(keep func(index int) bool) Source {
	kept := Rows[T]{all: func(yield func(int, *T) bool) {
		r.all(func(i int, row *T) bool { return !keep(i) || yield(i, row) })
	}}
	for range kept.all {
		kept.count++
	}
	return kept
}

// Indexed returns so many rows, each of which has the index by which the caller knows it. The indices must rise.
func Indexed[T any](count int, at func(k int) (index int, row *T)) Rows[T] {
	return Rows[T]{count, func(yield func(int, *T) bool) {
		for k := 0; k < count && yield(at(k)); k++ {
		}
	}}
}
