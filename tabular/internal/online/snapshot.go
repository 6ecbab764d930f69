package online

import (
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A snapshot is a copy of the sums, laid out for a design that has the present levels in order.
type snapshot struct {
	fit.Refit
	design *terms.Design
	at     []int // where the state has each column
}

// sortedLevels returns the IDs of the present levels of each label, in order.
func (s *State) sortedLevels() map[int][]int {
	from := map[int][]int{}
	for place := range s.labels {
		from[place] = s.labels[place].Sorted()
	}
	return from
}

func (s *State) snapshot() (*snapshot, error) {
	from, fitted := s.sortedLevels(), s.fitted.Design
	d, err := fitted.Relabeled(from)
	if err != nil {
		return nil, errTooLarge
	}
	c := &snapshot{design: d, at: s.locate(d, from)}
	width, levels := s.run.Width, 0
	if width > 0 {
		levels = len(from[s.main]) + 1
	}
	blocks := make([]int, levels*width)
	for k := range d.Blocks {
		for j := d.Start[k]; j < d.Start[k+1]; j++ {
			like := j
			if d.Blocks[k].Levels > 0 {
				like = fitted.Start[k]
			}
			c.Like = append(c.Like, like)
			if s.starts[k] >= 0 {
				blocks[(j-d.Start[k])/d.Width(k)*width+s.starts[k]+(j-d.Start[k])%d.Width(k)] = j
			}
		}
	}
	if d.Columns()-len(blocks) > 2*fit.MaxDenseColumns {
		return nil, errTooLarge
	}
	layout := nested.NewLayout(d.Columns(), d.PlainColumns(), blocks)
	sums := nested.NewSums(width, levels, slices.Clone(s.run.Shift), layout.Places())
	sums.Count = s.run.Count
	sums.Weight = dd.Of(s.run.Rest[nested.AtOnes][nested.AtOnes])

	ofPlace, ofLevels := make([]int, len(s.run.Rest)), slices.Repeat([]int{nowhere}, len(s.run.Levels)*width)
	ofPlace[nested.AtOnes] = nested.AtOnes
	for j, at := range c.at[:d.Columns()] {
		if at >= 0 {
			ofPlace[at] = layout.Place(j)
		} else if at != nowhere {
			ofLevels[^at] = layout.Place(j)
		}
	}
	moved := func(at int) int {
		if at < 0 {
			return ofLevels[^at]
		}
		return ofPlace[at]
	}
	s.run.EachProduct(func(i, j int, v float64) {
		if i, j = moved(i), moved(j); i != nowhere && j != nowhere {
			sums.AddProduct(i, j, v)
		}
	})
	c.Blocks = &form.Blocks{Layout: layout, Width: width, Sums: sums}
	c.Earlier = s.fitted.Model
	c.Penalties, c.Bounds = s.penalties, s.bounds
	c.IsDiscrete = s.isDiscrete
	return c, nil
}

// Predictor returns a snapshot of the state, whose labels have their present levels, in order.
func (s *State) Predictor() (*regression.Predictor, error) {
	c, err := s.snapshot()
	if err != nil {
		return nil, err
	}
	posterior, err := c.Posterior(s.fitted.Team())
	if err != nil {
		return nil, err
	}
	sol := *posterior.Solution
	sol.Misfit = s.run.Misfit
	sol.PriorMisfit = min(sol.PriorMisfit, s.run.Misfit)
	sol.Exact = false
	if posterior, err = model.New(&sol, s.fitted.Workers); err != nil {
		return nil, err
	}
	sensitivities := linalg.NewMatrix(s.run.Axes, c.design.Columns(), linalg.Float64)
	for axis := range s.run.Axes {
		forces := linalg.NewVector(c.design.Columns(), linalg.Float64)
		for j := range forces.Hi {
			if c.at[j] != nowhere {
				forces.Hi[j] = s.run.Force(axis, c.at[j])
			}
		}
		copy(sensitivities.HighRow(axis), posterior.Form.(*form.Nested).Solve(forces).Hi)
	}
	return s.predictorOf(posterior, c.design, sensitivities), nil
}

// predictorOf completes a snapshot.
func (s *State) predictorOf(posterior *model.Posterior, d *terms.Design, sensitivities linalg.Matrix) *regression.Predictor {
	p := regression.Predictor{Posterior: posterior, Terms: s.fitted.Terms, Design: d, Sensitivities: sensitivities, DoF: s.dof(), MaxEvidence: s.fitted.MaxEvidence, Aliases: s.fitted.Aliases}
	return regression.NewPredictor(p)
}

// relabeled returns a predictor that was fitted with some inputs, for the present levels of their labels, in order.
func relabeled(p *regression.Predictor, inputs fields.Inputs, labels []*fields.Dictionary) (*regression.Predictor, error) {
	other, err := start(p, inputs.Dictionaries(), family.Result{})
	if err != nil {
		return nil, err
	}
	for place, l := range labels {
		for id := range l.Fitted() {
			if !l.Has(id) {
				other.posterior().Drop(place, id)
			}
		}
	}
	thin := 0
	for k, b := range p.Design.Blocks {
		if b.Levels > 0 && other.state.starts[k] < 0 {
			thin += labels[b.By].Len() * p.Design.Width(k)
		}
	}
	if thin > mostThin {
		other.giveWay(p.Design)
	}
	other.state.labels = labels
	return other.posterior().Predictor()
}
