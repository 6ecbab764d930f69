package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An envelope (or skyline) holds the lower triangle of a symmetric matrix, each row from its first entry to its diagonal.
// A Cholesky factor has no entry outside it.
type envelope struct {
	shape  *kernel.Skyline
	ends   []int // Row i is values[ends[i]:ends[i+1]].
	values []float64
}

func newEnvelope(reach []int) envelope {
	shape := kernel.NewSkyline(reach)
	return envelope{shape, shape.Ends(), make([]float64, shape.Ends()[len(reach)])}
}

func (e envelope) len() int { return len(e.ends) - 1 }

func (e envelope) clone() envelope { return envelope{e.shape, e.ends, slices.Clone(e.values)} }

// row returns the entries of row i, and the column of the first.
func (e envelope) row(i int) (entries []float64, first int) {
	entries = e.values[e.ends[i]:e.ends[i+1]]
	return entries, i + 1 - len(entries)
}

// at returns entry (i, j) or its mirror image, or nil if that lies outside.
func (e envelope) at(i, j int) *float64 {
	i, j = max(i, j), min(i, j)
	if k := e.ends[i+1] - 1 - (i - j); k >= e.ends[i] {
		return &e.values[k]
	}
	return nil
}

func (e envelope) diagonal(i int) float64 { return e.values[e.ends[i+1]-1] }

// factorize overwrites e with L, for which LLᵀ is e. It returns the log determinant, or NaN if e is not positive definite.
func (e envelope) factorize() (logDet float64) {
	for i := range e.len() {
		own, first := e.row(i)
		for j := first; j < i; j++ {
			other, from := e.row(j)
			shared := j - max(first, from)
			own[j-first] = (own[j-first] - dot(own[j-first-shared:j-first], other[j-from-shared:])) / other[j-from]
		}
		square := own[i-first] - dot(own[:i-first], own)
		if !(square > 0) {
			return math.NaN()
		}
		own[i-first] = math.Sqrt(square)
		logDet += math.Log(square)
	}
	return logDet
}

// inverse returns the entries of (LLᵀ)⁻¹ that lie within the envelope of L, by Takahashi's recurrence.
func (e envelope) inverse(team *parallel.Team, tasks []int) envelope {
	z := envelope{e.shape, e.ends, make([]float64, len(e.values))}
	team.Run(len(tasks)-1, 100*float64(len(e.values)), func(_ *parallel.Worker, task int) {
		var below []int // the rows that have an entry in the present column, from the last
		var column, sums []float64
		for j := tasks[task+1] - 1; j >= tasks[task]; j-- {
			below = slices.DeleteFunc(below, func(i int) bool { return e.ends[i+1]-e.ends[i] <= i-j })
			pivot := e.diagonal(j)
			column, sums = column[:0], sums[:0]
			for a, i := range below {
				column = append(column, e.values[e.ends[i+1]-1-(i-j)]/pivot)
				sums = append(sums, column[a]*z.diagonal(i))
				for b, later := range below[:a] {
					entry := z.values[z.ends[later+1]-1-(later-i)]
					sums[a] += column[b] * entry
					sums[b] += column[a] * entry
				}
			}
			for a, i := range below {
				z.values[z.ends[i+1]-1-(i-j)] = -sums[a]
			}
			z.values[z.ends[j+1]-1] = 1/(pivot*pivot) + shortDot(column, sums)
			below = append(below, j)
		}
	})
	return z
}

// rowsInCache is how many rows of a wide block are finished before the next are begun.
const rowsInCache = 64

// The next methods work on rows from up to to of a matrix, which must be whole units. Its row i is x.row(i).

// forward overwrites x with L⁻¹x.
func (e envelope) forward(x block, from, to int) {
	if x.isLined() {
		for ; from < to; from += rowsInCache {
			for c := 0; c < x.cols; c += width {
				e.shape.Forward(e.values, x.values[c:], x.stride, from, min(to, from+rowsInCache))
			}
		}
		return
	}
	for i := from; i < to; i++ {
		entries, first := e.row(i)
		own := x.row(i)
		for k, v := range entries[:i-first] {
			axpy(own, -v, x.row(first+k))
		}
		scale(own, 1/entries[i-first])
	}
}

// backward overwrites x with L⁻ᵀx.
func (e envelope) backward(x block, from, to int) {
	if x.isLined() {
		for ; to > from; to -= rowsInCache {
			for c := 0; c < x.cols; c += width {
				e.shape.Backward(e.values, x.values[c:], x.stride, max(from, to-rowsInCache), to)
			}
		}
		return
	}
	for i := to - 1; i >= from; i-- {
		entries, first := e.row(i)
		own := x.row(i)
		scale(own, 1/entries[i-first])
		for k, v := range entries[:i-first] {
			axpy(x.row(first+k), -v, own)
		}
	}
}

// unsolve overwrites x with Lᵀx.
func (e envelope) unsolve(x block, from, to int) {
	for i := from; i < to; i++ {
		entries, first := e.row(i)
		own := x.row(i)
		for k, v := range entries[:i-first] {
			axpy(x.row(first+k), v, own)
		}
		scale(own, entries[i-first])
	}
}

// A block is some columns of a matrix by rows. Its first row has the index first.
type block struct {
	values       []float64
	cols, stride int
	first        int
}

func newBlock(rows, cols int) block {
	return block{values: make([]float64, rows*cols), cols: cols, stride: cols}
}

// newLinedBlock pads each row to whole cache lines, on which the kernels work.
func newLinedBlock(rows, cols int) block {
	stride := (cols + width - 1) / width * width
	return block{values: make([]float64, rows*stride), cols: cols, stride: stride}
}

func (b block) isLined() bool { return b.stride%width == 0 && b.first == 0 }

func (b block) row(i int) []float64 { return b.values[(i-b.first)*b.stride:][:b.cols] }

// columns returns some columns of b, sharing memory.
func (b block) columns(from, to int) block {
	return block{b.values[from:], to - from, b.stride, b.first}
}

// matrix returns some rows of b, sharing memory.
func (b block) matrix(from, to int) linalg.Matrix {
	return linalg.Matrix{Rows: to - from, Cols: b.cols, Stride: b.stride, Data: linalg.Floats(b.values[(from-b.first)*b.stride:][:(to-from-1)*b.stride+b.cols])}
}

// Up to this length a loop is faster than the call of a kernel.
const short = 8

func axpy(dst []float64, alpha float64, x []float64) {
	if len(dst) > short {
		kernel.Axpy(dst, alpha, x)
		return
	}
	for j, v := range x[:len(dst)] {
		dst[j] += alpha * v
	}
}

func scale(x []float64, factor float64) {
	if len(x) > short {
		floats.Scale(factor, x)
		return
	}
	for j := range x {
		x[j] *= factor
	}
}

func dot(a, b []float64) (sum float64) {
	if len(a) > short {
		return kernel.Dot(a, b)
	}
	for j, v := range b[:len(a)] {
		sum += a[j] * v
	}
	return sum
}
