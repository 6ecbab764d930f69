package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
)

// An envelope (or skyline) holds the lower triangle of a symmetric matrix, each row from its first entry to its diagonal.
// A Cholesky factor has no entry outside it.
type envelope struct {
	ends   []int // Row i is values[ends[i]:ends[i+1]].
	values []float64
}

func newEnvelope(reach []int) envelope {
	ends := make([]int, len(reach)+1)
	for i, r := range reach {
		ends[i+1] = ends[i] + r + 1
	}
	return envelope{ends, make([]float64, ends[len(reach)])}
}

func (e envelope) len() int { return len(e.ends) - 1 }

func (e envelope) clone() envelope { return envelope{e.ends, slices.Clone(e.values)} }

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
func (e envelope) inverse(units []int) envelope {
	z := envelope{e.ends, make([]float64, len(e.values))}
	var below []int // the rows that have an entry in the present column
	var column []float64
	for u := range len(units) - 1 {
		from, to := units[u], units[u+1]
		below = below[:0]
		for j := to - 1; j >= from; j-- {
			below = slices.DeleteFunc(below, func(i int) bool { return e.at(i, j) == nil })
			pivot := e.diagonal(j)
			column = column[:0]
			for _, i := range below {
				column = append(column, *e.at(i, j)/pivot)
			}
			own := 1 / (pivot * pivot)
			for a, i := range below {
				var sum float64
				for b, k := range below {
					sum -= column[b] * *z.at(i, k)
				}
				*z.at(i, j) = sum
				own -= column[a] * sum
			}
			*z.at(j, j) = own
			below = append(below, j)
		}
	}
	return z
}

// The next methods work on rows from up to to of a matrix, which must be whole units. Its row i is x.row(i).

// forward overwrites x with L⁻¹x.
func (e envelope) forward(x block, from, to int) {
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
