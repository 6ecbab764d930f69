package online

import (
	"cmp"
	"slices"
)

// A label has the name of each ID. The IDs of dropped levels are used again,
// unless they were fitted: the fitted bases would take a new level for the old one.
type label struct {
	names   []string
	dropped []bool
	free    []int
	fitted  int
}

func (l *label) has(id int) bool { return id < len(l.names) && !l.dropped[id] }

// sorted returns the IDs of the levels, in the order of their names.
func (l *label) sorted() (ids []int) {
	for id := range l.names {
		if l.has(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(l.names[a], l.names[b]) })
	return ids
}

// EachLevel visits the levels of the label at a place, in the order of their names.
func (s *State) EachLevel(place int, visit func(name string, id int)) {
	for _, id := range s.labels[place].sorted() {
		visit(s.labels[place].names[id], id)
	}
}

// AddLevel returns the ID of a new level, and a way to take it back while no row has it.
// Levels must be taken back in reverse order.
func (s *State) AddLevel(place int, name string) (id int, undo func()) {
	l := &s.labels[place]
	if last := len(l.free) - 1; last >= 0 {
		id, l.free = l.free[last], l.free[:last]
		l.names[id], l.dropped[id] = name, false
		return id, func() { l.drop(id) }
	}
	id, l.names, l.dropped = len(l.names), append(l.names, name), append(l.dropped, false)
	return id, func() { l.names, l.dropped = l.names[:id], l.dropped[:id] }
}

func (l *label) drop(id int) {
	if l.names[id], l.dropped[id] = "", true; id >= l.fitted {
		l.free = append(l.free, id)
	}
}
