package tabular

import (
	"math"
	"slices"
	"strconv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Summary describes a model. Its String method prints it as tables.
type Summary struct {
	Target string
	// Link is "logit" or "log" if the coefficients and the terms are on that scale, and otherwise "".
	Link string
	// Dispersion is the α of [Counts], whose variance is μ + αμ², and otherwise 0.
	Dispersion float64
	// Fixed has the intercept, and then each coefficient whose prior is not learned.
	Fixed []Coefficient
	// Terms has an entry for each term with a learned variance.
	Terms []TermSummary
	// Covariances has an entry for each [Correlated] term. Its Effects are the
	// intercept, where every field is 0, and then the slopes, each in its field's own units.
	// An effect that does not vary has correlations of 0. Those of [NoiseBy] come last, with
	// "NoiseBy: " before their Term, and are in units of the log of the noise variance.
	Covariances []struct {
		Term         string
		Effects      []string
		StdDevs      []float64
		Correlations [][]float64
	}
	// NoiseScale is at weight 1, in the target's units, or in those of its log under [Positive].
	// DoF is the degrees of freedom of the coefficients, and 0 if they are normal; under [NoiseBy] a slope may have fewer.
	NoiseScale, DoF float64
	// Nu is the degrees of freedom of the noise under [Robust], and otherwise 0.
	Nu float64
	// Discounted counts the rows of [Model.Discounted].
	Discounted int
	// NoiseLow and NoiseHigh are the range of the noise scale over the training rows,
	// at weight 1. Under [NoiseBy], NoiseScale is its geometric mean.
	NoiseLow, NoiseHigh float64
	// NoiseFixed and NoiseTerms describe the terms of [NoiseBy], in units of the log
	// of the noise variance. NoiseScale stands for their intercept.
	NoiseFixed []Coefficient
	NoiseTerms []TermSummary
	// N counts the rows of positive weight.
	N float64
	// R2 is weighted, and about the mean. Under [Robust] or [NoiseBy], it and LogEvidence take
	// the learned weights as given, so compare such models by [CrossValidateOutcomes]. Under
	// [Positive], R2 is that of the logs. For successes and counts it is that of the rates,
	// LogEvidence is a lower bound, and the figures of the noise are 0.
	R2, LogEvidence float64
	// Warnings are reasons to read the rest with care.
	Warnings []string
}

// A Coefficient is a fixed effect, named as Field, Field[2] or Field=level. That of
// a time is per second. As a prediction does, it counts the uncertainty of the
// learned variances.
type Coefficient struct {
	Name string
	Dist blr.Dist
}

// A TermSummary describes the columns of a term that have a learned variance.
type TermSummary struct {
	Name string
	// Size counts the columns that are not 0 in every training row.
	Size int
	// EffectiveParams is Size, less what the prior holds back.
	EffectiveParams float64
	// StdDev is the root mean square that the prior expects of the term over the
	// training rows, in the target's units or on the scale of [Summary.Link]. For a [Factor]
	// it is the standard deviation of a level's effect.
	StdDev float64
}

// Summary describes the model.
func (m *Model[T]) Summary() (*Summary, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	p := m.core.mean
	r := newReview(m.core)
	s := &Summary{
		Target: m.core.target, Fixed: r.coefficients(), Terms: r.terms(), Warnings: r.warnings(),
		NoiseScale: math.Sqrt(p.NoiseVar()), DoF: p.DoF, N: p.N, LogEvidence: p.LogEvidence(), R2: p.RSquared(),
	}
	f := &m.core.Family
	s.Link, s.Dispersion = [...]string{likelihood.Positive: "log", likelihood.Binomial: "logit", likelihood.Counts: "log"}[f.Kind], f.Dispersion
	if s.LogEvidence += f.EvidenceOffset; f.IsDiscrete() {
		s.NoiseScale, s.R2, s.LogEvidence = 0, f.R2, min(0, s.LogEvidence) // rounds that did not settle give no bound
	}
	s.describeCovariances(r, "")
	s.describeNoise(m.core)
	return s, nil
}

func (s *Summary) describeNoise(c *core) {
	s.NoiseLow, s.NoiseHigh = s.NoiseScale, s.NoiseScale
	n := c.noise
	if n == nil {
		return
	}
	s.Nu, s.Discounted = n.Nu, len(n.Discounts)
	s.NoiseLow, s.NoiseHigh = s.NoiseScale*math.Exp(n.Low/2), s.NoiseScale*math.Exp(n.High/2)
	if n.LogVariance != nil {
		r := newReview(&core{layout: c.layout, mean: n.LogVariance})
		s.NoiseFixed, s.NoiseTerms = r.coefficients()[1:], r.terms()
		s.describeCovariances(r, noisePrefix)
	}
}

// A review is what a summary needs to know of each column of a model.
type review struct {
	*core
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

func newReview(c *core) *review {
	p := c.mean
	r := &review{c, c.posterior().Marginals()[1:], p.Form.Columns(), make([]use, len(p.Design.Blocks))}
	priorVars := c.posterior().PriorVars()
	for k, b := range p.Design.Blocks {
		u := &r.uses[k]
		for j := p.Design.Start[k]; j < p.Design.Start[k+1] && b.Group != terms.Flat; j++ {
			square, slope := r.meanSquare(j), r.slopes[j]
			if square == 0 {
				continue
			}
			u.size, u.varies = u.size+1, u.varies || r.columns.Varies(j)
			switch prior := priorVars[j]; {
			case math.IsInf(prior, 1): // from WithPosterior; the coefficient stands in for its prior
				u.params, u.variance = u.params+1, u.variance+slope.Mean*slope.Mean*square
			case prior > 0:
				u.params, u.variance = u.params+1-slope.Scale*slope.Scale/prior, u.variance+prior*square
			}
		}
		u.params = max(0, u.params)
	}
	return r
}

// meanSquare returns the mean square of column j over the training rows.
func (r *review) meanSquare(j int) float64 {
	if r.columns.Weight.Hi == 0 {
		return 0
	}
	center := r.mean.Center.Hi[j]
	return r.columns.Squares[j]/r.columns.Weight.Hi + center*center
}

func (r *review) coefficients() []Coefficient {
	p, s := r.mean, regression.Borrow()
	defer s.Return()
	list := []Coefficient{{"(Intercept)", p.Contrast(s, 1, linalg.NewVector(p.Design.Columns(), linalg.Extended))}}
	r.eachFixed(func(name string, j int, aliased bool) {
		if aliased {
			return
		}
		d := blr.Dist{Mean: r.slopes[j].Mean, Scale: r.slopes[j].Scale, DoF: p.SlopeDoF(s, j)}
		for k := range p.Sensitivities.Rows {
			d.Scale = math.Hypot(d.Scale, p.Sensitivities.At(k, j).Hi)
		}
		d.Scale *= p.Widening
		list = append(list, Coefficient{name, d})
	})
	return list
}

// eachFixed visits the flat columns that come from a field.
func (r *review) eachFixed(visit func(name string, column int, aliased bool)) {
	d := r.mean.Design
	for k, b := range d.Blocks {
		if b.Group != terms.Flat || len(b.Inputs) == 0 {
			continue
		}
		in, _ := inputs(r.Inputs).at(b.Inputs[0])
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

func (r *review) terms() (list []TermSummary) {
	for term, name := range r.mean.Names {
		t, learned := TermSummary{Name: name}, false
		for k, b := range r.mean.Design.Blocks {
			if u := r.uses[k]; b.Term == term && b.Group != terms.Flat {
				learned = true
				t.Size, t.EffectiveParams, t.StdDev = t.Size+u.size, t.EffectiveParams+u.params, math.Hypot(t.StdDev, math.Sqrt(u.variance))
			}
		}
		if learned {
			list = append(list, t)
		}
	}
	return list
}
