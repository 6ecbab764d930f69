package fit

import (
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/sparse"
)

// The planner is the one place that chooses a form, for matrices and for tables alike.

const (
	// With fewer levels than leastLevels, or than leastLevelShare of the columns,
	// eliminating them saves too little to give up the global search for λ.
	leastLevels, leastLevelShare = 300, 0.2
	// maxFallbackFeatures bounds the problems that try the primal form when the
	// dual has failed, to a few seconds' work.
	maxFallbackFeatures = 2000
)

// Plan sets the levels and the forms of spec, given the form that suits the shape
// of the data. declared lists columns no two of which share a row; if it is nil,
// the planner looks for such columns itself.
func (c *Config) Plan(spec *form.Spec, data *form.Data, suits form.Kind, declared []int) {
	spec.Levels = chooseLevels(spec, data, declared)
	c.Replan(spec, data, suits)
}

// Replan sets the forms of a planned spec for other weights on the same rows.
func (c *Config) Replan(spec *form.Spec, data *form.Data, suits form.Kind) {
	levelsLeaveLess := spec.Levels != nil && data.N > maxFallbackFeatures && data.N >= float64(spec.Levels.Others())
	switch {
	case c.Forced != nil:
		spec.Forms = c.Forced
	case suits == form.NestedForm && data.Features <= maxFallbackFeatures && data.Rows != nil:
		// Only the primal form has double-double, for a fit with next to no noise.
		spec.Forms = []form.Kind{form.NestedForm, form.PrimalForm}
	case suits == form.NestedForm:
		spec.Forms = []form.Kind{form.NestedForm}
	case suits == form.PrimalForm || levelsLeaveLess:
		spec.Forms = []form.Kind{form.PrimalForm}
	case data.Features <= maxFallbackFeatures:
		// Columns in vastly different units swamp each other in XXᵀ, but not in XᵀX.
		spec.Forms = []form.Kind{form.DualForm, form.PrimalForm}
	default:
		spec.Forms = []form.Kind{form.DualForm}
	}
}

// chooseLevels returns the layout by which the primal form of data is best
// factorised, or nil if that is as one dense matrix.
func chooseLevels(s *form.Spec, data *form.Data, declared []int) *sparse.Layout {
	if data.Rows == nil || data.Rows.X.Sparse == nil || s.Prior.IsDense() || s.Selected || s.Learn == form.Relevance || s.Learn == form.LeftOutPenalty {
		return nil
	}
	var layout *sparse.Layout
	if declared == nil {
		layout = sparse.FindLayout(&data.Rows.X)
	} else {
		layout = sparse.LayoutOf(&data.Rows.X, declared)
	}
	if levels := len(layout.Levels); levels == 0 || !s.AsIfLarge && !savesEnough(levels, data.Features) {
		return nil
	}
	return layout
}

// savesEnough reports whether so many of the columns are worth eliminating.
func savesEnough(eliminated, columns int) bool {
	return eliminated >= leastLevels && float64(eliminated) >= leastLevelShare*float64(columns)
}

// MaxDenseColumns bounds the dense part of a model that grows after it is planned.
const MaxDenseColumns = 12_000

// chooseBlocks returns the blocks of a design if eliminating them saves the most, and there is room.
func chooseBlocks(d Design, asIfLarge bool) *form.Blocks {
	columns := len(d.Groups)
	saves := len(d.Blocks) > len(d.Levels) && d.Width > 1 && (asIfLarge || savesEnough(len(d.Blocks), columns))
	if !saves || d.nestedBytes() > Room {
		return nil
	}
	return &form.Blocks{Layout: nested.NewLayout(columns, d.Dense, d.Blocks), Width: d.Width}
}

// cheaperSearch returns the form in which the variances of a design are the
// cheaper to learn, of those that have room. A step of the dual's search has two products for each group.
func cheaperSearch(d Design) (form.Kind, error) {
	columns := len(d.Groups)
	groups := slices.Max(d.Groups) + 1
	n, dense := float64(d.Rows), float64(columns-len(d.Levels))
	// Only the primal form's search leaves a group with a known prior alone.
	dualServes := d.Rows < columns && len(d.FlatVariances) == 0 && d.dualBytes(groups) <= Room
	dualIsCheaper := float64(1+2*groups)*n*n*n < dense*dense*dense
	primalServes := d.primalBytes() <= Room
	switch {
	case dualServes && (dualIsCheaper || !primalServes):
		return form.DualForm, nil
	case primalServes:
		return form.PrimalForm, nil
	}
	return 0, check.ErrTooLarge
}
