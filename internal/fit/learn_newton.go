package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
)

// usualStart is a log g from which Newton's method does well: the data then
// outweigh the prior, but not by much.
const usualStart = -2

func everywhere(logRatio float64, count int) []float64 {
	return slices.Repeat([]float64{logRatio}, count)
}

// leastStart returns a log g that is small beside a usual column of any group,
// even if a vast one sets its ē.
func leastStart(squares []float64, of []int, typical []float64) float64 {
	const margin = 6
	sums, counts, least := make([]float64, len(typical)), make([]float64, len(typical)), 0.0
	for j, k := range of {
		if k >= 0 && squares[j] > 0 {
			sums[k], counts[k] = sums[k]+math.Log(squares[j]/typical[k]), counts[k]+1
		}
	}
	for k, sum := range sums {
		least = min(least, sum/max(1, counts[k]))
	}
	return usualStart + least - margin
}

// newton searches for the penalties of groups with the given ēₖ. With no starts,
// it takes the best of a few that have one g in all groups. Column j is in of[j].
func (l *learner) newton(kind groups.Form, t evidence.Target, m form.Model, of []int, typical []float64, starts [][]float64) (groups.Peak, form.Model, error) {
	perfect := groups.Peak{LogRatios: everywhere(math.Log(evidence.LeastRatio), len(typical)), Bounds: slices.Repeat([]int{-1}, len(typical))}
	if t.IsPerfect() {
		m.Exact = true
		return perfect, m, nil
	}
	problem := groups.Problem{
		Form: kind, Typical: typical, Noise: t.Noise, FreeRows: t.FreeRows - m.Redundant, Bare: t.Bare,
		MaxError: evidence.RangeTolerance, Retreat: l.products.IsExact(),
	}
	if problem.Retreat {
		problem.MaxError = form.ClimbError
	}
	if l.spec.Rough {
		problem.LastStep = form.RoughStep
	}
	if starts == nil {
		starts = problem.SharedStarts(usualStart, leastStart(l.products.WhitenedSquares(l.shape), of, typical))
	}
	peak := problem.Search(starts...)
	if peak.Bounds == nil && problem.Retreat && problem.MisfitIsRounding(everywhere(usualStart, len(typical))) {
		m.Exact = true // the flat columns explain y
		return perfect, m, nil
	}
	if peak.Bounds == nil || !problem.Retreat && !(peak.Error <= l.spec.Loosened(form.ClimbError)) {
		if s, ok := l.products.(*form.EliminatedSystem); ok {
			return peak, m, cmp.Or(l.team.Err(), s.ErrSearch(kind.(*sparse.Grouped)))
		}
		return peak, m, cmp.Or(l.team.Err(), form.ErrTooRough(l.data))
	}
	// An error in the slopes counts against σn², which if given can be far below the misfit.
	if t.Noise.Var > 0 && peak.GrowthError > l.spec.Loosened(form.RefuseError)*t.Noise.MisfitScale(t.FreeRows, 0) {
		return peak, m, form.ErrNoiseTooSmall
	}
	m.Exact = slices.Min(peak.Bounds) < 0 && peak.Misfit <= form.ExactMisfit*t.Square.Hi
	return peak, m, nil
}
