package moments

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// repeatSample is how many rows are searched for repeated values. With more
// distinct values than this, their errors cancel as well as any others do.
const repeatSample = 128

// rounding estimates the error that products in float64 left on the diagonal of gram. Errors
// mostly cancel, to the usual relative one, but those of equal values add up to the bias.
func (s *shifted) rounding(gram linalg.Matrix, bias, usual float64) []float64 {
	rounding := gram.Diagonal()
	values, weights := s.sample()
	for j, shift := range s.shift {
		relative := usual
		if !isShort(gram.At(j, j)) {
			column := values[j*len(weights):][:len(weights)]
			unseen := unseenShare(column, weights, shift, rounding[j]/float64(s.X.Rows))
			relative = max(relative, bias*max(unseen, math.Sqrt(repeatedShare(column, weights))))
		}
		rounding[j] *= relative
	}
	return rounding
}

// isShort reports whether a sum has so many bits to spare that it was never rounded.
func isShort(sum dd.Float) bool {
	return sum.Lo == 0 && bits.TrailingZeros64(math.Float64bits(sum.Hi)) >= 13
}

// sample returns some rows of X and Y, stored by columns, and their weights. It
// draws one from each stretch of the data, so that no period can hide from it.
func (d *Data) sample() (values, weights []float64) {
	count, row := min(repeatSample, d.X.Rows), make([]float64, d.X.Cols+d.Y.Cols)
	values, weights = make([]float64, count*len(row)), make([]float64, count)
	start := func(k int) int { return int(int64(k) * int64(d.X.Rows) / int64(count)) }
	rng := rand.New(rand.NewPCG(1, 1))
	for k := range count {
		i := start(k) + rng.IntN(start(k+1)-start(k))
		d.readRow(row, i)
		weights[k] = d.WeightOf(i)
		for j, v := range row {
			values[j*count+k] = v
		}
	}
	return values, weights
}

// repeatedShare returns the share of a sampled column that repeats an earlier
// value, but for the last bits, which a long sum rounds away.
func repeatedShare(column, weights []float64) float64 {
	const slots = 2*repeatSample + 1
	var seen [slots]uint64
	var count, repeats float64
	for k, v := range column {
		if weights[k] == 0 {
			continue
		}
		key := math.Float64bits(v)>>10 + 1
		slot := key % slots
		for seen[slot] != 0 && seen[slot] != key {
			slot = (slot + 1) % slots
		}
		if count++; seen[slot] == key {
			repeats++
		}
		seen[slot] = key
	}
	return repeats / max(1, count)
}

// unseenShare returns the share of a column's mean square that lies in rows
// unlike those of its sample. For all that is known, they repeat.
func unseenShare(column, weights []float64, shift, meanSquare float64) float64 {
	const byChance = 1.5 // a fair sample may fall short by this factor
	var squares float64
	for k, v := range column {
		squares += weights[k] * (v - shift) * (v - shift)
	}
	return max(0, 1-byChance*squares/float64(len(column))/max(meanSquare, Smallest))
}
