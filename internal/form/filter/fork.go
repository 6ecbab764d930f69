package filter

import (
	"math"
	"slices"
)

// The rows of a fork are their weighted mean, B/A with the weight A, and contrasts that do not have the fork.
// With the fork eliminated, that mean is its tie, which has the weight 1/(1/A + 1/λ).

// pushToFork adds a signed row with some value at a fork, and others at the places and its ancestors. It overwrites those.
func (f *Filter) pushToFork(x *Scratch, n *Node, own float64, row []float64, weight float64) {
	const rounding = 1e-9
	before := n.Own
	n.Own += weight * own * own
	switch {
	case own == 0:
		f.addContrast(x, n, row, weight)
		return
	case n.Own <= rounding*before:
		n.Own = 0
		clear(n.Cross)
	case before == 0:
		axpy(n.Cross, weight*own, row)
	default:
		for k, v := range row {
			row[k] -= own * n.Cross[k] / before
			n.Cross[k] += weight * own * v
			if math.Abs(row[k]) < rounding*math.Abs(v) {
				row[k] = 0
			}
		}
		f.addContrast(x, n, row, weight*before/n.Own)
	}
	f.retie(x, n)
}

// reduceAbove is [Filter.reduce] for a multiple of some values at the places and at the ancestors of a fork.
func (f *Filter) reduceAbove(x *Scratch, n *Node, scale float64, row []float64) {
	defer x.Release(x.Mark())
	values := x.Floats(f.places())
	for place := range values {
		values[place] = scale * row[place]
	}
	x.entries = x.entries[:0]
	for a, node := range n.Above {
		if v := row[len(values)+a]; v != 0 {
			x.entries = append(x.entries, Entry{node, scale * v})
		}
	}
	f.reduce(x, x.entries, values)
}

// addContrast adds a signed row on the ancestors of a fork. It seldom has both their lines, and is otherwise exact.
// It is split as if they were known, which suits either sign.
func (f *Filter) addContrast(x *Scratch, n *Node, row []float64, weight float64) {
	f.reduceAbove(x, n, 1, row)
	x.variance = 0
	for k := range x.members {
		x.members[k].variance = 0
	}
	f.split(x, &x.contrast, weight, 0)
	f.send(x, &x.contrast, 1)
}

// reduceTie empties the tie of a fork and leaves its row in x. It returns its weight, which is 0 if there is no such row.
func (f *Filter) reduceTie(x *Scratch, n *Node) (weight float64) {
	n.Tie.Tips, n.Tie.Rows = n.Tie.Tips[:0], n.Tie.Rows[:0]
	if n.Own == 0 {
		return 0
	}
	f.reduceAbove(x, n, 1/n.Own, n.Cross)
	return n.Own * n.penalty / n.pivot()
}

// retie takes out the tie of a fork, and puts in the one that it now has.
func (f *Filter) retie(x *Scratch, n *Node) {
	f.send(x, n.Tie, -1)
	if weight := f.reduceTie(x, n); weight > 0 {
		f.takeIn(x, n.Tie, weight)
	}
}

// Retie splits every tie again, by what is now known of its ancestors.
func (f *Filter) Retie(x *Scratch) {
	for _, n := range f.All() {
		if n.Tie != nil {
			f.retie(x, n)
			f.settle(x)
		}
	}
}

// Anchor gives some forks the ties that their ancestors are taken to hold already.
func (f *Filter) Anchor(x *Scratch, forks []int) {
	if len(forks) == 0 {
		return
	}
	for _, node := range forks {
		f.anchor(x, &f.Nodes[node])
	}
	// A true variance counts loops that the ties do not, so an ancestor may hold less than they bring. It would then have
	// a negative precision without them, and the means would run away as they are split again.
	least := f.Clone(f.Dense)
	for _, n := range least.All() {
		n.Own = 0
		clear(n.Cross)
	}
	for _, n := range f.All() {
		if n.Tie != nil {
			least.send(x, n.Tie, 1)
			x.owed = x.owed[:0]
		}
	}
	for node, n := range f.All() {
		n.holdAtLeast(least.Nodes[node].Own)
	}
}

// anchor sets a tie that pulls on each ancestor as its row does at the present means, so that no mean moves when it is split again.
func (f *Filter) anchor(x *Scratch, n *Node) {
	weight := f.reduceTie(x, n)
	if weight == 0 {
		return
	}
	// Without the tie each ancestor would be less certain, by about this much if the two lines are alike.
	rise := 1 + weight*x.variance/2
	x.variance = 0
	for k := range x.members {
		m := &x.members[k]
		m.variance = min(rise*m.variance, m.loading*m.loading/f.Nodes[m.node].penalty)
		x.variance += m.variance
	}
	f.split(x, n.Tie, weight, weight)
}

// tiedCovariance returns the covariance that the tie of a fork brings between its two lines, in the coefficient of that fork, which x
// holds. It is too small to matter in a row, but to leave it out of every fork would bias the estimate of their variance.
func (f *Filter) tiedCovariance(x *Scratch, node int) float64 {
	n := &f.Nodes[node]
	if n.Own == 0 {
		return 0
	}
	var first, second float64
	for _, above := range n.Above {
		if above == n.parent() || slices.Contains(f.Nodes[n.parent()].Above, above) {
			second += f.member(x, above).variance
		} else {
			first += f.member(x, above).variance
		}
	}
	// The coefficient has A/(A + λ) of the tie's row. A 2×2 precision follows from its inverse's diagonal and its own corner.
	corner, product := n.penalty*n.pivot()/n.Own, first*second
	return -2 * corner * product / (1 + math.Hypot(1, 2*corner*math.Sqrt(product)))
}
