package online

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A State is the posterior of a design, kept current. It is safe for any number of readers, or for one writer.
//
// The factor with the most columns is the main one, whose levels are eliminated. Every other
// level's column gets a thin place when a row first has it.
type State struct {
	fitted *regression.Predictor // whose design and priors it keeps
	labels []*fields.Dictionary  // for each place of a row
	main   int                   // the place of the main factor
	starts []int                 // where each block starts among the columns of a main level, or −1 if it is not among them

	hasDecayed bool
	isDiscrete bool    // The rows are the working ones of successes or counts.
	nu         float64 // of Robust
	// likelihood makes working rows that depend on the estimate, or is nil if they do not.
	likelihood  family.Likelihood
	labelPlaces []int
	splines     []int // the blocks
	// shares spread a row that lacks the main label over the fitted levels, until such a row is learned.
	shares []float64

	ledger      ledger
	watches     [watches]watch
	budget      budget
	isSurprised bool

	dormant, revivals []revival

	inUnits int // the columns of the [Filter] whose dense side this is, if any

	run    *nested.Running
	keys   []terms.Key // of the thin places
	places map[terms.Key]int32

	penalties []float64 // of the fitted groups
	bounds    []int     // the side on which the search for each penalty ended, or 0
	spent     float64   // the degrees of freedom that the learned terms take
	floors    []float64 // the least that [nested.Running.Decay] leaves of each flat column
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
	if s.isDiscrete { // Only a dispersion has any, and that stays as it was fitted.
		return s.fitted.DoF
	}
	dof := s.fitted.Noise.DoF(s.run.N - s.flat())
	return max(dof-s.spent, min(dof, regression.LeastDoF))
}

func (s *State) scaling() regression.Scaling { return s.fitted.ScalingAt(s.NoiseVar(), s.dof()) }

// At returns the distribution of the linear predictor at a row, and leaves its expansion in x.
func (s *State) At(x *Scratch, row []float64) blr.Dist {
	mean, variance, ofAxes := s.read(x, row)
	return s.scaling().Dist(mean, regression.Parts{Coefficients: math.Sqrt(variance), Effects: x.EffectsScale(), Variances: math.Sqrt(ofAxes)})
}

// read returns the mean at a row, the coefficients' variance there over that of the noise, and what the learned variances add.
func (s *State) read(x *Scratch, row []float64) (mean, variance, ofAxes float64) {
	s.expand(&x.Scratch, &x.features, row)
	residual, variance, ofAxes := s.run.At(&x.Worker, &x.Row)
	return s.run.Shift[nested.AtY] - residual, variance, ofAxes
}

// Learn takes in a row, as the normal row that it is like beside its prediction.
func (s *State) Learn(x *Scratch, row []float64, o family.Observation, r family.Row, likelihood family.Likelihood) {
	s.wake(row)
	if s.shares != nil && math.IsNaN(row[s.main]) {
		s.setShares(nil)
	}
	mean, variance := s.prior(x, row)
	response, weight := likelihood.Working(o, r, mean, variance)
	lackOfFit := s.lackOfFit(x, row)
	weight /= 1 + weight*lackOfFit
	own := s.stepOf(mean, variance, response, weight)
	s.add(x, response, weight)
	s.earn()
	stale, surprised := s.observe(s.slotsOf(row), own)
	s.isSurprised = s.isSurprised || surprised
	if s.likelihood == nil {
		return
	}
	if lackOfFit == 0 {
		s.enter(x, row, o, weight)
	}
	const growth = 1.0 / 8
	if s.budget.Unrevised >= growth*s.run.N { // The other terms may have moved too.
		stale, s.budget.Unrevised = everySlot, 0
	}
	if stale != 0 && s.budget.Revisions > 0 {
		s.revise(x, stale)
	}
}

// stepOf returns what a normal row is about to do to a linear predictor with the given mean and variance.
func (s *State) stepOf(mean, variance, response, weight float64) step {
	kept := 1 / (1 + weight*variance)
	own := step{move: (1 - kept) * (response - mean), shrunk: (1 - kept) * variance, variance: kept * variance}
	if noiseVar := s.NoiseVar(); noiseVar > 0 {
		own.err = (response - mean) * math.Sqrt(kept*weight/noiseVar)
	}
	return own
}

// prior returns the mean at a row, and the variance of all that add will learn from it, over that of the noise.
func (s *State) prior(x *Scratch, row []float64) (mean, variance float64) {
	mean, variance, _ = s.read(x, row)
	for k := range x.Effects {
		if e := &x.Effects[k]; e.Kind == terms.UnseenLevel {
			variance += e.Loading * e.Loading / s.blockPenalty(e.Block)
		}
	}
	return mean, variance
}

// lackOfFit returns the variance by which the curves may miss a row that lies far beyond their knots, over that of
// the noise. One column cannot follow a curve out there, and such rows would bend it where it is known.
func (s *State) lackOfFit(x *Scratch, row []float64) (variance float64) {
	const far = 0.4
	d := s.fitted.Design
	for _, k := range s.splines {
		if reach := d.Blocks[k].Overshoot(row); reach > far {
			variance += reach * reach * reach / 3 / s.blockPenalty(k)
		}
	}
	for k := 0; variance > 0 && k < len(x.Effects); k++ {
		if e := &x.Effects[k]; e.Kind == terms.BeyondRange {
			variance += e.Loading * e.Loading
		}
	}
	return variance
}

// add takes in the row whose expansion x holds. Each of its unseen levels gets a place.
func (s *State) add(x *Scratch, response, weight float64) {
	for k := range x.Effects {
		e := &x.Effects[k]
		if e.Kind != terms.UnseenLevel {
			continue
		}
		place := int32(len(s.run.Rest))
		x.Places = append(x.Places, place)
		x.Row.Values = append(x.Row.Values, e.Loading)
		s.places[e.Key] = place
		s.keys = append(s.keys, e.Key)
		s.run.AddPlace(s.blockPenalty(e.Block))
	}
	for len(s.run.Levels) <= x.mainID {
		s.run.AddLevel()
	}
	x.Level = max(-1, x.mainID)
	x.Joined[s.run.Width+nested.AtY] = response - s.run.Shift[nested.AtY]
	s.run.Add(&x.Worker, &x.Row, weight)
}

// draw starts a sample of the linear predictor, with everything that [State.At] counts. It works in the memory of scratch.
func (s *State) draw(scratch *Scratch, rng *rand.Rand) predict.Draw {
	f := &scratch.features
	scaling := s.scaling()
	mixing := scaling.Mixing(rng)
	residual := s.run.Draw(rng, mixing*scaling.Scale(1), mixing*scaling.Shift(1))
	effects := regression.NewEffectDraw(rng)
	at := func(x *regression.Scratch, row []float64) (mean, deviation float64) {
		s.expand(x, f, row)
		own := mixing * scaling.Scale(effects.Sum(x.Effects))
		atMean, moved := residual(&x.Worker, &f.Row, f.mainID)
		return s.run.Shift[nested.AtY] - atMean, own - moved
	}
	return predict.Draw{At: at, Mixing: mixing, NoiseVar: s.NoiseVar()}
}

// setShares gives the main factor's blocks new shares.
func (s *State) setShares(shares []float64) {
	s.shares = shares
	d := s.editDesign()
	for k, start := range s.starts {
		if start >= 0 {
			d.Blocks[k].Shares = shares
		}
	}
}

func (s *State) size() int { return s.run.Size() }

// clone returns a state that can be changed while s is read. They share their labels.
func (s State) clone() *State {
	s.run = s.run.Clone()
	s.ledger = s.ledger.clone()
	s.keys = slices.Clone(s.keys)
	s.places = maps.Clone(s.places)
	s.penalties = slices.Clone(s.penalties)
	s.dormant = slices.Clone(s.dormant)
	return &s
}
