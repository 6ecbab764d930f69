package tabular

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// missingNoise is how the noise of a row depends on the inputs that it lacks.
type missingNoise struct {
	// Share is the part of the fit's noise variance that a complete row has.
	Share float64 `json:"share"`
	// Scales has, for each place, the deviation that a missing or far value adds, in the target's units.
	Scales []float64 `json:"scales"`
	// Nu is the degrees of freedom of Student-t noise once those are counted, or 0 for the fit's own.
	Nu float64 `json:"nu"`
	// Fences tell, for each place, which values are far. It is empty if none is.
	Fences []terms.Fences `json:"fences,omitempty"`
}

// adjust returns the noise of a row, from that which the likelihood gives it.
func (m *missingNoise) adjust(n likelihood.Noise, row []float64, noiseVar float64) likelihood.Noise {
	if m == nil || !(noiseVar > 0) {
		return n
	}
	var extra float64
	for at, v := range row {
		if math.IsNaN(v) || len(m.Fences) > 0 && m.Fences[at].Excludes(v) {
			extra += m.Scales[at] * m.Scales[at] / noiseVar
		}
	}
	return n.Adjusted(m.Share, extra, m.Nu)
}

// learnMissingNoise learns from the residuals of the last fit, of which c is the model.
// It returns nil if no input can be missing or far.
func (t *table) learnMissingNoise(team *parallel.Team, c *core, last *regression.Fit) (*missingNoise, error) {
	m, noiseVar := &missingNoise{Share: 1, Fences: fencesOf(last.Design)}, last.NoiseVar()
	if !t.AllowMissing && m.Fences == nil || t.Family.IsDiscrete() || t.values.Cols == 0 || !(noiseVar > 0) {
		return nil, nil
	}
	rows, err := t.heldOut(team, c, last, m.Fences)
	if err != nil {
		return nil, err
	}
	m.Share, m.Scales, m.Nu = likelihood.SplitNoise(rows, t.termVariances(last), !last.Noise.IsIntegrated())
	for at, extra := range m.Scales {
		if m.Scales[at] = math.Sqrt(extra) * math.Sqrt(noiseVar); !check.IsFinite(m.Scales[at]) {
			return nil, errOverflow
		}
	}
	return m, nil
}

// heldOut returns the errors of the rows with no far value, or nil if none of them could show a missing one's.
func (t *table) heldOut(team *parallel.Team, c *core, last *regression.Fit, fences []terms.Fences) ([]likelihood.HeldOut, error) {
	const leastSlack = 1e-4 // a row that decides its own fit shows no noise
	rows, isFar := make([]likelihood.HeldOut, len(t.y)), make([]bool, len(t.y))
	first := inputs(t.Inputs).firstReadings()
	for i := range rows {
		for at, v := range t.values.Row(i).Hi {
			if isFar[i] = isFar[i] || fences != nil && fences[at].Excludes(v); math.IsNaN(v) && first[at] == at {
				rows[i].Missing = append(rows[i].Missing, at)
			}
		}
	}
	if last.Exact || !slices.ContainsFunc(rows, func(r likelihood.HeldOut) bool { return r.Missing != nil }) {
		return nil, nil
	}
	scale := math.Sqrt(last.NoiseVar())
	err := last.EachResidual(team, func(i int, residual, variance float64) {
		slack := 1 - variance
		if last.Weights != nil {
			slack = 1 - variance*last.Weights[i]
		}
		if rows[i].Square = math.NaN(); slack > leastSlack && !isFar[i] {
			s, e := regression.Borrow(), residual/scale/slack
			defer s.Return()
			rows[i].Square, rows[i].Latent, rows[i].Noise = e*e, variance/slack, c.noiseAt(s, t.values.Row(i).Hi)
		}
	})
	return slices.DeleteFunc(rows, func(r likelihood.HeldOut) bool { return !check.IsFinite(r.Square) }), err
}

// termVariances returns, for each place, the mean square by which the fit moves when
// that value goes missing, over the noise variance.
func (t *table) termVariances(f *regression.Fit) []float64 {
	const mostRows = 1000
	d, s, fences, scale := f.Design, regression.Borrow(), fencesOf(f.Design), math.Sqrt(f.NoiseVar())
	defer s.Return()
	variances, counts := make([]float64, d.Inputs), make([]float64, d.Inputs)
	row, changes, first := make([]float64, d.Inputs), make([]float64, d.Inputs), inputs(t.Inputs).firstReadings()
	part := func(k int) float64 {
		s.Reset()
		d.Append(&s.Worker, &s.Entries, row, k, k+1)
		return f.Slope.DotSparse(s.Columns, s.Values).Hi
	}
	for _, i := range regression.SubsampleRows(len(t.y), mostRows) {
		copy(row, t.values.Row(i).Hi)
		clear(changes)
		for k, b := range d.Blocks {
			switch traits := d.Traits(k); {
			case traits.MarksMissing:
			case traits.Linear && b.Levels == 0 && b.Means != nil: // a long slice is read once
				values := s.Floats(traits.Width)
				d.Fill(&s.Worker, values, k, row)
				for j, at := range b.Inputs {
					changes[first[at]] += f.Slope.Hi[d.Start[k]+j] * (values[j] - b.Means[j])
				}
				s.Release(0)
			case b.Means != nil:
				whole, places := part(k), b.Inputs
				if b.Levels > 0 {
					places = append(slices.Clip(places), b.By)
				}
				for _, at := range places {
					v := row[at]
					row[at] = math.NaN()
					changes[first[at]] += whole - part(k)
					row[at] = v
				}
			}
		}
		for at, v := range row {
			if change := changes[at] / scale; !math.IsNaN(v) && (fences == nil || !fences[at].Excludes(v)) {
				counts[at]++
				variances[at] += (change*change - variances[at]) / counts[at]
			}
		}
	}
	return variances
}

// warnOfBias names a fixed field that is sometimes missing, and another that is correlated
// with it. Where the one is missing, the other takes up some of its effect.
func (t *table) warnOfBias(d *terms.Design) {
	const mostRows, matters, standardErrors = 2000, 0.1, 3
	type column struct {
		place  int
		values []float64
	}
	if !t.AllowMissing {
		return
	}
	var columns []column
	s, rows := regression.Borrow(), regression.SubsampleRows(len(t.y), mostRows)
	defer s.Return()
	for k, b := range d.Blocks {
		if b.Group != terms.Flat || b.Inputs == nil {
			continue
		}
		first, values := len(columns), make([]float64, d.Width(k))
		for j := range values {
			columns = append(columns, column{place: b.Inputs[min(j, len(b.Inputs)-1)]})
		}
		for _, i := range rows {
			d.Fill(&s.Worker, values, k, t.values.Row(i).Hi)
			for j, v := range values {
				columns[first+j].values = append(columns[first+j].values, v)
			}
		}
	}
	for _, lacking := range columns {
		present, count := make([]float64, len(rows)), 0.0
		for k, i := range rows {
			if !math.IsNaN(t.values.Row(i).Hi[lacking.place]) {
				present[k], count = 1, count+1
			}
		}
		for k := 0; int(count) < len(rows) && k < len(columns); k++ {
			if columns[k].place == lacking.place {
				continue
			}
			if r := math.Abs(stat.Correlation(lacking.values, columns[k].values, present)); r > matters && r*math.Sqrt(count) > standardErrors {
				t.warnings = append(t.warnings, fmt.Sprintf("fixed effects are biased: where %q is missing, fields that are correlated with it, such as %q, take up its effect; predictions hold, but to read the effects, fit the complete rows or impute it",
					inputs(t.Inputs).nameAt(lacking.place), inputs(t.Inputs).nameAt(columns[k].place)))
				return
			}
		}
	}
}
