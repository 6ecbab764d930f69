package regression

import (
	"maps"
	"slices"
	"strings"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// Record is a saved [Predictor].
type Record struct {
	Names         []string             `json:"names,omitempty"`
	Blocks        []terms.BlockRecord  `json:"blocks"`
	Posterior     record.Posterior     `json:"posterior"`
	Sensitivities record.Numbers       `json:"moves"`
	DoF           float64              `json:"dof"`
	Aliases       []Alias              `json:"aliases,omitzero" since:"4"`
	Satterthwaite *Satterthwaite       `json:"satterthwaite,omitzero" since:"4"`
	Facts         *facts               `json:"facts,omitzero" since:"5"`
	Imputer       *terms.ImputerRecord `json:"imputer,omitzero" since:"5"`
	Sandwich      *Sandwich            `json:"sandwich,omitzero" since:"5"`
	Sizes         *Sizes               `json:"sizes,omitzero" since:"5"`
}

// facts are what a record before version 5 left to be inferred.
type facts struct {
	Kinds       []string `json:"kinds,omitempty"` // of the terms
	Auto        []int    `json:"auto,omitempty"`  // the terms of Auto's choice
	MaxEvidence bool     `json:"maxEvidence"`
	Pooled      []int    `json:"pooled,omitempty"`
}

// migrate infers the facts of an earlier record, which named the factors of Auto apart.
func (r *Record) migrate(design *terms.Design, posterior *model.Posterior, autoFactors []int) *facts {
	f := &facts{Auto: autoFactors, Pooled: slices.Sorted(maps.Keys(pooledColumns(design, posterior)))}
	for _, name := range r.Names {
		kind, _, _ := strings.Cut(name, "(")
		f.Kinds = append(f.Kinds, kind)
	}
	// Only MaxEvidence and an exact fit leave no uncertainty in the variances.
	f.MaxEvidence = len(r.Sensitivities.Hi) == 0 && !posterior.Exact
	return f
}

// Record returns p as it is saved.
func (p *Predictor) Record() Record {
	r := Record{
		Blocks:        p.Design.Records(),
		Posterior:     *record.OfSolution(p.Solution),
		Sensitivities: record.OfMatrix(p.Sensitivities, record.Whole),
		DoF:           p.DoF,
		Aliases:       p.Aliases,
		Satterthwaite: p.satterthwaite,
		Sandwich:      p.sandwich,
		Sizes:         p.Sizes,
		Facts:         &facts{MaxEvidence: p.MaxEvidence, Pooled: slices.Sorted(maps.Keys(p.Design.Pooled))},
	}
	if imputer := p.Design.Imputer; imputer != nil {
		r.Imputer = &imputer.ImputerRecord
	}
	for k, term := range p.Terms {
		r.Names = append(r.Names, term.Name)
		r.Facts.Kinds = append(r.Facts.Kinds, string(term.Kind))
		if term.Auto {
			r.Facts.Auto = append(r.Facts.Auto, k)
		}
	}
	return r
}

// Load returns the predictor of rows with the given inputs, which have been checked.
// A record before version 5 needs the list of Auto's factors.
func (r *Record) Load(inputs fields.Inputs, allowMissing bool, autoFactors []int) (*Predictor, error) {
	l := record.Loader{AllowsCrossed: true}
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
		l.Require(b.States == nil || r.Posterior.Crossed != nil && sol.Groups.Of[design.Start[k]] >= 0, "states")
		l.Require(!allowMissing || design.Traits(k).Imputes || len(b.Means) == design.Width(k), "means")
	}
	for _, a := range r.Aliases {
		l.Require(a.suits(design), "aliases")
	}
	l.Require(r.Imputer.Suits(design.Inputs), "imputer")
	if r.Imputer != nil {
		design.Imputer = &terms.Imputer{ImputerRecord: *r.Imputer}
	}
	l.Require(r.Sizes.suits(len(r.Names), design.Inputs), "sizes")
	l.Require(r.Sandwich.suits(columns), "sandwich")
	l.Require(r.Satterthwaite.suits(columns), "satterthwaite")
	if l.Err != nil {
		return nil, l.Err
	}
	posterior, err := model.New(sol, 0)
	if err != nil {
		return nil, err
	}
	f := r.Facts
	if f == nil {
		f = r.migrate(design, posterior, autoFactors)
	}
	if !l.Require(len(f.Kinds) == len(r.Names), "kinds") {
		return nil, l.Err
	}
	p := Predictor{Posterior: posterior, Design: design, Sensitivities: sensitivities, DoF: r.DoF, MaxEvidence: f.MaxEvidence, Aliases: r.Aliases, satterthwaite: r.Satterthwaite, sandwich: r.Sandwich, Sizes: r.Sizes}
	for k, name := range r.Names {
		p.Terms = append(p.Terms, terms.Term{Name: name, Kind: terms.Kind(f.Kinds[k]), Auto: slices.Contains(f.Auto, k)})
	}
	design.Pooled = map[int]bool{}
	for _, j := range f.Pooled {
		design.Pooled[j] = true
	}
	return NewPredictor(p), nil
}

// pooledColumns finds [terms.Design.Pooled] in a record before version 5. A
// column that no row had has no centre and no slope, and the prior of the rest of its block.
func pooledColumns(d *terms.Design, p *model.Posterior) map[int]bool {
	pooled := map[int]bool{}
	for j := range d.UnseenColumns() {
		first := d.Start[d.BlockOf(j)]
		if p.Groups == nil || p.Slope.Hi[j] != 0 || p.Center.Hi[j] != 0 || p.Prior.Variance(j) != p.Prior.Variance(first) {
			pooled[j] = true
		}
	}
	return pooled
}
