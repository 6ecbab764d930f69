package regression

import (
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// Record is a saved [Predictor].
type Record struct {
	Names         []string            `json:"names,omitempty"`
	Blocks        []terms.BlockRecord `json:"blocks"`
	Posterior     record.Posterior    `json:"posterior"`
	Sensitivities record.Numbers      `json:"moves"`
	DoF           float64             `json:"dof"`
	Aliases       []Alias             `json:"aliases,omitzero" since:"4"`
	Satterthwaite *Satterthwaite      `json:"satterthwaite,omitzero" since:"4"`
}

// Record returns p as it is saved.
func (p *Predictor) Record() Record {
	return Record{Names: p.Names, Blocks: p.Design.Records(), Posterior: *record.OfSolution(p.Solution), Sensitivities: record.OfMatrix(p.Sensitivities, record.Whole), DoF: p.DoF,
		Aliases: p.Aliases, Satterthwaite: p.satterthwaite}
}

// Load returns the predictor of rows with the given inputs, which have been checked.
func (r *Record) Load(inputs []fields.Input, allowMissing bool) (*Predictor, error) {
	var l record.Loader
	columns := len(r.Posterior.Slope.Hi)
	l.Require(columns > 0, "slope")
	l.Require(r.Posterior.Model.Intercept, "intercept")
	l.Require(r.DoF >= 0, "dof")
	for _, b := range r.Blocks {
		// A model with no terms still has a column, which reads nothing.
		isFiller := b.Term == 0 && b.Group == terms.Flat && len(b.Inputs) == 0 && len(b.Aliased) == 1
		l.Require(b.Term >= 0 && b.Term < len(r.Names) || isFiller, "term")
	}
	sensitivities := l.Matrix("moves", r.Sensitivities, len(r.Sensitivities.Hi)/max(1, columns), columns, record.Whole, linalg.Float64)
	sol := l.Solution(&r.Posterior)
	if l.Err != nil {
		return nil, l.Err
	}
	design, err := terms.Load(r.Blocks, inputs, columns)
	if err != nil {
		return nil, err
	}
	for k, b := range r.Blocks {
		l.Require(!allowMissing || design.Traits(k).Imputes || len(b.Means) == design.Width(k), "means")
	}
	for _, a := range r.Aliases {
		l.Require(a.suits(design), "aliases")
	}
	l.Require(r.Satterthwaite.suits(columns), "satterthwaite")
	if l.Err != nil {
		return nil, l.Err
	}
	posterior, err := model.New(sol, 0)
	if err != nil {
		return nil, err
	}
	p := NewPredictor(r.Names, design, posterior, sensitivities, r.DoF)
	p.Aliases, p.satterthwaite = r.Aliases, r.Satterthwaite
	return p, nil
}
