package sums

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// A linearisation turns the rows into normal ones, at the fit of the model that made the sums.
type linearisation struct {
	*predict.Model
	slots  *slots
	doubts []float64
}

func (s *Sums) newLinearisation() linearisation {
	if p := s.fitted.Mean; s.doubts == nil {
		s.doubts = make([]float64, p.Design.Columns())
		for j, squares := range p.Form.Columns().Squares {
			if precision := squares + p.Penalty/p.Prior.Variance(j); precision > 0 && p.Design.States(p.Design.BlockOf(j)) == nil {
				s.doubts[j] = 1 / precision
			}
		}
	}
	return linearisation{s.fitted, &s.slots, s.doubts}
}

// A rowFit is the mean of a row's linear predictor, and its variance over the noise's.
type rowFit struct {
	mean, variance float64
	hasNewLevel    bool
}

// at takes the coefficients for independent, since the whole variance would cost more than the sums do.
func (l *linearisation) at(plain []float64, slots []int32, values []float64) rowFit {
	const mostPlain = 1 // A sample knows less of a rare value than this pass will.
	p := l.Mean
	f := rowFit{mean: p.Offset.Hi + floats.Dot(plain, p.Slope.Hi[:len(plain)])}
	for j, v := range plain {
		v -= p.Center.Hi[j]
		f.variance += v * v * l.doubts[j]
	}
	f.variance = min(mostPlain, f.variance+1/p.Count.Weight.Hi)
	for k, slot := range slots {
		v := values[k]
		if int(slot) < len(l.doubts) {
			f.mean += v * p.Slope.Hi[slot]
			f.variance += v * v * l.doubts[slot]
			continue
		}
		f.hasNewLevel = true
		if block := l.slots.keyOf(int(slot)).Block; p.Design.States(block) == nil {
			f.variance += v * v * p.Prior.Variance(p.Design.Start[block]) / p.Penalty
		}
	}
	return f
}

// working returns the normal row that an observation is like, and counts it.
func (l *linearisation) working(x *regression.Scratch, t *totals, row []float64, y float64, f rowFit) (response, weight float64) {
	defer x.Release(x.Mark())
	o := l.Observation(y, row)
	if expandable, ok := l.Likelihood.(family.Expandable); ok {
		var offset float64
		response, weight, offset = expandable.Expand(o, f.mean, f.variance)
		t.offset += offset
		t.observations += o.Weight
		if l.HasTrials() {
			t.observations += o.Weight * (o.Size - 1)
		}
	} else {
		response = y
		if l.Family.Traits().Link == "log" {
			response = math.Log(y)
			t.offset -= response
		}
		noise, noiseVar := l.Noise.Own(x, row), l.Mean.NoiseVar()
		if f.hasNewLevel {
			weight = noise.Weight(response-f.mean, f.variance, noiseVar)
		} else { // As in a round of Fit, heavy tails weigh a row by its expected squared error.
			weight = noise.Weight(math.Hypot(response-f.mean, math.Sqrt(f.variance*noiseVar)), 0, noiseVar)
		}
	}
	t.count.N++
	t.count.Weight = t.count.Weight.Add(dd.Of(weight))
	t.count.LogWeight += math.Log(weight)
	return response, weight
}
