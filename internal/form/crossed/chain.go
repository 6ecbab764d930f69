package crossed

import (
	"math"
	"slices"
)

// The prior of a chain is that of its innovations, (xₜ − φ·xₜ₋₁)/q, which are independent with the precision λ.

// A step is φ and q at one state. Each has its derivative in the log of the time constant.
type step struct{ carry, stdDev, byCarry, byStdDev float64 }

// steps returns the step into each state. A walk starts one usual step before its first.
func (c *Chain) steps(timeConstant float64) []step {
	steps := make([]step, len(c.Times))
	steps[0].stdDev = 1
	if c.Kind == Walk {
		steps[0].stdDev = math.Sqrt(c.usualGap())
	}
	for t := 1; t < len(steps); t++ {
		gap := c.Times[t] - c.Times[t-1]
		if c.Kind == Walk {
			steps[t] = step{carry: 1, stdDev: math.Sqrt(gap)}
			continue
		}
		ratio := gap / timeConstant
		carry, stdDev := math.Exp(-ratio), math.Sqrt(-math.Expm1(-2*ratio))
		steps[t] = step{carry, stdDev, carry * ratio, -carry * carry * ratio / stdDev}
	}
	return steps
}

func (c *Chain) span() float64     { return c.Times[len(c.Times)-1] - c.Times[0] }
func (c *Chain) usualGap() float64 { return c.span() / float64(len(c.Times)-1) }

// weights returns the multiples of a state and of the one before that make its innovation.
func (s step) weights() (own, before float64) { return 1 / s.stdDev, -s.carry / s.stdDev }

// slopes returns the derivatives of those in the log of the time constant.
func (s step) slopes() (own, before float64) {
	own = -s.byStdDev / (s.stdDev * s.stdDev)
	return own, -s.carry*own - s.byCarry/s.stdDev
}

// A Prior is the precision of the columns, over that of the noise.
type Prior struct {
	// Penalties has the λ of each column, which is 0 if it is flat.
	Penalties []float64
	// TimeConstants has an entry for each chain, which a walk does not read.
	TimeConstants []float64
}

// addPrior adds the prior's precision to S, and returns its log determinant.
func (l *Layout) addPrior(s envelope, p Prior) (logDet float64) {
	isState := l.states()
	for i, j := range l.Sparse {
		logDet += math.Log(p.Penalties[j])
		if !isState[i] {
			*s.at(i, i) += p.Penalties[j]
		}
	}
	for k, c := range l.Chains {
		steps, penalty := c.steps(p.TimeConstants[k]), p.Penalties[l.Sparse[c.Starts[0]]]
		for _, step := range steps {
			logDet -= 2 * float64(len(c.Starts)) * math.Log(step.stdDev)
		}
		c.eachState(func(i, t int) {
			own, before := steps[t].weights()
			*s.at(i, i) += penalty * own * own
			if t > 0 {
				*s.at(i, i-c.Stride) += penalty * own * before
				*s.at(i-c.Stride, i-c.Stride) += penalty * before * before
			}
		})
	}
	return logDet
}

// states reports for each index of S whether it is the state of a chain.
func (l *Layout) states() []bool {
	isState := make([]bool, len(l.Sparse))
	for _, c := range l.Chains {
		c.eachState(func(i, _ int) { isState[i] = true })
	}
	return isState
}

// FirstStates returns the first column of each chain.
func (l *Layout) FirstStates() (columns []int) {
	for _, c := range l.Chains {
		columns = append(columns, l.Sparse[c.Starts[0]])
	}
	return columns
}

// TimeConstant returns that of the chain whose first state is column j.
func (s *Stored) TimeConstant(j int) float64 {
	return s.TimeConstants[slices.Index(s.FirstStates(), j)]
}

// longestConstant returns the greatest time constant of a deviation that is to pass. A long series, or many of them, can tell a slower one from a walk.
func (c *Chain) longestConstant() float64 {
	const manyTimes, manyStates, ofFew, ofMany = 150, 1000, 8, 4
	if len(c.Times) > manyTimes || len(c.Starts)*len(c.Times) > manyStates {
		return c.span() / ofMany
	}
	return c.span() / ofFew
}
