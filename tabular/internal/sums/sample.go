package sums

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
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
	rng     *rand.Rand
	clone   func(T) T
	formula *formula.Formula
	even    reservoir[T]
	current T

	// The rest starts once the even sample is full.
	target           *probe[T]
	weight, size     *probe[T] // or nil
	watches          []*watch[T]
	events, failures reservoir[T]
	kinds            map[kind]kept[T]
}

func newSampler[T any](target string, f *formula.Formula, size int) *sampler[T] {
	const rowsPerRare = 50
	s := &sampler[T]{rng: rand.New(rand.NewPCG(1, 1)), clone: fields.Cloner[T](), formula: f, kinds: map[kind]kept[T]{}}
	s.even.size = size
	s.events.size, s.failures.size = size/rowsPerRare+1, size/rowsPerRare+1
	s.target = newProbe[T](target, fields.AsNumber)
	for _, field := range f.Weight {
		s.weight = newProbe[T](field, fields.AsNumber)
	}
	for _, field := range f.Size {
		s.size = newProbe[T](field, fields.AsNumber)
	}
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

// startWatching takes the fields from the rows so far, and goes over those again.
func (s *sampler[T]) startWatching() {
	schema, _ := sourceOf(s.even.rows).Fields() // The fit will say what is wrong.
	for _, field := range schema {
		switch {
		case field.Name == s.target.input.Field:
		case field.Kind == fields.Label:
			s.watches = append(s.watches, newWatch[T](field.Name, fields.AsLabel))
		case field.Kind == fields.Number, field.Kind == fields.Time:
			s.watches = append(s.watches, newWatch[T](field.Name, fields.AsNumber))
		}
	}
	for k := range s.even.rows {
		s.watch(&s.even.rows[k].row, func() kept[T] { return s.even.rows[k] })
	}
}

func (s *sampler[T]) watch(row *T, keep func() kept[T]) {
	y, size := s.target.take(row, 0), 1.0
	if s.size != nil {
		size = s.size.read(row)
	}
	// The fit leaves out an absent row, which so cannot stand for a level or a range.
	isAbsent := size == 0 || s.weight != nil && s.weight.read(row) == 0
	for _, w := range s.watches {
		if isAbsent {
			w.take(row, y)
		} else {
			w.see(s.rng, w.take(row, y), keep)
		}
	}
	if isAbsent {
		return
	}
	if y > 0 {
		s.events.offer(s.rng, keep)
	}
	if y < size {
		s.failures.offer(s.rng, keep)
	}
	k := kindOf(y, size)
	if _, ok := s.kinds[k]; !ok {
		s.kinds[k] = keep()
	}
}

// A kind is what a target says of the families that could fit it. Its extremes would only distort the sample.
type kind int

const (
	notFinite kind = iota
	negative
	zero
	fraction
	short // of its trials
	one
	many
)

func kindOf(y, size float64) kind {
	switch {
	case math.IsNaN(y) || math.IsInf(y, 0):
		return notFinite
	case y < 0:
		return negative
	case y == 0:
		return zero
	case y != math.Floor(y):
		return fraction
	case y < size:
		return short
	case y == 1:
		return one
	}
	return many
}

// A sample is some rows in the order of their source.
type sample[T any] struct {
	rows []kept[T]
	// extra has the indices of the rows that were added for their rare target, and lift is how far those raise the linear predictor.
	extra map[int]bool
	lift  float64
}

// sample ends the first pass.
func (s *sampler[T]) sample() sample[T] {
	share := float64(len(s.even.rows)) / float64(s.even.seen)
	fair := slices.Concat(s.even.rows, slices.Collect(maps.Values(s.kinds)))
	for _, w := range s.watches {
		fair = append(fair, w.notable(share)...)
	}
	rare, sign := s.rare(share)
	drawn := sample[T]{rows: slices.Concat(fair, rare.rows), extra: map[int]bool{}}
	slices.SortFunc(drawn.rows, func(a, b kept[T]) int { return a.index - b.index })
	drawn.rows = slices.CompactFunc(drawn.rows, func(a, b kept[T]) bool { return a.index == b.index })
	if rare.seen == 0 {
		return drawn
	}
	for _, r := range rare.rows {
		drawn.extra[r.index] = true
	}
	for _, r := range fair {
		delete(drawn.extra, r.index)
	}
	added := float64(len(rare.rows)) / float64(rare.seen)
	drawn.lift = sign * math.Log((added+share*(1-added))/share)
	return drawn
}

// rare returns the events or the failures, if the even sample has too few of them, and the way in which they move the fit.
func (s *sampler[T]) rare(share float64) (_ reservoir[T], sign float64) {
	isRare := func(r reservoir[T]) bool { return 4*share*float64(r.seen) < float64(r.size) }
	traits := s.formula.Family.Traits()
	if s.formula.InfersBinary() && s.isZeroOrOne() {
		traits = family.Binomial{Binary: true}.Traits()
	}
	switch {
	case !traits.HasNoise && isRare(s.events):
		return s.events, 1
	case traits.Link == "logit" && isRare(s.failures):
		return s.failures, -1
	}
	return reservoir[T]{}, 0
}

// isZeroOrOne reports whether no target was anything else.
func (s *sampler[T]) isZeroOrOne() bool {
	_, hasZero := s.kinds[zero]
	_, hasOne := s.kinds[one]
	return hasZero && hasOne && len(s.kinds) == 2
}

// probes returns those of the target and of the other fields, as the first pass has left them.
func (s *sampler[T]) probes() []*probe[T] {
	all := []*probe[T]{s.target}
	for _, w := range s.watches {
		all = append(all, w.probe)
	}
	return all
}

func sourceOf[T any](rows []kept[T]) fields.Source {
	return fields.Indexed(len(rows), func(k int) (int, *T) { return rows[k].index, &rows[k].row })
}
