package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	builtin "github.com/blr/blr/internal/num/basis"
	"github.com/blr/blr/internal/num/linalg"
)

// basis is a compiled part of a block.
type basis struct {
	width int
	// fill sets dst from the inputs, which it may overwrite if it has a whitener. None is missing.
	fill func(dst, in []float64)
	// whitener, if it has rows, is a lower triangle to multiply dst by.
	whitener linalg.Matrix
}

// MaxSize is the most knots, centres or harmonics of one term.
const MaxSize = 4000

// Line is a column for each input, less its centre and times its scale.
type Line struct {
	Centers []float64 `json:"centers"`
	Scales  []float64 `json:"scales"` // 0 if the training values were all the same
}

// NewLine centres the columns, skipping missing values, and gives them one scale:
// that which makes their mean variance 1.
func NewLine(columns ...[]float64) *Line {
	l, spread := new(Line), 0.0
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
			spread = math.Hypot(spread, own/math.Sqrt(float64(len(columns))))
		}
	}
	l.Scales = make([]float64, len(columns))
	if spread > 0 {
		floats.AddConst(1/spread, l.Scales)
	}
	return l
}

// RawLine returns the given number of inputs as they are.
func RawLine(inputs int) *Line {
	return &Line{make([]float64, inputs), slices.Repeat([]float64{1}, inputs)}
}

// withoutMissing returns a copy of the values that are not missing.
func withoutMissing(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// Sorted returns the values that are not missing, in order. Dealing them into
// buckets first makes that three times faster (BenchmarkFit in tabular).
func Sorted(values []float64) []float64 {
	present := withoutMissing(values)
	if len(present) == 0 {
		return nil
	}
	buckets, low := len(present)/4+1, floats.Min(present)
	scale := float64(buckets-1) / (floats.Max(present) - low)
	if !(scale > 0 && check.IsFinite(scale)) {
		slices.Sort(present)
		return present
	}
	ends, sorted := make([]int32, buckets+1), make([]float64, len(present))
	for _, v := range present {
		ends[int((v-low)*scale)+1]++
	}
	for k := range buckets {
		ends[k+1] += ends[k]
	}
	for _, v := range present {
		end := &ends[int((v-low)*scale)]
		sorted[*end] = v
		*end++
	}
	from := int32(0)
	for _, to := range ends[:buckets] {
		slices.Sort(sorted[from:to])
		from = to
	}
	return sorted
}

func (l *Line) fill(dst, in []float64) {
	for j, v := range in {
		dst[j] = (v - l.Centers[j]) * l.Scales[j]
	}
}

func (l *Line) compile(inputs int) (basis, bool) {
	return basis{width: inputs, fill: l.fill}, inputs > 0 && len(l.Centers) == inputs && len(l.Scales) == inputs
}

// Dummies is a column for each level of a label from First on, up to Count. The
// last of those may stand for an unseen level. With no input, it is a column of ones.
type Dummies struct {
	First int `json:"first"`
	Count int `json:"count"`
}

func (d *Dummies) compile(inputs int) (basis, bool) {
	return basis{width: d.Count - d.First, fill: func(dst, in []float64) {
		level := 0
		if len(in) > 0 {
			level = levelOf(in[0], d.Count)
		}
		clear(dst)
		if level >= d.First && level < d.Count {
			dst[level-d.First] = 1
		}
	}}, inputs <= 1 && d.First >= 0 && d.Count >= d.First
}

// levelOf returns the place of a label among count, the last being for the unseen.
func levelOf(value float64, count int) int {
	if value < 0 {
		return count - 1
	}
	return int(value)
}

// Cycle is sines and cosines, the k-th over k², which is a periodic spline's prior.
type Cycle struct {
	Period    float64 `json:"period"`
	Harmonics int     `json:"harmonics"`
}

func (c *Cycle) compile(inputs int) (basis, bool) {
	var fourier builtin.Interface = builtin.Fourier{Period: c.Period, Harmonics: c.Harmonics}
	width, err := fourier.Len(1)
	return basis{width: width, fill: func(dst, in []float64) {
		_ = builtin.Write(dst, in, fourier) // a finite input has finite features
		for j := range dst {
			k := float64(1 + j/2)
			dst[j] /= k * k
		}
	}}, inputs == 1 && err == nil && c.Harmonics <= MaxSize
}

// gaps is a column for each input, which is 1 where that is missing.
func gaps(inputs int) basis {
	return basis{width: inputs, fill: func(dst, in []float64) {
		for j, v := range in {
			dst[j] = 0
			if math.IsNaN(v) {
				dst[j] = 1
			}
		}
	}}
}
