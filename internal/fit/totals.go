package fit

import (
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
)

// Totals are the sums of some rows, to be fitted under the model of an earlier answer.
type Totals struct {
	crossed.Totals
	Earlier *model.Posterior
	Like    []int // for each column, an earlier one with the same prior
	// These are as in a [Design].
	Factors      []crossed.Factor
	Rivals       []int
	Observations float64
	MaxEvidence  bool
}

// Posterior learns the variances again, from the earlier ones on. Totals that are too large are a bare [check.ErrTooLarge].
func (t *Totals) Posterior(team *parallel.Team) (*model.Posterior, error) {
	earlier := t.Earlier
	spec := &form.Spec{Model: earlier.Model, MaxEvidence: t.MaxEvidence, Observations: t.Observations}
	spec.Groups = &form.Groups{Of: make([]int, len(t.Like)), Labels: earlier.Groups.Labels}
	spec.LastGroupIsKnown = slices.Contains(earlier.Groups.Labels, knownGroup)
	spec.Redundant, spec.Bound = 0, 0
	var flat []int
	shape := slices.Repeat([]float64{1}, len(t.Like))
	for j, like := range t.Like {
		g := earlier.Groups.Of[like]
		spec.Groups.Of[j] = g
		switch {
		case g < 0:
			flat = append(flat, j)
		case earlier.Groups.Labels[g] == knownGroup:
			shape[j] = earlier.Prior.Variance(like) / earlier.Penalty
		}
	}
	spec.Prior = new(prior.Prior).WithFlat(flat, len(shape)).WithDiagonal(shape)

	layout := t.Layout(sparseFactors(bySize(t.Factors), true))
	if layout.Bytes(1, 0) > Room || layout.Dense() > MaxDenseColumns {
		return nil, check.ErrTooLarge
	}
	defer team.KeepAwake()()
	data := &form.Data{Features: len(shape), Targets: 1, N: t.Count.N}
	fit := func(p crossed.Problem) (*crossed.Fit, int) { return t.Fit(team, layout, p) }
	sol, err := form.SolveCrossed(team, data, spec, newProblem(spec, t.Rivals, StartOf(earlier)), fit)
	if err != nil {
		return nil, err
	}
	return model.New(sol, earlier.Workers)
}
