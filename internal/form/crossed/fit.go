package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Fit is the posterior at the variances that were learned.
type Fit struct {
	*Posterior
	Slope  []float64
	Offset float64
	// Penalties has the λ of each group, and Bounds the side of its range on which its search ended, or 0.
	Penalties []float64
	Bounds    []int

	Misfit, PriorMisfit, Total float64
	LogDet                     float64 // of A with its intercept, less that of the prior
	// Sensitivities has a row for each direction in which the variances are uncertain: how the slopes move with it.
	Sensitivities func() linalg.Matrix
}

// Fit learns the variances of the only target of the design's rows. If that fails it returns nil and the
// column that has too few digits, or −1 for the intercept.
func (d *Design) Fit(team *parallel.Team, data *moments.Data, problem Problem) (_ *Fit, bad int) {
	kept, y := d.coarse, targetOf(data)
	d.coarse = nil
	if kept == nil || !slices.Equal(kept.y, y) || !slices.Equal(kept.weights, data.Weights) {
		kept = &keptSums{d.accumulate(team.Part(0, 0.1), data), y, slices.Clone(data.Weights)}
	}
	if problem.Coarse && problem.Observations == 0 {
		d.coarse = kept
	}
	own := *kept.sums // A fit lets go of a part of its sums.
	return own.fit(team, problem)
}

func (sums *sums) fit(team *parallel.Team, problem Problem) (_ *Fit, bad int) {
	means, squares := sums.moments()
	if j := slices.IndexFunc(squares, func(v float64) bool { return !(v <= moments.Largest) }); j >= 0 {
		return nil, j
	}
	s := newSearch(team.Part(0.1, 0.9), sums, problem, means, squares)
	best, place := s.run()
	switch {
	case best == nil && place > 0:
		return nil, sums.denseColumn(place)
	case best == nil:
		return nil, -1
	}
	f := &Fit{Slope: make([]float64, sums.Columns), Penalties: s.penaltiesAt(best.theta), Bounds: make([]int, len(s.ofGroup))}
	f.Misfit, f.Total, f.LogDet = best.misfit, s.total, best.logDet
	f.Offset = sums.shift[sums.Dense()] + best.ofDense[0]
	for place := 1; place < sums.Dense(); place++ {
		f.Slope[sums.denseColumn(place)] = best.ofDense[place]
		f.Offset -= sums.shift[place] * best.ofDense[place]
	}
	for i, j := range sums.Sparse {
		f.Slope[j] = best.ofSparse[i]
	}
	params := make([]float64, len(s.ofGroup))
	for g, k := range s.ofGroup {
		if k < 0 {
			continue
		}
		params[g] = max(0, best.params[k])
		f.PriorMisfit += best.pulls[k]
		if offset := best.theta[k] - s.centres[k]; math.Abs(offset) > s.reaches[k]-0.1 {
			f.Bounds[g] = int(math.Copysign(1, offset))
		}
	}
	f.Sensitivities = func() linalg.Matrix { return best.sensitivities(s.count) }
	stored := Stored{
		Layout: *sums.Layout, Count: sums.count, Means: means[:sums.Columns], Squares: squares[:sums.Columns], Params: params,
		Shift: sums.shift[:sums.Dense()], Whitener: best.whitener, TimeConstants: best.prior.TimeConstants,
	}
	f.Posterior = &Posterior{
		Stored: stored, inside: sums.inside, joins: sums.joins, regression: best.regression.columns(0, sums.Dense()),
		penalties: best.prior.Penalties, solver: best.solver, draws: best.draws,
	}
	sums.cross = block{} // The sensitivities need no more than G.
	if best.draws != nil && !problem.Coarse {
		f.draws = best.draw(team.Part(0.9, 1), finalDraws, sums.keys(), best.draws)
	}
	f.complete(team)
	return f, -1
}

// sensitivities returns the responses to the weightiest axes of the curvature, as far as they are worth their memory.
func (p *peak) sensitivities(count int) linalg.Matrix {
	const mostValues = 1 << 17
	var eigen mat.EigenSym
	if p.curvature == nil || p.Columns > mostValues || !eigen.Factorize(p.curvature, true) {
		return linalg.Matrix{}
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	values := eigen.Values(nil)
	responses := linalg.NewMatrix(min(count, mostValues/p.Columns), p.Columns, linalg.Float64)
	for k := range responses.Rows {
		// The prior on each log g has the standard deviation π, and the rows add none.
		direction := mat.Col(nil, k, &axes)
		floats.Scale(1/math.Sqrt(max(values[k], 1/(math.Pi*math.Pi))), direction)
		copy(responses.HighRow(k), p.response(p.point, direction))
	}
	return responses
}
