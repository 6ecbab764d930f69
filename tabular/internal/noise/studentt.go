package noise

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// Student-t noise is learned by EM. With q the expected squared error of a row over
// the noise's squared scale, its weight is discounted by u = (ν + 1)/(ν + q).

// leastNu keeps the variance of a prediction finite.
const leastNu = 2.1

// A Discount is a training row that counted for less than half.
type Discount struct {
	Row    int
	Weight float64
}

// StudentT returns the learner of Student-t noise.
func StudentT(y, weights []float64) Scalable {
	return &studentTLearner{normalLearner: newNormalLearner(y, weights), u: slices.Repeat([]float64{1}, len(y))}
}

type studentTLearner struct {
	*normalLearner
	nu float64
	u  []float64
}

func (t *studentTLearner) Working(i int) (response, weight float64) {
	return t.y[i], t.weights[i] * t.u[i]
}

func (t *studentTLearner) Update(team *parallel.Team, latest *regression.Fit) (change float64, err error) {
	_, settled, err := t.squares(team, latest)
	return changeOf(settled), err
}

func (t *studentTLearner) squares(team *parallel.Team, latest *regression.Fit) (squares []float64, settled bool, err error) {
	const (
		leastSlack    = 1e-4   // a row that decides its own fit shows nothing of the tails
		leastU        = 1e-200 // so that the row is still counted
		settledChange = 1e-2   // the share of itself by which no u moves; that takes 5 to 30 rounds
	)
	noiseVar := latest.NoiseVar()
	squares, leftOut := make([]float64, len(t.y)), make([]float64, len(t.y))
	if err = latest.EachResidual(team, func(i int, residual, variance float64) {
		square, latent := residual*residual*t.weights[i], variance*t.weights[i]
		squares[i], leftOut[i] = square+latent*noiseVar, math.NaN()
		if slack := 1 - t.u[i]*latent; slack > leastSlack {
			leftOut[i] = square / (slack * (slack + latent))
		}
	}); err != nil {
		return nil, false, err
	}
	noiseVar = t.learnTails(squares, leftOut, noiseVar, latest.Noise.IsIntegrated())
	settled = true
	for i, square := range squares {
		u := max(leastU, (t.nu+1)/(t.nu+square/noiseVar))
		settled = settled && math.Abs(u-t.u[i]) < settledChange*max(u, t.u[i])
		t.u[i], squares[i] = u, u*square/noiseVar
	}
	return squares, settled, nil
}

// learnTails learns ν from the squared leave-one-out residuals. It returns the
// squared scale, which it also learns if that is free.
func (t *studentTLearner) learnTails(squares, leftOut []float64, noiseVar float64, free bool) float64 {
	// The scale would creep down round by round after gross outliers; these steps cost no fit.
	const steps = 3
	for step := 1; ; step++ {
		t.nu = likeliestNu(leftOut, noiseVar)
		if !free || step == steps {
			return noiseVar
		}
		var weighted, total float64
		for _, square := range squares {
			u := (t.nu + 1) / (t.nu + square/noiseVar)
			weighted += u * square
			total += u
		}
		noiseVar = weighted / total
	}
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

func (t *studentTLearner) Finish(_ *parallel.Team, p *Parameters) {
	p.Nu = t.nu
	for i, u := range t.u {
		if u < 0.5 {
			p.Discounts = append(p.Discounts, Discount{i, u})
		}
	}
	slices.SortStableFunc(p.Discounts, func(a, b Discount) int { return cmp.Compare(a.Weight, b.Weight) })
}
