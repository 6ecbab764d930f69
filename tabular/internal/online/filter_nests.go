package online

import (
	"cmp"
	"math"
	"slices"
)

// A nest says which labels with fewer levels a label's levels lie within, as pupils do in classes. The closest comes first.
type nest struct {
	Label  int   `json:"label"`
	Within []int `json:"within,omitempty"`
}

// nests has a nest for each label that has columns, from the fewest levels to the most.
type nests []nest

func (n nests) rank(label int) int {
	return slices.IndexFunc(n, func(own nest) bool { return own.Label == label })
}

func (n nests) around(label int) []int {
	if rank := n.rank(label); rank >= 0 {
		return n[rank].Within
	}
	return nil
}

// An overlap tells which levels have shared rows. One column stands for each level.
type overlap struct {
	joins   func(at int, visit func(other int, product float64))
	leads   map[level]source
	levels  map[int]level // by the source of its lead
	ofLabel [][]level     // in a fixed order
}

func (f *Filter) newOverlap(sources []source, joins func(at int, visit func(other int, product float64))) *overlap {
	o := &overlap{joins, map[level]source{}, map[int]level{}, make([][]level, len(f.dense.labels))}
	for _, c := range sources {
		if f.design().HasCells(c.key.Block) {
			continue
		}
		l := f.levelOf(c.key)
		lead, ok := o.leads[l]
		if !ok {
			o.ofLabel[l.label] = append(o.ofLabel[l.label], l)
		}
		if !ok || math.Abs(c.moments.Sum) > math.Abs(lead.moments.Sum) { // That favours a column of ones over a slope.
			o.leads[l] = c
		}
	}
	for l, lead := range o.leads {
		o.levels[lead.at] = l
	}
	return o
}

// partner returns the ID of a label that has the most weight of a level's rows, or −1, and the weights of that ID and of all.
func (o *overlap) partner(l level, label int) (id int, most, total float64) {
	id = -1
	lead, ok := o.leads[l]
	if !ok {
		return id, 0, 0
	}
	o.joins(lead.at, func(at int, product float64) {
		other, ok := o.levels[at]
		if !ok || other.label != label {
			return
		}
		total += math.Abs(product)
		if math.Abs(product) > most {
			id, most = other.id, math.Abs(product)
		}
	})
	return id, most, total
}

// leastShare is the share at which one label is taken to lie within another.
const leastShare = 0.5

// share returns how much of the rows' weight has a level of one label with its partner of another.
// A label on the dense side gives no evidence, and its later levels are then kept as parents, since needless ones cost only time.
func (o *overlap) share(inner, outer int) float64 {
	if len(o.ofLabel[inner]) == 0 || len(o.ofLabel[outer]) == 0 {
		return leastShare
	}
	var kept, all float64
	for _, l := range o.ofLabel[inner] {
		_, most, total := o.partner(l, outer)
		kept += most
		all += total
	}
	if all == 0 {
		return 0
	}
	return kept / all
}

// findNests returns the nests that the rows so far show.
func (f *Filter) findNests(o *overlap) (found nests) {
	d := f.design()
	var labels []int
	for _, b := range d.Blocks {
		if b.Levels > 0 && !slices.Contains(labels, b.By) {
			labels = append(labels, b.By)
		}
	}
	slices.SortStableFunc(labels, func(a, b int) int { return f.dense.labels[a].Len() - f.dense.labels[b].Len() })
	for rank, label := range labels {
		n, shares := nest{Label: label}, map[int]float64{}
		for _, outer := range slices.Backward(labels[:rank]) {
			shares[outer] = o.share(label, outer)
			if shares[outer] >= leastShare {
				n.Within = append(n.Within, outer)
			}
		}
		slices.SortStableFunc(n.Within, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
		found = append(found, n)
	}
	return found
}
