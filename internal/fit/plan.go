package fit

import (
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
	if levels := len(layout.Levels); levels == 0 || !s.AsIfLarge && (levels < leastLevels || float64(levels) < leastLevelShare*float64(data.Features)) {
		return nil
	}
	return layout
}

// MaxDenseColumns bounds the dense part of a [Design] to a few gigabytes and minutes.
const MaxDenseColumns = 12_000

// maxBlockValues bounds the sums of all the levels' blocks, and their entries in the rows, to a few gigabytes each.
const maxBlockValues = min(1<<28, check.MaxValues)

// BlocksHaveRoom reports whether there is room for the sums of so many columns, in blocks of a width, beside some dense ones.
func BlocksHaveRoom(columns, width, dense int) bool {
	return float64(columns)*(2*float64(width)+float64(dense)) <= maxBlockValues
}

// chooseBlocks returns the blocks of a design if eliminating them saves the most, and there is room.
func chooseBlocks(d Design, asIfLarge bool) *form.Blocks {
	columns, size := len(d.Groups), float64(len(d.Blocks))
	saves := len(d.Blocks) > len(d.Levels) && d.Width > 1 && (asIfLarge || size >= leastLevels && size >= leastLevelShare*float64(columns))
	if !saves || columns-len(d.Blocks) > MaxDenseColumns || !BlocksHaveRoom(len(d.Blocks), d.Width, d.Dense) || float64(d.Rows)*float64(d.Width) > maxBlockValues {
		return nil
	}
	return &form.Blocks{Layout: nested.NewLayout(columns, d.Dense, d.Blocks), Width: d.Width}
}

// cheaperSearch returns the form in which the variances of a design are the
// cheaper to learn. A step of the dual's search has two products for each group.
func cheaperSearch(rows, columns, levels, groups int) (form.Kind, error) {
	n, dense := float64(rows), float64(columns-levels)
	dualIsCheaper := rows < columns && float64(1+2*groups)*n*n*n < dense*dense*dense
	dualHasRoom := rows <= MaxDenseColumns && check.Size("", rows, 8*columns) == nil
	switch {
	case dualIsCheaper && dualHasRoom:
		return form.DualForm, nil
	case dense > MaxDenseColumns:
		return 0, check.ErrTooLarge
	}
	return form.PrimalForm, nil
}
