package fit

import (
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/sparse"
)

// With fewer levels than leastLevels, or than leastLevelShare of the columns,
// eliminating them saves too little to give up the global search for λ.
const leastLevels, leastLevelShare = 300, 0.2

// FindLevels returns the layout by which the primal form of data is best
// factorised, or nil if that is as one dense matrix.
func FindLevels(s *form.Spec, data *form.Data) *sparse.Layout {
	if data.Rows == nil || data.Rows.X.Sparse == nil || s.Prior.IsDense() || s.Selected || s.Learn == form.Relevance || s.Learn == form.LeftOutPenalty {
		return nil
	}
	layout := sparse.LayoutOf(&data.Rows.X, true)
	if levels := len(layout.Levels); levels == 0 || !s.AsIfLarge && (levels < leastLevels || float64(levels) < leastLevelShare*float64(data.Features)) {
		return nil
	}
	return layout
}
