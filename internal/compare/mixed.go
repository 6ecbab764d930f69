package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr"
)

const items = 200

// mixed sets up a model with a random intercept for each factor. The columns of
// its data are y, one number, and the factors, whose levels count from 0.
func mixed(data func(n, d int) table) setUp {
	return func(t task, n, d int) contest {
		columns := data(n, d)
		if t.peer != nil {
			must(0, columns.send(t.peer, t.name))
		}
		y := columns[0]
		x, groups, firsts := dummies(columns[1], columns[2:])
		var post *blr.Posterior
		return contest{
			run: func() {
				post = nil // or two would count towards the peak
				post = must(blr.Fit(x, y, blr.Intercept(), blr.Flat(0), blr.Groups(groups), blr.MaxEvidence()))
			},
			report: func() string { return describeMixed(post, firsts) },
		}
	}
}

// dummies returns the design matrix, each column's group, and each factor's first column.
func dummies(number []float64, factors table) (x *csr, groups, firsts []int) {
	groups = []int{0}
	for g, factor := range factors {
		firsts = append(firsts, len(groups))
		groups = append(groups, slices.Repeat([]int{g}, int(slices.Max(factor))+1)...)
	}
	entries := len(number) * (1 + len(factors))
	x = &csr{len(groups), make([]int32, 1, len(number)+1), make([]int32, 0, entries), make([]float64, 0, entries)}
	for i, v := range number {
		x.add(0, v)
		for g, factor := range factors {
			x.add(firsts[g]+int(factor[i]), 1)
		}
		x.endRow()
	}
	return x, groups, firsts
}

func describeMixed(post *blr.Posterior, firsts []int) string {
	text, variances := "variances", post.PriorVars()
	for _, j := range firsts {
		text += fmt.Sprintf(" %.5f", variances[j])
	}
	pick := make([]float64, 1+len(variances))
	pick[1] = 1
	effect := must(post.Contrast(pick))
	return fmt.Sprintf("%s, noise %.5f, effect %.6f +/- %.6f", text, post.NoiseVar(), effect.Mean, effect.Scale)
}

func instEval(n, _ int) table { return must(fetch("export_insteval", n)) }

// ratings draws each row's user and item uniformly. The variances are 1 for
// users, 0.25 for items and 1 for the noise, and the number's effect is 0.5.
func ratings(items int) func(n, d int) table {
	return func(n, d int) table { return drawRatings(n, d-1-items, items) }
}

func drawRatings(n, users, items int) table {
	rng := rand.New(rand.NewPCG(1, 1))
	userEffect, itemEffect := normals(rng, users), normals(rng, items)
	y, number, user, item := normals(rng, n), normals(rng, n), make([]float64, n), make([]float64, n)
	for i := range y {
		u, v := rng.IntN(users), rng.IntN(items)
		user[i], item[i] = float64(u), float64(v)
		y[i] += 3 + 0.5*number[i] + userEffect[u] + 0.5*itemEffect[v]
	}
	return table{y, number, user, item}
}
