package ard

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
)

// feature is one feature's effect on the evidence, in the terms of the package comment.
type feature struct {
	*Problem
	index, place int
	s, t, e      float64
	rest         float64 // the misfit that it cannot touch, with the noise prior's
}

func (c *greedy) feature(index, place int, s, t float64, e dd.Float) feature {
	rest := c.misfit().Sub(e.Div(dd.Sum(1, t))).Hi
	return feature{c.Problem, index, place, s, t, e.Hi, max(0, rest) + 2*c.Noise.B}
}

// optimum returns the best t, which is not positive if the feature is useless.
func (f *feature) optimum() float64 {
	variance := f.Noise.Var
	if f.Noise.IsIntegrated() {
		variance = f.rest / max(0, f.Noise.DoF(f.FreeRows)-1)
	}
	return min(f.e/variance-1, maxSignal*(f.s/f.Squares.Hi[f.index]))
}

func (f *feature) moveTo(t float64) step {
	left, newLeft := f.e/(1+f.t), f.e/(1+t)
	growth := left * ((f.t - t) / (1 + t)) // of the misfit
	loss := logRatio(1+t, 1+f.t, t-f.t)
	if f.Noise.IsIntegrated() {
		loss += f.Noise.DoF(f.FreeRows) * logRatio(f.rest+newLeft, f.rest+left, growth)
	} else {
		loss += growth / f.Noise.Var
	}
	return step{index: f.index, place: f.place, invVariance: f.s / t, evidence: -loss / 2}
}

// logRatio returns log(a/b) given a − b too, with all its digits when a is near b.
func logRatio(a, b, difference float64) float64 {
	if math.Abs(difference) < b/2 {
		return math.Log1p(difference / b)
	}
	return math.Log(a / b)
}
