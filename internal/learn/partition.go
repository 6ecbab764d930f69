package learn

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
)

// partition is the groups of columns whose penalties the evidence decides. One λ is one group.
type partition struct {
	searched      []int     // the groups in which some column varies
	of            []int     // the place of each column's group in searched, or −1
	traces, sizes []float64 // of the searched groups, if the caller named any
	leastMeans    []float64 // the least ēₖ of each
}

// optimum is where a search ended, with an entry for each searched group.
type optimum struct {
	penalties []float64
	bounds    []int
	axes      [][]float64 // as [groups.Peak.Axes]
}

// poolColumns puts every column that has a prior in one group.
func (l *Learner) poolColumns() {
	l.groups = partition{searched: []int{0}, of: make([]int, l.Data.Features)}
	for _, j := range l.shape.Flat {
		l.groups.of[j] = -1
	}
	l.spectra = spectra{shape: l.shape, rank: l.rank()}
	if l.shape.Flat != nil {
		l.spectra.trace = l.trace()
	}
}

// trace and rank are those of the whole whitened Gram matrix, the rank at its greatest.
func (l *Learner) trace() float64 { return floats.Sum(l.sys.WhitenedSquares(l.shape)) }
func (l *Learner) rank() float64 {
	return min(l.Spec.FreeRows(l.Data), float64(l.Data.Features-len(l.shape.Flat)))
}

// LinkScale is the greatest scale of the prior on what a group adds to a logit or a log rate. That scale
// would otherwise grow as the weights of rare events shrink, which shrinks them further. It stands for a
// doubling of the odds or the rate, and the prior's long tail lets the rows show far more.
const LinkScale = 0.7

// groupColumns takes the groups of the specification.
func (l *Learner) groupColumns() error {
	all, c, squares := l.Spec.Groups, l.sys.Columns(), l.sys.WhitenedSquares(l.shape)
	traces, sizes, rowSquares := make([]float64, len(all.Labels)), make([]float64, len(all.Labels)), make([]float64, len(all.Labels))
	for j, k := range all.Of {
		if k < 0 {
			continue
		}
		if traces[k] += squares[j]; c.Varies(j) {
			sizes[k]++
		}
		if l.Spec.Observations > 0 {
			rowSquares[k] += l.shape.Variance(j) * c.MeanSquare(j)
		}
	}
	if c.Underflow >= 0 {
		return check.Underflow(c.Underflow, l.Data.Features)
	}
	p, place := partition{of: slices.Clone(all.Of)}, slices.Repeat([]int{-1}, len(sizes))
	for k, size := range sizes {
		if size == 0 || l.Spec.LastGroupIsKnown && k == len(sizes)-1 {
			continue
		}
		if !(traces[k] <= moments.Largest && traces[k] >= moments.Smallest) {
			return check.Errorf(check.ErrNotFinite, "the squares of group %d under the prior are out of range; rescale x or the prior", all.Labels[k])
		}
		place[k] = len(p.searched)
		p.searched, p.traces, p.sizes = append(p.searched, k), append(p.traces, traces[k]), append(p.sizes, size)
		p.leastMeans = append(p.leastMeans, rowSquares[k]/(LinkScale*LinkScale))
	}
	for j, k := range all.Of {
		if k >= 0 {
			p.of[j] = place[k]
		}
	}
	l.groups = p
	rank := max(1, min(l.Spec.FreeRows(l.Data), floats.Sum(p.sizes)))
	l.spectra = spectra{shape: l.shapeAt(l.meanEigenvalues(0)), trace: rank, rank: rank}
	return nil
}

// meanEigenvalues returns each ēₖ, the unit in which g measures a penalty.
func (l *Learner) meanEigenvalues(redundant float64) []float64 {
	if l.Spec.Learn != form.Grouped {
		if trace, rank := l.trace(), l.rank(); trace > 0 && rank > 0 {
			return []float64{trace / rank}
		}
		return []float64{1}
	}
	means := slices.Clone(l.groups.traces)
	for k, size := range l.groups.sizes {
		if rank := min(cmp.Or(l.Spec.Observations, l.Spec.FreeRows(l.Data)-redundant), size); rank > 0 {
			means[k] /= rank
		}
		means[k] = max(means[k], l.groups.leastMeans[k])
	}
	return means
}

// shapeAt returns S over the given penalties.
func (l *Learner) shapeAt(penalties []float64) *prior.Prior {
	factors := make([]float64, len(l.groups.of))
	for j, k := range l.groups.of {
		if factors[j] = 1; k >= 0 {
			factors[j] = 1 / penalties[k]
		}
	}
	return l.shape.Scaled(factors)
}

// atOptimum returns m with the learned penalties. Those of named groups go into S, at λ = 1.
func (l *Learner) atOptimum(m form.Model, best optimum) (form.Model, error) {
	if l.Spec.Learn != form.Grouped {
		m.Bound = best.bounds[0]
		return l.at(m, best.penalties[0]), nil
	}
	count := len(m.Groups.Labels)
	g := &form.Groups{Of: m.Groups.Of, Labels: m.Groups.Labels, Penalties: slices.Repeat([]float64{1}, count), Bounds: make([]int, count)}
	for range best.axes {
		g.Axes = append(g.Axes, make([]float64, count))
	}
	for i, k := range l.groups.searched {
		g.Penalties[k], g.Bounds[k] = best.penalties[i], best.bounds[i]
		for row, axis := range best.axes {
			g.Axes[row][k] = axis[i]
		}
	}
	m.Groups, m.Prior, m.Bound = g, l.shapeAt(best.penalties), 0
	if !linalg.Floats(m.Prior.Diagonal).IsFinite() || slices.Min(m.Prior.Diagonal) == 0 {
		return m, form.ErrVarianceRange
	}
	return l.at(m, 1), nil
}

// A learned λ that is too small to solve is raised by this factor, up to so many
// times. Sums in double-double lose their digits under about g = 1e-22, so this
// reaches well beyond that, and leaves the noise under 1e-8 of y.
const raiseFactor, maxRaises = 4, 12

// raised returns m with the lower bound of its search moved up a step, above its least g.
func (l *Learner) raised(m form.Model) form.Model {
	if l.Spec.Learn != form.Grouped {
		m.Bound = -1
		return l.at(m, m.Penalty*raiseFactor)
	}
	if l.groups.searched == nil {
		return m
	}
	g, penalties, ratios := *m.Groups, make([]float64, len(l.groups.searched)), l.meanEigenvalues(m.Redundant)
	g.Penalties, g.Bounds = slices.Clone(g.Penalties), slices.Clone(g.Bounds)
	for i, k := range l.groups.searched {
		ratios[i] = g.Penalties[k] / ratios[i]
	}
	least := raiseFactor * slices.Min(ratios)
	for i, k := range l.groups.searched {
		if ratios[i] < least {
			g.Penalties[k], g.Bounds[k] = g.Penalties[k]*(least/ratios[i]), -1
		}
		penalties[i] = g.Penalties[k]
	}
	m.Groups, m.Prior = &g, l.shapeAt(penalties)
	return m
}
