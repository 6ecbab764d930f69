package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Line is a column for each input, less its centre and times its scale. The scale
// is 0 if the training values were all the same.
type Line struct{ Centers, Scales []float64 }

// NewLine centres the columns, skipping missing values, and gives them one scale:
// that which makes their mean variance 1.
func NewLine(columns ...[]float64) *Line {
	l, sd := new(Line), 0.0
	for _, column := range columns {
		present := withoutMissing(column)
		if len(present) == 0 {
			present = []float64{0}
		}
		first := present[0]
		floats.AddConst(-first, present) // which leaves exact zeros of a constant
		mean := stat.Mean(present, nil)
		floats.AddConst(-mean, present)
		l.Centers = append(l.Centers, first+mean)
		const rounding = 0x1p-50 // a spread of a few last places is none
		if own := floats.Norm(present, 2) / math.Sqrt(float64(len(present))); own > rounding*math.Abs(first) {
			sd = math.Hypot(sd, own/math.Sqrt(float64(len(columns))))
		}
	}
	l.Scales = make([]float64, len(columns))
	if sd > 0 {
		floats.AddConst(1/sd, l.Scales)
	}
	return l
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
