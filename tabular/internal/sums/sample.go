package sums

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
)

// SampleRows is the most rows that a first pass draws at random.
const SampleRows = 100_000

// A kept row is a copy, with its index in the source.
type kept[T any] struct {
	index int
	row   T
}

// A reservoir holds an even sample of the rows that it is offered.
type reservoir[T any] struct {
	rows       []kept[T]
	size, seen int
}

func (r *reservoir[T]) offer(rng *rand.Rand, keep func() kept[T]) {
	r.seen++
	if len(r.rows) < r.size {
		r.rows = append(r.rows, keep())
	} else if k := rng.IntN(r.seen); k < r.size {
		r.rows[k] = keep()
	}
}

// A sampler is the first pass. Beside an even sample it keeps the rows that one could miss.
type sampler[T any] struct {
	rng    *rand.Rand
	clone  func(T) T
	target string
	even   reservoir[T]
	// The rest starts once the even sample is full.
	watches       []*watch[T]
	zeros, others reservoir[T] // by their target
	kinds         map[int]kept[T]
	current       T
}

func newSampler[T any](target string, size int) *sampler[T] {
	const ofEachKind = 2000
	s := &sampler[T]{rng: rand.New(rand.NewPCG(1, 1)), clone: fields.Cloner[T](), target: target, kinds: map[int]kept[T]{}}
	s.even.size, s.zeros.size, s.others.size = size, ofEachKind, ofEachKind
	return s
}

func (s *sampler[T]) add(index int, row T) {
	if index == s.even.size {
		s.startWatching()
	}
	s.current = row
	keep := func() kept[T] { return kept[T]{index, s.clone(s.current)} }
	if index >= s.even.size {
		s.watch(&s.current, keep)
	}
	s.even.offer(s.rng, keep)
}

// startWatching takes the fields from the rows so far, and goes over those again. The target's watch is the first.
func (s *sampler[T]) startWatching() {
	schema, _ := sourceOf(s.even.rows).Fields() // The fit will say what is wrong.
	s.watches = []*watch[T]{newWatch[T](fields.Input{Field: s.target, Role: fields.AsNumber})}
	for _, field := range schema {
		switch {
		case field.Name == s.target:
		case field.Kind == fields.Label:
			s.watches = append(s.watches, newWatch[T](fields.Input{Field: field.Name, Role: fields.AsLabel}))
		case field.Kind == fields.Number, field.Kind == fields.Time:
			s.watches = append(s.watches, newWatch[T](fields.Input{Field: field.Name, Role: fields.AsNumber}))
		}
	}
	for k := range s.even.rows {
		s.watch(&s.even.rows[k].row, func() kept[T] { return s.even.rows[k] })
	}
}

func (s *sampler[T]) watch(row *T, keep func() kept[T]) {
	y := s.watches[0].read(row)
	if y == 0 {
		s.zeros.offer(s.rng, keep)
	} else {
		s.others.offer(s.rng, keep)
	}
	// The kinds of value decide which families the target allows. Its extremes would only distort the sample.
	kind := 2 * int(max(-1, min(2, math.Ceil(y))))
	if y != math.Floor(y) {
		kind = -3 - int(max(0, min(1, math.Ceil(y))))
	}
	if _, ok := s.kinds[kind]; !ok {
		s.kinds[kind] = keep()
	}
	s.watches[0].sum += fields.Mix(fields.Mix(0, y), y)
	for _, w := range s.watches[1:] {
		w.see(row, y, keep)
	}
}

// rows returns the sample in the order of the source. If asked, it adds the rows of a target that the even sample has few of.
// It then also returns how far that lifts the log odds of the other targets against 0.
func (s *sampler[T]) rows(withRare bool) (rows []kept[T], lift float64) {
	const few = 500
	rows = slices.Concat(s.even.rows, slices.Collect(maps.Values(s.kinds)))
	for _, w := range s.watches {
		rows = append(rows, w.notable()...)
	}
	share := float64(len(s.even.rows)) / float64(s.even.seen)
	for sign, kind := range map[float64]*reservoir[T]{-1: &s.zeros, 1: &s.others} {
		if expected := share * float64(kind.seen); withRare && kind.seen > 0 && expected < few {
			rows = append(rows, kind.rows...)
			added := float64(len(kind.rows)) / float64(kind.seen)
			lift += sign * math.Log((added+share*(1-added))/share)
		}
	}
	slices.SortFunc(rows, func(a, b kept[T]) int { return a.index - b.index })
	return slices.CompactFunc(rows, func(a, b kept[T]) bool { return a.index == b.index }), lift
}

// isZeroOrOne reports whether no target was anything else.
func (s *sampler[T]) isZeroOrOne() bool {
	_, hasZero := s.kinds[0]
	_, hasOne := s.kinds[2]
	return hasZero && hasOne && len(s.kinds) == 2
}

func sourceOf[T any](rows []kept[T]) fields.Source {
	return fields.Indexed(len(rows), func(k int) (int, *T) { return rows[k].index, &rows[k].row })
}
