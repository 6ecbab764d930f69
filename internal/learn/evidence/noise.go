// Package evidence computes the marginal likelihood of a regression, and finds
// the penalty λ that maximises it.
//
// With n = N − F rows left after the flat-prior parameters, the data enter only
// through log det(I + SG/λ) and the least misfit Q:
//
//	log p(y) = constant − ½·log det(I + SG/λ) + Noise.LogLikelihood(n, Q)
package evidence

import (
	"math"

	"github.com/blr/blr/internal/num/studentt"
)

// Noise is what is known of the noise variance σn². It is Var if that is not 0,
// else λ·PriorVar if that is not 0, and else distributed as InvGamma(A, B).
type Noise struct {
	Var, PriorVar float64
	A, B          float64
}

// At returns the noise once λ is settled, which no longer depends on PriorVar.
func (n Noise) At(penalty float64) Noise {
	if n.Var == 0 && n.PriorVar > 0 {
		return Noise{Var: penalty * n.PriorVar}
	}
	return Noise{Var: n.Var, A: n.A, B: n.B}
}

// IsIntegrated reports whether σn² is integrated out.
func (n Noise) IsIntegrated() bool { return n.Var == 0 && n.PriorVar == 0 }

// DoF returns ν for an integrated noise, and otherwise 0.
func (n Noise) DoF(freeRows float64) float64 {
	if n.IsIntegrated() {
		return freeRows + 2*n.A
	}
	return 0
}

// Variance returns σn², or the s² that stands for it.
func (n Noise) Variance(freeRows, misfit float64) float64 {
	if n.IsIntegrated() {
		return (misfit + 2*n.B) / n.DoF(freeRows)
	}
	return n.Var
}

// MisfitScale returns the size against which an error in the misfit counts.
func (n Noise) MisfitScale(freeRows, misfit float64) float64 {
	return misfit + 2*n.B + max(1, freeRows)*n.Var
}

// zeroMisfit stands for the misfit of a perfect fit, whose evidence is
// unbounded. A finite number can still be compared, and written as JSON.
const zeroMisfit = 1e-300

// LogLikelihood returns the log of (2πσn²)^(−rows/2)·exp(−misfit/2σn²), or of
// its average over σn².
func (n Noise) LogLikelihood(freeRows, misfit float64) float64 {
	half := freeRows / 2
	if !n.IsIntegrated() {
		return -half*(math.Log(2*math.Pi)+studentt.Log(n.Var)) - misfit/(2*n.Var)
	}
	logRate := math.Log(max(n.B+misfit/2, zeroMisfit))
	common := -half * (math.Log(2*math.Pi) + logRate)
	if n.A == 0 || n.B == 0 {
		logGamma, _ := math.Lgamma(n.A + half)
		return common + logGamma - n.A*logRate
	}
	// As ratios, because a firm prior has huge terms that nearly cancel.
	growth := logRate - studentt.Log(n.B)
	if misfit < n.B {
		growth = math.Log1p(misfit / (2 * n.B))
	}
	return common + studentt.LogGammaRatio(n.A, half) - n.A*growth
}
