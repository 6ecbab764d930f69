package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

// slopes draws each row's user uniformly. The users' intercepts and slopes have the
// standard deviations 1 and 0.5 and the correlation 0.6, and the noise has variance 1.
func slopes(t task, n, d int) contest {
	type row struct {
		Y, X float64
		User int
	}
	rng := rand.New(rand.NewPCG(1, 1))
	intercepts, own := normals(rng, d/2), normals(rng, d/2)
	c, rows := table{normals(rng, n), normals(rng, n), make([]float64, n)}, make([]row, n)
	for i, x := range c[1] {
		u := rng.IntN(len(intercepts))
		rows[i] = row{c[0][i] + 3 + intercepts[u] + (0.5+0.3*intercepts[u]+0.4*own[u])*x, x, u}
		c[0][i], c[2][i] = rows[i].Y, float64(u)
	}
	if t.peer != nil {
		must(0, c.send(t.peer, t.name))
	}
	var model *tabular.Model[row]
	return contest{
		run: func() {
			model = must(tabular.Fit(rows, "Y", tabular.Fixed("X"), tabular.Correlated("User", "X"), tabular.With(blr.MaxEvidence())))
		},
		report: func() string {
			found := must(model.Summary()).Covariances[0]
			return fmt.Sprintf("SDs %.5f %.5f, correlation %.5f, noise %.5f", found.StdDevs[0], found.StdDevs[1], found.Correlations[0][1], math.Pow(must(model.Summary()).NoiseScale, 2))
		},
	}
}
