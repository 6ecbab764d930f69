package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
)

// formula is a list of parts that have been checked against each other.
type formula struct {
	terms        []Term
	auto         bool
	except       []string
	allowMissing bool
	weight       []string // one field, or none
	targetPart   string   // its name, or ""
	kind         likelihood.Kind
	size         []string // the field of the trials or the exposure, or none
	robust       bool
	noise        *formula // of NoiseBy
	isNoise      bool
	options      []blr.Option
	given        []string // the names of the settings
	config       *fit.Config
	surveys      map[string]fields.Survey // see surveyorOf
}

func newFormula(parts []Part) (f *formula, err error) {
	f = &formula{surveys: map[string]fields.Survey{}}
	for i, part := range parts {
		if check.IsNil(part) {
			return nil, check.Errorf(blr.ErrOption, "part %d is nil", i)
		}
		if err := part.addTo(f); err != nil {
			return nil, err
		}
	}
	f.auto = f.auto || len(f.terms) == 0
	if f.noise != nil { // a field that the mean may not see, the noise may not either
		f.noise.except = slices.Concat(f.noise.except, f.except)
	}
	f.config, err = fit.NewConfig(f.options, "tabular.With", ^(fit.OptWorkers | fit.OptProgress | fit.OptMaxEvidence | fit.OptNoiseVar | fit.OptNoisePrior))
	if err != nil {
		return nil, err
	}
	return f, f.checkSettings()
}

// schema is the fields of the rows.
type schema []fields.Field

func (s schema) find(name string) (fields.Field, error) {
	var names []string
	for _, field := range s {
		if field.Name == name {
			return field, nil
		}
		names = append(names, field.Name)
	}
	return fields.Field{}, check.Errorf(blr.ErrOption, "the rows have no field %q; they have %q", name, names)
}

// allTerms returns the terms with those of Auto, which leaves out the target, and the reserved fields of the weight, trials or exposure.
func (f *formula) allTerms(s schema, target string, reserved []string, survey surveyor) (terms []Term, warnings []string, err error) {
	terms, taken := slices.Clone(f.terms), slices.Concat([]string{target}, reserved, f.except)
	for _, t := range terms {
		if slices.Contains(slices.Concat(t.fields, t.by), target) {
			return nil, nil, check.Errorf(blr.ErrOption, "%s names the target, which cannot predict itself", report.Printable(t.name()))
		}
		if t.by == nil {
			taken = append(taken, t.fields...)
		}
		if t.kind == correlated { // which has the levels' intercepts, but no common slope
			taken = append(taken, t.by...)
		}
	}
	if slices.Contains(reserved, target) {
		return nil, nil, check.Errorf(blr.ErrOption, "Weight, Binomial or Exposure names the target; it needs a field of its own")
	}
	for _, name := range taken {
		if _, err := s.find(name); err != nil {
			return nil, nil, err
		}
	}
	if f.auto {
		if terms, warnings, err = f.addAuto(terms, s, taken, survey); err != nil {
			return nil, nil, err
		}
	}
	if len(terms) == 0 && f.size == nil { // with trials or an exposure, one rate for all is a model
		return nil, nil, check.Errorf(blr.ErrOption, "%s", strings.Join(append([]string{fmt.Sprintf("Auto finds no field to predict %q from", target)}, warnings...), "; "))
	}
	for k, t := range terms {
		if f.isNoise && t.kind == smooth && t.size == nil {
			const fewKnots = 5 // a variance takes many more rows to learn than a mean
			terms[k] = t.Size(fewKnots)
		}
	}
	return terms, warnings, nil
}

// roleOf returns how a term reads one of its fields.
func (s schema) roleOf(t Term, name string) fields.Role {
	field, _ := s.find(name) // reading it will say if it is unknown
	switch {
	case t.kind == factor || t.kind == fixed && field.Kind == fields.Label || slices.Contains(t.by, name):
		return fields.AsLabel
	case (t.kind == fixed || t.kind == linear || t.kind == correlated) && field.Kind == fields.Vector:
		return fields.AsVector
	case t.kind == seasonal && field.Kind == fields.Time:
		return fields.AsWallClock
	}
	return fields.AsNumber
}
