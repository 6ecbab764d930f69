package family

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// Counts is the family of whole numbers from 0 up. They are negative binomial, with a log link.
type Counts struct{}

const countsKind = 3

func init() {
	loaders[countsKind] = func(r Record) Likelihood {
		if r.Dispersion == 0 {
			return nil
		}
		return &counts{logLink: logLink{r.MaxVariance, r.MaxRate}, dispersion: r.Dispersion}
	}
}

func (Counts) Traits() Traits { return Traits{Name: "Counts", Link: "log", Size: Exposure} }

func (Counts) WantTarget(y, exposure float64) string {
	switch {
	case !isCount(y) || y > 1<<53:
		return "a whole number from 0 up under Counts"
	case exposure == 0 && y > 0:
		return "0 at an exposure of 0"
	}
	return ""
}

func (Counts) NewEstimator(d *Data) (Estimator, error) {
	events, exposure := d.totals()
	if err := d.checkEvents(events, math.Inf(1)); err != nil {
		return nil, err
	}
	observations := make([]float64, len(d.Y))
	for i := range observations {
		observations[i] = d.observation(i).Weight
	}
	// Each row starts from its own rate, shrunk towards that of all by one event.
	rate := events / exposure
	return newVariational(d, &counts{dispersion: 1}, observations, func(o Observation) float64 {
		return math.Log((o.Y + 1) / (o.Size + 1/rate))
	}), nil
}

// counts has the variance μ + αμ², where α is the dispersion.
type counts struct {
	Counts
	logLink
	dispersion float64
}

func (c *counts) logistic(o Observation) logisticRow {
	return logisticRow{Observation: o, shift: math.Log(c.dispersion * o.Size), n: o.Y + 1/c.dispersion}
}

func (c *counts) logWays(o Observation) float64 {
	return logGamma(o.Y+1/c.dispersion) - logGamma(o.Y+1) - logGamma(1/c.dispersion)
}

func (*counts) rowVariance(Observation) float64 { return 0 }

func (*counts) rate(eta float64) float64 { return math.Exp(eta) }

// update takes Newton's steps in log α, and returns how far they went. Unless MaxEvidence
// was given, the root of α has a half-Cauchy prior, since a few events cannot bound it.
func (c *counts) update(team *parallel.Team, v *variational, moved float64) (change float64) {
	const mostRows, steps, nudge, longestStep, least, most = 50_000, 3, 1e-2, 1.5, 1e-10, 1e4
	const farOff = 1 // While the fit moves by so much, fewer rows serve.
	count := mostRows
	if moved > farOff {
		count /= 5
	}
	chosen := regression.SubsampleRows(len(v.sites), count)
	start := c.dispersion
	var slopes [2]float64
	for range steps {
		team.Run(len(slopes), 1e4*float64(len(chosen)), func(_ *parallel.Worker, k int) {
			nudged := counts{dispersion: c.dispersion * math.Exp(nudge*float64(k))}
			slopes[k] = nudged.dispersionSlope(v, chosen)
		})
		step := math.Copysign(longestStep, slopes[0])
		if curvature := (slopes[0] - slopes[1]) / nudge; curvature*longestStep > math.Abs(slopes[0]) {
			step = slopes[0] / curvature
		}
		c.dispersion = max(least, min(most, c.dispersion*math.Exp(step)))
		if math.Abs(step) < 0.1 {
			break
		}
	}
	return math.Abs(math.Log(c.dispersion / start))
}

// dispersionSlope returns the derivative in log α of the expected log likelihood of some rows, and of the prior.
func (c *counts) dispersionSlope(v *variational, rows []int) (sum float64) {
	for _, i := range rows {
		o, s := v.observation(i), &v.sites[i]
		row := c.logistic(Observation{Y: o.Y, Size: o.Size, Weight: 1})
		slope, _ := row.derivatives(s.m, s.v)
		gap := meanSoftplus(s.m+row.shift, s.v)
		if o.Y > 0 {
			gap -= mathext.Digamma(row.n) - mathext.Digamma(1/c.dispersion)
		}
		sum += o.Weight * (slope + gap/c.dispersion)
	}
	if !v.Config.MaxEvidence() {
		sum += 0.5 - c.dispersion/(1+c.dispersion)
	}
	return sum
}

func (c *counts) finish(team *parallel.Team, d *Data, last *regression.Fit, p *regression.Predictor) (Likelihood, error) {
	residuals, variances, err := last.Residuals(team)
	if err != nil {
		return nil, err
	}
	learned := &counts{logLink: newLogLink(d, last, p, variances), dispersion: c.dispersion}
	if !last.Design.HasStates() {
		return learned, nil
	}
	// A trend leaves every row's rate in doubt, however many rows there are, and with a high dispersion that doubt leans upwards.
	// So the means of the training rows are held to their total.
	var expected float64
	for i, residual := range residuals {
		o := d.observation(i)
		eta := blr.Dist{Mean: last.Response[i] - residual, Scale: math.Sqrt(variances[i])}
		expected += o.Weight * learned.Linearise(eta, Row{Size: o.Size}).Mean
	}
	events, _ := d.totals()
	*p = *p.Shifted(min(0, math.Log(events/expected))).WithSteadyTotals(learned, last.Values)
	return learned, nil
}

func (c *counts) Record() Record {
	return Record{Kind: countsKind, Dispersion: c.dispersion, MaxVariance: c.maxVariance, MaxRate: c.maxRate}
}

func (c *counts) Dispersion() float64 { return c.dispersion }

func (c *counts) Outcome(eta blr.Dist, r Row) outcome.Dist {
	maxVariance := c.at(eta.Mean).maxVariance
	eta.Mean += math.Log(r.Size)
	eta.DoF = 0
	return outcome.Counts(eta, c.dispersion, maxVariance)
}

func (c *counts) Forecast(eta blr.Dist, r Row) shape.Forecast {
	mean := c.Linearise(eta, r).Mean
	return shape.Forecast{Mean: mean, Noise: math.Sqrt(mean) * math.Sqrt(1+c.dispersion*mean), Doubt: eta.Scale, Counted: c.counted(eta)}
}

func (c *counts) Expected(eta float64, r Row) float64 { return finiteExp(eta + math.Log(r.Size)) }

func (c *counts) Linearise(eta blr.Dist, r Row) Linearisation {
	return c.linearise(eta, math.Log(r.Size))
}

func (c *counts) Working(o Observation, _ Row, mean, variance float64) (response, weight float64) {
	return c.logistic(o).absorb(mean, variance)
}

func (c *counts) Unfold(response, weight, mean, variance, size float64) (Observation, bool) {
	share, bend := unfold(response-mean, mean+math.Log(c.dispersion*size), variance)
	n := 1 / c.dispersion / (1 - share)
	return Observation{Y: share * n, Size: size, Weight: weight / (n * bend)}, share < 1 && bend > 0
}

func (c *counts) NewTotal() Total { return &countsTotal{logTotal{logLink: c.logLink}, c.dispersion} }

type countsTotal struct {
	logTotal
	dispersion float64
}

func (t *countsTotal) Add(eta blr.Dist, _ Row, l Linearisation) { t.add(eta, l.Mean, t.dispersion) }

func (t *countsTotal) Outcome(linear blr.Dist, remainder float64) outcome.Dist {
	eta, relative := t.match(linear, remainder)
	return outcome.Counts(eta, relative, t.maxVariance)
}
