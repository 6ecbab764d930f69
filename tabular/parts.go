package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/formula"
)

// A Part of a model is a [Term] or a setting.
type Part interface {
	addTo(f *formula.Formula) error
}

// setting is a Part that is not a term.
type setting struct {
	name  string
	apply func(f *formula.Formula) error
}

func (s setting) addTo(f *formula.Formula) error {
	if err := f.AddSetting(s.name); err != nil {
		return err
	}
	return s.apply(f)
}

// newFormula checks some parts against each other.
func newFormula(parts []Part) (*formula.Formula, error) {
	f := new(formula.Formula)
	for i, part := range parts {
		if check.IsNil(part) {
			return nil, check.Errorf(blr.ErrOption, "part %d is nil", i)
		}
		if err := part.addTo(f); err != nil {
			return nil, err
		}
	}
	return f, f.Complete()
}
