package train

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/diagnose"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/table"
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
	s.Zones = zones(t)
	s.Autocorrelation, s.Pairs = diagnose.Autocorrelation(p.fit)
	if p.formula.Robust {
		s.Ties = diagnose.TiesOf(t.Y)
	}
	s.Warnings = diagnose.RowWarnings(t, p.choice, p.fit, p.throughFar)
	return s
}

// zones returns the offsets from UTC of each time that is read by its wall clock.
func zones(t *table.Table) (all []predict.Zones) {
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
		if z.Offsets != nil {
			all = append(all, z)
		}
	}
	return all
}
