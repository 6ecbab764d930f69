package diagnose

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// farValues names each number that has some, and says what its terms make of them.
func (t trainingRows) farValues(list []formula.Term, last *regression.Fit) (warnings []string) {
	const mostWarnings = 10
	isAside := func(f *regression.Fit, place int) bool {
		return f != nil && f.Design.Fences() != nil && f.Design.Fences()[place] != terms.NoFences
	}
	fences := t.Fences()
	for _, term := range list {
		for _, place := range t.AllPlaces(term) {
			var outcome string
			switch role := t.Inputs.At(place).Role; {
			case fences[place] == terms.NoFences, term.Is(terms.KindSeasonal, terms.KindCalendar), len(warnings) == mostWarnings:
				continue
			case term.Damped:
				outcome = "such times stretch the span over which a damped trend's slope fades; correct them, or make them missing"
			case !term.SetsFarAside(), role == fields.AsVector:
				outcome = "a line is drawn through such values, so they decide its slope; correct them, or make them missing"
			case isAside(last, place), isAside(last.LogVariance, place):
				outcome = "its curve is fitted to the other rows, and takes such values for missing; correct them if they are mistakes"
			default:
				outcome = "they fit its curve, which is drawn through them; correct them if they are mistakes"
			}
			if far := t.describeFar(place, fences[place]); far != "" && !slices.Contains(warnings, far+outcome) {
				warnings = append(warnings, far+outcome)
			}
		}
	}
	return warnings
}

// describeFar returns the start of a warning of the far values at a place, or "" if it has none.
func (t trainingRows) describeFar(place int, fences terms.Fences) string {
	column := t.Column(place)
	first := slices.IndexFunc(column, fences.Excludes)
	if first < 0 {
		return ""
	}
	var value any = column[first]
	if field, _ := t.Schema.Find(t.Inputs.At(place).Field); field.Kind == fields.Time {
		value = clockOf(column[first])
	}
	return check.Sprintf("field %q is far from its other values in %d of %d rows, such as %v (row %d): ",
		t.Inputs.NameAt(place), floats.Count(fences.Excludes, column), len(column), value, t.Index(first))
}
