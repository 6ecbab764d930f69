package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// A screen judges, in one pass over the residuals, whether an effect for each cell of some rows would gain. If the
// cells have the sums s = Σwxr and n = Σwx², with x = 1 for an intercept, the gain in log evidence is the best over v of
//
//	−½·Σ log(1 + vn) − N/2·log(1 − Σ v·s²/(1 + vn) / Σwr²)
//
// An outlier, or a cell with more noise than others, would pass for an effect. So s² counts only the products of different rows.
type screen struct {
	weights   []float64
	residuals []float64
	misfit    float64 // Σwr²
	// hasOutliers says that a large residual may be a stray, as a rare event is not.
	hasOutliers bool
}

func newScreen(team *parallel.Team, f *regression.Fit) *screen {
	const rowsPerTask = 2048
	s := &screen{weights: make([]float64, f.Values.Rows), residuals: make([]float64, f.Values.Rows)}
	team.Split(f.Values.Rows, rowsPerTask, 100*float64(f.Values.Rows*f.Design.PlainColumns()), func(_ *parallel.Worker, from, to int) {
		f.EachMean(from, to, func(i int, mean float64) {
			s.weights[i] = f.WeightOf(i)
			s.residuals[i] = f.Response[i] - mean
		})
	})
	s.measure()
	s.hasOutliers = f.Observations == nil
	return s
}

// winsorised holds each residual within a few deviations.
func (s screen) winsorised() *screen {
	const furthest = 3
	s.residuals = slices.Clone(s.residuals)
	noiseVar := s.misfit / float64(len(s.residuals))
	for i, r := range s.residuals {
		reach := furthest * math.Sqrt(noiseVar/s.weights[i])
		s.residuals[i] = min(reach, max(-reach, r))
	}
	floats.AddConst(-stat.Mean(s.residuals, s.weights), s.residuals)
	s.measure()
	return &s
}

// within takes the mean of each group out of its residuals.
func (s screen) within(groups *grouping) *screen {
	const noPrior = 1e100
	s.residuals = slices.Clone(s.residuals)
	s.take(&cells{outer: groups}, noPrior)
	return &s
}

func (s *screen) measure() {
	s.misfit = 0
	for i, r := range s.residuals {
		s.misfit += s.weights[i] * r * r
	}
}

// A grouping puts each row in one of some groups, or in none, which is −1.
type grouping struct {
	of    []int32
	count int
}

// Cells cross one grouping with another, or with nil. Unless x is nil, each cell has a slope on it.
type cells struct {
	outer, inner *grouping
	x            []float64
	// penalty is the λ of the intercept that the fit has for each cell of a slope, or 0 if it has none.
	penalty float64
	// isWithin says that only the differences within each outer group count, and not its mean.
	isWithin bool
}

func (c *cells) count() int {
	if c.inner == nil {
		return c.outer.count
	}
	return c.outer.count * c.inner.count
}

// at returns the cell of row i, or −1, and the row's multiple of its effect.
func (c *cells) at(i int) (cell int, x float64) {
	cell, x = int(c.outer.of[i]), 1
	if c.x != nil {
		x = c.x[i]
	}
	switch {
	case c.inner == nil || cell < 0:
		return cell, x
	case c.inner.of[i] < 0:
		return -1, x
	}
	return cell*c.inner.count + int(c.inner.of[i]), x
}

// cellSums are those of one cell's rows.
type cellSums struct {
	total, information             float64 // s and n
	weights, moment, momentSquares float64 // Σw, Σwx and Σ(wx)²
	squares, fourths               float64 // of each row's part of s
	expected                       float64
}

// products returns what the products of different rows add to s², beyond what they would with no effect.
func (own *cellSums) products() float64 { return own.total*own.total - own.squares - own.expected }

func (s *screen) sums(c *cells) []cellSums {
	sums := make([]cellSums, c.count())
	for i, r := range s.residuals {
		cell, x := c.at(i)
		if cell < 0 {
			continue
		}
		own, weight := &sums[cell], s.weights[i]*x
		square := weight * r * weight * r
		own.total += weight * r
		own.information += weight * x
		own.weights += s.weights[i]
		own.moment += weight
		own.momentSquares += weight * weight
		own.squares += square
		own.fourths += square * square
	}
	return sums
}

// A verdict is what a screen finds.
type verdict struct {
	gain     float64
	variance float64 // v, over that of the noise
}

// judge counts only a gain that remains once the residuals are winsorised, since two outliers in one cell would pass for its effect.
func (s *screen) judge(c *cells) verdict {
	if c.isWithin {
		s = s.within(c.outer)
	}
	v := s.weigh(c)
	if v.gain > 0 && s.hasOutliers {
		v.gain = min(v.gain, s.winsorised().weigh(c).gain)
	}
	return v
}

// weigh returns no gain unless a score test finds the cells' effects, whatever the noise of each row.
func (s *screen) weigh(c *cells) (best verdict) {
	const leastScore = 4 // standard deviations
	sums := slices.DeleteFunc(s.sums(c), func(own cellSums) bool { return own.information == 0 })
	if c.inner != nil && len(sums) <= c.outer.count { // One grouping lies within the other, and so they make no new cells.
		return best
	}
	rows := float64(len(s.residuals))
	noiseVar := s.misfit / rows
	var usual float64
	for k := 0; c.penalty > 0 && k < len(sums); k++ {
		// An intercept leaves the residuals of its rows opposed to each other, which is no sign of a slope.
		own := &sums[k]
		own.expected = noiseVar * (own.momentSquares - own.moment*own.moment) / (own.weights + c.penalty)
	}
	for _, own := range sums {
		usual += own.information / float64(len(sums))
	}
	var score, variance float64
	for _, own := range sums {
		share := 1 / ((usual + own.information) * (usual + own.information))
		score += share * own.products()
		variance += 2 * share * share * max(0, own.squares*own.squares-own.fourths)
	}
	if !(score > leastScore*math.Sqrt(variance)) {
		return best
	}
	for v := 0.02 / usual; v < 1e4/usual; v *= 2 {
		var logDet, explained float64
		for _, own := range sums {
			logDet += math.Log1p(v * own.information)
			explained += v * (own.products() + noiseVar*own.information) / (1 + v*own.information)
		}
		gain := -logDet/2 - rows/2*math.Log1p(-min(0.999, explained/s.misfit))
		if gain < best.gain {
			break
		}
		best = verdict{gain, v}
	}
	return best
}

// take takes the cells' effects out of the residuals, so that no other candidate gains by the same pattern.
func (s *screen) take(c *cells, variance float64) {
	sums := s.sums(c)
	for i := range s.residuals {
		if cell, x := c.at(i); cell >= 0 {
			s.residuals[i] -= x * variance * sums[cell].total / (1 + variance*sums[cell].information)
		}
	}
	s.measure()
}
