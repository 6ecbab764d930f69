package crossed

import (
	"math"
	"slices"
)

// The prior of each variance has the scale of the noise. Chains can leave next to no noise, and would so hold every other
// variance at 0. So the noise that counts is that of one step: the rows' own, and the innovations of the other chains.

// hyperprior returns the log prior of the parameters, its gradient, and its curvature along each.
func (s *search) hyperprior(theta []float64) (logProb float64, slopes, bends []float64) {
	slopes, bends = make([]float64, s.count), make([]float64, s.count)
	if s.MaxEvidence {
		return 0, slopes, bends
	}
	for k := s.variances; k < s.count; k++ {
		offset := theta[k] - s.centres[k]
		bends[k] = 1 / (s.reaches[k] * s.reaches[k])
		slopes[k] = -bends[k] * offset
		logProb += slopes[k] * offset / 2
	}
	innovations := s.innovations(theta)
	for g, k := range s.ofGroup {
		if k < 0 {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(innovations), func(in innovation) bool { return in.scale == k || slices.Contains(s.Rivals, g) })
		noise := 1.0
		for _, in := range others {
			noise += in.variance
		}
		offset := theta[k] - s.centres[k] + math.Log(noise)
		share := 1 / (1 + math.Exp(-offset))
		logProb += offset/2 - math.Log1p(math.Exp(offset))
		slopes[k] += 0.5 - share
		bends[k] = share * (1 - share)
		for _, in := range others {
			pull := (0.5 - share) * in.variance / noise
			slopes[in.scale] -= pull
			if in.constant >= 0 {
				slopes[in.constant] += pull * in.byConstant
			}
		}
	}
	return logProb, slopes, bends
}

// An innovation is what a chain adds in its usual step, over the noise of a row.
type innovation struct {
	scale, constant int // its parameters
	variance        float64
	byConstant      float64 // the derivative of its log in that of the time constant
}

func (s *search) innovations(theta []float64) (all []innovation) {
	for index, c := range s.Chains {
		in := innovation{scale: s.ofGroup[s.Groups[s.Sparse[c.Starts[0]]]], constant: s.ofChain[index], variance: c.usualGap()}
		if in.scale < 0 {
			continue
		}
		if in.constant >= 0 {
			ratio := 2 * c.usualGap() / math.Exp(theta[in.constant])
			in.variance, in.byConstant = -math.Expm1(-ratio), -ratio/math.Expm1(ratio)
		}
		weight := s.sums.count.Weight.Hi / max(s.sums.count.N, float64(len(c.Starts)*len(c.Times)))
		in.variance *= weight / math.Exp(theta[in.scale])
		all = append(all, in)
	}
	return all
}
