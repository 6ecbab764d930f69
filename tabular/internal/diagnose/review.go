// Package diagnose describes a fitted model, and finds the reasons to read it with care.
package diagnose

import (
	"math"
	"slices"
	"strconv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Review is what a summary needs to know of each column of a model.
type Review struct {
	*predict.Model
	slopes  []blr.Dist // at the learned variances
	columns model.Columns
	uses    []use // of each block
}

// use is what a block with a prior adds to the fit.
type use struct {
	size             int
	params, variance float64
	varies           bool
}

// NewReview reviews the terms of a model's mean.
func NewReview(m *predict.Model) *Review {
	p := m.Mean
	posterior := model.Wrap[blr.Posterior](p.Posterior)
	r := &Review{m, posterior.Marginals()[1:], p.Form.Columns(), make([]use, len(p.Design.Blocks))}
	priorVars := posterior.PriorVars()
	for k, b := range p.Design.Blocks {
		if b.Group != terms.Flat {
			r.uses[k] = r.useOf(k, priorVars)
		}
	}
	for k := range p.Design.Blocks {
		if states := p.Design.States(k); states != nil {
			r.uses[k].params = r.paramsOfStates(k)
			r.uses[k].variance = math.Pow(p.PriorStdDev(k), 2) * states.MeanVariance()
		}
	}
	return r
}

// NoiseReview reviews the terms of a model's noise, or returns nil if it has none.
func NoiseReview(m *predict.Model) *Review {
	if m.Noise.LogVariance == nil {
		return nil
	}
	return NewReview(&predict.Model{Layout: m.Layout, Result: family.Result{Mean: m.Noise.LogVariance}, Training: m.Training})
}

func (r *Review) useOf(k int, priorVars []float64) (u use) {
	for j := r.Mean.Design.Start[k]; j < r.Mean.Design.Start[k+1]; j++ {
		square, slope := r.meanSquare(j), r.slopes[j]
		if square == 0 {
			continue
		}
		u.size++
		u.varies = u.varies || r.columns.Varies(j)
		switch prior := priorVars[j]; {
		case math.IsInf(prior, 1): // In a posterior from elsewhere, the coefficient stands in for its prior.
			u.params++
			u.variance += slope.Mean * slope.Mean * square
		case prior > 0:
			u.params += 1 - slope.Scale*slope.Scale/prior
			u.variance += prior * square
		}
	}
	u.params = max(0, u.params)
	return u
}

// paramsOfStates takes from the effective parameters of a group those of its other blocks, since states are not independent.
func (r *Review) paramsOfStates(k int) float64 {
	d := r.Mean.Design
	params := r.Mean.Crossed().Params[r.Mean.Groups.Of[d.Start[k]]]
	for other, b := range d.Blocks {
		if other != k && b.Group == d.Blocks[k].Group {
			params -= r.uses[other].params
		}
	}
	return max(0, params)
}

// meanSquare returns the mean square of column j over the training rows.
func (r *Review) meanSquare(j int) float64 {
	if r.columns.Weight.Hi == 0 {
		return 0
	}
	center := r.Mean.Center.Hi[j]
	return r.columns.Squares[j]/r.columns.Weight.Hi + center*center
}

// A Coefficient is a fixed effect.
type Coefficient struct {
	Name string
	Dist blr.Dist
}

// Coefficients returns the intercept, and then each coefficient whose prior is not learned.
func (r *Review) Coefficients() []Coefficient {
	s := regression.Borrow()
	defer s.Return()
	noSlopes := linalg.NewVector(r.Mean.Design.Columns(), linalg.Extended)
	list := []Coefficient{{"(Intercept)", r.Mean.Contrast(s, 1, noSlopes, 0)}}
	r.eachFixed(func(name string, j int, aliased bool) {
		if !aliased {
			list = append(list, Coefficient{name, r.Mean.Coefficient(s, j, r.slopes[j].Scale)})
		}
	})
	return list
}

// eachFixed visits the flat columns that come from a field.
func (r *Review) eachFixed(visit func(name string, column int, aliased bool)) {
	d := r.Mean.Design
	for k, b := range d.Blocks {
		if b.Group != terms.Flat || len(b.Inputs) == 0 {
			continue
		}
		in := r.Inputs.At(b.Inputs[0])
		for j := range d.Width(k) {
			name := in.Field
			switch {
			case in.Role == fields.AsLabel && 1+j < len(in.Levels): // the first level is the baseline
				name += "=" + in.Levels[1+j]
			case in.Role == fields.AsVector:
				name += "[" + strconv.Itoa(j) + "]"
			}
			visit(name, d.Start[k]+j, slices.Contains(b.Aliased, j))
		}
	}
}

// A TermSummary describes the columns of a term that have a learned variance.
type TermSummary struct {
	Name                    string
	Size                    int
	EffectiveParams, StdDev float64
}

// Terms has an entry for each term with a learned variance.
func (r *Review) Terms() (list []TermSummary) {
	for index, term := range r.Mean.Terms {
		t := TermSummary{Name: term.Name}
		isLearned, isRandomSlope := false, false
		for k, b := range r.Mean.Design.Blocks {
			if b.Term != index || b.Group == terms.Flat {
				continue
			}
			isLearned = true
			isRandomSlope = isRandomSlope || term.Kind == terms.KindLinear && b.Levels > 0
			t.Size += r.uses[k].size
			t.EffectiveParams += r.uses[k].params
			t.StdDev = math.Hypot(t.StdDev, math.Sqrt(r.uses[k].variance))
		}
		if !term.IsRandom() && !isRandomSlope {
			t.StdDev = r.fittedSize(index)
		}
		if isLearned {
			list = append(list, t)
		}
	}
	return list
}

// Goodness returns R² and the log evidence of the target.
func (r *Review) Goodness() (r2, logEvidence float64) {
	logEvidence = r.Mean.LogEvidence() + r.Quality.EvidenceOffset
	if r.Family.Traits().HasNoise {
		return r.Mean.RSquared(), logEvidence
	}
	return r.Quality.R2, min(0, logEvidence) // Rounds that did not settle give no bound.
}

// NoiseScales returns the scale of the noise at weight 1, and its range over the training rows. All are 0 if there is none.
func (r *Review) NoiseScales() (scale, low, high float64) {
	if !r.Family.Traits().HasNoise {
		return 0, 0, 0
	}
	scale = math.Sqrt(r.Mean.NoiseVar())
	return scale, scale * math.Exp(r.Noise.Low/2), scale * math.Exp(r.Noise.High/2)
}
