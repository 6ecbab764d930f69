package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
)

// usualStart is a log g from which Newton's method does well: the data then
// outweigh the prior, but not by much.
const usualStart = -2

// coarseStep ends the search of a fit that only guides another. It leaves an error of about its square.
const coarseStep = 0.2

func everywhere(logRatio float64, count int) []float64 {
	return slices.Repeat([]float64{logRatio}, count)
}

// leastStart returns a log g that is small beside a usual column of any group,
// even if a vast one sets its ē. For a single group it reaches the smallest column too.
func leastStart(squares []float64, of []int, means []float64) float64 {
	const margin = 6
	sums, counts, least := make([]float64, len(means)), make([]float64, len(means)), 0.0
	smallest := 0.0
	for j, k := range of {
		if k >= 0 && squares[j] > 0 {
			size := math.Log(squares[j] / means[k])
			sums[k] += size
			counts[k]++
			smallest = min(smallest, size)
		}
	}
	for k, sum := range sums {
		least = min(least, sum/max(1, counts[k]))
	}
	if len(means) == 1 {
		return usualStart + min(least-margin, smallest)
	}
	return usualStart + least - margin
}

// optimumOf turns a peak's ratios into penalties, given each ēₖ.
func optimumOf(peak groups.Peak, means []float64) optimum {
	penalties := make([]float64, len(means))
	for k, rho := range peak.LogRatios {
		penalties[k] = means[k] * math.Exp(rho)
	}
	return optimum{penalties, peak.Bounds, peak.Axes}
}

func (l *Learner) searchLocally(target int, m form.Model) (optimum, form.Model, error) {
	return l.newton(target, l.target(target), m, nil)
}

// newton maximises the evidence from the penalties of an earlier answer. If there are none
// or they fail, it searches from each start, or else from a few that have one g in all groups.
func (l *Learner) newton(target int, t evidence.Target, m form.Model, starts [][]float64) (none optimum, _ form.Model, err error) {
	means := l.meanEigenvalues(m.Redundant)
	if l.grouped == nil {
		if l.grouped, err = l.sys.Grouped(l.shape, l.groups.of, len(means)); err != nil {
			return none, m, err
		}
	}
	regression := l.grouped(target)
	perfect := groups.Peak{LogRatios: everywhere(math.Log(evidence.LeastRatio), len(means)), Bounds: slices.Repeat([]int{-1}, len(means))}
	if t.IsPerfect() {
		m.Exact = true
		return optimumOf(perfect, means), m, nil
	}
	problem := groups.Problem{
		Regression: regression, MeanEigenvalues: means, Noise: t.Noise, FreeRows: t.FreeRows - m.Redundant, MaxEvidence: t.MaxEvidence,
		Sizes: l.groups.sizes, MaxError: evidence.RangeTolerance, Retreat: l.sys.IsExact(),
	}
	if problem.Retreat {
		problem.MaxError = cmp.Or(l.MaxError, form.Float64Error)
	}
	if l.Spec.Running {
		problem.MaxError, problem.Retreat = l.Spec.Loosened(0)/10, true // which leaves the solve some room
	}
	if l.Spec.Coarse {
		problem.LastStep = coarseStep
	}
	var peak groups.Peak
	isWarm := l.Spec.Learn == form.Grouped && m.Groups.Penalties != nil
	if isWarm {
		start := make([]float64, len(means))
		for i, k := range l.groups.searched {
			start[i] = math.Log(m.Groups.Penalties[k] / means[i])
		}
		peak = problem.Search(start)
	}
	// An exact fit ends where its digits do, and other columns or weights may have none left there.
	if !isWarm || peak.Bounds == nil && problem.Retreat {
		if starts == nil {
			peak = problem.SearchWidely(usualStart, leastStart(l.sys.WhitenedSquares(l.shape), l.groups.of, means))
		} else {
			peak = problem.Search(starts...)
		}
		peak = problem.Reconsider(peak, usualStart)
	}
	if peak.Bounds == nil && problem.Retreat && problem.MisfitIsRounding(everywhere(usualStart, len(means))) {
		m.Exact = true // the flat columns explain y
		return optimumOf(perfect, means), m, nil
	}
	if peak.Bounds == nil || !problem.Retreat && !(peak.Error <= l.Spec.Loosened(form.Float64Error)) {
		return none, m, cmp.Or(l.Team.Err(), l.sys.ErrSearch())
	}
	// An error in the gradient counts against σn², which if given can be far below the misfit.
	if t.Noise.Var > 0 && peak.GrowthError > l.Spec.Loosened(form.RefuseError)*t.Noise.MisfitScale(t.FreeRows, 0) {
		return none, m, form.ErrNoiseTooSmall
	}
	m.Exact = slices.Min(peak.Bounds) < 0 && peak.Misfit <= exactMisfit*t.Square.Hi
	return optimumOf(peak, means), m, nil
}
