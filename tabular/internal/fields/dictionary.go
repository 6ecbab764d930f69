package fields

import (
	"cmp"
	"slices"
)

// Unseen is the ID of a level that a [Dictionary] does not have. A call that must tell
// several such levels apart counts down from it, so any negative ID is an unseen level.
const Unseen = -1

// A Dictionary gives each level of a label its ID. The fitted levels come first, in sorted
// order, and later ones follow. It is safe for any number of readers, or for one writer.
type Dictionary struct {
	ids     map[string]int
	names   []string
	dropped []bool
	fitted  int
	// The IDs of dropped levels are used again, unless they were fitted: a fitted
	// basis would take the new level for the old one.
	free  []int
	holds [textKinds]bool // the kinds of text among the fitted levels
}

// NewDictionary returns the dictionary of some fitted levels.
func NewDictionary(levels []string) *Dictionary {
	d := &Dictionary{ids: make(map[string]int, len(levels)), fitted: len(levels)}
	for _, name := range levels {
		d.Add(name)
		d.holds[kindOfText(name)] = true
	}
	return d
}

// ID returns the ID of a level, or [Unseen].
func (d *Dictionary) ID(name string) int {
	if id, ok := d.ids[name]; ok {
		return id
	}
	return Unseen
}

// Name returns the name of the level that has an ID.
func (d *Dictionary) Name(id int) string { return d.names[id] }

// Has reports whether some level has an ID.
func (d *Dictionary) Has(id int) bool { return 0 <= id && id < len(d.names) && !d.dropped[id] }

// Len returns one more than the greatest ID that has been given out.
func (d *Dictionary) Len() int { return len(d.names) }

// Fitted returns the number of IDs that the fitted levels took.
func (d *Dictionary) Fitted() int { return d.fitted }

// Add returns the ID of a new level.
func (d *Dictionary) Add(name string) (id int) {
	if last := len(d.free) - 1; last >= 0 {
		id = d.free[last]
		d.free = d.free[:last]
	} else {
		id = len(d.names)
		d.names = append(d.names, "")
		d.dropped = append(d.dropped, false)
	}
	d.ids[name] = id
	d.names[id] = name
	d.dropped[id] = false
	return id
}

// Try is Add, and also returns a way to take the level back. Levels must be taken back in reverse order.
func (d *Dictionary) Try(name string) (id int, undo func()) {
	isReused := len(d.free) > 0
	id = d.Add(name)
	if isReused {
		return id, func() { d.Drop(id) }
	}
	return id, func() {
		delete(d.ids, name)
		d.names = d.names[:id]
		d.dropped = d.dropped[:id]
	}
}

// Drop removes the level that has an ID.
func (d *Dictionary) Drop(id int) {
	delete(d.ids, d.names[id])
	d.names[id] = ""
	d.dropped[id] = true
	if id >= d.fitted {
		d.free = append(d.free, id)
	}
}

// Sorted returns the IDs of the levels, in the order of their names.
func (d *Dictionary) Sorted() (ids []int) {
	for id := range d.names {
		if d.Has(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(d.names[a], d.names[b]) })
	return ids
}

// SortedNames returns the names of the levels, in order.
func (d *Dictionary) SortedNames() (names []string) {
	for _, id := range d.Sorted() {
		names = append(names, d.names[id])
	}
	return names
}

// Changes is the saved record of what has happened to a [Dictionary] since its levels were fitted.
type Changes struct {
	Later   []string `json:"later,omitempty"`   // the names of the IDs after the fitted ones
	Dropped []int    `json:"dropped,omitempty"` // the last is the first to be used again
}

// Changes returns a copy of the changes to d.
func (d *Dictionary) Changes() Changes {
	c := Changes{Later: slices.Clone(d.names[d.fitted:])}
	for id, isDropped := range d.dropped[:d.fitted] {
		if isDropped {
			c.Dropped = append(c.Dropped, id)
		}
	}
	c.Dropped = append(c.Dropped, d.free...)
	return c
}

// Apply makes saved changes to a new dictionary. It reports false if they contradict each other.
func (d *Dictionary) Apply(c Changes) bool {
	d.names = append(d.names, c.Later...)
	d.dropped = append(d.dropped, make([]bool, len(c.Later))...)
	for _, id := range c.Dropped {
		if !d.Has(id) {
			return false
		}
		d.Drop(id)
	}
	// A dropped level is saved with an empty name, which a present level may have too.
	clear(d.ids)
	present := d.Sorted()
	for _, id := range present {
		d.ids[d.names[id]] = id
	}
	return len(d.ids) == len(present)
}
