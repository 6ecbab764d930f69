// Package filter is an assumed-density filter for any number of large factors, at a cost for each row that does not grow with them.
//
// Each column of a level is a node, which is conditional on a few ancestors and on the places of the dense side:
//
//	x = −B·z/(A + λ) + ε      ε ~ Normal(0, 1/(A + λ))
//
// Here z has the coefficients of the places, with −1 for y, and then those of the ancestors. The ε are independent.
// A node and its ancestors are a clique. A row within one clique is taken in exactly, by elimination. Any other row is first split
// into rows on cliques, which loses only the covariance that it brings between them: this is tree-structured expectation propagation.
//
// A node with two lines of ancestors, such as the cell of two large factors, is a fork. It is never an ancestor itself. All that it
// says of its ancestors is one row, its tie, which is split in the same way, and is split again whenever the fork changes.
//
// Columns that move with time need a [Kalman] filter, which has the same dense side.
package filter

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/parallel"
)

// A Filter is safe for any number of readers, or for one writer.
type Filter struct {
	// Dense has no levels. Its sums are the Schur complement of the nodes.
	Dense     *nested.Running
	Nodes     []Node
	Penalties []float64        // by Node.Prior
	Moments   []nested.Moments // of each place

	free []int // the rising indices of dropped nodes
}

// An Entry is a row's value at one node.
type Entry struct {
	Node  int     `json:"node"`
	Value float64 `json:"value"`
}

// A Site is a row, and what a filter has made of it.
type Site struct {
	Entries []Entry `json:"entries,omitempty"`
	// Own has the row's weight, and then its value at each place.
	Own     []float64 `json:"own"`
	Message Message   `json:"message"`
}

// Scratch is the memory that one call needs.
type Scratch struct {
	parallel.Worker
	reduced

	owed     []float64 // rows for the dense side, each after its weight
	entries  []Entry
	contrast Message
}

func (f *Filter) places() int { return len(f.Dense.Rest) }

// SetRow gives a site its values at the places.
func (f *Filter) SetRow(s *Site, r *nested.Row) {
	s.Own = append(s.Own[:0], make([]float64, 1+f.places())...)
	values := s.Own[1:]
	copy(values, r.Joined)
	for k, place := range r.Places {
		values[place] = r.Values[k]
	}
}

// Working returns the response and the weight with which a site was absorbed.
func (f *Filter) Working(s *Site) (response, weight float64) {
	return s.Own[1+nested.AtY] + f.Dense.Shift[nested.AtY], s.Own[0]
}

// Has reports whether a site has a value at a place.
func (s *Site) Has(place int) bool { return s.Own[1+place] != 0 }

// Add absorbs a new row.
func (f *Filter) Add(x *Scratch, s *Site, response, weight float64) {
	f.Absorb(x, s, response, weight)
	f.Dense.N++
	f.Dense.LogWeight += math.Log(weight)
}

// Absorb takes in a site that is new or has been retracted, and records in it what it brought.
func (f *Filter) Absorb(x *Scratch, s *Site, response, weight float64) {
	s.Own[0] = weight
	s.Own[1+nested.AtY] = response - f.Dense.Shift[nested.AtY]
	f.reduce(x, s.Entries, s.Own[1:])
	f.takeIn(x, &s.Message, weight)
	f.settle(x)
	f.addMoments(s, weight)
}

// Retract takes a site out. It declines if too little would be known without it.
func (f *Filter) Retract(x *Scratch, s *Site) (ok bool) {
	const mostRatio, mostLeverage = 1e9, 0.9
	for tip, row := range f.rows(&s.Message) {
		own := row[len(row)-1]
		if tip != none && row[0]*own*own > mostRatio*f.Nodes[tip].penalty {
			return false
		}
	}
	f.send(x, &s.Message, -1)
	var leverage float64
	for row := range slices.Chunk(x.owed, 1+f.places()) {
		if row[0] < 0 {
			_, variance := f.denseAt(x, row[1:])
			leverage -= row[0] * variance
		}
	}
	ok = leverage < mostLeverage
	if ok {
		f.addMoments(s, -s.Own[0])
	} else {
		f.send(x, &s.Message, 1)
	}
	f.settle(x)
	return ok
}

// owe sets aside a row for the dense side.
func (x *Scratch) owe(values []float64, weight float64) {
	if weight != 0 {
		x.owed = append(append(x.owed, weight), values...)
	}
}

// settle gives the dense side what it is owed. Its gains come first, so that it stays positive definite.
func (f *Filter) settle(x *Scratch) {
	for _, sign := range [...]float64{1, -1} {
		for k := 0; k < len(x.owed); k += 1 + f.places() {
			if weight := x.owed[k]; sign*weight > 0 {
				f.Dense.Update(&x.Worker, &nested.Row{Level: -1, Joined: x.owed[k+1:][:f.places()]}, weight)
			}
		}
	}
	x.owed = x.owed[:0]
}

func (f *Filter) addMoments(s *Site, weight float64) {
	for place, v := range s.Own[1:] {
		addMoment(&f.Moments[place], weight, v)
	}
	for _, e := range s.Entries {
		addMoment(&f.Nodes[e.Node].Moments, weight, e.Value)
	}
}

func addMoment(m *nested.Moments, weight, v float64) {
	m.Sum += weight * v
	m.Squares = max(0, m.Squares+weight*v*v)
}

// Weight returns the sum of the rows' weights.
func (f *Filter) Weight() float64 { return f.Moments[nested.AtOnes].Squares }
