package likelihood

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// Discrete returns the learner of a Binomial or Counts family, whose parameters it
// sets. Unless maxEvidence, the root of the dispersion has a half-Cauchy prior, since a few events cannot bound it.
func Discrete(f *Family, rows []Observation, maxEvidence bool) Learner {
	d := &discreteLearner{Family: f, rows: rows, sites: make([]site, len(rows)), maxEvidence: maxEvidence, damping: 1, change: math.Inf(1)}
	var total, size float64
	for _, o := range rows {
		total, size = total+o.Weight*o.Y, size+o.Weight*o.Size
	}
	if f.Kind == Counts {
		f.Dispersion = 1
	}
	// Each row starts from its own rate, shrunk towards that of all by one event.
	rate := total / size
	for i, o := range rows {
		s := &d.sites[i]
		if s.m = math.Log((o.Y + 1) / (o.Size + 1/rate)); f.Kind == Binomial {
			trials := 2 / min(rate, 1-rate)
			s.m = math.Log((o.Y + trials*rate) / (o.Size - o.Y + trials*(1-rate)))
		}
		slope, weight := f.derivatives(o, s.m, 0)
		s.response, s.weight = s.m+slope/weight, weight
	}
	return d
}

type discreteLearner struct {
	*Family
	rows        []Observation
	sites       []site
	maxEvidence bool

	damping float64 // the share of its way that each site moves
	change  float64 // the most that a row's fit moved in the last round, in its standard deviations
}

// A site is a row as the normal fit sees it.
type site struct {
	response, weight float64
	m, v             float64 // where its likelihood was last expanded
	move             float64 // of m, in the last round
}

func (d *discreteLearner) Working(i int) (response, weight float64) {
	return d.sites[i].response, d.sites[i].weight
}

func (d *discreteLearner) Update(team *parallel.Team, latest *regression.Fit) (change float64, err error) {
	const longestStep, flopsPerRow, rowsPerTask = 2, 5000, 2048
	means, variances := make([]float64, len(d.rows)), make([]float64, len(d.rows))
	if err := latest.EachResidual(team, func(i int, residual, variance float64) {
		means[i], variances[i] = latest.Response[i]-residual, variance
	}); err != nil {
		return 0, err
	}
	var along, squares float64
	for i := range d.sites {
		s, v := &d.sites[i], variances[i]
		reach := longestStep + math.Sqrt(v)
		move := max(-reach, min(reach, means[i]-s.m))
		change = max(change, move*move/v, (1-s.v/v)*(1-s.v/v))
		along, squares = along+move*s.move/v, squares+s.move*s.move/v
		s.m, s.v, s.move = s.m+move, v, move
	}
	if change = math.Sqrt(change); along < -squares/2 { // the fit swings to and fro
		d.damping = max(0.2, 0.7*d.damping)
	}
	if d.Kind == Counts {
		change = max(change, d.learnDispersion(team))
	}
	team.Split(len(d.rows), rowsPerTask, flopsPerRow*float64(len(d.rows)), func(_ *parallel.Worker, from, to int) {
		for i := from; i < to; i++ {
			d.expand(i, means[i])
		}
	})
	d.change = change / d.damping
	return d.change, team.Err()
}

// expand moves the site of row i, whose fit has the given mean.
func (d *discreteLearner) expand(i int, mean float64) {
	// A row that decides much of its own uncertain fit would swing, so it is solved against the fit without it.
	const ownShare, mostShare, uncertain = 0.3, 0.999, 1
	s := &d.sites[i]
	slope, weight := d.derivatives(d.rows[i], s.m, s.v)
	response := s.m + slope/weight
	if leverage := s.weight * s.v; leverage > ownShare && leverage < mostShare && s.v > uncertain {
		without := s.v / (1 - leverage)
		response, weight = d.Absorb(d.rows[i], mean+without*s.weight*(mean-s.response), without)
	}
	kept, taken := (1-d.damping)*s.weight, d.damping*weight
	s.response, s.weight = (kept*s.response+taken*response)/(kept+taken), kept+taken
}

// learnDispersion takes Newton's steps in log α, and returns how far they went, in its standard deviations.
func (d *discreteLearner) learnDispersion(team *parallel.Team) (change float64) {
	const mostRows, steps, nudge, longestStep, least, most = 50_000, 3, 1e-2, 1.5, 1e-10, 1e4
	chosen, start := regression.SubsampleRows(len(d.rows), mostRows), d.Dispersion
	var slopes [2]float64
	for range steps {
		team.Run(len(slopes), 1e4*float64(len(chosen)), func(_ *parallel.Worker, k int) {
			f, sum := *d.Family, 0.0
			f.Dispersion *= math.Exp(nudge * float64(k))
			for _, i := range chosen {
				sum += d.rows[i].Weight * f.dispersionSlope(d.rows[i], d.sites[i].m, d.sites[i].v)
			}
			if slopes[k] = sum; !d.maxEvidence {
				slopes[k] += 0.5 - f.Dispersion/(1+f.Dispersion)
			}
		})
		step := math.Copysign(longestStep, slopes[0])
		if curvature := (slopes[0] - slopes[1]) / nudge; curvature*longestStep > math.Abs(slopes[0]) {
			step = slopes[0] / curvature
		}
		if d.Dispersion = max(least, min(most, d.Dispersion*math.Exp(step))); math.Abs(step) < 0.1 {
			break
		}
	}
	return math.Abs(math.Log(d.Dispersion / start))
}

// Finish also corrects the working fit's evidence to the variational bound, and scores the means.
func (d *discreteLearner) Finish(team *parallel.Team, p *Parameters) {
	const nearly, rowsPerTask = 0.05, 2048
	p.Settled = d.change < nearly
	rates, fitted, weights, gaps := make([]float64, len(d.rows)), make([]float64, len(d.rows)), make([]float64, len(d.rows)), make([]float64, len(d.rows))
	team.Split(len(d.rows), rowsPerTask, 1e4*float64(len(d.rows)), func(_ *parallel.Worker, from, to int) {
		for i := from; i < to; i++ {
			o, s := d.rows[i], &d.sites[i]
			working := (math.Log(s.weight/(2*math.Pi)) - s.weight*((s.response-s.m)*(s.response-s.m)+s.v)) / 2
			gaps[i] = o.Weight*d.expectedLogProb(o, s.m, s.v) - working
			if rates[i], fitted[i], weights[i] = o.Y/o.Size, math.Exp(s.m), o.Weight*o.Size; d.Kind == Binomial {
				fitted[i] = 1 / (1 + 1/fitted[i])
			}
		}
	})
	d.EvidenceOffset, d.R2 = floats.Sum(gaps), 0
	if r2 := stat.RSquaredFrom(fitted, rates, weights); check.IsFinite(r2) {
		d.R2 = r2
	}
}
