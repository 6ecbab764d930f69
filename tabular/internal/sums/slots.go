package sums

import (
	"slices"

	"github.com/blr/blr/tabular/internal/terms"
)

// slots number the columns of a design that gains levels. The fitted columns keep their numbers, and later ones follow.
type slots struct {
	design *terms.Design
	// order has the sparse blocks, from the one with the most levels on. Of two columns, the one that a row has first keeps their product.
	order []int
	later []terms.Key
	index map[terms.Key]int32
}

func newSlots(d *terms.Design) slots {
	s := slots{design: d, index: map[terms.Key]int32{}}
	for k := range d.Blocks {
		if d.Blocks[k].IsSparse() {
			s.order = append(s.order, k)
		}
	}
	size := func(k int) int { return d.Start[k+1] - d.Start[k] }
	slices.SortStableFunc(s.order, func(a, b int) int { return size(b) - size(a) })
	return s
}

func (s *slots) len() int { return s.design.Columns() + len(s.later) }

// Locate makes the slots a [terms.Locator] that knows every level.
func (s *slots) Locate(key terms.Key) int { return int(s.slotOf(key)) }

// slotOf gives a key a slot if it has none. The states of a level lie side by side.
func (s *slots) slotOf(key terms.Key) int32 {
	if j, isUnseen := s.design.Column(key); !isUnseen {
		return int32(j)
	}
	count, state := 1, 0
	if s.design.States(key.Block) != nil {
		count, state = s.design.Width(key.Block), key.Column
		key.Column = 0
	}
	slot, ok := s.index[key]
	if !ok {
		slot = int32(s.len())
		s.index[key] = slot
		for range count {
			s.later = append(s.later, key)
			key.Column++
		}
	}
	return slot + int32(state)
}

func (s *slots) keyOf(slot int) terms.Key {
	d := s.design
	if slot >= d.Columns() {
		return s.later[slot-d.Columns()]
	}
	k := d.BlockOf(slot)
	return terms.Key{Block: k, Level: (slot - d.Start[k]) / d.Width(k), Column: (slot - d.Start[k]) % d.Width(k)}
}

// movedTo returns where each slot that has rows goes, given the new ID of each level at each place.
func (s *Sums) movedTo(ids [][]int, locate func(terms.Key) int32) []int32 {
	moved := make([]int32, len(s.columns))
	for slot, c := range s.columns {
		if c.Full == nil {
			continue
		}
		key := s.keyOf(slot)
		b := &s.design.Blocks[key.Block]
		if b.Levels > 0 {
			key.Level = ids[b.By][key.Level]
		}
		if s.design.HasCells(key.Block) {
			key.Column = ids[b.Inputs[0]][key.Column]
		}
		moved[slot] = locate(key)
	}
	return moved
}
