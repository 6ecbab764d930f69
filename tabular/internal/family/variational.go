package family

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/regression"
)

// A row of a whole number enters a normal fit by its expected slope and curvature over
// Normal(m, v), which is Gaussian variational inference. Taking them at m alone, as
// penalised quasi-likelihood does, can halve the standard deviation of levels that have few rows.

// A discrete likelihood is what the [variational] estimator learns.
type discrete interface {
	logistic(o Observation) logisticRow
	// logWays returns the constant that [logisticRow.expectedLogProb] leaves out, for a target above 0.
	logWays(o Observation) float64
	// rate returns the mean for each unit of size.
	rate(eta float64) float64
	// update learns the likelihood's own parameters from the sites, whose fit has moved so
	// far in this round, and returns how much they changed.
	update(team *parallel.Team, v *variational, moved float64) (change float64)
	// rowVariance returns the variance of the effect that a row has to itself.
	rowVariance(o Observation) float64
	finish(team *parallel.Team, d *Data, last *regression.Fit, p *regression.Predictor) (Likelihood, error)
}

// totals returns the weighted sums of the targets and of the sizes.
func (d *Data) totals() (events, size float64) {
	for i := range d.Y {
		o := d.observation(i)
		events += o.Weight * o.Y
		size += o.Weight * o.Size
	}
	return events, size
}

// checkEvents refuses a target whose flat intercept would have no bound.
func (d *Data) checkEvents(events, others float64) error {
	const oneEvent = 1 - 1e-9 // but for rounding
	switch {
	case events == 0:
		return check.Errorf(blr.ErrNoData, "the target %q is 0 in every row, which puts no bound on how rare it is", d.Target)
	case min(events, others) < oneEvent:
		return check.Errorf(blr.ErrNoData, "the weights leave the target %q less than one event of a kind, as a weight of 1 is one row; scale them to a mean of 1", d.Target)
	}
	return nil
}

// variational is the estimator of successes and counts.
type variational struct {
	*Data
	likelihood   discrete
	observations []float64
	sites        []site

	damping float64 // the share of its way that each site moves
	change  float64 // the most that a row's fit moved in the last round, in its standard deviations
	left    float64 // the same, as far as it calls for more rounds

	steady *regression.Fit // the latest result of Steady

	best     *round // by its bound
	setbacks int    // the steps that were taken back since then
}

// A site is a row as the normal fit sees it.
type site struct {
	response, weight float64
	m, v             float64 // the fit at which its likelihood was last expanded
	move             float64 // of m, in the last round
}

// own returns the mean and the variance of the row's linear predictor, with an effect of its own that has the given variance.
func (s *site) own(variance float64) (m, v float64) {
	kept := 1 / (1 + variance*s.weight)
	return s.m + (1-kept)*(s.response-s.m), kept * (kept*s.v + variance)
}

// newVariational takes the linear predictor from which each row starts.
func newVariational(d *Data, likelihood discrete, observations []float64, start func(Observation) float64) *variational {
	v := &variational{Data: d, likelihood: likelihood, observations: observations, sites: make([]site, len(d.Y)), change: math.Inf(1), left: math.Inf(1)}
	for i := range v.sites {
		o := d.observation(i)
		m := start(o) - o.Offset
		slope, weight := likelihood.logistic(o).derivatives(m, 0)
		v.sites[i] = site{response: m + slope/weight, weight: weight, m: m}
	}
	return v
}

func (v *variational) Start() Start {
	response, weights := regression.Working(v, len(v.sites))
	return Start{Config: v.Config.WithUnitNoise(), Response: response, Weights: weights, Observations: v.observations, Iterates: true}
}

func (*variational) Rounds() (steady, converge float64) {
	return regression.LikelyRounds(fit.Coarse), regression.LikelyRounds(fit.Full)
}

func (v *variational) Weigh(team *parallel.Team, first *regression.Fit) (*regression.Fit, float64, error) {
	steady, err := v.Steady(team, first)
	if err != nil {
		return nil, 0, err
	}
	return steady, steady.LogEvidence() + v.evidenceOffset(team, v.sites), nil
}

func (v *variational) Steady(team *parallel.Team, latest *regression.Fit) (*regression.Fit, error) {
	if latest == v.steady {
		return latest, nil
	}
	var err error
	v.steady, err = v.rounds(team, latest, fit.Coarse)
	return v.steady, err
}

func (v *variational) Converge(team *parallel.Team, latest *regression.Fit) (*regression.Fit, error) {
	v.steady = nil
	return v.rounds(team, latest, fit.Full)
}

// rounds start with whole steps, since earlier swings were those of other terms or of a poor start.
func (v *variational) rounds(team *parallel.Team, latest *regression.Fit, accuracy fit.Accuracy) (*regression.Fit, error) {
	v.change *= cmp.Or(v.damping, 1)
	v.damping = 1
	v.setbacks = 0
	for i := range v.sites {
		v.sites[i].move = 0
	}
	last, _, err := regression.IRLS(team, v, latest, accuracy)
	return last, err
}

func (v *variational) Finish(team *parallel.Team, last *regression.Fit) (_ *Result, err error) {
	const nearly = 0.15
	r := &Result{Mean: last.Predictor(team.Part(0, 0.5)), Noise: noise.Model{Weight: v.Weight}}
	r.Quality = Quality{EvidenceOffset: v.evidenceOffset(team, v.sites), R2: v.rSquared(), Unsettled: !(v.left < nearly)}
	r.Likelihood, err = v.likelihood.finish(team.Part(0.5, 1), v.Data, last, r.Mean)
	return r, err
}

func (v *variational) Working(i int) (response, weight float64) {
	s := &v.sites[i]
	return s.response, s.weight / (1 + s.weight*v.likelihood.rowVariance(v.observation(i)))
}

const rowsPerTask = 2048

func (v *variational) Update(team *parallel.Team, latest *regression.Fit) (change float64, err error) {
	const longestStep, flopsPerRow = 2, 5000
	means, variances, err := latest.Residuals(team)
	if err != nil {
		return 0, err
	}
	floats.SubTo(means, latest.Response, means)
	now := v.newRound(latest, means, variances)
	var along, squares, left float64
	for i, variance := range variances {
		s := &v.sites[i]
		reach := longestStep + math.Sqrt(variance)
		move := max(-reach, min(reach, means[i]-s.m))
		growth := 1 - s.v/variance
		own := max(move*move/variance, growth*growth)
		change = max(change, own)
		// Over a short stretch the likelihood is all but normal, and the next fit then leaves little of this change.
		bend := min(1, 3*(math.Abs(move)+math.Sqrt(variance)))
		left = max(left, own*bend*bend)
		along += move * s.move / variance
		squares += s.move * s.move / variance
		s.m += move
		s.v, s.move = variance, move
	}
	if !v.judge(team, now, math.Sqrt(change)) {
		return v.stepBack(now), team.Err()
	}
	if along < -squares/2 { // The fit swings to and fro.
		v.damping = max(leastDamping, 0.7*v.damping)
	}
	ofLikelihood := v.likelihood.update(team, v, math.Sqrt(change))
	team.Split(len(v.sites), rowsPerTask, flopsPerRow*float64(len(v.sites)), func(_ *parallel.Worker, from, to int) {
		for i := from; i < to; i++ {
			v.expand(i, means[i])
		}
	})
	v.change = max(math.Sqrt(change), ofLikelihood) / v.damping
	v.left = v.change
	if v.damping == 1 {
		v.left = max(math.Sqrt(left), ofLikelihood)
	}
	return v.left, team.Err()
}

// expand moves the site of row i, whose fit has the given mean.
func (v *variational) expand(i int, mean float64) {
	// A row that decides much of its own uncertain fit would swing, so it is solved against the fit without it.
	const ownShare, mostShare, uncertain = 0.3, 0.999, 1
	s := &v.sites[i]
	row := v.likelihood.logistic(v.observation(i))
	own := v.likelihood.rowVariance(row.Observation)
	at, variance := s.own(own)
	slope, weight := row.derivatives(at, variance)
	response := at + slope/weight
	_, fitted := v.Working(i)
	if leverage := fitted * s.v; leverage > ownShare && leverage < mostShare && s.v > uncertain {
		without := s.v / (1 - leverage)
		response, weight = row.absorb(mean+without*fitted*(mean-s.response), without+own)
	}
	kept, taken := (1-v.damping)*s.weight, v.damping*weight
	s.response = (kept*s.response + taken*response) / (kept + taken)
	s.weight = kept + taken
}

// rSquared returns the share of the variance of the rates that the sites explain, or 0 if they do not vary.
func (v *variational) rSquared() float64 {
	rates := make([]float64, len(v.sites))
	fitted := make([]float64, len(v.sites))
	weights := make([]float64, len(v.sites))
	for i, s := range v.sites {
		o := v.observation(i)
		rates[i] = o.Y / o.Size
		fitted[i] = v.likelihood.rate(s.m + o.Offset)
		weights[i] = o.Weight * o.Size
	}
	if r2 := stat.RSquaredFrom(fitted, rates, weights); check.IsFinite(r2) {
		return r2
	}
	return 0
}
