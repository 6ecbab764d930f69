package filter

import "slices"

// Load gives a filter that has no nodes some saved ones, whose priors are valid, and reports whether they fit together.
func (f *Filter) Load(nodes []Node) bool {
	f.Nodes = nodes
	for node := range nodes {
		n := &nodes[node]
		if len(n.Cross) == 0 {
			*n = Node{}
			f.free = append(f.free, node)
			continue
		}
		n.penalty = f.Penalties[n.Prior]
	}
	cannotBeAbove := func(node int) bool { return !f.has(node) || f.IsFork(node) }
	for _, n := range f.All() {
		if n.Own < 0 || n.Moments.Squares < 0 || len(n.Cross) != f.places()+len(n.Above) || slices.ContainsFunc(n.Above, cannotBeAbove) {
			return false
		}
	}
	for _, n := range f.All() {
		if f.isLine(n.Above) != (n.Tie == nil) || n.Tie != nil && !f.isValidFork(n) {
			return false
		}
	}
	return true
}

func (f *Filter) has(node int) bool {
	return 0 <= node && node < len(f.Nodes) && f.Nodes[node].Cross != nil
}

// isValidFork checks that the ancestors of a fork are two lines, and that its tie has no other node.
func (f *Filter) isValidFork(n *Node) bool {
	isOtherParent := func(node int) bool { return slices.Equal(n.Above, f.union(node, n.parent())) }
	return slices.ContainsFunc(n.Above, isOtherParent) && f.isValidMessage(n.Tie, n.Above)
}

// isValidMessage checks a message whose tips must be among some nodes.
func (f *Filter) isValidMessage(m *Message, nodes []int) bool {
	var values int
	for _, tip := range m.Tips {
		if tip != none && !slices.Contains(nodes, tip) {
			return false
		}
		values += f.rowLen(tip)
	}
	return values == len(m.Rows)
}

// IsValidSite checks a saved site.
func (f *Filter) IsValidSite(s *Site) bool {
	var nodes []int
	for _, e := range s.Entries {
		if !f.has(e.Node) {
			return false
		}
		nodes = append(nodes, f.Clique(e.Node)...)
	}
	return len(s.Own) == 1+f.places() && s.Own[0] > 0 && f.isValidMessage(&s.Message, nodes)
}
