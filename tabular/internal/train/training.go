package train

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/diagnose"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// training returns what the model is to remember of its rows.
func (p *pipeline) training() (s predict.Training) {
	t := p.table
	fences := p.fit.Design.Fences()
	s.Lows, s.Highs = t.Ranges(fences)
	if fences != nil {
		lows, highs := t.Ranges(nil)
		for at := range lows {
			if lows[at] != s.Lows[at] || highs[at] != s.Highs[at] {
				s.FarRanges = append(s.FarRanges, predict.FarRange{Place: at, Low: lows[at], High: highs[at]})
			}
		}
	}
	s.Inferred = slices.Concat(t.Inferred, p.choice.Inferred, p.inferred)
	s.Voids = voids(t)
	s.Zones = zones(t, p.choice.Mean)
	s.Autocorrelation, s.Pairs = diagnose.Autocorrelation(p.fit)
	if p.formula.Robust {
		s.Ties = diagnose.TiesOf(t.Y)
	}
	s.Warnings = diagnose.RowWarnings(t, p.choice, p.fit)
	return s
}

// zones returns the offsets from UTC of each time that is read by its wall clock.
func zones(t *table.Table, list []formula.Term) (all []predict.Zones) {
	for k, input := range t.Inputs {
		if input.Role != fields.AsWallClock {
			continue
		}
		z := predict.Zones{Place: t.Inputs.Start(k)}
		utc := t.Inputs.Place(input.Field, fields.AsNumber)
		for i := range t.Values.Rows {
			row := t.Values.HighRow(i)
			offset := math.Round(row[z.Place] - row[utc])
			at, found := slices.BinarySearch(z.Offsets, offset)
			if !found && !math.IsNaN(offset) {
				z.Offsets = slices.Insert(z.Offsets, at, offset)
			}
		}
		if slices.ContainsFunc(list, func(term formula.Term) bool { return term.Is(terms.KindCalendar) && term.Fields[0] == input.Field }) {
			z.Unseen = terms.UnseenBits(terms.Sorted(t.Column(z.Place)))
		}
		if z.Offsets != nil {
			all = append(all, z)
		}
	}
	return all
}

// voids returns the stretches between the far values of each number and its other values.
func voids(t *table.Table) (all []predict.FarRange) {
	for at, fences := range t.Fences() {
		if fences == terms.NoFences || t.Inputs.At(at).Role != fields.AsNumber {
			continue
		}
		sorted := terms.Sorted(t.Column(at))
		for i, v := range sorted[1:] {
			if isVoid(sorted[i], v, fences) {
				all = append(all, predict.FarRange{Place: at, Low: sorted[i], High: v})
			}
		}
	}
	return all
}

// isVoid reports whether a fence lies between two values.
func isVoid(low, high float64, f terms.Fences) bool {
	return low < f.Low && f.Low <= high || low <= f.High && f.High < high
}
