package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// cycleWarnings returns a warning for each Seasonal whose period does not suit the range of its field.
func (r *Review) cycleWarnings() (warnings []string) {
	const nearlyOne, hour = 0.9, 3600
	for k, b := range r.Mean.Design.Blocks {
		cycle, ok := b.Basis.(*terms.Cycle)
		if !ok || r.Training.Lows[b.Inputs[0]] == r.Training.Highs[b.Inputs[0]] { // a constant field has its own warning
			continue
		}
		in := r.Inputs.At(b.Inputs[0])
		low, high := r.Training.Lows[b.Inputs[0]], r.Training.Highs[b.Inputs[0]]
		period, isTime := cycle.Period(), in.Role == fields.AsWallClock
		step := (high - low) / max(1, r.Mean.N-1) // the last value stands for a stretch too
		if low == math.Round(low) && high == math.Round(high) {
			step = max(step, 3) // so that Monday to Friday, as whole numbers, counts as a week
		}
		var fault string
		switch {
		case high-low+step < nearlyOne*period:
			fault = "the rows do not cover one cycle, so the rest of it is a guess and its intervals may be too narrow"
		case !r.uses[k].varies || r.isOnePhase(k) || isTime && period < min(step, hour):
			fault = "the rows are too far apart to show the cycle"
		default:
			continue
		}
		span, unit := fmt.Sprintf("%.6g to %.6g", low, high), "in the field's own units"
		if isTime {
			span, unit = fmt.Sprintf("%s to %s (%.4g seconds)", clockOf(low), clockOf(high), high-low), "in seconds"
		}
		warning := fmt.Sprintf("%s runs from %s, and its Seasonal has a period of %.10g: %s; check that the period is %s", report.Printable(in.Field), span, period, fault, unit)
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func clockOf(seconds float64) string { return time.Unix(int64(seconds), 0).UTC().Format(time.DateTime) }

// isOnePhase reports whether the columns of a cycle differ between rows only by rounding.
func (r *Review) isOnePhase(k int) bool {
	const rounding = 1e-12
	d := r.Mean.Design
	return floats.Sum(r.columns.Squares[d.Start[k]:d.Start[k+1]]) < rounding*r.columns.Weight.Hi
}
