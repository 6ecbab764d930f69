package sums

import (
	"cmp"
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/train"
)

// smear gives a model of logs the smearing of all the rows, in one more pass. The
// sample's would leave in every mean an error that does not shrink with the rows.
func (s *sequence[T]) smear(m *predict.Model, sample *train.Sample) error {
	smeared, ok := m.Likelihood.(family.Resmearable)
	if !ok {
		return nil
	}
	inputs, err := fields.NewReader[T](m.Inputs)
	if err != nil {
		return err
	}
	target, err := fields.NewReader[T](m.Inputs.Target(m.Target))
	if err != nil {
		return err
	}
	x := regression.Borrow()
	defer x.Return()
	some, all := ratios{Model: m, x: x}, ratios{Model: m, x: x}
	sample.Each(m, some.add)
	values, y := make([]float64, m.Inputs.Width()), make([]float64, 1)
	err = s.again(s.steps.Next(), m, func(index int, row *T) error {
		if err := cmp.Or(inputs.Read(values, row), target.Read(y, row)); err != nil {
			return fields.AtRow(err, index)
		}
		all.add(values, y[0])
		return nil
	})
	m.Likelihood = smeared.Resmeared(all.rows/some.rows, all.mean()/some.mean())
	return err
}

// ratios adds up each target over what log-normal noise would make its mean.
type ratios struct {
	*predict.Model
	x                 *regression.Scratch
	rows, weight, sum float64
}

func (r *ratios) add(row []float64, y float64) {
	const largestLog = 300
	if r.IsAbsent(row) {
		return
	}
	defer r.x.Release(r.x.Mark())
	noiseVar := r.Mean.NoiseVar()
	scale := r.Noise.At(r.x, row, noiseVar).AddTo(blr.Dist{}, noiseVar).Scale
	r.Mean.Expand(r.x, row)
	residual := math.Log(y) - r.Mean.Offset.Add(r.Mean.Slope.DotSparse(r.x.Columns, r.x.Values)).Hi
	r.rows++
	r.weight += r.WeightOf(row)
	r.sum += r.WeightOf(row) * math.Exp(max(-largestLog, min(largestLog, residual-scale*scale/2)))
}

func (r *ratios) mean() float64 { return r.sum / r.weight }
