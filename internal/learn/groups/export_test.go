package groups

import "gonum.org/v1/gonum/mat"

// Expand returns the objective at ρ, its gradient, and minus its Hessian.
func (p *Problem) Expand(logRatios []float64) (value float64, gradient []float64, curvature *mat.SymDense) {
	p.latest = Peak{} // as Derivatives uses up a factorisation
	here := p.at(logRatios)
	q := p.expand(&here)
	return here.value, q.gradient, q.curvature
}
