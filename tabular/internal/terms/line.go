package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/linalg"
)

// Line is a column for each input, less its centre and times its scale. The scale
// is 0 if the training values were all the same.
type Line struct{ Centers, Scales []float64 }

// NewLine centres the columns, skipping missing values, and gives them one scale:
// that which makes their mean variance 1. Each row stands for so many, or for one if counts is nil.
func NewLine(counts []float64, columns ...[]float64) *Line {
	l, sd := new(Line), 0.0
	for _, column := range columns {
		present, weights := withoutMissing(column), presentCounts(column, counts)
		if len(present) == 0 {
			present = []float64{0}
		}
		first, total := present[0], float64(len(present))
		floats.AddConst(-first, present) // which leaves exact zeros of a constant
		mean := stat.Mean(present, weights)
		floats.AddConst(-mean, present)
		for i, weight := range weights {
			present[i], total = present[i]*math.Sqrt(weight), total+weight-1
		}
		l.Centers = append(l.Centers, first+mean)
		const rounding = 0x1p-50 // a spread of a few last places is none
		if own := linalg.Floats(present).Norm() / math.Sqrt(total); own > rounding*math.Abs(first) {
			sd = math.Hypot(sd, own/math.Sqrt(float64(len(columns))))
		}
	}
	l.Scales = make([]float64, len(columns))
	if sd > 0 {
		floats.AddConst(1/sd, l.Scales)
	}
	return l
}

// presentCounts returns the counts of the values that are not missing.
func presentCounts(column, counts []float64) (present []float64) {
	for i, count := range counts {
		if !math.IsNaN(column[i]) {
			present = append(present, count)
		}
	}
	return present
}

// RawLine returns the given number of inputs as they are.
func RawLine(inputs int) *Line {
	return &Line{make([]float64, inputs), slices.Repeat([]float64{1}, inputs)}
}

func (l *Line) Traits() Traits { return Traits{Width: len(l.Scales), Linear: true} }

func (l *Line) Fill(dst, in []float64) {
	for j, v := range in {
		dst[j] = (v - l.Centers[j]) * l.Scales[j]
	}
}
