package predict

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// Difference returns the distribution of the mean expected target over the first so many rows, less that over the rest.
func (m *Model) Difference(rows Rows, first int) (blr.Dist, error) {
	rest := rows.Count - first
	// The weights are whole numbers, so that the intercept cancels exactly.
	c := combination{Rows: rows, isDifference: true, weight: func(i int) float64 {
		if i < first {
			return float64(rest)
		}
		return -float64(first)
	}}
	if err := m.checkVaried(c); err != nil {
		return blr.Dist{}, err
	}
	if m.Mean.Design.Imputer != nil && first == rest {
		m = m.withImputer(m.Mean.Design.Imputer.Ignoring(m.contrasted(rows)))
	}
	curve, isCurved := m.Likelihood.(family.Curved)
	if !isCurved && rows.Count == 2 {
		pair, err := m.cancelled(rows)
		if err != nil {
			return blr.Dist{}, err
		}
		c.Rows = pair
	}
	d, err := m.combine(c, curve)
	if err == nil && d.Scale == 0 && first == rest {
		err = m.checkAliased(c.Rows)
	}
	if err != nil {
		return blr.Dist{}, err
	}
	pairs := float64(first) * float64(rest)
	d.Mean /= pairs
	d.Scale /= pairs
	return regression.Finite(d)
}

// combine returns the distribution of a combination. The curve is nil if there is no link.
func (m *Model) combine(c combination, curve family.Curved) (blr.Dist, error) {
	if curve == nil {
		return m.linearSum(c, func(*regression.Scratch, []float64) {})
	}
	d, missed, err := m.linearisedSum(c, curve, func([]float64, blr.Dist, family.Row, family.Linearisation) {})
	d.Scale = model.Hypot(d.Scale, missed)
	return d, err
}

// checkVaried refuses a difference in a field that had one value in training. A bad row is left to a later step.
func (m *Model) checkVaried(c combination) error {
	d, t := m.Mean.Design, &m.Training
	row := make([]float64, d.Inputs)
	for k, block := range d.Blocks {
		for _, at := range block.Places() {
			if t.Lows[at] != t.Highs[at] || d.Traits(k).MarksMissing {
				continue
			}
			var sum, size float64
			for i := 0; i < c.Count && c.Read(row, i) == nil; i++ {
				if departure := c.weight(i) * (row[at] - t.Lows[at]); !math.IsNaN(departure) {
					sum += departure
					size += math.Abs(departure)
				}
			}
			const rounding = 1e-12
			if math.Abs(sum) > rounding*size {
				return check.Errorf(blr.ErrSingular, "field %q never varied in the training rows, so they cannot tell its effect", m.Inputs.NameAt(at))
			}
		}
	}
	return nil
}

// contrasted returns the places at which some pair of rows differs, or nil if the pairs do not have the
// same gaps. A gap that is filled from those places would pass its own effect off as theirs.
func (m *Model) contrasted(rows Rows) (places []int) {
	half := rows.Count / 2
	a, b := make([]float64, m.Mean.Design.Inputs), make([]float64, m.Mean.Design.Inputs)
	for i := range half {
		if cmp.Or(rows.Read(a, i), rows.Read(b, half+i)) != nil {
			return nil
		}
		for at := range a {
			if math.IsNaN(a[at]) != math.IsNaN(b[at]) {
				return nil
			}
			if cmp.Compare(a[at], b[at]) != 0 && !slices.Contains(places, at) {
				places = append(places, at)
			}
		}
	}
	return places
}

// checkAliased refuses a difference of exactly 0 between paired rows, if it is so only because a column is held at 0.
func (m *Model) checkAliased(rows Rows) error {
	half := rows.Count / 2
	a, b := make([]float64, m.Mean.Design.Inputs), make([]float64, m.Mean.Design.Inputs)
	for i := range half {
		if err := cmp.Or(rows.Read(a, i), rows.Read(b, half+i)); err != nil {
			return err
		}
		for _, block := range m.Mean.Design.Blocks {
			for _, at := range block.Inputs {
				if block.Aliased != nil && cmp.Compare(a[at], b[at]) != 0 {
					return m.errAliased(at)
				}
			}
		}
	}
	return nil
}

// cancelled returns two rows whose linear predictors are to be subtracted. Where they share a
// missing or unseen value that drops out of the difference, both get one that was trained on.
func (m *Model) cancelled(rows Rows) (Rows, error) {
	var both [2][]float64
	for i := range both {
		both[i] = make([]float64, m.Mean.Design.Inputs)
		if err := rows.Read(both[i], i); err != nil {
			return Rows{}, rows.blame(err, i)
		}
	}
	a, b := both[0], both[1]
	for at, dropsOut := range m.dropsOut(a, b) {
		isRefusedGap := math.IsNaN(a[at]) && (!m.MayLack(at) || at == m.Weight)
		isUnseen := a[at] < 0 && m.Inputs.At(at).Role == fields.AsLabel
		if dropsOut && (isRefusedGap || isUnseen) {
			a[at], b[at] = m.Training.Lows[at], m.Training.Lows[at]
		}
	}
	rows.Read = func(dst []float64, i int) error {
		copy(dst, both[i])
		return nil
	}
	return rows, nil
}

// dropsOut reports for each place whether two rows share a value there on which their difference does not depend.
func (m *Model) dropsOut(a, b []float64) []bool {
	differs := func(at int) bool { return cmp.Compare(a[at], b[at]) != 0 }
	drops := make([]bool, len(a))
	for at := range drops {
		drops[at] = !differs(at)
	}
	for k, block := range m.Mean.Design.Blocks {
		traits, hasBy := m.Mean.Design.Traits(k), block.Levels > 0
		isAdditive := traits.Linear || traits.MarksMissing // Each column reads just one input.
		anyDiffers := slices.ContainsFunc(block.Inputs, differs)
		if hasBy && differs(block.By) || anyDiffers && !isAdditive {
			for _, at := range block.Inputs {
				drops[at] = false
			}
		}
		if hasBy && anyDiffers {
			drops[block.By] = false
		}
	}
	return drops
}
