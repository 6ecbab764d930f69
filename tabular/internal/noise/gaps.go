package noise

import (
	"math"

	"github.com/blr/blr/tabular/internal/regression"
)

// FarWeights returns weights under which a row with a far value has the noise of what that
// value might have been, and so does not blur the other rows. It returns nil if there is no noise.
func FarWeights(first *regression.Fit) []float64 {
	if !(first.NoiseVar() > 0) {
		return nil
	}
	fences, extras := first.Design.Fences(), gapVariances(first)
	weights := make([]float64, first.Values.Rows)
	for i := range weights {
		weights[i] = first.WeightOf(i)
		for at, v := range first.Values.HighRow(i) {
			if fences[at].Excludes(v) {
				weights[i] = 1 / (1/weights[i] + extras[at])
			}
		}
	}
	return weights
}

// gapVariances returns, for each place, the mean square by which the fit moves when
// that value goes missing, over the noise variance. It leaves out the columns that are filled in, whose doubt is known.
func gapVariances(f *regression.Fit) []float64 {
	const mostRows = 1000
	s := regression.Borrow()
	defer s.Return()
	width, scale := f.Design.Inputs, math.Sqrt(f.NoiseVar())
	fences, first := f.Design.Fences(), f.Inputs.FirstReadings()
	variances, counts := make([]float64, width), make([]float64, width)
	row, changes := make([]float64, width), make([]float64, width)
	for _, i := range regression.SubsampleRows(f.Values.Rows, mostRows) {
		copy(row, f.Values.HighRow(i))
		clear(changes)
		for k := range f.Design.Blocks {
			eachGapChange(s, f, k, row, func(at int, change float64) { changes[first[at]] += change })
		}
		for at, v := range row {
			if math.IsNaN(v) || fences != nil && fences[at].Excludes(v) {
				continue
			}
			change := changes[at] / scale
			counts[at]++
			variances[at] += (change*change - variances[at]) / counts[at]
		}
	}
	return variances
}

// eachGapChange visits each place that block k reads, with how far the block's part of the fit falls without that value.
func eachGapChange(s *regression.Scratch, f *regression.Fit, k int, row []float64, visit func(at int, change float64)) {
	d := f.Design
	b, traits := &d.Blocks[k], d.Traits(k)
	if traits.MarksMissing || b.Means == nil && d.States(k) == nil {
		return
	}
	if traits.Linear && b.Levels == 0 { // A long slice is read once.
		defer s.Release(s.Mark())
		values := s.Floats(traits.Width)
		d.Fill(&s.Worker, values, k, row)
		for j, at := range b.Inputs {
			if !d.IsFilled(k, j) {
				visit(at, f.Slope.Hi[d.Start[k]+j]*(values[j]-b.Means[j]))
			}
		}
		return
	}
	if len(b.Inputs) > 0 && d.IsFilled(k, 0) {
		return
	}
	whole := f.Part(s, k, row)
	for _, at := range b.Places() {
		v := row[at]
		row[at] = math.NaN()
		visit(at, whole-f.Part(s, k, row))
		row[at] = v
	}
}
