package crossed

import (
	"slices"
	"sort"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// joins is E, the entries of S outside the envelope, by rows. It has both triangles.
type joins struct {
	starts  []int
	columns []int32 // rising within a row
	checked kernel.Indices
	values  []float64
}

func (e *joins) isEmpty() bool { return len(e.columns) == 0 }

// at returns entry (i, j).
func (e *joins) at(i, j int) float64 {
	if k, ok := slices.BinarySearch(e.columns[e.starts[i]:e.starts[i+1]], int32(j)); ok {
		return e.values[e.starts[i]+k]
	}
	return 0
}

// width is the number of vectors that are solved together. Their entries at one index fill a cache line.
const width = kernel.Line

// multiply sets rows from up to to of dst to those of E·x. Both have the standard width.
func (e *joins) multiply(dst, x block, from, to int) {
	for i := from; i < to; i++ {
		e.gather(laneOf(dst, i), i, x)
	}
}

// gather sets dst to row i of E·x.
func (e *joins) gather(dst *lanes, i int, x block) {
	kernel.Gather(dst, &e.checked, e.starts[i], e.values[e.starts[i]:e.starts[i+1]], x.values)
}

// A pattern is where the rows of a design put entries in E. It serves every set of weights.
type pattern struct {
	joins
	// rows lists the rows that have each index of S, from rowStarts[i] on.
	rowStarts []int
	rows      []int32
}

// newPattern finds the pattern of E, given the envelope.
func newPattern(team *parallel.Team, x *linalg.SparseRows, places []int32, inside envelope) *pattern {
	n := inside.len()
	p := &pattern{joins: joins{starts: make([]int, n+1)}}
	if !leavesEnvelope(x, places, inside) {
		return p
	}
	p.rowStarts = make([]int, n+1)
	eachEntry := func(visit func(row, i int)) {
		for row := range len(x.Start) - 1 {
			for _, j := range x.Columns[x.Start[row]:x.Start[row+1]] {
				if places[j] < 0 {
					visit(row, int(^places[j]))
				}
			}
		}
	}
	eachEntry(func(_, i int) { p.rowStarts[i+1]++ })
	for i := range n {
		p.rowStarts[i+1] += p.rowStarts[i]
	}
	p.rows = make([]int32, p.rowStarts[n])
	next := slices.Clone(p.rowStarts)
	eachEntry(func(row, i int) {
		p.rows[next[i]] = int32(row)
		next[i]++
	})
	parts := make([][]int32, 1+n/indicesPerTask)
	team.Split(n, indicesPerTask, 300*float64(len(p.rows)), func(_ *parallel.Worker, from, to int) {
		var own []int32
		for i := from; i < to; i++ {
			before := len(own)
			p.eachJoin(x, places, inside, i, func(_ int32, j int32, _ float64) { own = append(own, j) })
			slices.Sort(own[before:])
			own = own[:before+len(slices.Compact(own[before:]))]
			p.starts[i+1] = len(own) - before
		}
		parts[from/indicesPerTask] = own
	})
	for i := range n {
		p.starts[i+1] += p.starts[i]
	}
	p.columns = slices.Concat(parts...)
	p.checked = kernel.NewIndices(p.columns, n)
	return p
}

const indicesPerTask = 512

// leavesEnvelope reports whether some row has two entries whose product lies outside the envelope.
func leavesEnvelope(x *linalg.SparseRows, places []int32, inside envelope) bool {
	for row := range len(x.Start) - 1 {
		columns := x.Columns[x.Start[row]:x.Start[row+1]]
		for k, j := range columns {
			for _, other := range columns[:k] {
				if places[j] < 0 && places[other] < 0 && inside.at(int(^places[j]), int(^places[other])) == nil {
					return true
				}
			}
		}
	}
	return false
}

// eachJoin visits what each row adds to row i of E, before its weight.
func (p *pattern) eachJoin(x *linalg.SparseRows, places []int32, inside envelope, i int, visit func(row, j int32, product float64)) {
	for _, row := range p.rows[p.rowStarts[i]:p.rowStarts[i+1]] {
		columns, values := x.Columns[x.Start[row]:x.Start[row+1]], x.Values.Hi[x.Start[row]:]
		var own float64
		for k, j := range columns {
			if places[j] == int32(^i) {
				own = values[k]
			}
		}
		for k, column := range columns {
			if j := ^places[column]; j >= 0 && int(j) != i && inside.at(i, int(j)) == nil {
				visit(row, j, own*values[k])
			}
		}
	}
}

// weighted returns E for some weights, or for ones if those are nil.
func (p *pattern) weighted(team *parallel.Team, x *linalg.SparseRows, places []int32, inside envelope, weights []float64) joins {
	e := p.joins
	if e.isEmpty() {
		return e
	}
	e.values = make([]float64, len(e.columns))
	team.Split(inside.len(), indicesPerTask, 300*float64(len(p.rows)), func(_ *parallel.Worker, from, to int) {
		for i := from; i < to; i++ {
			columns, values := e.columns[e.starts[i]:e.starts[i+1]], e.values[e.starts[i]:]
			p.eachJoin(x, places, inside, i, func(row, j int32, product float64) {
				if weights != nil {
					product *= weights[row]
				}
				k, _ := slices.BinarySearch(columns, j)
				values[k] += product
			})
		}
	})
	return e
}

// newJoins makes E of one triangle's entries, in any order. It asks for them twice.
func newJoins(n int, each func(visit func(i, j int, v float64))) joins {
	e := joins{starts: make([]int, n+1)}
	each(func(i, j int, _ float64) {
		e.starts[i+1]++
		e.starts[j+1]++
	})
	for i := range n {
		e.starts[i+1] += e.starts[i]
	}
	e.columns, e.values = make([]int32, e.starts[n]), make([]float64, e.starts[n])
	next := slices.Clone(e.starts)
	put := func(i, j int, v float64) {
		e.columns[next[i]], e.values[next[i]] = int32(j), v
		next[i]++
	}
	each(func(i, j int, v float64) {
		put(i, j, v)
		put(j, i, v)
	})
	for i := range n {
		if row := (entries{e.columns[e.starts[i]:e.starts[i+1]], e.values[e.starts[i]:]}); !slices.IsSorted(row.columns) {
			sort.Sort(row)
		}
	}
	e.checked = kernel.NewIndices(e.columns, n)
	return e
}

// entries sorts a row by its columns.
type entries struct {
	columns []int32
	values  []float64
}

func (e entries) Len() int           { return len(e.columns) }
func (e entries) Less(a, b int) bool { return e.columns[a] < e.columns[b] }

func (e entries) Swap(a, b int) {
	e.columns[a], e.columns[b] = e.columns[b], e.columns[a]
	e.values[a], e.values[b] = e.values[b], e.values[a]
}
