package family

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// Positive is the family of numbers above 0, whose logs are [Plain].
type Positive struct{}

const positiveKind = 1

func init() {
	loaders[positiveKind] = func(r Record) Likelihood {
		if r.Dispersion != 0 {
			return nil
		}
		return &positive{logLink: logLink{r.MaxVariance, r.MaxRate}, maxNoise: r.MaxNoise, logSmearing: r.LogSmearing, smearingStdDev: r.SmearingStdDev}
	}
}

func (Positive) Traits() Traits { return Traits{Name: "Positive", Link: "log", HasNoise: true} }

func (Positive) WantTarget(y, _ float64) string {
	if y > 0 {
		return ""
	}
	return "a number above 0 under Positive; for many zeros, fit whether it is 0 with Binary, and the other rows with Positive"
}

func (Positive) NewEstimator(d *Data) (Estimator, error) {
	logs := make([]float64, len(d.Y))
	for i, y := range d.Y {
		logs[i] = math.Log(y)
	}
	return positiveEstimator{newAdditive(d, logs)}, nil
}

type positiveEstimator struct{ *additive }

func (e positiveEstimator) Finish(team *parallel.Team, last *regression.Fit) (*Result, error) {
	r, err := e.finish(team.Part(0, 0.5), last)
	if err != nil {
		return nil, err
	}
	residuals, variances, err := last.Residuals(team.Part(0.5, 1))
	if err != nil {
		return nil, err
	}
	floats.Scale(last.NoiseVar(), variances)
	p := &positive{logLink: newLogLink(e.Data, last, r.Mean, variances)}
	p.learnSmearing(last, &r.Noise, e.Weights, residuals, variances)
	r.Mean = r.Mean.WithSteadyTotals(p, last.Values)
	r.Likelihood = p
	r.Quality.EvidenceOffset = -floats.Sum(e.response)
	return r, nil
}

// Given its linear predictor η and its noise scale s, a positive target has the mean
// exp(η + min(s², maxNoise)/2 + logSmearing). The last has the standard deviation smearingStdDev.
type positive struct {
	Positive
	logLink
	maxNoise, logSmearing, smearingStdDev float64
}

// learnSmearing is Duan's smearing: the residuals show how far the noise is from log-normal. A Student-t's
// own mean would be infinite. A fit takes up some of each row's noise, which is given back.
func (p *positive) learnSmearing(last *regression.Fit, m *noise.Model, weights, residuals, variances []float64) {
	const headroom = 2 // Later rows may show more noise.
	s := regression.Borrow()
	defer s.Return()
	noiseVar := last.NoiseVar()
	ratios := make([]float64, len(residuals))
	for i := range ratios {
		scale := m.At(s, last.Values.HighRow(i), noiseVar).AddTo(blr.Dist{}, noiseVar).Scale
		p.maxNoise = max(p.maxNoise, headroom*scale*scale)
		ratios[i] = residuals[i] - max(0, scale*scale-variances[i])/2
		s.Release(0)
	}
	top := floats.Max(ratios)
	for i, r := range ratios {
		ratios[i] = math.Exp(r - top)
	}
	mean := stat.Mean(ratios, weights)
	for i, r := range ratios { // The intercept already has the part that is linear in the residual.
		ratios[i] = r/mean - residuals[i]
	}
	p.logSmearing = top + math.Log(mean)
	p.smearingStdDev = stat.PopStdDev(ratios, weights) / math.Sqrt(float64(len(ratios)))
}

func (p *positive) Record() Record {
	return Record{Kind: positiveKind, MaxVariance: p.maxVariance, MaxRate: p.maxRate, MaxNoise: p.maxNoise, LogSmearing: p.logSmearing, SmearingStdDev: p.smearingStdDev}
}

func (p *positive) SmearingStdDev() float64 { return p.smearingStdDev }

func (p *positive) NoiseShift(r Row) float64 {
	if !(r.NoiseVar > 0) {
		return 0
	}
	return min(r.NoiseVar*r.Noise.Variance(), p.maxNoise) / 2
}

// offset returns what the log of the expected target has besides the linear predictor.
func (p *positive) offset(r Row) float64 { return p.NoiseShift(r) + p.logSmearing + r.Lift }

// noiseVariance returns the variance of the log of a log-normal with the mean and median of the noise. A log-t has none.
func (p *positive) noiseVariance(r Row) float64 { return 2 * (p.NoiseShift(r) + max(0, p.logSmearing)) }

// excessNoise returns the variance of the noise that a mean does not count.
func (p *positive) excessNoise(r Row) float64 {
	if !(r.NoiseVar > 0) {
		return 0
	}
	return max(0, r.NoiseVar*r.Noise.Variance()-p.maxNoise)
}

func (p *positive) Outcome(eta blr.Dist, r Row) outcome.Dist {
	logMean := eta
	logMean.Mean += p.offset(r)
	logMean.Scale = model.Hypot(eta.Scale, p.smearingStdDev)
	if ofLog := r.Noise.LogUncertainty(); ofLog > 0 {
		logMean.Scale = model.Hypot(logMean.Scale, p.NoiseShift(r)*math.Sqrt(ofLog))
	}
	logTarget := r.Noise.AddTo(eta, r.NoiseVar).Dist
	return outcome.Positive(logTarget, logMean, p.Linearise(eta, r).Mean, p.spread(eta.Scale)+p.noiseVariance(r)+p.excessNoise(r))
}

func (p *positive) Forecast(eta blr.Dist, r Row) shape.Forecast {
	mean := p.Linearise(eta, r).Mean
	return shape.Forecast{Mean: mean, Noise: mean * math.Sqrt(r.NoiseVar*r.Noise.Variance()), Doubt: doubtOf(eta), Counted: p.counted(eta)}
}

func (p *positive) Expected(eta float64, r Row) float64 { return finiteExp(eta + p.offset(r)) }

func (p *positive) Linearise(eta blr.Dist, r Row) Linearisation { return p.linearise(eta, p.offset(r)) }

func (*positive) Working(o Observation, r Row, mean, variance float64) (response, weight float64) {
	o.Y = math.Log(o.Y)
	return Plain{}.Working(o, r, mean, variance)
}

func (p *positive) NewTotal() Total {
	return &positiveTotal{logTotal: logTotal{logLink: p.logLink}, of: p}
}

type positiveTotal struct {
	logTotal
	of    *positive
	noise noise.Noise // of all the rows, for its tails
}

func (t *positiveTotal) Add(eta blr.Dist, r Row, l Linearisation) {
	t.add(eta, l.Mean, math.Expm1(t.of.noiseVariance(r)))
	t.noise = t.noise.Plus(r.Noise)
}

func (t *positiveTotal) Outcome(linear blr.Dist, remainder float64) outcome.Dist {
	eta, relative := t.match(linear, remainder)
	eta.DoF = linear.DoF
	noiseVar := math.Log1p(relative)
	logTotal := t.noise.Unit().AddTo(eta, noiseVar).Dist
	logTotal.Mean -= noiseVar / 2
	if math.IsInf(t.noise.Variance(), 1) { // A row has the weight 0.
		logTotal.Scale = math.Inf(1)
	}
	return outcome.Positive(logTotal, eta, linear.Mean, t.spread(eta.Scale)+noiseVar)
}
