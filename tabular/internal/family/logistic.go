package family

import "math"

// A logisticRow has the log likelihood yt − n·log(1 + eᵗ), up to a constant, where t = η + shift:
//
//	Binomial   shift = 0                  n = trials
//	Counts     shift = log(α·exposure)    n = y + 1/α
type logisticRow struct {
	Observation
	shift, n float64
}

// derivatives returns the expected slope of the log likelihood over Normal(m, v), and minus its expected curvature.
func (r logisticRow) derivatives(m, v float64) (slope, weight float64) {
	// A row far from its fit has next to no curvature, and its working response would have no bound.
	const furthest, leastWeight = 1e6, 1e-100
	t := m + r.shift
	p, bend := logisticMoments(-math.Abs(t), v)
	slope = r.Y - r.n*p
	if t > 0 {
		slope = r.n*p - (r.n - r.Y)
	}
	return r.Weight * slope, r.Weight * max(r.n*bend, math.Abs(slope)/furthest, leastWeight)
}

// absorb returns the working response and weight of a row, given the normal
// distribution of its linear predictor without it.
func (r logisticRow) absorb(mean, variance float64) (response, weight float64) {
	const mostSteps, settled, longestStep = 100, 1e-8, 2
	m, v := mean, min(variance, 1)
	share := 1.0
	var slope, before float64
	for range mostSteps {
		slope, weight = r.derivatives(m, v)
		response = m + slope/weight
		next := variance / (1 + weight*variance)
		move := (slope*variance - (m - mean)) / (1 + weight*variance)
		if move*move <= settled*settled*next && math.Abs(next-v) <= settled*next {
			break
		}
		if move*before < 0 && math.Abs(move) > math.Abs(before)/2 { // It swings to and fro.
			share *= 0.7
		}
		before = move
		reach := longestStep + math.Sqrt(v)
		m += share * max(-reach, min(reach, move))
		v += share * (next - v)
	}
	return response, weight
}

// expectedLogProb returns the mean of the log likelihood over Normal(m, v), at weight 1 and without its constant.
func (r logisticRow) expectedLogProb(m, v float64) float64 {
	return r.Y*(m+r.shift) - r.n*meanSoftplus(m+r.shift, v)
}

func logGamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

func isCount(y float64) bool { return y >= 0 && y == math.Floor(y) }

// unfold returns y/n of the logistic rows that have a working response where t is Normal(m, v), and the curvature for each unit of n.
func unfold(residual, m, v float64) (share, bend float64) {
	p, bend := logisticMoments(-math.Abs(m), v)
	if m > 0 {
		p = 1 - p
	}
	return min(1, max(0, p+residual*bend)), bend
}
