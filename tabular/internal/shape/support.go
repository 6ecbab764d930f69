package shape

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Support is the values that a target can take. A side without a bound has the furthest float64.
type Support struct {
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Whole bool    `json:"whole"`
	// Floor is the least that a mean lies above Low, unless the noise is smaller. A fit can fall below a bound, and a mean cannot.
	Floor float64 `json:"floor"`
}

func (b Support) hasLow() bool { return b.Low > -math.MaxFloat64 }

// supportOf reads the bounds off all the training targets, and counts those at the low one. A least or greatest
// value is a bound only if rows pile up there, since a target that grows must not be held to its past.
func supportOf(y []float64, isLog bool) (b Support, atLow int) {
	const leastShare, leastRows, leastMissing = 0.01, 10, 20
	b = Support{Low: -math.MaxFloat64, High: math.MaxFloat64}
	b.Whole = !slices.ContainsFunc(y, func(v float64) bool { return v != math.Floor(v) || math.Abs(v) > 1<<50 })
	count := func(value float64) int { return floats.Count(func(v float64) bool { return v == value }, y) }
	pilesUp := func(edge, inward float64) bool {
		next := inward * math.Inf(1)
		for _, v := range y {
			if v != edge && inward*v < inward*next {
				next = v
			}
		}
		rows := float64(count(edge))
		missing := rows * rows / float64(max(1, count(next))) // from the value beyond, were the rows only thinning out
		return rows > leastShare*float64(len(y)) && rows >= leastRows && missing > leastMissing
	}
	switch least := floats.Min(y); {
	case !isLog && pilesUp(least, 1):
		b.Low = least
	case least >= 0:
		b.Low = 0
	}
	if most := floats.Max(y); !isLog && pilesUp(most, -1) {
		b.High = most
	}
	return b, count(b.Low)
}

// hold returns a mean that is within the bounds, given the standard deviation of the row.
func (b Support) hold(mean, stdDev float64) float64 {
	const share = 0.002
	return min(b.High-min(share*stdDev, (b.High-b.Low)/4), max(mean, b.Low+min(b.Floor, stdDev/2)))
}
