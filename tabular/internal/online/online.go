// Package online keeps the posterior of a design current as rows and levels arrive.
//
// A label's value is the ID of its level: the fitted levels keep their indices, and later ones follow.
// The factor with the most columns is the main one, whose levels are eliminated. Every other
// level's column gets a thin place when a row first has it.
package online

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/regression"
)

// A State is safe for any number of readers, or for one writer.
type State struct {
	fitted *regression.Predictor // whose design and priors it keeps
	labels []label               // for each place of a row
	main   int                   // the place of the main factor
	starts []int                 // where each block starts among the columns of a main level, or −1 if it is not among them

	hasDecayed bool
	isDiscrete bool // the rows are the working ones of successes or counts

	run    *nested.Running
	keys   []Key // of the thin places
	places map[Key]int32

	penalties []float64 // of the fitted groups
	bounds    []int     // the side on which the search for each penalty ended, or 0
	spent     float64   // the degrees of freedom that the learned terms take
	floors    []float64 // the least that [nested.Running.Decay] leaves of each flat column
}

// A Key names a column of a block with levels. A negative ID is that of an unseen level.
type Key struct {
	Block  int `json:"block"`
	Level  int `json:"level"`
	Column int `json:"column"` // the ID of a second label, if the block has cells
}

// penalty returns the present λ of fitted column j, which is 0 if it is flat.
func (s *State) penalty(j int) float64 {
	p := s.fitted
	penalty := p.Penalty / p.Prior.Variance(j)
	if g := p.Groups; g != nil && g.Of[j] >= 0 {
		penalty *= s.penalties[g.Of[j]] / g.Penalties[g.Of[j]]
	}
	return penalty
}

func (s *State) blockPenalty(k int) float64 { return s.penalty(s.fitted.Design.Start[k]) }

// flat counts the parameters that have no prior.
func (s *State) flat() float64 { return s.fitted.N - s.fitted.Redundant - s.fitted.FreeRows() }

// NoiseVar returns the variance of the noise, or the s² that stands for it.
func (s *State) NoiseVar() float64 { return s.fitted.Noise.Variance(s.run.N-s.flat(), s.run.Misfit) }

// dof is [regression.Predictor.DoF] for the rows so far.
func (s *State) dof() float64 {
	dof := s.fitted.Noise.DoF(s.run.N - s.flat())
	return max(dof-s.spent, min(dof, regression.LeastDoF))
}

// At returns the distribution of the linear predictor at a row, and leaves its features in x.
func (s *State) At(x *Scratch, row []float64) blr.Dist {
	mean, variance, ofAxes := s.Moments(x, row)
	for _, u := range x.unresolved {
		variance += u.Share / s.blockPenalty(u.Block)
	}
	return blr.Dist{Mean: mean, Scale: s.fitted.Widening * math.Sqrt(s.NoiseVar()*variance+ofAxes), DoF: s.dof()}
}

// Moments returns the mean at a row, its variance over that of the noise, and what
// it has from the learned variances. It leaves the features in x.
func (s *State) Moments(x *Scratch, row []float64) (mean, variance, ofAxes float64) {
	s.expand(x, row)
	residual, variance, ofAxes := s.run.At(&x.Worker, &x.Row)
	for _, e := range x.fresh {
		variance += e.value * e.value / s.blockPenalty(e.Block)
	}
	return s.run.Shift[nested.AtY] - residual, variance, ofAxes
}

// Add takes in the row whose features x holds. It has been checked by an [Admission].
func (s *State) Add(x *Scratch, response, weight float64) {
	for _, e := range x.fresh {
		x.Places, x.Row.Values = append(x.Places, int32(len(s.run.Rest))), append(x.Row.Values, e.value)
		s.places[e.Key], s.keys = int32(len(s.run.Rest)), append(s.keys, e.Key)
		s.run.AddPlace(s.blockPenalty(e.Block))
	}
	for len(s.run.Levels) <= x.mainID {
		s.run.AddLevel()
	}
	x.Level = max(-1, x.mainID)
	x.Joined[s.run.Width+nested.AtY] = response - s.run.Shift[nested.AtY]
	s.run.Add(&x.Worker, &x.Row, weight)
}

// An Admission checks rows before any is added.
type Admission struct{ fresh map[Key]bool }

// Check refuses a row whose squares would overflow, or that brings more columns than there is room for.
// It returns the place of the label at fault in the second case.
func (a *Admission) Check(s *State, x *Scratch, row []float64, y, weight float64) (place int, err error) {
	const largest, mostValues = 1e100, 1 << 28
	s.expand(x, row)
	size := math.Abs(y)
	for _, values := range [...][]float64{x.Joined, x.Row.Values} {
		for _, v := range values {
			size = max(size, math.Abs(v))
		}
	}
	for _, e := range x.fresh {
		if size = max(size, math.Abs(e.value)); a.fresh == nil {
			a.fresh = map[Key]bool{}
		}
		if a.fresh[e.Key] = true; len(s.run.Rest)+len(a.fresh) > fit.MaxDenseColumns {
			return s.fitted.Design.Blocks[e.Block].By, check.ErrTooLarge
		}
	}
	switch {
	case !(size*max(1, weight) < largest):
		return 0, check.ErrNotFinite
	case float64(x.mainID)*float64(s.run.LevelLen()) > mostValues:
		return s.main, check.ErrTooLarge
	}
	return 0, nil
}

// Draw returns one sample of the linear predictor at all rows, with everything that [State.At]
// counts. It also returns a standard draw of some other quantity, which shares its tails.
func (s *State) Draw(rng *rand.Rand) (at func(x *Scratch, row []float64) float64, another float64) {
	mixing := regression.StudentScale(s.dof(), rng)
	ofNoise := mixing * s.fitted.Widening * math.Sqrt(s.NoiseVar())
	residual, fresh, unresolved := s.run.Draw(rng, ofNoise, mixing*s.fitted.Widening), map[Key]float64{}, map[string]float64{}
	return func(x *Scratch, row []float64) float64 {
		s.expand(x, row)
		var own float64
		for _, e := range x.fresh {
			own += e.value / math.Sqrt(s.blockPenalty(e.Block)) * regression.NormalOf(fresh, e.Key, rng)
		}
		for _, u := range x.unresolved {
			own += math.Sqrt(u.Share/s.blockPenalty(u.Block)) * regression.NormalOf(unresolved, s.fitted.Point(u.Block, row), rng)
		}
		return s.run.Shift[nested.AtY] - residual(&x.Worker, &x.Row, x.mainID) + ofNoise*own
	}, mixing * rng.NormFloat64()
}
