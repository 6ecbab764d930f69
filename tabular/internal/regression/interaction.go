package regression

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// WithInteractions returns f with surfaces over some of the inputs at the given places,
// each of which has a main effect. If the evidence finds none, it returns f itself.
// name is given the places that a surface rests on, the weightiest first.
func (f *Fit) WithInteractions(team *parallel.Team, places []int, name func(places []int) string) (*Fit, error) {
	const leastRows, afterFirst = 20, 0.7
	if f.Values.Rows < leastRows || f.Exact || f.Design.PlainColumns() > fit.MaxDenseColumns/2 {
		return f, nil
	}
	first, err := f.withInteraction(team.Part(0, afterFirst), firstPass, places, name)
	if err != nil || first.Exact || first.LogEvidence()-f.LogEvidence() <= worthAnother*float64(f.Values.Rows) {
		return first, err
	}
	return first.withInteraction(team.Part(afterFirst, 1), secondPass, places, name)
}

// A pass is the search for one surface.
type pass struct {
	// floor is added to the size of each main effect, in units of the noise, to give the scales their start.
	floor   float64
	centres int
	// leastGain is the log evidence that the search must gain for its surface to be fitted,
	// over the root of the number of scales.
	leastGain float64
}

// The first surface starts from the large main effects, and settles on a few inputs. One that
// gains much often leaves finer interactions, for which a second starts with all inputs alike.
var firstPass, secondPass = pass{0.1, 500, 5}, pass{10, 250, 1}

// worthAnother is what the first surface must gain for a second to be sought, in log evidence for each row.
const worthAnother = 0.1

func (f *Fit) withInteraction(team *parallel.Team, p pass, places []int, name func(places []int) string) (*Fit, error) {
	const afterSearch, mostRows = 0.6, 2000
	s := f.subsample(team.Part(0, 0), mostRows)
	m := s.search(p, places, func(done float64) { team.Report(afterSearch * done) })
	if m == nil {
		return f, team.Err()
	}
	richer := *f
	block := terms.Block{Term: len(f.Names), Inputs: m.places, Group: len(f.Design.Blocks)}
	term := name(m.places)
	if slices.Contains(f.Names, term) {
		term += ", finer"
	}
	richer.Names, richer.accuracy, richer.aliases = append(slices.Clip(f.Names), term), fit.Coarse, shifted(f.aliases)
	blocks, err := s.withSurface(block, m, p.centres)
	if err != nil {
		return nil, err
	}
	planned, err := richer.plan(team.Part(afterSearch, afterSearch), blocks)
	if err != nil {
		return f, nil // there is no room for it
	}
	start := fit.StartOf(f.Posterior)
	if start != nil {
		start[block.Group] = m.penalty()
	}
	solved, err := planned.solveFrom(team.Part(afterSearch, 1), start)
	if errors.Is(err, check.ErrSingular) || err == nil && solved.LogEvidence() <= f.LogEvidence() {
		return f, team.Err()
	}
	return solved, err
}

// shifted returns aliases for a design that has one more block in front.
func shifted(aliases []Alias) (moved []Alias) {
	for _, a := range aliases {
		parts := slices.Clone(a.Parts)
		for k := range parts {
			parts[k].Block++
		}
		moved = append(moved, Alias{parts})
	}
	return moved
}

// search returns the best metric, or nil if none gains more than its scales could by chance.
func (s *subsample) search(p pass, places []int, report func(done float64)) *metric {
	const mostCentres, rowsPerCentre = 160, 3 // enough to learn the scales
	n := s.rows.Rows
	centres := min(mostCentres, n/rowsPerCentre)
	best := s.newMetric(terms.Matern, places, p.floor)
	if len(best.places) < 2 {
		return nil
	}
	s.learn(best, centres, func(done float64) { report(done / 2) })
	leastGain := p.leastGain * math.Sqrt(float64(len(best.logs)-1))
	const littleNoise = 0.01 // of the target's variance, as in data from a formula or a laboratory
	if left := (1 - s.RSquared()) * math.Exp(-2*best.gain/float64(n)); left < littleNoise && p == firstPass && best.gain > leastGain {
		smooth := s.newMetric(terms.Gaussian, places, secondPass.floor)
		if s.learn(smooth, centres, func(done float64) { report((1 + done) / 2) }); smooth.gain > best.gain {
			best = smooth
		}
	}
	if best = best.pruned(); len(best.places) < 2 || !(best.gain > leastGain) {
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
	for _, at := range places {
		axis, owners, ok := s.axis(k, at)
		if !ok {
			continue
		}
		m.places, m.axes = append(m.places, at), append(m.axes, axis)
		for j := range axis.Coordinates.Cols {
			m.owner = append(m.owner, len(weights)+min(j, owners-1))
		}
		weights = append(weights, slices.Repeat([]float64{(stat.PopStdDev(s.effects[at], nil) + floor) / float64(owners)}, owners)...)
	}
	for _, weight := range weights {
		m.logs = append(m.logs, math.Log(weight/floats.Sum(weights))/2)
	}
	m.logs = append(m.logs, math.Log(floats.Dot(s.roots, s.roots)/float64(len(s.roots))))
	m.points = linalg.NewMatrix(s.rows.Rows, len(m.owner), linalg.Float64)
	for i := range m.points.Rows {
		point := m.points.HighRow(i)[:0]
		for j, at := range m.places {
			point = append(point, m.axes[j].At(new([1]float64), s.rows.HighRow(i)[at])...)
		}
	}
	return m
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
	// The fitted effects would leak the target, unless the rows of each level outweigh the prior.
	const wellKnown = 0.7
	first, counts, known := d.Start[factor], make([]float64, d.Blocks[factor].Levels-1), 0.0
	for _, level := range column {
		if !math.IsNaN(level) {
			counts[int(level)]++
		}
	}
	for _, squares := range s.Form.Columns().Squares[first:][:len(counts)] {
		known += squares / (squares + s.penalty(first))
	}
	var effects []float64
	if len(counts) > 2 && known > wellKnown*float64(len(counts)) {
		effects = s.Slope.Hi[first:][:len(counts)]
	}
	if axis, ok = terms.LabelAxis(counts, effects); effects != nil {
		return axis, 2, ok
	}
	return axis, 1, ok
}

// pruned returns m with its inputs in falling order of scale, and without those that have next to none.
func (m *metric) pruned() *metric {
	const negligible = 0.03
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
		if in.scale < negligible*min(1, inputs[0].scale) {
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

// shuffled returns rows that draw each input apart from the others. A main effect is a mean
// over those; over the training rows it would take in every chance pairing of the inputs.
func (s subsample) shuffled() *subsample {
	const count = 2000
	rng, rows := rand.New(rand.NewPCG(1, 2)), linalg.NewMatrix(count, s.rows.Cols, linalg.Float64)
	for at := range rows.Cols {
		for i, from := range rng.Perm(count) {
			rows.HighRow(i)[at] = s.rows.HighRow(from % s.rows.Rows)[at]
		}
	}
	s.rows, s.roots = rows, slices.Repeat([]float64{floats.Norm(s.roots, 2) / math.Sqrt(float64(len(s.roots)))}, count)
	return &s
}

// withSurface returns the additive blocks behind the given one, which gets the surface of m as its basis.
func (s *subsample) withSurface(block terms.Block, m *metric, most int) ([]terms.Block, error) {
	axes, scales := make([]terms.Axis, len(m.axes)), m.scales()
	for j, axis := range m.axes {
		axes[j], scales = axis.Scaled(scales[:axis.Coordinates.Cols]), scales[axis.Coordinates.Cols:]
	}
	if m.kernel == terms.Matern { // whose fine detail the noise would hide
		most = min(most, s.Values.Rows/2)
	}
	centres := m.chooseCentres(most)
	surface := terms.NewInteraction(s.team, axes, m.kernel, m.scaled(centres))
	block.Basis = surface
	blocks := slices.Concat([]terms.Block{block}, s.Design.Blocks)
	d, _, err := terms.NewDesign(blocks, s.rows.Cols)
	if err != nil {
		return nil, err
	}

	bumps := func(rows linalg.Matrix) linalg.Matrix {
		plain := d.Plain(s.team, rows)
		return plain.Block(0, plain.Rows, 0, len(centres))
	}
	z := bumps(s.rows.Block(0, min(s.rows.Rows, 500), 0, s.rows.Cols))
	for i := range z.Rows {
		surface.Resolved += floats.Dot(z.HighRow(i), z.HighRow(i)) / float64(z.Rows)
	}
	s = s.shuffled()
	z = bumps(s.rows)
	var penalties []float64
	for k := range s.Design.Blocks {
		if at, ok := mainInput(s.Design, k); ok && slices.Contains(m.places, at) {
			surface.Mains = append(surface.Mains, k+1)
			for j := s.Design.Start[k]; j < s.Design.Start[k+1]; j++ { // as if there were as many rows as in training
				penalties = append(penalties, s.penalty(j)*float64(z.Rows)/float64(s.Values.Rows))
			}
		}
	}
	mains, w := linalg.NewMatrix(z.Rows, len(penalties), linalg.Float64), parallel.Borrow()
	defer w.Return()
	for i := range mains.Rows {
		d.MainColumns(w, mains.HighRow(i), 0, s.rows.HighRow(i))
	}
	s.weigh(mains)
	s.weigh(z)
	u, root := s.ridge(mains, penalties)
	along := s.product(linalg.Columns{Matrix: z}, linalg.Columns{Matrix: u}, linalg.Full)
	surface.Projection = s.product(linalg.Columns{Matrix: root}, linalg.Rows{Matrix: along}, linalg.Full)
	return blocks, s.team.Err()
}
