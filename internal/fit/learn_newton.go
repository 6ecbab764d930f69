package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/groups"
)

// usualStart is a log g from which Newton's method does well: the data then
// outweigh the prior, but not by much.
const usualStart = -2

func everywhere(logRatio float64, count int) []float64 {
	return slices.Repeat([]float64{logRatio}, count)
}

// newton searches for the penalties of groups with the given ēₖ. With no starts,
// it takes the best of a few that have one g in all groups.
func (l *learner) newton(form groups.Form, t evidence.Target, m Model, typical []float64, starts [][]float64) (groups.Peak, Model, error) {
	perfect := groups.Peak{LogRatios: everywhere(math.Log(evidence.LeastRatio), len(typical)), Bounds: slices.Repeat([]int{-1}, len(typical))}
	if t.IsPerfect() {
		m.Exact = true
		return perfect, m, nil
	}
	problem := groups.Problem{
		Form: form, Typical: typical, Noise: t.Noise, FreeRows: t.FreeRows - m.Redundant, Bare: t.Bare,
		MaxError: evidence.RangeTolerance, Retreat: l.products.isExact(),
	}
	if problem.Retreat {
		problem.MaxError = ClimbError
	}
	if starts == nil {
		starts = problem.SharedStarts(usualStart)
	}
	peak := problem.Search(starts...)
	if peak.Bounds == nil && problem.Retreat && problem.MisfitIsRounding(everywhere(usualStart, len(typical))) {
		m.Exact = true // the flat columns explain y
		return perfect, m, nil
	}
	if peak.Bounds == nil || !problem.Retreat && !(peak.Error <= ClimbError) {
		return peak, m, cmp.Or(l.team.Err(), errSumsTooRough)
	}
	m.Exact = slices.Min(peak.Bounds) < 0 && peak.Misfit <= exactMisfit*t.Square.Hi
	return peak, m, nil
}
