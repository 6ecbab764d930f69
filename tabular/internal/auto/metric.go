package auto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// search returns the best metric, or nil if none gains more than its scales could by chance.
func (s *subsample) search(p pass, places []int, outlook Outlook) *metric {
	const mostCentres, rowsPerCentre = 160, 3 // enough to learn the scales
	n := s.rows.Rows
	centres := min(mostCentres, n/rowsPerCentre)
	best := s.newMetric(terms.Matern, places, p.floor)
	if len(best.places) < 2 {
		return nil
	}
	leastGain := p.leastGain * math.Sqrt(float64(len(best.logs)-1))
	report := func(done float64) error {
		switch {
		case best.gain > worthAnother*float64(n) && p == firstPass:
			return outlook(done, 2)
		case best.gain > leastGain:
			return outlook(done, 1)
		}
		return outlook(done, 0)
	}
	s.learn(best, centres, report)
	const littleNoise = 0.01 // of the target's variance, as in data from a formula or a laboratory
	if left := (1 - s.RSquared()) * math.Exp(-2*best.gain/float64(n)); left < littleNoise && p == firstPass && best.gain > leastGain {
		smooth := s.newMetric(terms.Gaussian, places, secondPass.floor)
		s.learn(smooth, centres, report)
		if smooth.gain > best.gain {
			best = smooth
		}
	}
	best = best.pruned()
	if len(best.places) < 2 || !(best.gain > leastGain) || !s.predictsBetter(best, centres) {
		return nil
	}
	return best
}

// newMetric starts each input at a scale that grows with its main effect. One with
// none keeps a share, since it may still matter beside another.
func (s *subsample) newMetric(k terms.Kernel, places []int, floor float64) *metric {
	m := &metric{kernel: k}
	floor *= s.left.Norm() / floats.Norm(s.roots, 2)
	var weights []float64
	add := func(at int, axis terms.Axis, owners int) {
		m.places, m.axes = append(m.places, at), append(m.axes, axis)
		for j := range axis.Coordinates.Cols {
			m.owner = append(m.owner, len(weights)+min(j, owners-1))
		}
		weights = append(weights, slices.Repeat([]float64{(stat.PopStdDev(s.effects[at], nil) + floor) / float64(owners)}, owners)...)
	}
	for _, at := range places {
		if s.Inputs.At(at).Role == fields.AsWallClock {
			for _, season := range s.seasons(at) {
				add(at, terms.SeasonAxis(season), 1)
			}
		} else if axis, owners, ok := s.axis(k, at); ok {
			add(at, axis, owners)
		}
	}
	for _, weight := range weights {
		m.logs = append(m.logs, math.Log(weight/floats.Sum(weights))/2)
	}
	m.logs = append(m.logs, math.Log(floats.Dot(s.roots, s.roots)/float64(len(s.roots))))
	m.points = linalg.NewMatrix(s.rows.Rows, len(m.owner), linalg.Float64)
	for i := range m.points.Rows {
		point := m.points.HighRow(i)[:0]
		for j, at := range m.places {
			point = append(point, m.axes[j].At(new([2]float64), s.rows.HighRow(i)[at])...)
		}
	}
	return m
}

// seasons returns those of the day, the week and the year that the wall clock at a place shows.
func (s *subsample) seasons(at int) []terms.Season {
	phases := terms.Shown(terms.Sorted(s.Values.Column(at).Hi))
	return slices.DeleteFunc([]terms.Season{terms.Day, terms.Week, terms.Year}, func(s terms.Season) bool { return phases[s] == 0 })
}

// axis returns the coordinates of an input, and how many scales they have.
func (s *subsample) axis(k terms.Kernel, at int) (axis terms.Axis, scales int, ok bool) {
	d, column := s.Design, s.Values.Column(at).Hi
	factor := slices.IndexFunc(d.Blocks, func(b terms.Block) bool { return b.Levels > 0 && b.By == at && len(b.Inputs) == 0 })
	switch {
	case s.effects[at] == nil:
		return axis, 0, false
	case factor < 0 && k == terms.Gaussian:
		axis, ok = terms.LinearAxis(column)
		return axis, 1, ok
	case factor < 0:
		axis, ok = terms.RankAxis(column)
		return axis, 1, ok
	}
	counts := make([]float64, d.Blocks[factor].Levels-1)
	for _, level := range column {
		if !math.IsNaN(level) {
			counts[int(level)]++
		}
	}
	var effects []float64
	if s.isWellKnown(factor) {
		effects = s.Slope.Hi[d.Start[factor]:][:len(counts)]
	}
	if axis, ok = terms.LabelAxis(counts, effects); effects != nil {
		return axis, 2, ok
	}
	return axis, 1, ok
}

// pruned returns m with its inputs in falling order of scale, and without those that have next to none.
func (m *metric) pruned() *metric {
	const negligible, mostInputs = 0.03, 25
	type input struct {
		index, first int
		scale        float64
	}
	var inputs []input
	first, scales := 0, m.scales()
	for j, axis := range m.axes {
		inputs = append(inputs, input{j, first, slices.Max(scales[first:][:axis.Coordinates.Cols])})
		first += axis.Coordinates.Cols
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(b.scale, a.scale) })
	p := &metric{kernel: m.kernel, logs: m.logs, gain: m.gain}
	var kept []int
	for _, in := range inputs {
		if in.scale < negligible*min(1, inputs[0].scale) || len(p.places) == mostInputs {
			break
		}
		p.places, p.axes = append(p.places, m.places[in.index]), append(p.axes, m.axes[in.index])
		for j := range m.axes[in.index].Coordinates.Cols {
			kept, p.owner = append(kept, in.first+j), append(p.owner, m.owner[in.first+j])
		}
	}
	p.points = linalg.NewMatrix(m.points.Rows, len(kept), linalg.Float64)
	for i := range p.points.Rows {
		p.points.Row(i).Gather(m.points.Row(i), kept)
	}
	return p
}
