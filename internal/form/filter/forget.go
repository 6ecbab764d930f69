package filter

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
)

// setNodePenalties gives the nodes other penalties, and returns what the Schur complement should gain by that.
func (f *Filter) setNodePenalties(x *Scratch, penalties []float64) triangle {
	places := f.places()
	change := triangle(x.Floats(triangleLen(places)))
	clear(change)
	for _, n := range f.All() {
		rise, before := penalties[n.Prior]-n.penalty, n.pivot()
		if rise == 0 {
			continue
		}
		n.penalty = penalties[n.Prior]
		mark := x.Mark()
		if n.Tie != nil {
			f.retie(x, n)
		} else { // The rise is the weight of a row that has only this node.
			f.push(x, n.parent(), floats.ScaleTo(x.Floats(len(n.Cross)), 1/before, n.Cross), rise*before/n.pivot())
		}
		x.Release(mark)
		for k := 0; k < len(x.owed); k += 1 + places {
			weight, values := x.owed[k], x.owed[k+1:][:places]
			for place, v := range values {
				axpy(change.row(place), weight*v, values)
			}
		}
		x.owed = x.owed[:0]
	}
	return change
}

func (f *Filter) addToSchur(share float64, change triangle) {
	for place, row := range f.Dense.Rest {
		axpy(row, share, change.row(place))
	}
}

// SetPenalties gives the nodes other penalties, and brings in those that the places now have.
func (f *Filter) SetPenalties(x *Scratch, penalties []float64) {
	const leastShare = 1e-3
	defer x.Release(x.Mark())
	fall := 1.0
	for k, penalty := range penalties {
		if f.Penalties[k] > 0 {
			fall = min(fall, penalty/f.Penalties[k])
		}
	}
	// No precision truly falls by more than the penalties do. Here each factor gives up its share as if it were alone, which can be too much.
	before, change, share := f.leastSquares(), f.setNodePenalties(x, penalties), 1.0
	for share > leastShare && !f.keeps(x, fall/2, share, change) {
		share *= 0.8
	}
	f.addToSchur(share, change)
	copy(f.Penalties, penalties)
	f.Dense.RefactorizeInPlace(&x.Worker)
	// Decay leaves a misfit that is not quite that of the sums.
	f.Dense.Misfit = max(f.Dense.Misfit/100, f.Dense.Misfit+f.leastSquares()-before)
}

// leastSquares returns the misfit of the dense sums.
func (f *Filter) leastSquares() float64 {
	sides := f.Dense.Sides[nested.AtOnes:]
	return f.Dense.Rest[nested.AtY][nested.AtY] - dot(sides, sides)
}

// keeps reports whether the places keep a part of their precision in every direction, after a share of a change.
func (f *Filter) keeps(x *Scratch, part, share float64, change triangle) bool {
	const first = nested.AtOnes
	defer x.Release(x.Mark())
	n := f.places() - first
	left := triangle(x.Floats(triangleLen(n)))
	for a := range n {
		row := floats.ScaleTo(left.row(a), 1-part, f.Dense.Rest[first+a][first:])
		axpy(row, share, change.row(first + a)[first:])
		row[a] += (1 - part) * f.Dense.Penalties.Places[first+a]
	}
	return left.factorize(n, func(int) float64 { return 0 })
}

// Decay is [nested.Running.Decay], for the filter and some of its sites.
func (f *Filter) Decay(x *Scratch, gamma float64, least []float64, sites iter.Seq[*Site]) {
	defer x.Release(x.Mark())
	// To fade the rows is to raise the penalties, and then to fade everything.
	raised := floats.ScaleTo(x.Floats(len(f.Penalties)), 1/gamma, f.Penalties)
	f.addToSchur(1, f.setNodePenalties(x, raised))
	f.Dense.FadeSums(gamma, least)
	f.Dense.RefactorizeInPlace(&x.Worker)
	for _, n := range f.All() {
		n.penalty = f.Penalties[n.Prior]
		n.Own = faded(n.Own, gamma)
		nested.Fade(n.Cross, gamma)
		fadeMoments(&n.Moments, gamma)
		if n.Tie != nil {
			f.fadeMessage(n.Tie, gamma)
		}
	}
	for place := range f.Moments {
		fadeMoments(&f.Moments[place], gamma)
	}
	for s := range sites {
		s.Own[0] *= gamma
		f.fadeMessage(&s.Message, gamma)
	}
}

func faded(v, gamma float64) float64 {
	values := [...]float64{v}
	nested.Fade(values[:], gamma)
	return values[0]
}

func fadeMoments(m *nested.Moments, gamma float64) {
	m.Sum, m.Squares = faded(m.Sum, gamma), faded(m.Squares, gamma)
}

func (f *Filter) fadeMessage(m *Message, gamma float64) {
	for _, row := range f.rows(m) {
		row[0] = faded(row[0], gamma)
	}
}

// DropPlace is [nested.Running.DropPlace], for the filter and some sites that do not have that place. The factor is then up to date.
func (f *Filter) DropPlace(x *Scratch, place int, sites iter.Seq[*Site]) {
	places, slopes := f.places(), f.Dense.SlopesOnFull(place)
	// appendWithout appends some values without the place, once that is replaced by its mean.
	appendWithout := func(dst, values []float64) []float64 {
		axpy(values[:places], -values[place], slopes)
		return append(append(dst, values[:place]...), values[place+1:]...)
	}
	shorten := func(m *Message) {
		kept := m.Rows[:0]
		for _, row := range f.rows(m) {
			kept = appendWithout(append(kept, row[0]), row[1:])
		}
		m.Rows = kept
	}
	for _, n := range f.All() {
		n.Cross = appendWithout(n.Cross[:0], n.Cross)
		if n.Tie != nil {
			shorten(n.Tie)
		}
	}
	for s := range sites {
		s.Own = appendWithout(s.Own[:1], s.Own[1:])
		shorten(&s.Message)
	}
	f.Moments = slices.Delete(f.Moments, place, place+1)
	dropPlace(x, f.Dense, place)
}

// dropPlace takes a place from a dense side, and brings its factor up to date.
func dropPlace(x *Scratch, dense *nested.Running, place int) {
	dense.DropPlace(place)
	places := len(dense.Rest)
	dense.Factor, dense.Sides = dense.Factor[:places], dense.Sides[:places]
	for at := nested.AtOnes; at < places; at++ {
		dense.Factor[at] = dense.Factor[at][:places-at]
	}
	dense.RefactorizeInPlace(&x.Worker)
}

// Drop integrates out some rising nodes, given all the others that have one of them for an ancestor. Every mean stays as it was.
// A site that has a node of either kind can no longer be retracted.
func (f *Filter) Drop(x *Scratch, gone, below []int) {
	for _, node := range below {
		f.detach(&f.Nodes[node], gone)
	}
	var forks []int
	for _, node := range below {
		if f.isLine(f.Nodes[node].Above) {
			f.Nodes[node].Tie = nil
		} else {
			forks = append(forks, node)
		}
	}
	for _, node := range gone {
		f.Nodes[node] = Node{}
	}
	f.free = append(f.free, gone...)
	slices.Sort(f.free)
	f.Anchor(x, forks)
}

// detach replaces some rising ancestors of a node by their means, and adds their variances to its own.
func (f *Filter) detach(n *Node, gone []int) {
	places, above := f.places(), slices.Clone(n.Above)
	variance := 1 / n.pivot()
	floats.Scale(variance, n.Cross)
	for a, node := range slices.Backward(n.Above) {
		if _, isGone := slices.BinarySearch(gone, node); !isGone {
			continue
		}
		ancestor, slope := &f.Nodes[node], n.Cross[places+a]
		share := slope / ancestor.pivot()
		variance += share * slope
		axpy(n.Cross[:places], -share, ancestor.Cross)
		for b, further := range ancestor.Above {
			n.Cross[places+slices.Index(above, further)] -= share * ancestor.Cross[places+b]
		}
		above = slices.Delete(above, a, a+1)
		n.Cross = slices.Delete(n.Cross, places+a, places+a+1)
	}
	n.Above = above
	n.setVariance(variance)
	floats.Scale(n.pivot(), n.Cross)
}
