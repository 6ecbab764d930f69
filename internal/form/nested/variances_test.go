package nested_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

const width = 2

// A panel has some dense columns, an intercept and a slope for each level, and a crossed factor of thin columns.
type panel struct {
	dense  int
	blocks []int
	rows   *linalg.SparseRows
	x      linalg.View
	y      linalg.Matrix
}

// newPanel makes the second dense column a copy of the first if twins is set.
func newPanel(n, dense, levels, thin int, twins bool) *panel {
	rng := testkit.Seeded(1)
	p := &panel{dense: dense, y: linalg.NewMatrix(n, 1, linalg.Float64)}
	for k := range levels * width {
		p.blocks = append(p.blocks, dense+k)
	}
	leading := linalg.NewMatrix(n, dense, linalg.Float64)
	p.rows = &linalg.SparseRows{Start: []int{0}}
	add := func(j int, value float64) {
		p.rows.Columns = append(p.rows.Columns, int32(j))
		p.rows.Values.Hi = append(p.rows.Values.Hi, value)
	}
	for i := range n {
		row := leading.HighRow(i)
		copy(row, testkit.Normals(rng, dense))
		if twins {
			row[1] = row[0]
		}
		first := dense + i%levels*width
		add(first, 1)
		add(first+1, rng.NormFloat64())
		if thin > 0 {
			add(dense+len(p.blocks)+rng.IntN(thin), 1)
		}
		p.rows.Start = append(p.rows.Start, len(p.rows.Columns))
		p.y.HighRow(i)[0] = rng.NormFloat64()
	}
	view := leading.View()
	p.x = linalg.SparseView(p.rows, dense+len(p.blocks)+thin, &view)
	return p
}

// priorVar is wide for the dense columns.
func (p *panel) priorVar(j int) float64 {
	if j < p.dense {
		return 1 << 20
	}
	return 1
}

func (p *panel) factorize(t testing.TB, team *parallel.Team) *nested.Factorization {
	layout := nested.NewLayout(p.x.Cols, p.dense, p.blocks)
	sums := nested.Accumulate(team, &moments.Data{X: p.x, Y: p.y.View()}, layout, width)
	penalty := func(j int) float64 { return 1 / p.priorVar(j) }
	f, bad := nested.Factorize(team, sums, layout, penalty, form.NestedError)
	if f == nil {
		t.Fatalf("column %d is refused", bad)
	}
	f.Complete(team)
	return f
}

// farOut is the value of both twins in a predicted row. Near their mean, little would cancel.
const farOut = 5

// exact returns the oracle's answer to what factorize solves, with predictions at the first rows.
func (p *panel) exact(w *parallel.Worker, predicted int) oracle.Answer {
	one := 1.0
	problem := oracle.Problem{Y: p.y.Data.Hi, Options: oracle.Options{NoiseVar: &one, PriorVar: &one, Intercept: true}}
	for j := range p.x.Cols {
		problem.Options.PriorShapeDiag = append(problem.Options.PriorShapeDiag, p.priorVar(j))
	}
	p.x.EachRow(w, 0, p.x.Rows, func(_ int, row []float64) {
		problem.X = append(problem.X, slices.Clone(row))
	})
	for _, row := range problem.X[:predicted] {
		at := slices.Clone(row)
		at[0], at[1] = farOut, farOut
		problem.At = append(problem.At, at)
	}
	return testkit.Must(oracle.Solve(problem))
}

// Only a wide prior tells two equal columns apart, so Σ has vast entries. Neither the levels
// nor the predicted rows lie along the columns' difference, so those entries cancel in their variances.
func TestVariancesKeepTheirDigitsBesideCollinearColumns(t *testing.T) {
	const tol, predicted = 1e-13, 20
	// With many thin columns, SparseStdErr too starts from Σ.
	for _, thin := range []int{0, 90} {
		t.Run(fmt.Sprint(thin, " thin columns"), func(t *testing.T) {
			team, w := parallel.NewTeam(1, nil), parallel.Borrow()
			defer w.Return()
			p := newPanel(200, 2, 5, thin, true)
			f := p.factorize(t, team)
			want := p.exact(w, predicted)
			covariance := func(i, j int) float64 { return want.ScaleMatrix[1+i][1+j] }

			variances, _ := f.Variances(team)
			for _, j := range p.blocks {
				testkit.CheckNear(t, "a level's variance", variances[j], covariance(j, j), tol)
			}

			visited := 0
			f.Covariances(team, width, p.blocks, func(level int, block []float64) {
				visited++
				exact := mat.NewDense(width, width, nil)
				first := p.blocks[level*width]
				exact.Apply(func(a, b int, _ float64) float64 { return covariance(first+a, first+b) }, exact)
				testkit.CheckMatrix(t, "a level's block", mat.NewDense(width, width, block), exact, tol)
			})
			if visited != len(f.Levels) {
				t.Errorf("Covariances visits %d levels, want %d", visited, len(f.Levels))
			}

			p.x.EachSparseRow(w, 0, predicted, func(i int, columns []int32, values []float64) {
				values = slices.Clone(values)
				values[0], values[1] = farOut, farOut
				testkit.CheckNear(t, "SparseStdErr", f.SparseStdErr(w, columns, values), want.LatentScale[i], tol)
			})
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for _, thin := range []int{0, 500} {
		team, w := parallel.NewTeam(1, nil), parallel.Borrow()
		p := newPanel(20_000, 20, 1000, thin, false)
		f := p.factorize(b, team)
		run := func(name string, read func()) {
			b.Run(fmt.Sprintf("%s/thin=%d", name, thin), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					read()
				}
			})
		}
		run("Variances", func() { f.Variances(team) })
		run("SparseStdErr", func() {
			p.x.EachSparseRow(w, 0, 1000, func(_ int, columns []int32, values []float64) { f.SparseStdErr(w, columns, values) })
		})
		w.Return()
	}
}
