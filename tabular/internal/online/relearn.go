package online

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Relearn learns the variances and covariances again from the sums. If it fails, the state must be thrown away.
func (s *State) Relearn() error {
	const mostRounds = 4
	x := Borrow()
	defer x.Return()
	s.revise(x, everySlot)
	for round := 0; round < mostRounds && s.showsVariances(s.run.Weight.Hi); round++ {
		if err := s.search(); err != nil {
			return err
		}
		// The variances and the working rows depend on each other.
		if !s.revise(x, everySlot) {
			break
		}
	}
	s.budget.Rows, s.isSurprised = 0, false
	return nil
}

// search learns the variances and covariances at the present working rows.
func (s *State) search() error {
	c, err := s.snapshot()
	if err != nil {
		return err
	}
	team := s.fitted.Team()
	c.Learn, c.MaxEvidence = true, s.fitted.MaxEvidence
	inSnapshot := make([]int, c.design.Columns())
	for j := range inSnapshot {
		inSnapshot[j] = c.Blocks.Place(j)
	}
	refit := func(blocks []terms.Block, start fit.Start) (*regression.Fit, error) {
		d, layout := *c.design, *c.Blocks
		mixOf, err := rotation(layout.Sums, inSnapshot, c.design, blocks)
		if err != nil {
			return nil, err
		}
		if mixOf != nil {
			layout.Sums = layout.Sums.Mixed(mixOf)
		}
		d.Blocks = blocks
		r := c.Refit
		r.Blocks = &layout
		r.Penalties = start.Of(r.Earlier.Groups.Labels)
		posterior, err := r.Posterior(team)
		return &regression.Fit{Design: &d, Posterior: posterior}, err
	}
	// The search starts afresh, as a batch fit's does, since the first few rows may have led to a lower peak.
	search := func() (*regression.Fit, error) {
		first, err := refit(c.design.Blocks, nil)
		if err != nil {
			return nil, err
		}
		return first.LearnAxes(team, c.MaxEvidence, refit)
	}
	best, err := search()
	// Decay shrinks the count of rows but not of levels, so the sums overstate the noise. The errors of the forecasts do not.
	keepsNoise := err == nil && s.hasDecayed && best.NoiseVar() > s.NoiseVar() && s.NoiseVar() > 0
	if keepsNoise {
		c.NoiseVar = s.NoiseVar()
		best, err = search()
	}
	if err != nil {
		return err
	}
	mixOf, err := rotation(s.run.Sums, c.at, c.design, best.Design.Blocks)
	if err != nil {
		return err
	}
	if mixOf != nil {
		s.run.Sums = s.run.Sums.Mixed(mixOf)
		for k := range s.ledger.bins {
			s.run.MixRow(&s.ledger.bins[k].Row, mixOf)
		}
	}
	d := s.editDesign()
	for _, k := range slices.Concat(d.Covariances()...) {
		d.Blocks[k].Basis = best.Design.Blocks[k].Basis
	}
	misfit := s.run.Misfit
	sensitivities, dof := regression.Uncertainty(team, best.Posterior, c.MaxEvidence)
	s.adopt(&regression.Predictor{Posterior: best.Posterior, Sensitivities: sensitivities, DoF: dof}, c.at)
	if keepsNoise {
		s.run.Misfit = misfit
	}
	return nil
}

// rotation returns how the columns of some sums mix when the axes of their design are replaced by those of some
// blocks, or nil if none do. at locates the design's columns.
func rotation(sums *nested.Sums, at []int, d *terms.Design, blocks []terms.Block) (func(at int) nested.Mix, error) {
	offset := len(sums.Levels) * sums.Width // which makes an index of a location
	var mixes []nested.Mix
	for _, axes := range d.Covariances() {
		before, after := weightsOf(d.Blocks, axes), weightsOf(blocks, axes)
		if mat.Equal(before, after) {
			continue
		}
		var shares mat.Dense // of each old axis in each new one
		if shares.Solve(before, after) != nil {
			return nil, check.Errorf(check.ErrSingular, "the slopes of Correlated are too nearly dependent to learn their covariance again")
		}
		if mixes == nil {
			mixes = make([]nested.Mix, offset+len(sums.Rest))
		}
		for level := range d.Blocks[axes[0]].Levels {
			columns := make([]int, len(axes))
			for a, k := range axes {
				columns[a] = at[d.Start[k]+level]
			}
			for a := 0; a < len(columns) && !slices.Contains(columns, nowhere); a++ {
				mixes[offset+columns[a]] = nested.Mix{Columns: columns, Weights: shares.RawRowView(a)}
			}
		}
	}
	if mixes == nil {
		return nil, nil
	}
	return func(at int) nested.Mix { return mixes[offset+at] }, nil
}

// weightsOf returns a column for each of some axes of a covariance.
func weightsOf(blocks []terms.Block, axes []int) *mat.Dense {
	weights := mat.NewDense(1+len(blocks[axes[0]].Inputs), len(axes), nil)
	for a, k := range axes {
		weights.SetCol(a, blocks[k].Basis.(*terms.CovarianceAxis).Weights)
	}
	return weights
}
