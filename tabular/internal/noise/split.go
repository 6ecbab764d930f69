package noise

import (
	"math"
	"slices"
)

// A heldOut is a training row's error, had it been left out. All is in units of the fit's noise variance.
type heldOut struct {
	Square  float64 // of the error
	Latent  float64 // the variance of the fit, and of its filled gaps
	Noise   Noise
	Missing []int // the inputs that the row lacks
}

// split returns the share of the fit's noise variance that a complete row has, and
// the extra variance for each missing input, which is shrunk towards a guess. It
// maximises the likelihood of the errors by multiplicative steps, which keep all positive.
// Student-t noise gets its ν anew, since the fit took the rows that lack an input for tails.
func split(rows []heldOut, guesses []float64, isShareKnown bool) (share float64, extras []float64, nu float64) {
	const (
		steps      = 40
		stepsPerNu = 4
		guessRows  = 3   // what a guess counts for
		sharePull  = 0.5 // towards 1, from a normal prior of deviation 2 on its log
	)
	var meanVariance float64
	counts := make([]int, len(guesses))
	for _, r := range rows {
		meanVariance += r.Noise.variance / float64(len(rows))
		for _, j := range r.Missing {
			counts[j]++
		}
	}
	share, extras = 1, slices.Clone(guesses)
	if len(rows) == 0 || slices.Max(counts) == 0 {
		return share, extras, 0
	}
	for j, count := range counts {
		if count > 0 {
			extras[j] += meanVariance / 10 // as no step could leave 0
		}
	}
	seen, expected := make([]float64, len(guesses)), make([]float64, len(guesses))
	nu = rows[0].Noise.nu
	squares := make([]float64, len(rows))
	for step := range steps {
		for j, guess := range guesses {
			total := share*meanVariance + extras[j]
			seen[j], expected[j] = guessRows*(share*meanVariance+guess)/total/total, guessRows/total
		}
		shareSeen, shareExpected := (1+sharePull*max(0, -math.Log(share)))/share, (1+sharePull*max(0, math.Log(share)))/share
		for i, r := range rows {
			total := share*r.Noise.variance + r.Latent
			for _, j := range r.Missing {
				total += extras[j]
			}
			q := r.Square / total
			if squares[i] = q; nu > 0 {
				q *= (nu + 1) / (nu + q)
			}
			shareSeen, shareExpected = shareSeen+q*r.Noise.variance/total, shareExpected+r.Noise.variance/total
			for _, j := range r.Missing {
				seen[j], expected[j] = seen[j]+q/total, expected[j]+1/total
			}
		}
		if nu > 0 && step%stepsPerNu == stepsPerNu/2 {
			nu = likeliestNu(squares, 1)
		}
		if !isShareKnown {
			share *= shareSeen / shareExpected
		}
		for j, count := range counts {
			if count > 0 {
				extras[j] *= seen[j] / expected[j]
			}
		}
	}
	return share, extras, nu
}
