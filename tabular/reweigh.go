package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/bridge"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Robust and NoiseBy are rounds of weighted fits, row i having the weight
// own·u/v. With the residual r, the variance l of the fit there, and
// q = own·(r² + l)/(v·s²),
//
//	Robust    u = (ν + 1)/(ν + q)            the EM step for Student-t noise
//	NoiseBy   log v + u·q − 1  is regressed  a scoring step for a log link
//
// Leaving l out of q, or scaling r² up by the leverage instead, would let the
// noise chase the fit.

const (
	// NoiseBy overfits a small table if it runs on.
	noiseRounds = 8
	// Robust has settled when no u moves by this share of itself. It needs 5 to 30 rounds.
	settledChange, mostRounds = 1e-2, 100
	// A row is reported as discounted when its u is under this.
	discounted = 0.5
)

// reweighing is the state of the rounds.
type reweighing struct {
	*regression
	noiseTerms []Term

	u, logV []float64
	misses  []float64 // own·(r² + l)/v
	leftOut []float64 // the leave-one-out residual squared, over its variance at s² = 1
	noiseFigures

	noise         *regression
	noiseSolution *form.Solution
}

// reweigh starts from a solution under even noise. It returns the noise, the weights
// that go with it, and a solution at nearly those.
func reweigh(team *parallel.Team, r *regression, sol *form.Solution, robust bool, noiseTerms []Term) (*noiseModel, []float64, *form.Solution, error) {
	n := len(r.y)
	w := &reweighing{
		regression: r, noiseTerms: noiseTerms,
		u: slices.Repeat([]float64{1}, n), logV: make([]float64, n), misses: make([]float64, n), leftOut: make([]float64, n),
	}
	// The number of rounds is not known, so each takes a share of what is left.
	const likelySteps = 30
	done := 0.0
	next := func() *parallel.Team {
		from := done
		done += (1 - done) / likelySteps
		return team.Part(from, done)
	}
	for round := 0; round < mostRounds && !w.Settled; round++ {
		if w.Settled = sol.Exact || sol.NoiseVar() == 0; w.Settled { // there is no noise to describe
			break
		}
		if err := w.measure(next(), sol); err != nil {
			return nil, nil, nil, err
		}
		variance, change, varies := sol.NoiseVar(), 0.0, noiseTerms != nil && round < noiseRounds
		if robust {
			variance, change = w.discount(variance, sol.Noise.IsIntegrated())
		}
		if varies {
			if err := w.regressNoise(next(), variance); err != nil {
				return nil, nil, nil, fmt.Errorf("%w (in NoiseBy)", err)
			}
		}
		if w.Settled = change < settledChange && (!varies || round == noiseRounds-1); !w.Settled {
			var err error
			if sol, err = r.solve(next(), r.y, w.combined(), sol); err != nil {
				return nil, nil, nil, r.explain(err)
			}
		}
	}
	model, err := w.model(next())
	return model, w.combined(), sol, err
}

// own returns the weight that the caller gave row i.
func (w *reweighing) own(i int) float64 { return w.weightOf(w.values.Row(i).Hi) }

// combined returns the weight of each row in a fit.
func (w *reweighing) combined() []float64 {
	weights := make([]float64, len(w.u))
	for i, u := range w.u {
		weights[i] = w.own(i) * u * math.Exp(-w.logV[i])
	}
	return weights
}

// measure sets misses and leftOut.
func (w *reweighing) measure(team *parallel.Team, sol *form.Solution) error {
	const leastSlack = 1e-4 // a row that decides its own fit shows nothing
	posterior, err := posteriorOf(sol, 0)
	if err != nil {
		return err
	}
	variance := sol.NoiseVar()
	model.Unwrap(posterior).Spreads(team, w.x, nil, linalg.Float64, func(i int, mean dd.Float, spread float64) {
		precision := w.own(i) * math.Exp(-w.logV[i])
		square, latent := math.Pow(dd.Of(w.y[i]).Sub(mean).Hi, 2)*precision, spread*spread*precision
		slack := 1 - w.u[i]*latent
		w.misses[i], w.leftOut[i] = square+latent*variance, math.NaN()
		if slack > leastSlack {
			w.leftOut[i] = square / (slack * (slack + latent))
		}
	})
	return team.Err()
}

// discount learns ν and sets u. It returns s², which it also learns if free, and
// the most that any u moved.
func (w *reweighing) discount(variance float64, free bool) (_, change float64) {
	// s² would creep down round by round after gross outliers; these steps cost no fit.
	const steps = 3
	for step := range steps {
		if w.Nu = likeliestNu(w.leftOut, variance); !free || step == steps-1 {
			break
		}
		var weighted, total float64
		for _, miss := range w.misses {
			u := (w.Nu + 1) / (w.Nu + miss/variance)
			weighted, total = weighted+u*miss, total+u
		}
		variance = weighted / total
	}
	for i, miss := range w.misses {
		const leastU = 1e-200 // so that the row is still counted
		u := max(leastU, (w.Nu+1)/(w.Nu+miss/variance))
		w.u[i], change = u, max(change, math.Abs(u-w.u[i])/max(u, w.u[i]))
	}
	return variance, change
}

// likeliestNu returns the most probable ν for some squared residuals of the given
// squared scale, under a Gamma(2, 0.1) prior (Juárez and Steel, 2010).
func likeliestNu(squares []float64, variance float64) float64 {
	const mostNu, mostRows, bisections = 1000, 20_000, 16
	const priorRate = 0.1
	stride := 1 + len(squares)/mostRows
	slope := func(nu float64) float64 {
		sum, each := 1/nu-priorRate, (mathext.Digamma((nu+1)/2)-mathext.Digamma(nu/2)-1/nu)/2
		for i := 0; i < len(squares); i += stride {
			if q := squares[i] / variance; !math.IsNaN(q) {
				sum += float64(stride) * (each - math.Log1p(q/nu)/2 + (nu+1)*q/(2*nu*(nu+q)))
			}
		}
		return sum
	}
	low, high := float64(leastNu), float64(mostNu)
	for range bisections {
		if middle := math.Sqrt(low * high); slope(middle) > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// regressNoise takes one step for log v.
func (w *reweighing) regressNoise(team *parallel.Team, variance float64) (err error) {
	const (
		dispersion = 2  // the variance of a normal's square
		mostRatio  = 20 // beyond this a step of scoring overshoots
	)
	working := make([]float64, len(w.u))
	for i, miss := range w.misses {
		working[i] = w.logV[i] + min(mostRatio, w.u[i]*miss/variance) - 1
	}
	if w.noise == nil {
		t := *w.table
		t.y, t.weights = working, nil
		settings := bridge.Settings{Workers: w.settings.Workers, Noise: evidence.Noise{Var: dispersion}}
		w.noise, w.noiseSolution, err = regress(team, &t, w.noiseTerms, settings, true)
	} else {
		w.noiseSolution, err = w.noise.solve(team, working, nil, w.noiseSolution)
	}
	if err != nil {
		return err
	}
	w.noise.eachMean(w.noiseSolution, 0, len(w.logV), func(i int, mean float64) { w.logV[i] = mean })
	w.Level = stat.Mean(w.logV, nil)
	floats.AddConst(-w.Level, w.logV)
	w.Low, w.High = floats.Min(w.logV), floats.Max(w.logV)
	return nil
}

func (w *reweighing) model(team *parallel.Team) (m *noiseModel, err error) {
	m = &noiseModel{noiseFigures: w.noiseFigures}
	for i, u := range w.u {
		if u < discounted {
			if w.rows != nil {
				i = w.rows[i]
			}
			m.Discounts = append(m.Discounts, discount{i, u})
		}
	}
	slices.SortStableFunc(m.Discounts, func(a, b discount) int { return cmp.Compare(a.Weight, b.Weight) })
	if w.noise != nil {
		m.logVariance, err = w.noise.predictor(team, w.noiseSolution)
	}
	return m, err
}
