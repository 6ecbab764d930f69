package crossed

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Light returns p for prediction, in less room. A variance needs fewer digits than a mean, so large matrices keep those of a float32.
// It rounds them in place, since a copy could take hundreds of megabytes.
func (p Posterior) Light() *Posterior {
	const large = 1 << 14 // values
	light := p.thinned()
	if len(light.Whitener.Data.Hi) > large {
		round(light.Whitener.Data.Hi)
	}
	if len(light.regression.values) > large && light.Dense() > width {
		round(light.regression.values)
	}
	return light
}

// round leaves values the digits of a float32, unless they lie beyond its range.
func round(values []float64) {
	const least, most = 1e-25, 1e25
	if size := floats.Norm(values, math.Inf(1)); size < least || size > most {
		return
	}
	for k, v := range values {
		values[k] = float64(float32(v))
	}
}

// thinned lets long chains keep the rows of G of only some states, among them the last, from which
// forecasts start. A state between them reads the next that is kept, which adds a little to its variance.
func (p Posterior) thinned() *Posterior {
	const mostValues = 1 << 17
	states := 0
	for _, c := range p.Chains {
		states += len(c.Starts) * len(c.Times)
	}
	every := (states*p.Dense() + mostValues - 1) / mostValues
	if every <= 1 || p.RowOf != nil {
		return &p
	}
	p.RowOf = make([]int, len(p.Sparse))
	for i := range p.RowOf {
		p.RowOf[i] = i
	}
	for _, c := range p.Chains {
		c.eachState(func(i, t int) { p.RowOf[i] = i + (len(c.Times)-1-t)%every*c.Stride })
	}
	var kept []float64
	rows := make([]int, len(p.RowOf))
	for i, source := range p.RowOf {
		if source == i {
			rows[i] = len(kept) / p.Dense()
			kept = append(kept, p.regression.row(i)...)
		}
	}
	for i, source := range p.RowOf {
		p.RowOf[i] = rows[source]
	}
	p.regression = block{values: kept, cols: p.Dense(), stride: p.Dense()}
	return &p
}
