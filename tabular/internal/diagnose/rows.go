package diagnose

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// trainingRows are the rows of a fit, for the checks that need them.
type trainingRows struct{ *table.Table }

// RowWarnings returns the warnings that only the training rows can show.
func RowWarnings(rows *table.Table, choice *auto.Choice, last *regression.Fit) (warnings []string) {
	t := trainingRows{rows}
	add := func(more ...string) {
		for _, warning := range more {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	for _, name := range choice.Identifiers {
		add(auto.WhyLeftOut(name))
	}
	if !t.IsSample {
		add(t.loneLevels(choice.All(), last)...)
	}
	if t.Copies > 0 && t.IsSample {
		add("many rows are copies of others in their inputs and target, and FitSeq counts each as new evidence; unless they are separate observations, leave them out of the source")
	} else if t.Copies > 0 {
		add(fmt.Sprintf("%d rows are copies of others in their inputs and target, and were not counted as new evidence; if they are separate observations, give the model a field that tells them apart", t.Copies))
	}
	add(t.farValues(choice.All(), last)...)
	if last.AxesUnsettled {
		add("the search for the covariance of Correlated did not settle, so its standard deviations and correlations are approximate; leave out a slope")
	}
	return warnings
}

// loneLevels warns of the terms whose levels have too few rows to be told from the noise.
func (t trainingRows) loneLevels(list []formula.Term, last *regression.Fit) (warnings []string) {
	const handful, nearlyAll = 4, 0.75
	if t.Family.Traits().Link == "logit" && floats.Sum(last.Observations) >= 2*float64(len(t.Y)) {
		return nil // A row of several trials shows its level's rate by itself.
	}
	for _, term := range list {
		for _, name := range term.Fields {
			in, places := t.Places(term, name)
			if len(in.Levels) <= handful || term.By != nil {
				continue
			}
			tally := fields.NewTally(t.Values.Column(places[0]).Hi, len(in.Levels))
			name = report.Printable(name)
			switch {
			case term.Kind == terms.KindFactor && float64(tally.Lone) > nearlyAll*float64(tally.Rows):
				warnings = append(warnings, fmt.Sprintf("Factor(%s) has a level for nearly every row, so it cannot be told from the noise, and flatters R-squared; leave it out, or group its levels", name))
			case term.Kind == terms.KindFixed && 2*tally.Lone > tally.Levels:
				warnings = append(warnings, fmt.Sprintf("Fixed reads %s as a label, and %d of its %d levels have one row; use Linear or Smooth if it is a number, and otherwise Factor", name, tally.Lone, tally.Levels))
			}
		}
	}
	return warnings
}
