package likelihood

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/outcome"
)

// A Total gathers the noise of some new targets, of any kind but [Plain]. Their sum is
// taken for one target of the same kind, with the same mean and variance.
type Total struct {
	Family *Family

	trials, binomialVar float64
	// The root of the sum of each expected target's mean square, times its noise's relative variance.
	noiseStdDev float64
	// The rows' noise, each in proportion to that mean square, for its tails.
	noise     Noise
	unbounded bool // a row has weight 0
}

// Add counts a row.
func (t *Total) Add(eta blr.Dist, r Row, l Linearisation) {
	f, relative := t.Family, t.Family.Dispersion
	switch f.Kind {
	case Binomial:
		t.trials, t.binomialVar = t.trials+r.Size, t.binomialVar+l.Slope
		return
	case Positive:
		// A log-t has no variance, so it gets that of the log-normal with the same mean and median.
		relative = math.Expm1(2 * (f.NoiseShift(r) + max(0, f.LogSmearing)))
		t.noise, t.unbounded = t.noise.Plus(r.Noise), t.unbounded || math.IsInf(r.Noise.variance, 1)
	}
	t.noiseStdDev = model.Hypot(t.noiseStdDev, l.Mean*math.Sqrt(relative*math.Exp(f.capped(eta.Scale))))
}

// Outcome returns the distribution of the sum. linear is that of its linearised expected
// value, and remainder is the standard deviation of what the levels' own effects add to it.
func (t *Total) Outcome(linear blr.Dist, remainder float64) outcome.Dist {
	f, mean, whole := t.Family, linear.Mean, model.Hypot(linear.Scale, remainder)
	if f.Kind == Binomial {
		return t.binomial(mean, linear.Scale, whole)
	}
	// What all the rows share is normal on the link's scale as it stands; what they do not needs its variance matched.
	scale := max(linear.Scale/mean, math.Sqrt(math.Log1p(whole/mean*whole/mean)))
	eta := blr.Dist{Mean: math.Log(mean) - f.capped(scale)/2, Scale: scale}
	relative := t.noiseStdDev / mean * t.noiseStdDev / mean / math.Exp(f.capped(scale))
	if f.Kind == Counts {
		return outcome.Counts(eta, relative, f.MaxVariance)
	}
	eta.DoF = linear.DoF
	noise := math.Log1p(relative)
	logTotal := Noise{1, t.noise.uncertainty / t.noise.variance, t.noise.nu}.AddTo(eta, noise).Dist
	if logTotal.Mean -= noise / 2; t.unbounded {
		logTotal.Scale = math.Inf(1)
	}
	return outcome.Positive(logTotal, eta, mean)
}

// binomial returns the sum of successes whose expected value has the given mean, and
// standard deviations with and without its remainder.
func (t *Total) binomial(mean, linear, whole float64) outcome.Dist {
	// Unequal rates vary less than their mean rate would, and fewer trials at a higher one match that.
	const room = 5 // the standard deviations that are left above the mean
	trials := t.trials
	if squares := mean - t.binomialVar; squares > 0 {
		matched := (mean*mean + whole*whole) / squares
		trials = min(trials, math.Ceil(max(matched, mean+room*math.Sqrt(whole*whole+t.binomialVar))))
	}
	const tiny = 0x1p-53
	rate := min(max(mean/trials, math.SmallestNonzeroFloat64), 1-tiny)
	eta := matchLogistic(rate, linear/trials, func(float64) float64 { return 0 })
	if wider := matchLogistic(rate, whole/trials, t.Family.Remainder); wider.Scale > eta.Scale {
		eta = wider
	}
	return outcome.Binomial(eta, trials)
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
