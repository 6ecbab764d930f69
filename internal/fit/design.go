package fit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Design declares the columns of a hierarchical model, which has an intercept and
// learns a variance for each group.
type Design struct {
	Rows         int
	Flat, Groups []int // as for the options of those names
	Levels       []int // columns no two of which share a row
	// Blocks has Width columns for each level of one factor. No row has entries in two
	// levels, and the first Dense columns are those that the view holds apart.
	Blocks       []int
	Width, Dense int
	// Factors lists the columns that repeat for each level of some label, or are the states of a chain.
	Factors []crossed.Factor
	// Light asks for the crossed form if there are many columns. It has fewer digits, but is quicker and smaller.
	Light bool
	// Rivals are the labels of the groups of [crossed.Problem.Rivals].
	Rivals []int
	// FlatVariances, unless it is nil, gives each of Flat a known prior instead, in units of the noise variance.
	FlatVariances []float64
	// Observations is the number of observations that the rows stand for, or 0 for one each.
	Observations float64
	// Sparse counts the columns that are mostly zero.
	Sparse int
	// View returns the design matrix, with or without the non-zeros of its rows.
	View func(sparse bool) linalg.View
}

// knownGroup labels the columns whose prior a [Design] gives.
const knownGroup = math.MaxInt32

// A PlannedDesign can be fitted to any target and weights.
type PlannedDesign struct {
	X linalg.View

	config       Config
	suits        form.Kind
	levels       []int
	blocks       *form.Blocks
	crossed      *crossed.Design
	rivals       []int
	observations float64
	values       int // about as many as the large matrices of one fit have
}

// PlanDesign plans a design. One that is too large is a bare [check.ErrTooLarge],
// for the caller to explain.
func (c *Config) PlanDesign(team *parallel.Team, d Design) (r *PlannedDesign, err error) {
	const leastSparse = 100 // fewer such columns cost less as dense ones
	r = &PlannedDesign{config: *c, levels: append([]int{}, d.Levels...), rivals: d.Rivals, observations: d.Observations}
	r.values = min(len(d.Groups)+2*d.Dense, math.MaxInt32/max(1, d.Dense)) * d.Dense
	r.config.given |= OptIntercept | OptFlat | OptGroups
	r.config.Flat, r.config.Groups = d.Flat, d.Groups
	if len(d.FlatVariances) > 0 {
		shape := slices.Repeat([]float64{1}, len(d.Groups))
		r.config.Flat, r.config.Groups = nil, slices.Clone(d.Groups)
		for k, j := range d.Flat {
			shape[j], r.config.Groups[j] = d.FlatVariances[k], knownGroup
		}
		r.config.given, r.config.PriorShape = r.config.given|OptPriorShape, mat.NewDiagDense(len(shape), shape)
	}
	r.suits, err = cheaperSearch(d)
	if r.blocks = chooseBlocks(d, c.AsIfLarge); r.blocks != nil {
		r.suits, err = form.NestedForm, nil
	}
	if factors, ok := chooseFactors(d, r.suits == form.DualForm); ok {
		return r, r.cross(team, d, factors)
	}
	if err != nil {
		return nil, err
	}
	r.X = d.View(r.suits == form.NestedForm || r.suits == form.PrimalForm && d.Sparse >= leastSparse)
	return r, nil
}

// Accuracy says how far a fit searches for its variances.
type Accuracy int

const (
	// Full finds them to all their digits.
	Full Accuracy = iota
	// Coarse is for a fit that only guides a later one.
	Coarse
	// Held keeps them at their start. Only the crossed form heeds it.
	Held
)

// A Start is the penalty from which a search starts, for each group. The complement of a chain's index has its time constant. Nil is a fresh search.
type Start map[int]float64

// StartOf returns the penalties of an earlier answer, which may be nil.
func StartOf(earlier *model.Posterior) Start {
	if earlier == nil || earlier.Redundant > 0 { // which only a fresh search counts
		return nil
	}
	start := Start{}
	for k, label := range earlier.Groups.Labels {
		start[label] = earlier.Groups.Penalties[k]
	}
	if c := earlier.Crossed(); c != nil {
		for k, constant := range c.TimeConstants {
			start[^k] = constant
		}
	}
	return start
}

// Of returns the penalties of the given groups, or nil for a fresh search.
func (s Start) Of(labels []int) (penalties []float64) {
	for k := 0; s != nil && k < len(labels); k++ {
		penalties = append(penalties, cmp.Or(s[labels[k]], 1))
	}
	return penalties
}

// Fit returns the posterior of a target.
func (r *PlannedDesign) Fit(team *parallel.Team, y, weights []float64, start Start, accuracy Accuracy) (*model.Posterior, error) {
	crossed.Reclaim(r.values) // Those of the fit before the last are garbage by now.
	data, err := form.OfRows(linalg.Viewed{View: &r.X}, y, weights)
	if err != nil {
		return nil, err
	}
	spec, err := r.config.NewSpec(team, data.Features)
	if err != nil {
		return nil, err
	}
	spec.LastGroupIsKnown, spec.Observations = r.config.has(OptPriorShape), r.observations
	spec.Coarse = accuracy == Coarse
	if r.crossed != nil {
		return r.fitCrossed(team, data, spec, start, accuracy)
	}
	spec.Blocks = r.blocks
	r.config.Plan(spec, data, r.suits, r.levels)
	spec.Groups.Penalties = start.Of(spec.Groups.Labels)
	posteriors, err := r.config.Posteriors(team, data, spec)
	if err != nil {
		return nil, err
	}
	return posteriors[0], nil
}

// NeedsFreeRows reports whether a fit must have more rows than flat parameters, to learn the noise from.
func (c *Config) NeedsFreeRows(team *parallel.Team) bool {
	spec, err := c.NewSpec(team, 1)
	return err == nil && spec.Noise.IsIntegrated() && spec.Noise.DoF(0) <= 0
}

// A Summand is a column in a linear combination.
type Summand struct {
	Column               int
	Weight, Mean, StdDev float64
}

// Aliased returns a combination that is constant over the rows for each flat column
// that the intercept and earlier flat ones span. That column comes first in it.
func (r *PlannedDesign) Aliased(team *parallel.Team, y, weights []float64) (combinations [][]Summand) {
	flat := r.config.Flat
	if flat == nil {
		return nil
	}
	data, _ := moments.NewData(r.X.Select(flat), linalg.ColumnView(y), weights)
	sums := moments.Accumulate(team, data, linalg.Extended)[0]
	summand := func(k int, weight float64) Summand {
		return Summand{flat[k], weight, sums.XMean.Hi[k], math.Sqrt(sums.Squares(k, true) / sums.Weight.Hi)}
	}
	aliased := form.Aliased(team, sums)
	for i, slopes := range form.RegressAliased(team, sums, aliased) {
		const ofVariation, ofValue = 1e-10, 1e-15 // a smaller part of a column is its rounding
		own := summand(aliased[i], -1)
		combination := []Summand{own}
		for k, slope := range slopes {
			if s := summand(k, slope); math.Abs(slope)*s.StdDev > ofVariation*own.StdDev+ofValue*math.Abs(own.Mean) {
				combination = append(combination, s)
			}
		}
		combinations = append(combinations, combination)
	}
	return combinations
}

// IsKnownGroup reports whether a group's label is that of the columns whose prior a [Design] gave.
func IsKnownGroup(label int) bool { return label == knownGroup }
