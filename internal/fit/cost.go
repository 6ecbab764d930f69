package fit

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/linalg"
)

// The work of a fit, for choosing where it starts and for reporting its progress.

// firstShare is the share of the progress that float64 gets. The rest is kept
// for double-double, which takes ten times as long and cannot be foreseen.
const firstShare = 0.8

// share returns the share of the remaining progress that r gets.
func (r rung) share() float64 {
	if r.precision == linalg.Float64 {
		return firstShare
	}
	return 1
}

// order returns the size of the matrix that a form factorises.
func order(data *form.Data, kind form.Kind) float64 {
	if kind == form.DualForm {
		return data.N
	}
	return float64(data.Features)
}

// gramFlops returns the cost in float64 of a Gram matrix and its factors.
func gramFlops(data *form.Data, kind form.Kind) float64 {
	n, length := data.Features+data.Targets+1, 0
	if kind == form.DualForm {
		n, length = int(data.N), data.Features
	} else if data.Rows != nil {
		length = data.Rows.X.Rows
	}
	return linalg.GramFlops(n, length+n, linalg.Float64)
}

// reductionFlops returns the cost in float64 of a spectrum, which is bound by the caches.
func reductionFlops(data *form.Data, kind form.Kind) float64 {
	return 3 * math.Pow(order(data, kind), 3)
}

// targetFlops returns the cost of the passes over a matrix that each target makes.
func (r rung) targetFlops(data *form.Data) float64 {
	const flopsPerEntry = 20 // bound by memory
	if data.Rows != nil && data.Rows.X.Sparse != nil {
		return flopsPerEntry * float64(data.Features)
	}
	return flopsPerEntry * order(data, r.kind) * float64(data.Features) * r.precision.Cost()
}

// flops returns the whole cost of r.
func (r rung) flops(data *form.Data, spec *form.Spec) float64 {
	if b := spec.Blocks; r.kind == form.NestedForm {
		const steps = 30
		full, others := float64(b.Dense+b.Width+10), float64(b.Places())
		return 8*data.N*float64(b.Width)*(full+20) + steps*(4*float64(len(b.Blocks))*full*full+others*others*others)
	}
	if r.kind == form.PrimalForm && spec.Levels != nil {
		pass, solve := sparse.AccumulateFlops(&data.Rows.X), math.Pow(float64(spec.Levels.Others()), 3)*r.precision.Cost()
		if spec.LearnsPenalties() {
			const steps, solvesPerStep = 15, 4
			pass, solve = pass*steps/4, solve*steps*solvesPerStep
		}
		return float64(data.Targets) * (pass + solve)
	}
	shared, each := gramFlops(data, r.kind), r.targetFlops(data)
	if spec.Learn == form.Penalty { // and each target then has a factor of its own
		shared += reductionFlops(data, r.kind) - math.Pow(order(data, r.kind), 3)
		each += math.Pow(order(data, r.kind), 3) * r.precision.Cost()
	}
	if spec.Learn == form.LeftOutPenalty {
		const eigenReductions, passes, flopsPerEntry = 4, 2, 500 // the last for all the trials of a pass
		n := order(data, r.kind)
		shared += eigenReductions * reductionFlops(data, r.kind)
		each += n*n*n*r.precision.Cost() + passes*flopsPerEntry*data.N*n
		if r.kind == form.PrimalForm { // which turns the rows again in each pass
			each += passes * 2 * data.N * n * n * r.precision.Cost()
		}
	}
	if spec.Learn == form.Grouped {
		const steps = 15
		stepCost := 1.0 // in factorisations
		if r.kind == form.DualForm {
			stepCost += 2 * float64(len(spec.Groups.Labels))
		}
		shared += reductionFlops(data, r.kind)
		each += steps * math.Pow(order(data, r.kind), 3) * r.precision.Cost() * stepCost
	}
	return shared*r.precision.Cost() + float64(data.Targets)*each
}
