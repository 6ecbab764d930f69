package filter

import (
	"cmp"
	"iter"
	"slices"
)

// A Message is some signed rows, each within one clique, that stand for a row that is not.
type Message struct {
	Tips []int `json:"tips,omitempty"` // the last node of each clique, or −1
	// Rows has for each tip a weight, and then a value at each place and at each node of its clique.
	Rows []float64 `json:"rows,omitempty"`
}

func (f *Filter) rowLen(tip int) int {
	if tip == none {
		return 1 + f.places()
	}
	return 2 + f.places() + len(f.Nodes[tip].Above)
}

// rows yields each tip of a message, with its weight and values.
func (f *Filter) rows(m *Message) iter.Seq2[int, []float64] {
	return func(yield func(int, []float64) bool) {
		rest := m.Rows
		for _, tip := range m.Tips {
			size := f.rowLen(tip)
			if !yield(tip, rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// appendRow adds a row of zeros to a message, and returns its values.
func (f *Filter) appendRow(m *Message, tip int, weight float64) []float64 {
	start := len(m.Rows)
	m.Tips = append(m.Tips, tip)
	m.Rows = append(m.Rows, make([]float64, f.rowLen(tip))...)
	m.Rows[start] = weight
	return m.Rows[start+1:]
}

// reduced is a row in terms of what is independent: t at the places, and a loading on the ε of each member.
type reduced struct {
	t        []float64
	members  []member // the row's nodes and their ancestors, each after its own
	variance float64  // of all the members
}

type member struct {
	node, depth       int
	loading, variance float64
	count             int // how many times a message has its clique
}

func compareMembers(a, b member) int { return cmp.Or(a.depth-b.depth, a.node-b.node) }

func (f *Filter) member(x *Scratch, node int) *member {
	at, _ := slices.BinarySearchFunc(x.members, member{node: node, depth: len(f.Nodes[node].Above)}, compareMembers)
	return &x.members[at]
}

// reduce eliminates the nodes from a row, and leaves the result in x.
func (f *Filter) reduce(x *Scratch, entries []Entry, values []float64) {
	x.members = x.members[:0]
	for _, e := range entries {
		above := f.Nodes[e.Node].Above
		for _, node := range above {
			x.members = append(x.members, member{node: node, depth: len(f.Nodes[node].Above)})
		}
		x.members = append(x.members, member{node: e.Node, depth: len(above)})
	}
	slices.SortFunc(x.members, compareMembers)
	x.members = slices.Compact(x.members)
	for _, e := range entries {
		f.member(x, e.Node).loading += e.Value
	}

	x.t, x.variance = append(x.t[:0], values...), 0
	for k := len(x.members) - 1; k >= 0; k-- {
		m := &x.members[k]
		n := &f.Nodes[m.node]
		share := m.loading / n.pivot()
		m.variance = share * m.loading
		x.variance += m.variance
		axpy(x.t, -share, n.Cross)
		for a, node := range n.Above {
			f.member(x, node).loading -= share * n.Cross[len(x.t)+a]
		}
	}
}

// split sets a message to what the row in x says of each clique, once the members outside that clique are integrated out.
// Cliques overlap, so some rows count against the others, until each clique is counted once in all.
// Each row has t times 1 + stretch·v, where v is the variance outside its clique.
func (f *Filter) split(x *Scratch, m *Message, weight, stretch float64) {
	m.Tips, m.Rows = m.Tips[:0], m.Rows[:0]
	add := func(tip, count int, outside float64) []float64 {
		row := f.appendRow(m, tip, float64(count)/(1/weight+outside))
		axpy(row[:len(x.t)], 1+stretch*outside, x.t)
		return row
	}
	for k := range x.members {
		x.members[k].count = 1
	}
	ofPlaces := 1
	for k := len(x.members) - 1; k >= 0; k-- {
		tip := &x.members[k]
		if tip.count == 0 {
			continue
		}
		above, inside := f.Nodes[tip.node].Above, tip.variance
		ofPlaces -= tip.count
		for _, node := range above {
			ancestor := f.member(x, node)
			ancestor.count -= tip.count
			inside += ancestor.variance
		}
		row := add(tip.node, tip.count, max(0, x.variance-inside))
		for a, node := range above {
			f.restore(row, above, a, f.member(x, node))
		}
		f.restore(row, above, len(above), tip)
	}
	if ofPlaces != 0 {
		add(none, ofPlaces, x.variance)
	}
}

// restore undoes the elimination of the member at some position in a clique, which has the given ancestors.
func (f *Filter) restore(row []float64, above []int, position int, m *member) {
	n, places := &f.Nodes[m.node], f.places()
	share := m.loading / n.pivot()
	row[places+position] += m.loading
	axpy(row[:places], share, n.Cross)
	for a, node := range n.Above {
		at := a
		if above[a] != node { // It is on the second line of a fork.
			at = slices.Index(above, node)
		}
		row[places+at] += share * n.Cross[places+a]
	}
}

// takeIn splits the row in x into a message, and sends that.
func (f *Filter) takeIn(x *Scratch, m *Message, weight float64) {
	f.split(x, m, weight, 0)
	if slices.ContainsFunc(x.members, func(own member) bool { return f.IsFork(own.node) }) {
		f.send(x, m, 1)
		return
	}
	// What the message brings to the places adds up to one row, which costs them less.
	x.owe(x.t, 1/(1/weight+x.variance))
	whole := len(x.owed)
	f.send(x, m, 1)
	x.owed = x.owed[:whole]
}

// send adds the rows of a message, or takes them out if the sign is −1. Gains come first, so that no sum is negative on the way.
func (f *Filter) send(x *Scratch, m *Message, sign float64) {
	for _, turn := range [...]float64{1, -1} {
		for tip, row := range f.rows(m) {
			if weight := sign * row[0]; turn*weight > 0 {
				mark := x.Mark()
				f.push(x, tip, append(x.Floats(len(row))[:0], row[1:]...), weight)
				x.Release(mark)
			}
		}
	}
}

// push adds a signed row within the clique of a node, which it overwrites. Each node passes on what is left once it is eliminated.
func (f *Filter) push(x *Scratch, node int, row []float64, weight float64) {
	for node != none {
		n, own := &f.Nodes[node], row[len(row)-1]
		row = row[:len(row)-1]
		if n.Tie != nil {
			f.pushToFork(x, n, own, row, weight)
			return
		}
		n.holdAtLeast(-weight * own * own)
		before := n.pivot()
		share := own / before
		for k, v := range row {
			row[k] -= share * n.Cross[k]
			n.Cross[k] += weight * own * v
		}
		n.Own = max(0, n.Own+weight*own*own)
		weight *= before / n.pivot()
		node = n.parent()
	}
	x.owe(row, weight)
}

// holdAtLeast raises the sum of a node, and keeps its mean. The sums are approximate, so one may hold less than is about to be taken from it.
func (n *Node) holdAtLeast(least float64) {
	if n.Own < least {
		axpy(n.Cross, (least-n.Own)/n.pivot(), n.Cross)
		n.Own = least
	}
}
