package testkit

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
)

// LevelsProblem is a weighted ridge regression, with an intercept, that every form can solve.
type LevelsProblem struct {
	X          *mat.Dense
	Y, Weights []float64
	Penalty    float64
}

// NewLevelsProblem has two dense columns, and two crossed factors of 90 and 7 levels.
// A much smaller sparse matrix would be read as a dense one.
func NewLevelsProblem() LevelsProblem {
	const n, d = 200, 2 + 90 + 7
	rng, x := Seeded(n), mat.NewDense(n, d, nil)
	for i := range n {
		row := x.RawRowView(i)
		row[0], row[1], row[2+i%90], row[92+i%7] = rng.NormFloat64(), 3+rng.NormFloat64(), 1, 1+rng.Float64()
	}
	return LevelsProblem{x, Observe(rng, x, Normals(rng, d), 0.5), RandomWeights(rng, n), 0.7}
}

// Inverse returns the slopes' block of (XᵀWX + λI)⁻¹, by dense algebra.
func (p LevelsProblem) Inverse() *mat.Dense {
	a, _ := Scatter(p.X, p.Weights, true)
	for j := range a.RawMatrix().Rows {
		a.Set(j, j, a.At(j, j)+p.Penalty)
	}
	OK(a.Inverse(a))
	return a
}

// EachForm returns the solution in each form, by name.
func (p LevelsProblem) EachForm() map[string]*form.Solution {
	solve := func(x mat.Matrix, f blr.Form) *form.Solution {
		return model.Unwrap(Must(blr.Fit(x, p.Y, blr.Intercept(), blr.Penalty(p.Penalty), blr.Weights(p.Weights), blr.Force(f), AsIfLarge()))).Solution
	}
	return map[string]*form.Solution{
		"primal": solve(p.X, blr.Primal), "eliminated": solve(CSROf(p.X), blr.Primal),
		"dual": solve(p.X, blr.Dual), "sparse dual": solve(CSROf(p.X), blr.Dual),
	}
}
