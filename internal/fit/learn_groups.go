package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
)

// groupSearch is what the targets share of a search for the groups' penalties.
// It leaves out the groups in which no column varies.
type groupSearch struct {
	*learner
	searched      []int // groups
	of            []int // the place of each column's group in searched, or −1
	traces, sizes []float64
	shared        *penaltySearch // for one g in all groups
	formOf        func(target int) groups.Form
}

func (l *learner) newGroupSearch() (*groupSearch, error) {
	all, c, squares := l.spec.Groups, l.products.Columns(), l.products.WhitenedSquares(l.shape)
	traces, sizes := make([]float64, len(all.Labels)), make([]float64, len(all.Labels))
	for j, k := range all.Of {
		if k < 0 {
			continue
		}
		if traces[k] += squares[j]; c.Varies(j) {
			sizes[k]++
		}
	}
	if c.Underflow >= 0 {
		return nil, check.Underflow(c.Underflow, l.data.Features)
	}
	s, place := &groupSearch{learner: l, of: slices.Clone(all.Of)}, slices.Repeat([]int{-1}, len(sizes))
	for k, size := range sizes {
		if size == 0 {
			continue
		}
		if !(traces[k] <= moments.Largest && traces[k] >= moments.Smallest) {
			return nil, check.Errorf(check.ErrNotFinite, "the squares of group %d under the prior are out of range; rescale x or the prior", all.Labels[k])
		}
		place[k] = len(s.searched)
		s.searched, s.traces, s.sizes = append(s.searched, k), append(s.traces, traces[k]), append(s.sizes, size)
	}
	for j, k := range all.Of {
		if k >= 0 {
			s.of[j] = place[k]
		}
	}
	rank := max(1, min(l.spec.FreeRows(l.data), floats.Sum(s.sizes)))
	s.shared = &penaltySearch{learner: l, shape: s.shapeAt(s.typical(0)), trace: rank, rank: rank}
	return s, nil
}

// typical returns each ēₖ.
func (s *groupSearch) typical(redundant float64) []float64 {
	typical := slices.Clone(s.traces)
	for k, size := range s.sizes {
		if rank := min(s.spec.FreeRows(s.data)-redundant, size); rank > 0 {
			typical[k] /= rank
		}
	}
	return typical
}

// shapeAt returns S over the given penalties.
func (s *groupSearch) shapeAt(penalties []float64) *prior.Prior {
	factors := make([]float64, len(s.of))
	for j, k := range s.of {
		if factors[j] = 1; k >= 0 {
			factors[j] = 1 / penalties[k]
		}
	}
	return s.shape.Scaled(factors)
}

// find returns m with the penalties learned.
func (s *groupSearch) find(target int, m form.Model) (_ form.Model, err error) {
	var peak groups.Peak
	switch {
	case len(s.searched) == 0:
	case len(s.searched) == 1 && s.whole != nil:
		peak, m, err = s.findOne(target, m)
	default:
		peak, m, err = s.findSeveral(target, m)
	}
	if err != nil {
		return m, err
	}
	count, penalties := len(m.Groups.Labels), s.typical(m.Redundant)
	g := &form.Groups{Of: m.Groups.Of, Labels: m.Groups.Labels, Penalties: slices.Repeat([]float64{1}, count), Bounds: make([]int, count)}
	for range peak.Spread {
		g.Spread = append(g.Spread, make([]float64, count))
	}
	for i, k := range s.searched {
		penalties[i] *= math.Exp(peak.LogRatios[i])
		g.Penalties[k], g.Bounds[k] = penalties[i], peak.Bounds[i]
		for row, axis := range peak.Spread {
			g.Spread[row][k] = axis[i]
		}
	}
	m.Groups, m.Prior, m.Bound = g, s.shapeAt(penalties), 0
	if !linalg.Floats(m.Prior.Diagonal).IsFinite() || slices.Min(m.Prior.Diagonal) == 0 {
		return m, form.ErrVarianceRange
	}
	return s.at(m, 1), nil
}

// raised returns m with its least g raised.
func (s *groupSearch) raised(m form.Model) form.Model {
	if s.searched == nil {
		return m
	}
	g, penalties, ratios := *m.Groups, make([]float64, len(s.searched)), s.typical(m.Redundant)
	g.Penalties, g.Bounds = slices.Clone(g.Penalties), slices.Clone(g.Bounds)
	for i, k := range s.searched {
		ratios[i] = g.Penalties[k] / ratios[i]
	}
	least := form.RaiseFactor * slices.Min(ratios)
	for i, k := range s.searched {
		if ratios[i] < least {
			g.Penalties[k], g.Bounds[k] = g.Penalties[k]*(least/ratios[i]), -1
		}
		penalties[i] = g.Penalties[k]
	}
	m.Groups, m.Prior = &g, s.shapeAt(penalties)
	return m
}

// findOne is the search for a single λ, which is global.
func (s *groupSearch) findOne(target int, m form.Model) (groups.Peak, form.Model, error) {
	m, found, err := s.shared.find(target, m)
	if err != nil {
		return groups.Peak{}, m, err
	}
	if found.isDoubtful() { // only a single λ goes on to confirm
		return groups.Peak{}, m, form.ErrNoiseTooSmall
	}
	peak := groups.Peak{LogRatios: []float64{math.Log(found.Ratio)}, Bounds: []int{found.Bound}}
	if spread := found.Spread(); spread > 0 {
		peak.Spread = [][]float64{{spread}}
	}
	return peak, m, nil
}

func (s *groupSearch) findSeveral(target int, m form.Model) (peak groups.Peak, _ form.Model, err error) {
	t := s.shared.target(target)
	var starts [][]float64
	if earlier := m.Groups.Penalties; earlier != nil {
		starts = [][]float64{s.typical(m.Redundant)}
		for i, k := range s.searched {
			starts[0][i] = math.Log(earlier[k] / starts[0][i])
		}
	} else if s.whole != nil && !t.IsPerfect() { // there can be several peaks
		var ratio float64
		if ratio, m.Redundant, err = s.shared.glance(target); err != nil {
			return peak, m, err
		}
		starts = [][]float64{everywhere(usualStart, len(s.searched)), everywhere(math.Log(ratio), len(s.searched))}
	}
	if s.formOf == nil {
		if s.formOf, err = s.products.Grouped(s.shape, s.of, len(s.searched)); err != nil {
			return peak, m, err
		}
	}
	return s.newton(s.formOf(target), t, m, s.of, s.typical(m.Redundant), starts)
}
