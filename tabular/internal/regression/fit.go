// Package regression fits blocks of columns to a table under normal noise, and
// predicts from the result. Every other likelihood is learned by a sequence
// of such fits, which is iteratively reweighted least squares (IRLS).
package regression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Problem is what the fits of some terms to one table have in common.
type Problem struct {
	Config       *fit.Config
	Values       linalg.Matrix // a row of inputs for each training row
	Inputs       fields.Inputs
	AllowMissing bool
	Terms        []terms.Term
	// Observations, unless it is nil, counts the trials behind each row of a discrete target.
	// Flat columns then get a weak prior.
	Observations []float64
	// Earlier, unless it is nil, is a fit of similar terms, from whose variances the first search starts.
	// Penalties then has a guess at the λ of some new terms, by their names.
	Earlier   *Fit
	Penalties map[string]float64
}

// A Fit is the posterior of a design, given one response and its weights.
type Fit struct {
	Problem
	*model.Posterior
	Design            *terms.Design
	Response, Weights []float64 // nil weights are all ones
	// LogVariance is the fit that the weights come from under uneven noise, and otherwise nil.
	LogVariance *Fit
	// AxesUnsettled reports that the search for the covariances ran out of fits.
	AxesUnsettled bool

	aliases  []Alias
	planned  *fit.PlannedDesign
	accuracy fit.Accuracy
}

// plan returns f, not yet fitted, on other blocks.
func (f Fit) plan(team *parallel.Team, blocks []terms.Block) (*Fit, error) {
	d, bad, err := terms.NewDesign(blocks, f.Values.Cols)
	if err != nil {
		return nil, f.errNoRoom(&blocks[bad])
	}
	if fit.LeastBytes(f.Values.Rows, d.Columns(), d.Factors()) > fit.Room {
		return nil, f.errNoRoom(&blocks[d.Costliest(f.Values.Rows)])
	}
	if f.AllowMissing {
		d = d.WithMeans(f.Values)
		d.Imputer = f.imputer(d)
	}
	f.Design = d
	var variances []float64
	view := (*terms.Design).View
	if f.Observations != nil {
		f.Design, variances = f.weakPriors()
		view = (*terms.Design).HeldView // a discrete target always takes rounds
	}
	flat, groups := f.Design.Priors()
	levels := f.Design.LevelColumns(f.Values)
	byLevel, width := f.Design.LevelBlocks(f.Values)
	f.planned, err = f.Config.PlanDesign(team, fit.Design{
		Rows: f.Values.Rows, Flat: flat, Groups: groups, Levels: levels, Blocks: byLevel, Width: width, Factors: f.Design.Factors(), Dense: d.PlainColumns(),
		Light: f.isLight(), Rivals: d.SlopeGroups(), FlatVariances: variances, Observations: floats.Sum(f.Observations), Sparse: d.Columns() - d.PlainColumns(),
		View: func(sparse bool) linalg.View { return view(f.Design, team, f.Values, sparse) },
	})
	if err != nil {
		return nil, cmp.Or(team.Err(), f.errNoRoom(&blocks[d.Costliest(f.Values.Rows)]))
	}
	return &f, nil
}

// isLight reports whether the terms are Auto's, and have no need of every digit, as a flat prior or a fit with next to no noise has.
func (f *Fit) isLight() bool {
	for k, b := range f.Design.Blocks {
		if s := f.Design.Interaction(k); b.Group == terms.Flat || s != nil && s.Kernel() == terms.Gaussian {
			return false
		}
	}
	return slices.ContainsFunc(f.Terms, func(t terms.Term) bool { return t.Auto })
}

// imputer returns the imputer of f's rows, which it learns for their first design.
func (f *Fit) imputer(d *terms.Design) *terms.Imputer {
	const mostRows = 5000
	if f.Design != nil {
		return f.Design.Imputer
	}
	return terms.NewImputer(d, f.Inputs, f.Values, SubsampleRows(f.Values.Rows, mostRows))
}

// errNoRoom blames a block for the memory that a fit would take.
func (p Problem) errNoRoom(b *terms.Block) error {
	size := fmt.Sprint(b.Basis.Traits().Width)
	if b.Levels > 0 {
		size += fmt.Sprintf(" for each of the %d levels of %q", b.Levels-1, p.Inputs.NameAt(b.By))
	}
	return check.Errorf(check.ErrTooLarge, "%s has too many columns, %s: with the other terms and %d rows, the fit would take more than its limit of %d GiB; merge rare levels, or lower the Size",
		p.Terms[b.Term], size, p.Values.Rows, fit.Room>>30)
}

// ErrTooLarge refuses a term for its Size.
func ErrTooLarge(term string) error {
	return check.Errorf(check.ErrTooLarge, "%s has too many columns: a term has room for a Size of %d; lower the Size", report.Printable(term), terms.MaxSize)
}

// solve returns f with its posterior. The search starts from the one that f has, if any.
func (f *Fit) solve(team *parallel.Team) (*Fit, error) {
	return f.solveFrom(team, fit.StartOf(f.Posterior))
}

func (f Fit) solveFrom(team *parallel.Team, start fit.Start) (_ *Fit, err error) {
	if f.Posterior, err = f.planned.Fit(team, f.Response, f.Weights, start, f.accuracy); err == nil {
		return &f, nil
	}
	if j, ok := check.ColumnOf(err); ok {
		err = fmt.Errorf("%w (in %s)", err, f.Terms[f.Design.Blocks[f.Design.BlockOf(j)].Term])
	}
	return nil, err
}

// solveFirst is solve for a design whose flat columns may be dependent. If they
// are, it leaves out those that earlier ones span.
func (f *Fit) solveFirst(team *parallel.Team) (*Fit, error) {
	start := f.startFromEarlier()
	f.Earlier = nil // Its memory can go.
	solved, err := f.solveFrom(team, start)
	if !errors.Is(err, check.ErrSingular) && !errors.Is(err, check.ErrNoData) {
		return solved, err
	}
	aliased, blocks := f.planned.Aliased(team, f.Response, f.Weights), slices.Clone(f.Design.Blocks)
	if aliased == nil {
		return nil, f.blameFlat(err)
	}
	f.aliases = aliasesOf(f.Design, aliased)
	for _, combination := range aliased {
		j := combination[0].Column
		k := f.Design.BlockOf(j)
		blocks[k].Aliased = append(blocks[k].Aliased, j-f.Design.Start[k])
	}
	if f, err = f.plan(team, blocks); err != nil {
		return nil, err
	}
	solved, err = f.solve(team)
	return solved, f.blameFlat(err)
}

// blameFlat adds the term with the most flat columns to an error for too few rows.
func (f *Fit) blameFlat(err error) error {
	widest, most := 0, 0
	for k, b := range f.Design.Blocks {
		if width := f.Design.Width(k) - len(b.Aliased); b.Group == terms.Flat && width > most {
			widest, most = b.Term, width
		}
	}
	if most == 0 || !errors.Is(err, check.ErrNoData) {
		return err
	}
	return fmt.Errorf("%w (in %s)", err, f.Terms[widest])
}

// checkLevels refuses a flat label with a level for every row, which a fit would
// find only at a cost that is cubic in the rows.
func (p Problem) checkLevels(team *parallel.Team, blocks []terms.Block) error {
	for _, b := range blocks {
		if b.Group != terms.Flat {
			continue
		}
		if t := b.Basis.Traits(); t.ReadsLabel && t.Width > 0 && len(b.Inputs) > 0 && t.Width+1 >= p.Values.Rows && p.Config.NeedsFreeRows(team) {
			return check.Errorf(check.ErrNoData, "field %q has a level for each of the %d rows, which leaves none to learn the noise from; leave it out, or merge its levels (in %s)",
				p.Inputs.NameAt(b.Inputs[0]), p.Values.Rows, p.Terms[b.Term])
		}
	}
	return nil
}

// Refit returns the fit of the same design to another response and other weights.
func (f Fit) Refit(team *parallel.Team, response, weights []float64, accuracy fit.Accuracy) (*Fit, error) {
	f.Response, f.Weights, f.accuracy = response, weights, accuracy
	solved, err := f.solve(team)
	if err != nil {
		return nil, err
	}
	return solved.learnAxes(team.Part(1, 1))
}

// IsCoarse reports whether f has only the digits to guide another fit.
func (f *Fit) IsCoarse() bool { return f.accuracy == fit.Coarse }

// PenaltyOf returns the λ of column j, which is 0 if it is flat.
func (f *Fit) PenaltyOf(j int) float64 { return f.Penalty / f.Prior.Variance(j) }

// Accuracy returns the accuracy that f was fitted with.
func (f *Fit) Accuracy() fit.Accuracy { return f.accuracy }
