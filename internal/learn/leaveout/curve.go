// Package leaveout finds the penalty with the least squared leave-one-out error.
//
// Let the weighted, whitened rows have the left singular vectors u, with squared
// singular values e, and let y have the coordinates c along them. A fit leaves
// the share f = g/(g + e) of each, so the other rows miss row i by
//
//	(rᵢ + Σₖ uᵢₖ·cₖ·fₖ) / (sᵢ + Σₖ uᵢₖ²·fₖ)
//
// where r and s are its residual and its 1 − leverage at g = 0.
package leaveout

import (
	"math"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Block is some of the rows.
type Block struct {
	U                 linalg.Matrix // only its high parts are read
	Residuals, Slacks []float64     // r and s
}

// Problem is one target of a regression.
type Problem struct {
	Team        *parallel.Team
	Values      []float64 // e, in units of ē
	Coordinates []float64 // c
	Rows        int
	RowFlops    float64 // what Read takes for each row
	// Read returns rows from up to to, which may be in the worker's scratch memory.
	Read func(w *parallel.Worker, from, to int) Block
}

// trial is the sum of the squared errors at one g.
type trial struct {
	logRatio     float64
	value, slope float64 // in log g
}

const blockRows = 128

// evaluate fills in all the trials in one pass over the rows.
func (p *Problem) evaluate(trials []trial) {
	shares := p.shares(trials)
	flops := p.RowFlops + 4*float64(shares.Rows*shares.Cols)
	var turns parallel.Turns // so that the sums do not depend on the workers
	p.Team.Split(p.Rows, blockRows, flops*float64(p.Rows), func(w *parallel.Worker, from, to int) {
		sums := make([]trial, len(trials))
		defer turns.Take(from/blockRows, func() {
			for t, sum := range sums {
				trials[t].value += sum.value
				trials[t].slope += sum.slope
			}
		})
		p.addBlock(w, sums, p.Read(w, from, to), shares)
		w.Tick(flops * float64(to-from))
	})
}

// shares returns two rows for each trial: f, and its derivative in log g.
func (p *Problem) shares(trials []trial) linalg.Matrix {
	shares := linalg.NewMatrix(2*len(trials), len(p.Values), linalg.Float64)
	for t, at := range trials {
		g, left, change := math.Exp(at.logRatio), shares.Row(2*t).Hi, shares.Row(2*t+1).Hi
		for k, e := range p.Values {
			left[k] = g / (g + e)
			change[k] = left[k] * e / (g + e)
		}
	}
	return shares
}

func (p *Problem) addBlock(w *parallel.Worker, sums []trial, b Block, shares linalg.Matrix) {
	terms := linalg.ScratchMatrix(w, 2*b.U.Rows, b.U.Cols, linalg.Float64)
	for i := range b.U.Rows {
		ofResidual, ofSlack := terms.Row(2*i).Hi, terms.Row(2*i+1).Hi
		for k, u := range b.U.Row(i).Hi {
			ofResidual[k], ofSlack[k] = u*p.Coordinates[k], u*u
		}
	}
	totals := linalg.ScratchMatrix(w, terms.Rows, shares.Rows, linalg.Float64)
	linalg.Multiply(w, totals, 1, linalg.Rows{Matrix: terms}, linalg.Rows{Matrix: shares}, linalg.Full)
	for i := range b.U.Rows {
		residuals, slacks := totals.Row(2*i).Hi, totals.Row(2*i+1).Hi
		for t := range sums {
			// A row with no slack has weight 0, or alone decides a flat coefficient. It says nothing of g.
			if slack := b.Slacks[i] + slacks[2*t]; slack > 0 {
				miss := (b.Residuals[i] + residuals[2*t]) / slack
				sums[t].value += miss * miss
				sums[t].slope += 2 * miss * (residuals[2*t+1] - miss*slacks[2*t+1]) / slack
			}
		}
	}
}
