package family

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/outcome"
)

type binomialTotal struct {
	dispersion       float64
	trials, variance float64
	ofRows           float64 // the variance that the rows' own effects add
}

func (t *binomialTotal) Add(_ blr.Dist, r Row, l Linearisation) {
	t.trials += r.Size
	t.variance += l.Slope
	t.ofRows += l.Slope * l.Slope * t.dispersion
}

func (t *binomialTotal) Outcome(linear blr.Dist, remainder float64) outcome.Dist {
	// Unequal rates vary less than their mean rate would, and fewer trials at a higher one match that.
	const room = 5 // the standard deviations that are left above the mean
	mean, trials := linear.Mean, t.trials
	whole := model.Hypot(linear.Scale, remainder)
	if squares := mean - t.variance; squares > 0 {
		matched := (mean*mean + whole*whole) / squares
		trials = min(trials, math.Ceil(max(matched, mean+room*math.Sqrt(whole*whole+t.variance))))
	}
	const tiny = 0x1p-53
	rate := min(max(mean/trials, math.SmallestNonzeroFloat64), 1-tiny)
	eta := matchLogistic(rate, linear.Scale/trials, func(float64) float64 { return 0 })
	if wider := matchLogistic(rate, whole/trials, secondOrder); wider.Scale > eta.Scale {
		eta = wider
	}
	if t.ofRows == 0 {
		return outcome.Binomial(eta, trials)
	}
	eta.Scale *= widening(linear.DoF)
	all := matchLogistic(rate, math.Hypot(whole*widening(linear.DoF), math.Sqrt(t.ofRows))/trials, secondOrder)
	eta.Mean = all.Mean
	return outcome.Overdispersed(eta, trials, max(0, all.Scale*all.Scale-eta.Scale*eta.Scale))
}

// matchLogistic returns the normal log odds of a rate with the given mean and standard
// deviation, the latter by the linearisation and the given remainder.
func matchLogistic(rate, stdDev float64, remainder func(v float64) float64) blr.Dist {
	const mostSteps, tolerance, mostScale = 100, 1e-9, 30
	if rate > 0.5 { // the rarer side keeps its digits
		eta := matchLogistic(1-rate, stdDev, remainder)
		eta.Mean = -eta.Mean
		return eta
	}
	logit := func(p float64) float64 { return math.Log(p) - math.Log1p(-p) }
	eta := blr.Dist{Mean: logit(rate), Scale: min(1, stdDev/rate/(1-rate))}
	for step := range 2 * mostSteps {
		l := lineariseLogistic(eta, 1)
		if !(l.Slope > 0) {
			break
		}
		miss, ratio := logit(rate)-logit(l.Mean), 1.0
		if eta.Scale > 0 && step < mostSteps { // the last steps are for the mean alone
			ratio = stdDev / rate / math.Hypot(l.Slope/l.Mean*eta.Scale, l.Curvature/l.Mean*math.Sqrt(remainder(eta.Scale*eta.Scale)))
		}
		if math.Abs(miss) < tolerance && math.Abs(ratio-1) < tolerance {
			break
		}
		eta.Mean += miss * (1 - l.Mean) * (l.Mean / l.Slope)
		eta.Scale = min(eta.Scale*min(ratio, 1.5), mostScale)
	}
	return eta
}
