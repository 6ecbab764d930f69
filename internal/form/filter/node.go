package filter

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
)

// none stands for no node. Its clique is empty.
const none = -1

// A Node is the posterior of one column, given its ancestors and the places. One that has been dropped is the zero value.
type Node struct {
	Prior int // the index of its penalty
	// Above has its ancestors, each after its own. It is never changed in place.
	Above   []int
	Own     float64   // A
	Cross   []float64 // B, at each place and then at each ancestor
	Tie     *Message  // Only a fork has one.
	Moments nested.Moments

	penalty float64 // λ, which new penalties reach one node at a time
}

func (n *Node) pivot() float64 { return n.Own + n.penalty }

// setVariance sets A for an estimate of the variance of ε, which may pass the prior's.
func (n *Node) setVariance(variance float64) {
	const leastShare = 0.05
	n.Own = max(0, 1/variance-n.penalty)
	if n.Tie != nil { // The row of a tie is B/A.
		n.Own = max(n.Own, leastShare*min(n.penalty, n.Moments.Squares))
	}
}

// parent returns the last ancestor.
func (n *Node) parent() int {
	if len(n.Above) == 0 {
		return none
	}
	return n.Above[len(n.Above)-1]
}

// IsFork reports whether a node has two lines of ancestors.
func (f *Filter) IsFork(node int) bool { return f.Nodes[node].Tie != nil }

// All yields the nodes that have not been dropped.
func (f *Filter) All() iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) {
		for node := range f.Nodes {
			if f.Nodes[node].Cross != nil && !yield(node, &f.Nodes[node]) {
				return
			}
		}
	}
}

// Clique returns the ancestors of a node, and then the node.
func (f *Filter) Clique(node int) []int { return append(slices.Clip(f.Nodes[node].Above), node) }

// union returns the cliques of some nodes, without repeats.
func (f *Filter) union(parents ...int) (above []int) {
	for _, parent := range parents {
		for _, node := range f.Clique(parent) {
			if !slices.Contains(above, node) {
				above = append(above, node)
			}
		}
	}
	return slices.Clip(above)
}

// isLine reports whether some ancestors are the clique of the last.
func (f *Filter) isLine(above []int) bool {
	last := len(above) - 1
	return last < 0 || slices.Equal(above[:last], f.Nodes[above[last]].Above)
}

// Append adds a node that no row has had, under at most two parents that are not forks.
func (f *Filter) Append(prior int, parents ...int) (node int) {
	n := Node{Prior: prior, Above: f.union(parents...), penalty: f.Penalties[prior]}
	n.Cross = make([]float64, f.places()+len(n.Above))
	if !f.isLine(n.Above) {
		n.Tie = new(Message)
	}
	node = len(f.Nodes)
	if last := len(f.free) - 1; last >= 0 {
		node, f.free = f.free[last], f.free[:last]
	} else {
		f.Nodes = append(f.Nodes, Node{})
	}
	f.Nodes[node] = n
	return node
}

// Match sets the sums of the last so many nodes of a clique. It takes the covariance of the whole clique given the places, and its
// regression on them with the sign of B, both row after row. Forks then need [Filter.Anchor].
func (f *Filter) Match(x *Scratch, clique []int, count int, covariance, regression []float64) {
	defer x.Release(x.Mark())
	size, places := len(clique), f.places()
	l := triangle(x.Floats(triangleLen(size)))
	for a := range size {
		copy(l.row(a), covariance[a*size:])
	}
	l.factorize(size, func(a int) float64 { return nested.Rounding * covariance[a*size+a] })
	for a := size - count; a < size; a++ {
		n := &f.Nodes[clique[a]]
		n.setVariance(l.row(a)[a] * l.row(a)[a])
		slopes := n.Cross[places:]
		copy(slopes, l.row(a))
		l.backward(slopes)
		copy(n.Cross, regression[a*places:][:places])
		for b, slope := range slopes {
			axpy(n.Cross[:places], -slope, regression[b*places:])
			slopes[b] = -slope
		}
		floats.Scale(n.pivot(), n.Cross)
	}
}

// Clone returns a copy of f for a copy of its dense side.
func (f *Filter) Clone(dense *nested.Running) *Filter {
	clone := &Filter{dense, slices.Clone(f.Nodes), slices.Clone(f.Penalties), slices.Clone(f.Moments), slices.Clone(f.free)}
	var values int
	for _, n := range f.All() {
		values += len(n.Cross)
	}
	room := make([]float64, values)
	for _, n := range clone.All() {
		size := copy(room, n.Cross)
		n.Cross, room = room[:size:size], room[size:]
		if n.Tie != nil {
			n.Tie = &Message{slices.Clone(n.Tie.Tips), slices.Clone(n.Tie.Rows)}
		}
	}
	return clone
}
