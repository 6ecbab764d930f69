package online

import (
	"cmp"
	"iter"
	"slices"

	"github.com/blr/blr/tabular/internal/terms"
)

// The columns of one level are a unit, in which each is the parent of the next. The first has for its parents the levels
// that its own lies within. A cell whose other label has a unit too is apart from both, and has them for its parents.

// mostInUnit is the number of columns beyond which each further cell of a level is apart, so that a row's cost is bounded.
const mostInUnit = 32

// A level is one ID of the label at a place.
type level struct{ label, id int }

// A column names a node.
type column struct {
	key     terms.Key
	isApart bool // It is a cell that is a unit by itself.
}

func (f *Filter) levelOf(key terms.Key) level {
	return level{f.design().Blocks[key.Block].By, key.Level}
}

// otherLevelOf returns the second level of a cell.
func (f *Filter) otherLevelOf(key terms.Key) level {
	return level{f.design().Blocks[key.Block].Inputs[0], key.Column}
}

// firstOf returns the first node of a level among a node and its ancestors.
func (f *Filter) firstOf(l level, node int) (first int, ok bool) {
	for _, above := range f.run.Nodes[node].Above {
		if f.levelOf(f.columns[above].key) == l {
			return above, true
		}
	}
	return node, f.levelOf(f.columns[node].key) == l
}

// unitOf returns the first node of a node's unit, which stands for it.
func (f *Filter) unitOf(node int) int {
	if c := f.columns[node]; !c.isApart {
		node, _ = f.firstOf(f.levelOf(c.key), node)
	}
	return node
}

// unitFrom returns the nodes of the unit that ends with a node.
func (f *Filter) unitFrom(last int) []int {
	clique := f.run.Clique(last)
	return clique[slices.Index(clique, f.unitOf(last)):]
}

// units yields the nodes of each unit.
func (f *Filter) units() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for node := range f.run.All() {
			c := f.columns[node]
			isLast := c.isApart || f.lasts[f.levelOf(c.key)] == node
			if isLast && !yield(f.unitFrom(node)) {
				return
			}
		}
	}
}

// compareKeys orders new columns so that each comes after those that may be its parents.
func (f *Filter) compareKeys(a, b terms.Key) int {
	turn := func(key terms.Key) int {
		rank := f.nests.rank(f.levelOf(key).label)
		if !f.design().HasCells(key.Block) {
			return 2 * rank
		}
		return 2*max(rank, f.nests.rank(f.otherLevelOf(key).label)) + 1
	}
	return cmp.Compare(turn(a), turn(b))
}

// place gives a key a node that no row has had. If its level is new, within gives the ID of each label that it may lie within.
func (f *Filter) place(key terms.Key, within func(label int) (id int)) (node int) {
	own, c := f.levelOf(key), column{key: key}
	last, isKnown := f.lasts[own]
	candidates := []level{own}
	if f.design().HasCells(key.Block) {
		other := f.otherLevelOf(key)
		_, hasUnit := f.lasts[other]
		c.isApart = hasUnit || isKnown && len(f.unitFrom(last)) >= mostInUnit
		candidates = append(candidates, other)
	}
	if !isKnown && !c.isApart {
		for _, label := range f.nests.around(own.label) {
			candidates = append(candidates, level{label, within(label)})
		}
	}
	most := 1
	if c.isApart || f.isLone(own.label) {
		most = 2
	}
	node = f.run.Append(key.Block, f.parentsAmong(candidates, most)...)
	f.name(node, c)
	return node
}

// parentsAmong returns the last nodes of up to so many of the first levels. It leaves out a level that is an ancestor of another.
func (f *Filter) parentsAmong(levels []level, most int) (parents []int) {
	holds := func(node int, l level) bool {
		_, ok := f.firstOf(l, node)
		return ok
	}
	for _, l := range levels {
		last, ok := f.lasts[l]
		if !ok || f.run.IsFork(last) || slices.ContainsFunc(parents, func(parent int) bool { return holds(parent, l) }) {
			continue
		}
		parents = slices.DeleteFunc(parents, func(parent int) bool { return holds(last, f.levelOf(f.columns[parent].key)) })
		if len(parents) < most {
			parents = append(parents, last)
		}
	}
	return parents
}

// name says which column a node is.
func (f *Filter) name(node int, c column) {
	for len(f.columns) <= node {
		f.columns = append(f.columns, column{})
		f.sites.tracks = append(f.sites.tracks, track{})
	}
	f.columns[node], f.nodes[c.key] = c, node
	f.dense.inUnits++
	own := f.levelOf(c.key)
	last, ok := f.lasts[own]
	if !c.isApart && (!ok || len(f.run.Nodes[node].Above) > len(f.run.Nodes[last].Above)) {
		f.lasts[own] = node
	}
}

// mayBeParent reports whether a level of a label may be the parent of another unit.
func (f *Filter) mayBeParent(label int) bool {
	return hasCellsOf(f.design(), label) || slices.ContainsFunc(f.nests, func(n nest) bool { return slices.Contains(n.Within, label) })
}

// hasCellsOf reports whether the label at a place is one of the two that some block has cells of.
func hasCellsOf(d *terms.Design, place int) bool {
	for k, b := range d.Blocks {
		if d.HasCells(k) && slices.Contains(b.Places(), place) {
			return true
		}
	}
	return false
}

// isLone reports whether each level of a label is one node with none below it, and so may have two parents.
func (f *Filter) isLone(label int) bool {
	d, width := f.design(), 0
	for k, b := range d.Blocks {
		if b.Levels > 0 && b.By == label {
			width += d.Width(k)
		}
	}
	return width == 1 && !f.mayBeParent(label)
}
