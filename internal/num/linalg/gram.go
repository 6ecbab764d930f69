package linalg

import "github.com/blr/blr/internal/num/parallel"

// A task of [Gram] sums from minRuns to maxRuns blocks of depth: enough that
// adding its result to the total is cheap and its turn seldom waits, yet few
// enough that rounding errors stay small. BenchmarkGram set them.
const (
	minRuns, maxRuns = 6, 96
	taskFlops        = 2e7
	// The results of more tasks than this are summed in double-double.
	maxFloat64Sums = 24
)

// Gram returns the symmetric matrix of the inner products of op's vectors.
// Products are formed in precision p, and the result has at least that much.
func Gram(team *parallel.Team, op Operand, p, result Precision) Matrix {
	n, length := op.Dims()
	if n == 0 {
		return NewMatrix(0, 0, result)
	}
	size, span := gramTask(n, p)
	var parts []block
	for i := 0; i < n; i += size {
		for j := i; j < n; j += size {
			parts = append(parts, block{i0: i, i1: min(i+size, n), j0: j, j1: min(j+size, n)})
		}
	}

	count, sumIn := (length+span-1)/span, p
	if count > maxFloat64Sums {
		sumIn = Extended
	}
	gram := NewMatrix(n, n, max(sumIn, result))
	sum := gram.In(sumIn)
	turns := make([]parallel.Turns, len(parts))
	team.Run(len(parts)*count, GramFlops(n, length, p), func(w *parallel.Worker, task int) {
		which, turn := task%len(parts), task/len(parts)
		part := parts[which]
		part.k0, part.k1 = turn*span, min(length, (turn+1)*span)
		partial := ScratchMatrix(w, RoundUp(part.i1-part.i0), RoundUp(part.j1-part.j0), p)
		defer turns[which].Take(turn, func() {
			for i := part.i0; i < part.i1; i++ {
				from := max(i, part.j0)
				total, more := sum.Segment(i, from, part.j1), partial.Segment(i-part.i0, from-part.j0, partial.Cols)
				if turn == 0 { // a new page that is read before it is written faults twice
					total.Copy(more)
				} else {
					total.Add(more)
				}
			}
		})
		part.multiply(w, partial, 1, op, op, Symmetric)
	})
	return gram.In(result)
}

// gramTask returns how many of n vectors a task of [Gram] takes, and how many of their entries.
func gramTask(n int, p Precision) (size, span int) {
	blocks := (n + blockSize - 1) / blockSize
	size = min(blockSize, ((n+blocks-1)/blocks+tileSize-1)/tileSize*tileSize)
	runs := int(taskFlops / (float64(size*size*BlockDepth) * p.Cost()))
	return size, BlockDepth * min(max(runs, minRuns), maxRuns)
}

// GramBias returns the greatest relative error of [Gram] in float64 when the
// terms of a sum are equal. They then round the same way, so their errors add
// up: to 3/8 of a rounding for each addition in a chain.
func GramBias(n, length int) float64 {
	_, span := gramTask(n, Float64)
	chain := min(length, BlockDepth) + min(length, span)/BlockDepth + min(length/span, maxFloat64Sums)
	return 3.0 / 8 * 0x1p-53 * float64(chain)
}

// GramFlops returns the cost of [Gram] for n vectors of the given length.
func GramFlops(n, length int, p Precision) float64 {
	padded := float64(RoundUp(n))
	return padded * padded * float64(length) * p.Cost()
}
