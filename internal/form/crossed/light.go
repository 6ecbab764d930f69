package crossed

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
)

// Light returns p for prediction, in less room. A variance needs fewer digits than a mean, so large matrices keep those of a float32.
func (p Posterior) Light() *Posterior {
	const large = 1 << 14 // values
	light := p.thinned()
	if len(light.Whitener.Data.Hi) > large {
		light.Whitener.Data = linalg.Floats(rounded(light.Whitener.Data.Hi))
	}
	if len(light.regression.values) > large && light.Dense() > width {
		light.regression.values = rounded(light.regression.values)
	}
	return light
}

// rounded returns values with the digits of a float32, unless they lie beyond its range.
func rounded(values []float64) []float64 {
	const least, most = 1e-25, 1e25
	if size := floats.Norm(values, math.Inf(1)); size < least || size > most {
		return values
	}
	singles := make([]float64, len(values))
	for k, v := range values {
		singles[k] = float64(float32(v))
	}
	return singles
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
