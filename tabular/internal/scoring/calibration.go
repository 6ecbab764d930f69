package scoring

import "math"

// A Step is the probability of a value below a target, and of one at most that target.
type Step struct{ From, To float64 }

// StepAt returns the step of d's CDF at y. It has a height only at a point mass.
func StepAt(d Dist, y float64) Step {
	to := min(d.CDF(y), 1) // A sum of probabilities may round to more.
	return Step{min(d.CDF(justBelow(y)), to), to}
}

// Miscalibration returns the widest gap between a level and the share of targets under their quantiles
// of that level, in steps of 0.001. A target counts by the share of its step that lies under the level,
// which is the non-randomised probability integral transform (PIT).
func Miscalibration(steps []Step) float64 {
	const levels = 1000
	var partly, reached [levels + 1]float64
	for _, s := range steps {
		k := int(math.Ceil(s.From * levels))
		for ; s.From < s.To && float64(k)/levels < s.To; k++ {
			partly[k] += max(0, float64(k)/levels-s.From) / (s.To - s.From)
		}
		reached[k]++
	}
	var widest float64
	wholly := reached[0]
	for k := 1; k < levels; k++ {
		wholly += reached[k]
		share := (wholly + partly[k]) / float64(len(steps))
		widest = max(widest, math.Abs(share-float64(k)/levels))
	}
	return widest
}
