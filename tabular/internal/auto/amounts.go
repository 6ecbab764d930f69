package auto

import (
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// withAmounts returns a copy of the terms, in which each Fixed one knows which of its fields are amounts.
func (c *Chooser) withAmounts(schema fields.Schema, list []formula.Term) ([]formula.Term, error) {
	list = slices.Clone(list)
	for k, t := range list {
		if !t.Is(terms.KindFixed) {
			continue
		}
		for _, name := range t.Fields {
			field, _ := schema.Find(name) // Reading it will say if it is unknown.
			if field.Kind != fields.Label || field.Declared {
				continue
			}
			s, err := c.survey(field)
			if err != nil {
				return nil, err
			}
			if isAmount(s) {
				list[k].Amounts = append(list[k].Amounts, name)
			}
		}
	}
	return list, nil
}

// isAmount reports whether a field with a String method is a decimal, or has too many values
// for an enum and prints each as an amount, as a type for cents does.
func isAmount(s fields.Survey) bool {
	printsAmounts := s.Values > 0 && s.Amounts == s.Levels
	return printsAmounts && s.Opaque || isQuantity(s) && (printsAmounts || s.Opaque)
}
