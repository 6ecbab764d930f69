package fit

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
)

// A Refit fits nested sums under the model of an earlier answer, whose columns they may repeat or leave out.
type Refit struct {
	Blocks  *form.Blocks
	Earlier form.Model
	Like    []int // for each column, an earlier one with the same prior
	// Penalties replaces those of the earlier groups. A search starts from them, or afresh if it is nil.
	Penalties          []float64
	Bounds             []int   // as form.Groups.Bounds, for Penalties
	NoiseVar           float64 // unless it is 0, it is taken as known
	Learn, MaxEvidence bool
	IsDiscrete         bool // the rows are the working ones of successes or counts
}

// Posterior learns the groups' variances again if that is asked.
func (r Refit) Posterior(team *parallel.Team) (*model.Posterior, error) {
	spec := &form.Spec{Model: r.Earlier, MaxEvidence: r.MaxEvidence, Forms: []form.Kind{form.NestedForm}, Blocks: r.Blocks, Running: true}
	if spec.Exact = !r.Learn; r.IsDiscrete { // without a search the misfit needs no digits, as the caller has its own
		spec.Observations = math.Inf(1)
	}
	if r.NoiseVar > 0 {
		spec.Noise = evidence.Noise{Var: r.NoiseVar}
	}
	earlier, shape := r.Earlier.Groups, make([]float64, len(r.Like))
	if earlier != nil {
		spec.Groups = &form.Groups{Of: make([]int, len(r.Like)), Labels: earlier.Labels, Penalties: slices.Clone(r.Penalties), Bounds: r.Bounds}
		if r.Learn {
			spec.Learn, spec.LastGroupIsKnown = form.Grouped, slices.Contains(earlier.Labels, knownGroup)
			spec.Bound = 0
		}
	}
	var flat []int
	for j, like := range r.Like {
		if shape[j] = r.Earlier.Prior.Variance(like); r.Earlier.Prior.IsFlat(like) {
			flat, shape[j] = append(flat, j), 1
		}
		if earlier == nil {
			continue
		}
		k := earlier.Of[like]
		if spec.Groups.Of[j] = k; k >= 0 {
			if shape[j] *= earlier.Penalties[k]; !r.Learn {
				shape[j] /= r.Penalties[k]
			}
		}
	}
	spec.Prior, spec.Redundant = new(prior.Prior).WithFlat(flat, len(shape)).WithDiagonal(shape), 0
	if r.Learn && len(r.Blocks.Blocks) < leastLevels { // as for the rows, so that the search is the same
		dense := *spec
		dense.Forms = []form.Kind{form.PrimalForm}
		if posteriors, err := new(Config).Posteriors(team, form.OfSums(r.Blocks.DenseSums(r.Blocks.Sums)), &dense); err == nil {
			return posteriors[0], nil
		}
	}
	posteriors, err := new(Config).Posteriors(team, &form.Data{Features: len(shape), Targets: 1, N: r.Blocks.Sums.N}, spec)
	if err != nil {
		return nil, err
	}
	return posteriors[0], nil
}
