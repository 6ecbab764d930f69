package blr

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/linalg"
)

// Every solve estimates its own relative error. The estimates are bounds to
// first order, and usually several times the truth.
const (
	// Above climbError, float64 gives way to double-double.
	climbError = 4e-9
	// Above refuseError, double-double gives way to ErrSingular.
	refuseError = 1e-8
	// A perfect fit drives λ to its lower bound, where dependent columns cost
	// the scales some digits. Those scales are next to 0, and the means are refined.
	perfectFitError = 1e-3
	// Up to this loss, predictions in float64 keep 13 digits of a double-double fit.
	float64Loss = 1e6
)

// penaltyError is what a learned λ aims for, by the precision of the sums.
var penaltyError = [...]float64{linalg.Float64: 2e-9, linalg.Extended: 1e-12}

// refinedError is what rereading the data aims for, by the precision of the factor.
var refinedError = [...]float64{linalg.Float64: climbError, linalg.Extended: 1e-16}

// rung is one way to solve a problem.
type rung struct {
	form      Form
	precision linalg.Precision
}

// maxFallbackFeatures bounds the problems that try the primal form when the
// dual has failed, to a few seconds' work.
const maxFallbackFeatures = 2000

// ladder lists the ways to solve p, the cheapest first.
func (p *problem) ladder() []rung {
	form, rungs := p.chooseForm(), make([]rung, 0, 3)
	for _, precision := range linalg.Precisions(p.flops(form) + p.addedFlops) {
		rungs = append(rungs, rung{form, precision})
	}
	// Columns in vastly different units swamp each other in XXᵀ, but not in XᵀX.
	if form == Dual && p.form == Auto && p.features <= maxFallbackFeatures {
		rungs = append(rungs, rung{Primal, linalg.Extended})
	}
	return rungs
}

// flops returns the cost of a fit in float64: a Gram matrix and its factors.
func (p *problem) flops(form Form) float64 {
	order, length := p.features+p.targets+1, 0
	if form == Dual {
		order, length = int(p.count), p.features
	} else if p.data != nil {
		length = p.data.X.Rows
	}
	return linalg.GramFlops(order, length+order, linalg.Float64)
}

// accumulate makes the first pass over the data.
func (r rung) accumulate(p *problem) (system, error) {
	if p.isUnderdetermined() {
		return nil, p.blame(check.Errorf(ErrSingular, "%v rows cannot determine %v parameters; add rows, or give the coefficients a prior",
			p.count, p.count-p.freeRows()))
	}
	p.team.Expect(p.flops(r.form) * r.precision.Cost())
	if r.form == Dual {
		return newDualSystem(p, r.precision)
	}
	return newPrimalSystem(p, r.precision)
}

// accuracy is what a solve must reach, or else fail with ErrSingular.
type accuracy struct {
	tolerance float64
	// fromSums forbids a second pass over the data to repair the answer.
	fromSums bool
}

func (r rung) accuracy(h hyper) accuracy {
	switch {
	case r.precision == linalg.Float64:
		return accuracy{tolerance: climbError}
	case h.exact:
		return accuracy{tolerance: perfectFitError}
	}
	return accuracy{tolerance: refuseError}
}

// predictionPrecision returns what a factor in precision p needs for its products.
func predictionPrecision(p linalg.Precision, loss float64) linalg.Precision {
	if loss <= float64Loss {
		return linalg.Float64
	}
	return p
}
