package regression

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Effects returns [Predictor.Effect] as a function of the row, for a caller that has many. The
// levels of a large label then cost a constant each, where Effect passes over every column.
func (p *Predictor) Effects(s *Scratch, blocks []int) func(row []float64) blr.Dist {
	levels := p.newLevelEffects(s, blocks)
	return func(row []float64) blr.Dist {
		if levels != nil {
			if effect, ok := levels.at(s, row); ok {
				return effect
			}
		}
		return p.Effect(s, blocks, row)
	}
}

// levelEffects holds what the levels of one block share. If c is the block's part of the centre and
// Σ = A⁻¹, the effect of a row that has v in column j alone is vφⱼ − cᵀφ, with the variance
//
//	v²Σⱼⱼ − 2v(Σc)ⱼ + cᵀΣc
type levelEffects struct {
	p           *Predictor
	block       int
	variances   []float64 // Σⱼⱼ, or NaN where the form is unsure of it
	covariances []float64 // Σc

	centerMean     dd.Float   // cᵀφ
	centerVariance float64    // cᵀΣc
	centerShifts   []dd.Float // the product of each sensitivity with c
}

// newLevelEffects returns nil unless the blocks are a single one with many columns.
// Those are too many for a [Satterthwaite], so all its levels have the same degrees of freedom.
func (p *Predictor) newLevelEffects(s *Scratch, blocks []int) *levelEffects {
	solver, ok := p.Inverse.(form.Solver)
	from, to := p.Design.Start[blocks[0]], p.Design.Start[blocks[0]+1]
	if !ok || len(blocks) > 1 || to-from <= mostCovered {
		return nil
	}
	center := linalg.NewVector(p.Design.Columns(), linalg.Extended)
	center.Slice(from, to).Copy(p.Center.Slice(from, to))

	e := &levelEffects{p: p, block: blocks[0], centerMean: p.Slope.DotExtended(center)}
	for k := range p.Sensitivities.Rows {
		e.centerShifts = append(e.centerShifts, center.DotExtended(p.Sensitivities.Row(k)))
	}
	defer s.Release(s.Mark())
	_, stdErr := p.Combination(&s.Worker, 0, center)
	e.centerVariance = stdErr * stdErr
	e.covariances = solver.Solve(center).Hi

	variances, unsure := p.Inverse.Variances(p.Team())
	for _, j := range unsure {
		variances[j] = math.NaN()
	}
	e.variances = variances
	return e
}

// at reports false for a row that has not just one column, or whose variance would cancel.
func (e *levelEffects) at(s *Scratch, row []float64) (effect blr.Dist, ok bool) {
	const mostLoss = 1e6 // which leaves about ten digits
	p := e.p
	s.Expand(p.Design, p, row, e.block, e.block+1)
	if len(s.Columns) != 1 {
		return effect, false
	}
	j, v := int(s.Columns[0]), s.Values[0]
	squares := v*v*e.variances[j] + e.centerVariance
	variance := squares - 2*v*e.covariances[j]
	if !(squares < mostLoss*variance) {
		return effect, false
	}
	parts := Parts{Coefficients: math.Sqrt(variance), Effects: s.EffectsScale()}
	for k, atCenter := range e.centerShifts {
		shift := p.Sensitivities.At(k, j).Scale(v).Sub(atCenter)
		parts.Variances = model.Hypot(parts.Variances, shift.Hi)
	}
	mean := p.Slope.At(j).Scale(v).Sub(e.centerMean)
	return p.scaling.Dist(mean.Hi, parts), true
}
