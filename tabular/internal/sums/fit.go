package sums

import (
	"errors"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/online"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Fit returns the model of the rows so far, with its variances learned again.
func (s *Sums) Fit() (*predict.Model, error) {
	m, _, err := s.solve(s.fitted.Mean.Team())
	return m, err
}

// solve is Fit, and also returns the posterior as it was before it was made light.
func (s *Sums) solve(team *parallel.Team) (*predict.Model, *model.Posterior, error) {
	s.flush()
	if s.count.N == 0 {
		return nil, nil, check.Errorf(blr.ErrNoData, "the sums have no rows")
	}
	from, ranks := map[int][]int{}, make([][]int, len(s.labels))
	for place, labels := range s.labels {
		from[place] = labels.Sorted()
		ranks[place] = make([]int, labels.Len())
		for rank, id := range from[place] {
			ranks[place][id] = rank
		}
	}
	d, err := s.design.Relabeled(from)
	if err != nil || fit.LeastBytes(0, d.Columns(), nil) > fit.Room {
		return nil, nil, errNoRoom
	}
	totals := s.totalsFor(d, ranks)
	if s.isSingleUse {
		s.columns, s.pending = nil, batch{}
	}
	posterior, err := totals.Posterior(team)
	if errors.Is(err, blr.ErrTooLarge) {
		err = errNoRoom
	}
	if err != nil {
		return nil, nil, err
	}

	before := s.fitted.Mean
	p := regression.Predictor{Terms: before.Terms, MaxEvidence: before.MaxEvidence, Aliases: before.Aliases}
	p.Design = d.WithTimeConstants(posterior.Crossed().TimeConstant)
	p.Sensitivities, p.DoF = regression.Uncertainty(team, posterior, p.MaxEvidence)
	p.Posterior = posterior.Light()
	m, err := online.WithMean(s.fitted, regression.NewPredictor(p), s.labels)
	if err != nil {
		return nil, nil, err
	}
	m.Quality.EvidenceOffset = s.offset
	m.Quality.Unsettled = totals.Step != nil && !totals.Step.IsShort
	return m, posterior, nil
}

var errNoRoom = check.Errorf(blr.ErrTooLarge, "the levels of the sums would take more than the limit of %d GiB to fit; merge rare ones", fit.Room>>30)

// totalsFor lays the sums out for a design that has the present levels, given the rank of each ID at each place.
func (s *Sums) totalsFor(d *terms.Design, ranks [][]int) *fit.Totals {
	before := s.fitted.Mean
	t := &fit.Totals{Earlier: before.Posterior, Factors: d.Factors(), Rivals: d.SlopeGroups(), Observations: s.observations, MaxEvidence: before.MaxEvidence}
	t.Count, t.Shift, t.Full = s.count, s.shift, s.full.Clone(linalg.Float64)
	t.Full.Mirror()
	for k, b := range d.Blocks {
		for j := d.Start[k]; j < d.Start[k+1]; j++ {
			like := j
			if b.IsSparse() {
				like = s.design.Start[k]
			}
			t.Like = append(t.Like, like)
		}
	}
	t.ColumnOf = s.movedTo(ranks, func(key terms.Key) int32 {
		j, _ := d.Column(key)
		return int32(j)
	})
	t.Columns = make([]crossed.ColumnTotals, d.Columns())
	for slot, c := range s.columns {
		if c.Full != nil {
			t.Columns[t.ColumnOf[slot]] = c
		}
	}
	if s.isDiscrete() {
		t.Step = s.stepFor(d.Columns(), t.ColumnOf)
	}
	return t
}

// stepFor returns where Newton's step starts among so many columns, given that of each slot.
func (s *Sums) stepFor(columns int, columnOf []int32) *crossed.Step {
	step := &crossed.Step{From: make([]float64, columns), Cubes: make([]float64, columns), Offset: s.fitted.Mean.Offset.Hi}
	slopes := s.fitted.Mean.Slope.Hi
	for slot, c := range s.columns {
		j := slot
		if c.Full != nil {
			j = int(columnOf[slot])
		} else if slot >= s.design.PlainColumns() {
			continue
		}
		step.Cubes[j] = s.cubes[slot]
		if slot < len(slopes) {
			step.From[j] = slopes[slot]
		}
	}
	return step
}
