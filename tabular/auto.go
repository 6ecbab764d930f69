package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// A surveyor looks at the values of a field.
type surveyor func(fields.Field) (fields.Survey, error)

// surveyorOf keeps each survey in the formula. A validation reads all its rows
// first, and so every fold has the terms that a fit to all of them would have.
func surveyorOf[T any](rows []T, f *formula) surveyor {
	return func(field fields.Field) (s fields.Survey, err error) {
		s, ok := f.surveys[field.Name]
		if !ok {
			s, err = fields.SurveyOf(rows, field)
			f.surveys[field.Name] = s
		}
		return s, err
	}
}

// addAuto appends the terms that Auto chooses for the fields that are not taken.
func (f *formula) addAuto(terms []Term, s schema, taken []string, survey surveyor) (_ []Term, warnings []string, err error) {
	add := func(t Term) {
		t.auto = true
		terms = append(terms, t)
	}
	for _, field := range s {
		name := field.Name
		if slices.Contains(taken, name) {
			continue
		}
		v, err := survey(field)
		switch {
		case err != nil:
			return nil, nil, err
		case v.Kind == fields.Number, v.Kind == fields.Time && f.isNoise, isQuantity(v):
			add(Smooth(name))
		case v.Kind == fields.Time:
			add(Trend(name).Damped())
		case v.Kind == fields.Vector:
			add(Linear(name))
		case v.Kind != fields.Label:
			return nil, nil, check.Errorf(blr.ErrOption, "Auto has no term for field %q; give its name to Auto to leave it out", name)
		case mayBeQuantity(v):
			add(Smooth(name))
			add(Factor(name))
		case v.Numbers > 0 && v.Numbers == v.Levels:
			return nil, nil, check.Errorf(blr.ErrOption, "field %q is a string, but all its values are numbers; parse them, or name it in Factor", name)
		case isNearlyNumeric(v):
			return nil, nil, check.Errorf(blr.ErrOption, "field %q is a string, but its values are numbers, apart from a few such as %q (row %d); parse them, or name it in Factor", name, v.OddLevel, v.OddRow)
		case isIdentifier(v) && f.targetPart != "Binomial": // whose rows are often sums, one for each level
			warnings = append(warnings, fmt.Sprintf("Auto left out %s, whose values are mostly distinct, as IDs, dates and free text are; parse it, or name it in Factor to keep it, or give its name to Auto", report.Printable(name)))
		default:
			add(Factor(name))
		}
	}
	return terms, warnings, nil
}

// autoSmooths returns how many of the terms are smooths of Auto's choice.
func autoSmooths(list []Term) (count int) {
	for _, t := range list {
		if t.auto && t.kind == smooth {
			count++
		}
	}
	return count
}

// isWide reports whether the rows are too few to learn how much each of Auto's smooths bends.
func (t *table) isWide(list []Term) bool {
	const rowsForEach = 15
	return len(t.y) < rowsForEach*autoSmooths(list)
}

// withInteraction adds to an additive fit a surface over the numbers and factors of Auto, if the evidence finds one.
func (t *table) withInteraction(team *parallel.Team, additive *regression.Fit, list []Term) (*regression.Fit, error) {
	var places []int
	first := inputs(t.Inputs).firstReadings()
	for _, term := range list {
		if term.auto && (term.kind == smooth || term.kind == factor) {
			_, own := t.places(term, term.fields[0])
			if !slices.ContainsFunc(places, func(at int) bool { return first[at] == first[own[0]] }) {
				places = append(places, own[0])
			}
		}
	}
	if len(places) < 2 {
		return additive, nil
	}
	return additive.WithInteractions(team, places, func(places []int) string {
		const most = 6
		var names []string
		for _, at := range places {
			names = append(names, inputs(t.Inputs).nameAt(at))
		}
		return Surface(abridged(names, most)...).name()
	})
}

// Up to so many levels may be those of a small table of cities, or of an enum.
const fewLevels = 20

// isIdentifier reports whether most rows have a level of their own. It leaves the
// commonest level aside, which is often a blank.
func isIdentifier(s fields.Survey) bool { return s.Levels > fewLevels && 2*s.Lone > s.Rows-s.Commonest }

// isNearlyNumeric reports whether strings are mostly distinct, and numbers but for a few.
func isNearlyNumeric(s fields.Survey) bool {
	const levelsPerOdd = 5
	return 2*(s.Levels-1) > s.Rows-s.Commonest && levelsPerOdd*(s.Levels-s.Numbers) <= s.Levels
}

// isQuantity reports whether a number with a String method is surely no enum.
func isQuantity(s fields.Survey) bool {
	return s.Values > fewLevels && (s.Amounts == s.Levels || isIdentifier(s))
}

// mayBeQuantity reports whether it prints as amounts do, or has many values for an enum.
func mayBeQuantity(s fields.Survey) bool {
	return s.Values > fewLevels || s.Values > 0 && 2*s.Amounts > s.Levels
}
