package shape

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/tabular/internal/terms"
)

// An additive function is learned by forward selection and backfitting. Each effect has a normal prior, a random
// walk along its knots for a number, whose variance is the best of a few by the evidence.

// A loss gives the slope of a row's log likelihood at some value of the function, and its expected curvature.
type loss func(i int, value float64) (slope, curvature float64)

// A candidate is an effect that may be added, with where each row lies in it.
type candidate struct {
	Effect
	index    []int32 // or −1
	share    []float64
	isChosen bool
	// information is the curvature of the likelihood in each value, as last fitted.
	information []float64
}

// newCandidate returns nil for a column that is constant.
func newCandidate(place int, column []float64, levels int) *candidate {
	const mostLevels, rowsToSort = 2000, 500
	c := &candidate{Effect: Effect{Place: place, Values: make([]float64, levels)}}
	if levels == 0 {
		var some []float64
		for i := 0; i < len(column); i += 1 + len(column)/rowsToSort {
			some = append(some, column[i])
		}
		sorted := terms.Sorted(some)
		for _, p := range []float64{0.005, 0.05, 0.2, 0.5, 0.8, 0.95, 0.995} {
			if len(sorted) > 0 {
				c.Knots = append(c.Knots, sorted[int(math.Round(p*float64(len(sorted)-1)))])
			}
		}
		c.Knots = slices.Compact(c.Knots)
		c.Values = make([]float64, len(c.Knots))
	}
	if len(c.Values) < 2 || len(c.Values) > mostLevels {
		return nil
	}
	c.index, c.share = make([]int32, len(column)), make([]float64, len(column))
	for i, x := range column {
		k, share, ok := c.locate(x)
		if !ok {
			k = -1
		}
		c.index[i], c.share[i] = int32(k), share
	}
	return c
}

// valueAt returns some values of the effect at row i.
func (c *candidate) valueAt(values []float64, i int) float64 {
	switch k, share := c.index[i], c.share[i]; {
	case k < 0:
		return 0
	case share == 0:
		return values[k]
	default:
		return values[k] + share*(values[k+1]-values[k])
	}
}

// A backfitter holds the function at each row, with the loss there.
type backfitter struct {
	loss                       loss
	candidates                 []*candidate
	base                       float64
	values, slopes, curvatures []float64
}

func newBackfitter(rows int, base float64, l loss, candidates []*candidate) *backfitter {
	b := &backfitter{loss: l, base: base, values: slices.Repeat([]float64{base}, rows), slopes: make([]float64, rows), curvatures: make([]float64, rows)}
	for _, c := range candidates {
		own := *c
		own.Values = make([]float64, len(c.Values))
		b.candidates = append(b.candidates, &own)
	}
	b.recentre()
	return b
}

// recentre takes a step in the base, and leaves the slopes adding up to 0.
func (b *backfitter) recentre() {
	for i, v := range b.values {
		b.slopes[i], b.curvatures[i] = b.loss(i, v)
	}
	step := min(1, max(-1, floats.Sum(b.slopes)/floats.Sum(b.curvatures)))
	if math.IsNaN(step) {
		return
	}
	b.base += step
	floats.AddConst(step, b.values)
	floats.AddScaled(b.slopes, -step, b.curvatures)
}

// solve returns the values that a candidate would have given the others, and their gain in log evidence over none.
func (b *backfitter) solve(c *candidate) (values []float64, gain float64) {
	n := len(c.Values)
	side, diagonal, above := make([]float64, n), make([]float64, n+1), make([]float64, n)
	for i, k := range c.index {
		if k < 0 {
			continue
		}
		share, curvature := c.share[i], b.curvatures[i]
		pull := b.slopes[i] + curvature*c.valueAt(c.Values, i)
		side[k] += (1 - share) * pull
		diagonal[k] += (1 - share) * (1 - share) * curvature
		if share > 0 {
			side[k+1] += share * pull
			diagonal[k+1] += share * share * curvature
			above[k] += share * (1 - share) * curvature
		}
	}
	c.information = diagonal[:n]
	gain = math.Inf(-1)
	for _, variance := range []float64{0.003, 0.015, 0.07, 0.3, 1.5} {
		priorDiagonal, priorAbove := c.prior(variance)
		_, priorLogDet := solveTridiagonal(priorDiagonal, priorAbove, side)
		floats.Add(priorDiagonal, diagonal[:n])
		floats.Add(priorAbove, above)
		solved, logDet := solveTridiagonal(priorDiagonal, priorAbove, side)
		if own := (floats.Dot(solved, side) - logDet + priorLogDet) / 2; own > gain {
			values, gain = solved, own
		}
	}
	return values, gain
}

// prior returns the precision of the values.
func (c *candidate) prior(variance float64) (diagonal, above []float64) {
	n := len(c.Values)
	diagonal, above = make([]float64, n), make([]float64, n)
	if c.Knots == nil {
		floats.AddConst(1/variance, diagonal)
		return diagonal, above
	}
	for k := range n - 1 {
		diagonal[k] += 1 / variance
		diagonal[k+1] += 1 / variance
		above[k] = -1 / variance
	}
	diagonal[n/2] += 1 / variance // This holds the walk in place.
	return diagonal, above
}

// solveTridiagonal solves a positive definite system, and returns the log of its determinant too.
func solveTridiagonal(diagonal, above, side []float64) (x []float64, logDet float64) {
	x, pivots := slices.Clone(side), slices.Clone(diagonal)
	for k := range pivots {
		if k > 0 {
			ratio := above[k-1] / pivots[k-1]
			pivots[k] -= ratio * above[k-1]
			x[k] -= ratio * x[k-1]
		}
		logDet += math.Log(pivots[k])
	}
	for k := range slices.Backward(x) {
		if k+1 < len(x) {
			x[k] -= above[k] * x[k+1]
		}
		x[k] /= pivots[k]
	}
	return x, logDet
}

// refit takes a step in the values of a candidate.
func (b *backfitter) refit(c *candidate) {
	const longestStep = 1.5
	values, _ := b.solve(c)
	if values == nil {
		return
	}
	floats.Sub(values, c.Values)
	for k, step := range values {
		values[k] = min(longestStep, max(-longestStep, step))
	}
	floats.Add(c.Values, values)
	for i := range b.values {
		b.values[i] += c.valueAt(values, i)
	}
	c.isChosen = true
	b.recentre()
}

// clearGain is the log evidence by which the best of so many candidates must beat chance.
func clearGain(candidates int) float64 { return 5 + math.Log(float64(candidates)) }

// findsAny reports whether some effect is beyond chance.
func (b *backfitter) findsAny() bool {
	return slices.ContainsFunc(b.candidates, func(c *candidate) bool {
		_, gain := b.solve(c)
		return gain > clearGain(len(b.candidates))
	})
}

// run adds the candidates that are wanted, and then each that is beyond chance, the best first.
func (b *backfitter) run(isWanted func(place int) bool) *Additive {
	const mostEffects, passes = 8, 4
	var chosen []*candidate
	add := func(c *candidate) {
		chosen = append(chosen, c)
		b.refit(c)
		b.refit(c)
	}
	for _, c := range b.candidates {
		if isWanted != nil && isWanted(c.Place) {
			add(c)
		}
	}
	for len(chosen) < mostEffects {
		c := b.best()
		if c == nil {
			break
		}
		add(c)
	}
	for range passes {
		b.recentre()
		for _, c := range chosen {
			b.refit(c)
		}
	}
	a := &Additive{Base: b.base}
	for _, c := range chosen {
		// A gap or a new level then takes the mean of the others.
		centre := floats.Dot(c.Values, c.information) / floats.Sum(c.information)
		e := Effect{Place: c.Place, Knots: c.Knots, Values: slices.Clone(c.Values)}
		floats.AddConst(-centre, e.Values)
		a.Base += centre
		a.Effects = append(a.Effects, e)
	}
	return a
}

// best returns the candidate to add next, or nil. A label that does about as well as the mean is the plainer account.
func (b *backfitter) best() (best *candidate) {
	const plainer = 3
	most := clearGain(len(b.candidates))
	for _, c := range b.candidates {
		if c.isChosen {
			continue
		}
		_, gain := b.solve(c)
		if gain > clearGain(len(b.candidates)) && c.Knots == nil {
			gain += plainer
		}
		if gain > most {
			best, most = c, gain
		}
	}
	return best
}
