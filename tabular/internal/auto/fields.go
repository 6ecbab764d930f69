package auto

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Chooser adds the terms of Auto to a formula. It looks at each field only once, so that
// every fold of a validation has the terms that a fit to all the rows would have.
type Chooser struct {
	rows    fields.Source
	share   float64 // that they are of all the rows
	formula *formula.Formula
	target  string
	surveys map[string]fields.Survey
	serials map[string]string
}

// NewChooser returns the chooser for a target of some rows.
func NewChooser(rows fields.Source, share float64, target string, f *formula.Formula) *Chooser {
	return &Chooser{rows, share, f, target, map[string]fields.Survey{}, map[string]string{}}
}

// A Choice is the terms of a fit.
type Choice struct {
	Mean, Noise []formula.Term
	// Identifiers are the fields that Auto left out, as most rows have a level of their own.
	Identifiers []string
	// Inferred says why any others were left out.
	Inferred []string
}

// All returns the terms of the mean, and then those of the noise.
func (c *Choice) All() []formula.Term { return slices.Concat(c.Mean, c.Noise) }

// Choose returns the terms for rows that have the given fields.
func (c *Chooser) Choose(schema fields.Schema) (choice *Choice, err error) {
	choice = new(Choice)
	choice.Mean, err = c.complete(choice, schema, c.formula)
	if err != nil || c.formula.Noise == nil {
		return choice, err
	}
	choice.Noise, err = c.complete(choice, schema, c.formula.Noise)
	for k, t := range choice.Noise {
		if t.Is(terms.KindSmooth) && t.Size == nil {
			fewKnots := 5 // A variance takes many more rows to learn than a mean.
			choice.Noise[k].Size = &fewKnots
		}
	}
	return choice, err
}

// complete returns the terms of f with those of its Auto, and adds any identifiers to choice.
func (c *Chooser) complete(choice *Choice, schema fields.Schema, f *formula.Formula) ([]formula.Term, error) {
	taken, err := c.taken(schema, f)
	if err != nil {
		return nil, err
	}
	list, err := c.withAmounts(schema, f.Terms)
	if err != nil {
		return nil, err
	}
	times := timesWithTrends(schema, f.Terms, taken)
	var identifiers []string
	for _, field := range schema {
		if !f.Auto || field.PartOf != "" || slices.Contains(taken, field.Name) {
			continue
		}
		if why := c.whySerial(field, times); why != "" {
			if !slices.Contains(choice.Inferred, why) {
				choice.Inferred = append(choice.Inferred, why)
			}
			continue
		}
		kinds, err := c.kindsFor(field, f.IsNoise)
		if err != nil {
			return nil, err
		}
		if kinds == nil {
			identifiers = append(identifiers, field.Name)
		}
		for _, kind := range kinds {
			term := termOf(kind, field.Name)
			if kind == terms.KindTrend { // Most tables with a time show little in it. One that shows much gets more.
				term.States = firstStates
			}
			list = append(list, term)
		}
	}
	choice.Identifiers = append(choice.Identifiers, identifiers...)
	if len(list) > 0 || f.Size != nil { // With trials or an exposure, one rate for all is a model.
		return list, nil
	}
	reasons := []string{check.Sprintf("Auto finds no field to predict %q from", c.target)}
	for _, name := range identifiers {
		reasons = append(reasons, WhyLeftOut(name))
	}
	return nil, check.Errorf(blr.ErrOption, "%s", strings.Join(reasons, "; "))
}

// WhyLeftOut says why Auto gave an identifier no term, and what to do.
func WhyLeftOut(identifier string) string {
	return fmt.Sprintf("Auto left out %s, whose values are mostly distinct, as IDs, dates and free text are; parse it, or name it in Factor to keep it, or give its name to Auto", report.Printable(identifier))
}

// taken returns the fields that Auto must leave alone.
func (c *Chooser) taken(schema fields.Schema, f *formula.Formula) ([]string, error) {
	reserved := c.formula.Reserved()
	targets := schema.SameValue(c.target)
	isTarget := func(name string) bool { return slices.Contains(targets, name) }
	taken := slices.Concat([]string{c.target}, reserved)
	for _, t := range f.Terms {
		switch {
		case slices.ContainsFunc(t.Reads(), isTarget):
			return nil, check.Errorf(blr.ErrOption, "%v names the target, which cannot predict itself", t)
		case t.By == nil:
			taken = append(taken, t.Fields...)
		case t.Is(terms.KindCorrelated): // It has the levels' intercepts, but no common slope.
			taken = append(taken, t.By...)
		}
	}
	if slices.Contains(reserved, c.target) {
		return nil, check.Errorf(blr.ErrOption, "Weight, Binomial or Exposure names the target; it needs a field of its own")
	}
	for _, name := range taken {
		taken = append(taken, schema.SameValue(name)...)
	}
	taken = append(taken, f.Except...)
	for _, name := range taken {
		if _, err := schema.Find(name); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// kindsFor returns the kinds of term that suit a field, or none for an identifier.
func (c *Chooser) kindsFor(field fields.Field, isNoise bool) ([]terms.Kind, error) {
	v, err := c.survey(field)
	switch name := field.Name; {
	case err != nil:
		return nil, err
	case field.Declared:
	case v.Kind == fields.Number, v.Kind == fields.Time && isNoise, isQuantity(v):
		return []terms.Kind{terms.KindSmooth}, nil
	case v.Kind == fields.Time:
		return []terms.Kind{terms.KindTrend, terms.KindCalendar}, nil
	case v.Kind == fields.Vector:
		return []terms.Kind{terms.KindLinear}, nil
	case v.Kind != fields.Label:
		return nil, check.Errorf(blr.ErrOption, "Auto has no term for field %q; give its name to Auto to leave it out", name)
	case mayBeQuantity(v):
		return []terms.Kind{terms.KindSmooth, terms.KindFactor}, nil
	case v.Numbers > 0 && v.Numbers == v.Levels:
		return nil, check.Errorf(blr.ErrOption, "field %q is a string, but all its values are numbers; parse them, or name it in Factor", name)
	case isNearlyNumeric(v):
		return nil, check.Errorf(blr.ErrOption, "field %q is a string, but its values are numbers, apart from a few such as %q (row %d); parse them, or name it in Factor", name, v.OddLevel, v.OddRow)
	}
	// Rows with trials are often sums, one for each level.
	areSums := !isNoise && c.formula.Family.Traits().Size == family.Trials
	// In a sample, a level of a few rows seldom has two.
	repeats := float64(v.Rows-v.Commonest-v.Lone) >= c.share/2*float64(v.Rows-v.Commonest)
	if isIdentifier(v) && !repeats && !areSums {
		return nil, nil
	}
	return []terms.Kind{terms.KindFactor}, nil
}

func (c *Chooser) survey(field fields.Field) (fields.Survey, error) {
	if s, ok := c.surveys[field.Name]; ok {
		return s, nil
	}
	s, err := c.rows.Survey(field)
	c.surveys[field.Name] = s
	return s, err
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
