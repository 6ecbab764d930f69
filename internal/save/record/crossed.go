package record

import (
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Crossed is a saved [form.Crossed]. Its draws are made again on loading.
type Crossed struct {
	Layout        crossed.Layout `json:"layout"`
	Count         Count          `json:"count"`
	Means         []float64      `json:"means"`
	Squares       []float64      `json:"squares"`
	Params        []float64      `json:"params"`
	Shift         []float64      `json:"shift"`
	TimeConstants []float64      `json:"timeConstants,omitempty"`
	Inside        []float64      `json:"inside"`
	Counts        []int          `json:"counts,omitempty"`
	Columns       []int          `json:"columns,omitempty"`
	Joins         []float64      `json:"joins,omitempty"`
	Regression    []float64      `json:"regression"`
	RowOf         []int          `json:"rowOf,omitempty"`
}

func (s formSaver) Crossed(f *form.Crossed) {
	parts := f.Parts()
	s.to.Factor = OfMatrix(f.Whitener, Lower)
	s.to.Crossed = &Crossed{
		Layout: f.Layout, Count: OfCount(f.Count), Means: Floats(nil, f.Means), Squares: f.Squares, Params: f.Params, Shift: Floats(nil, f.Shift),
		TimeConstants: f.TimeConstants, Inside: Floats(nil, parts.Inside), Counts: parts.Counts, Columns: parts.Columns,
		Joins: Floats(nil, parts.Joins), Regression: Floats(nil, parts.Regression), RowOf: f.RowOf,
	}
}

func (l *Loader) crossed(sol *form.Solution, saved *Posterior) {
	r, features := saved.Crossed, sol.Slope.Len()
	if !l.Require(l.AllowsCrossed && l.Err == nil && sol.Centered && !sol.Prior.IsDense() && sol.Groups != nil && len(r.Params) == len(sol.Groups.Labels), "crossed") {
		return
	}
	stored := crossed.Stored{
		Layout: r.Layout, Count: l.Count(r.Count), Means: r.Means, Squares: l.Sizes("squares", r.Squares, features), Params: r.Params,
		Shift: r.Shift, TimeConstants: r.TimeConstants, Whitener: l.Matrix("factor", saved.Factor, len(r.Shift), len(r.Shift), Lower, linalg.Float64),
	}
	if len(r.RowOf) > 0 {
		stored.RowOf = r.RowOf
	}
	if l.Err != nil {
		return
	}
	penalties := make([]float64, features)
	for j := range penalties {
		penalties[j] = sol.Penalty / sol.Prior.Variance(j)
	}
	parts := crossed.Parts{Inside: r.Inside, Counts: r.Counts, Columns: r.Columns, Joins: r.Joins, Regression: r.Regression}
	if p := crossed.Assemble(parallel.NewTeam(0, nil), stored, parts, penalties); l.Require(p != nil, "crossed") {
		f := form.NewCrossed(p)
		sol.Count, sol.Form, sol.Center = p.Count, f, f.Center()
	}
}
