package form_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// Every form must hold the inverse that gonum finds for XᵀWX + λI.
func TestFormsHoldTheSameInverse(t *testing.T) {
	const tol = 1e-11
	p := testkit.NewLevelsProblem()
	n, d := p.X.Dims()
	inverse := p.Inverse()
	for name, sol := range p.EachForm() {
		t.Run(name, func(t *testing.T) {
			f, team, w := sol.Form, parallel.NewTeam(1, nil), parallel.Borrow()
			defer w.Return()
			if isSparse := name == "eliminated" || name == "sparse dual"; isSparse != (f.Sparse() != nil) {
				t.Fatalf("the form is a %T, which is not the one to test", f)
			}
			identity := func() linalg.Matrix {
				m := linalg.NewMatrix(d, d, f.Precision())
				for j := range d {
					m.Row(j).Hi[j] = 1
				}
				return m
			}
			byRow, byBlock, units := linalg.NewMatrix(d, f.RootLen(), f.Precision()), linalg.NewMatrix(d, f.RootLen(), f.Precision()), identity()
			for j := range d {
				f.Root(w, byRow.Row(j), units.Row(j))
			}
			ways := map[string]linalg.Matrix{"Root": byRow}
			if name != "eliminated" {
				blockRoots, _ := f.(form.BatchInverse).Roots(f.Precision())
				blockRoots(w, byBlock, identity())
				ways["Roots"] = byBlock
			}
			for name, m := range ways {
				roots := testkit.FromLinalg(m)
				testkit.CheckMatrix(t, name, testkit.Product(roots, roots.T()), inverse, tol)
			}

			variances, unsure := f.Variances(team)
			for _, j := range unsure {
				variances[j] = byRow.Row(j).Dot(byRow.Row(j)).Hi
			}
			for j, v := range variances {
				testkit.CheckNear(t, "variance", v, inverse.At(j, j), tol)
			}
			testkit.CheckNear(t, "effective parameters", f.EffectiveParams(), float64(d)-p.Penalty*mat.Trace(inverse), tol)

			rows := form.FittedRows{Solution: sol, Data: testkit.DataOf(p.X, p.Y, p.Weights), Residuals: make([]float64, n)}
			var slacks []float64
			for i, weight := range p.Weights {
				x := mat.VecDenseCopyOf(p.X.RowView(i))
				x.SubVec(x, mat.NewVecDense(d, sol.Center.Hi))
				variance := mat.Inner(x, inverse, x) + 1/sol.Weight.Hi
				rows.StdErrs, slacks = append(rows.StdErrs, math.Sqrt(variance)), append(slacks, 1-weight*variance)
				if sparse := f.Sparse(); sparse != nil {
					columns := make([]int32, d)
					for j := range columns {
						columns[j] = int32(j)
					}
					testkit.CheckNear(t, "SparseStdErr", sparse.SparseStdErr(w, columns, p.X.RawRowView(i)), rows.StdErrs[i], tol)
				}
			}
			testkit.CheckClose(t, "slacks", f.LeftOut(team, rows), slacks, tol)
		})
	}
}
