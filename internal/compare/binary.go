package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

const clickItems, logisticCurves = 100, 6

// toss returns 1 with the given log odds, and otherwise 0.
func toss(rng *rand.Rand, logOdds float64) float64 {
	if rng.Float64()*(1+math.Exp(-logOdds)) < 1 {
		return 1
	}
	return 0
}

type click struct {
	Y, X       float64
	User, Item int
}

// clicks sets up the model of [ratings] on the log odds, which are −1 on average.
func clicks(t task, n, d int) contest {
	rng := rand.New(rand.NewPCG(1, 1))
	userEffect, itemEffect := normals(rng, d-1-clickItems), normals(rng, clickItems)
	c, rows := table{make([]float64, n), normals(rng, n), make([]float64, n), make([]float64, n)}, make([]click, n)
	for i, x := range c[1] {
		u, v := rng.IntN(len(userEffect)), rng.IntN(clickItems)
		rows[i] = click{toss(rng, -1+0.5*x+userEffect[u]+0.5*itemEffect[v]), x, u, v}
		c[0][i], c[2][i], c[3][i] = rows[i].Y, float64(u), float64(v)
	}
	if t.peer != nil {
		must(0, c.send(t.peer, t.name))
	}
	var model *tabular.Model[click]
	return contest{
		run: func() {
			model = must(tabular.Fit(rows, "Y", tabular.Binary(), tabular.Fixed("X"), tabular.Factor("User"), tabular.Factor("Item"), tabular.With(blr.MaxEvidence())))
		},
		report: func() string {
			s := must(model.Summary())
			users, items, effect := s.Terms[0].StdDev, s.Terms[1].StdDev, s.Fixed[1].Dist
			return fmt.Sprintf("variances %.5f %.5f, effect %.6f +/- %.6f", users*users, items*items, effect.Mean, effect.Scale)
		},
	}
}

// logistic sets up the first curves of [smooths] on the log odds, which are near 0 on average.
func logistic(t task, n, d int) contest {
	const level = 3
	rng := rand.New(rand.NewPCG(1, 1))
	c, rows := sumOfCurves(rng, make([]float64, n), d), make([]smoothRow, n)
	for i := range rows {
		c[0][i] = toss(rng, c[0][i]-level)
		rows[i] = smoothRow{Y: c[0][i], X1: c[1][i], X2: c[2][i], X3: c[3][i], X4: c[4][i], X5: c[5][i], X6: c[6][i]}
	}
	if t.peer != nil {
		must(0, c.send(t.peer, t.name))
	}
	var model *tabular.Model[smoothRow]
	return contest{
		run: func() { model = must(tabular.Fit(rows, "Y", append(smoothTerms(d), tabular.Binary())...)) },
		report: func() string {
			first := must(model.Outcome(rows[0]))
			lo, hi := first.MeanInterval(0.95)
			return fmt.Sprintf("the first row's probability is %.5f to %.5f", lo, hi)
		},
	}
}
