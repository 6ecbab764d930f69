package groups_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// The design is a factor with two rows to a level, a small factor, and two dense columns.
const rows, levels, columns = 60, 30, 36

func design() (*mat.Dense, []float64) {
	rng, x := testkit.Seeded(1), mat.NewDense(rows, columns, nil)
	for i := range rows {
		x.Set(i, i%levels, 1)
		if k := rng.IntN(6); k < 4 {
			x.Set(i, levels+k, 1)
		}
		x.Set(i, columns-2, 3+rng.NormFloat64())
		x.Set(i, columns-1, rng.NormFloat64())
	}
	return x, testkit.Observe(rng, x, testkit.Normals(rng, columns), 0.5)
}

// variant is one model of the design.
type variant struct {
	noise             evidence.Noise
	count             int // of groups
	centered, flat    bool
	withoutHyperprior bool
}

var variants = map[string]variant{
	"plain":          {count: 3},
	"intercept":      {count: 3, centered: true},
	"flat column":    {count: 3, centered: true, flat: true},
	"given noise":    {count: 3, centered: true, noise: evidence.Noise{Var: 0.3}},
	"noise prior":    {count: 2, centered: true, noise: evidence.Noise{A: 2, B: 1}},
	"given prior":    {count: 1, centered: true, noise: evidence.Noise{PriorVar: 0.7}},
	"evidence alone": {count: 3, centered: true, withoutHyperprior: true},
}

// groupOf deals out the columns so that each group has levels and other columns.
func (v variant) groupOf() []int {
	of := make([]int, columns)
	for j := range of {
		of[j] = j % v.count
	}
	if v.flat {
		of[columns-1] = -1
	}
	return of
}

func (v variant) problem(t *testing.T, name string, precision linalg.Precision) *groups.Problem {
	x, y := design()
	team, data := parallel.NewTeam(1, nil), testkit.Must(form.OfRows(testkit.CSROf(x), y, nil))
	spec := &form.Spec{Learn: form.Grouped}
	spec.Centered, spec.Prior = v.centered, new(prior.Prior)
	if v.flat {
		spec.Prior = spec.Prior.WithFlat([]int{columns - 1}, columns)
	}
	var sys form.System
	switch name {
	case "primal":
		sys = testkit.Must(form.NewPrimalSystem(team, data, spec, precision))
	case "dual":
		sys = testkit.Must(form.NewDualSystem(team, data, spec, precision, nil))
	default:
		first := make([]int, levels)
		for j := range first {
			first[j] = j
		}
		data.Rows.X.Sparse = &data.X.(*linalg.SparseMatrix).SparseRows // as so small a matrix is read as dense
		spec.Levels = sparse.LayoutOf(&data.Rows.X, first)
		sys = testkit.Must(form.NewEliminatedSystem(team, data, spec, precision))
	}
	testkit.OK(sys.Prepare(0))
	regression := testkit.Must(sys.Grouped(spec.Prior, v.groupOf(), v.count))(0)
	if g, ok := regression.(*sparse.Grouped); ok {
		if reflect.ValueOf(g.Solver).FieldByName("classes").IsNil() {
			t.Fatal("the levels were not put in classes")
		}
		if name == "eliminated" {
			g.Solver = sparse.Solver{Team: team, Sums: g.Sums, Centered: g.Centered, Precision: precision}
		}
	}
	return &groups.Problem{
		Regression: regression, MeanEigenvalues: []float64{2, 5, 0.5}[:v.count], Noise: v.noise,
		FreeRows: spec.FreeRows(data), MaxEvidence: v.withoutHyperprior, MaxError: evidence.RangeTolerance,
	}
}

func eachProblem(t *testing.T, test func(t *testing.T, v variant, p *groups.Problem)) {
	for name, v := range variants {
		for _, kind := range []string{"primal", "dual", "eliminated", "eliminated by classes"} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				test(t, v, v.problem(t, kind, linalg.Float64))
				test(t, v, v.problem(t, kind, linalg.Extended))
			})
		}
	}
}

// textbook returns the objective, up to a constant, from the covariance of y. A very
// wide prior would lose digits, so the flat columns are taken out as REML does.
func (v variant) textbook(p *groups.Problem) func(logRatios []float64) float64 {
	x, y := design()
	var flat []float64
	if v.centered {
		flat = slices.Repeat([]float64{1}, rows)
	}
	if v.flat {
		flat = append(flat, mat.Col(nil, columns-1, x)...)
	}
	z, r := mat.Matrix(x), mat.Matrix(mat.NewVecDense(rows, y))
	if count := len(flat) / rows; count > 0 {
		var qr mat.QR
		var q mat.Dense
		qr.Factorize(mat.NewDense(count, rows, flat).T())
		qr.QTo(&q)
		contrasts := q.Slice(0, rows, count, rows).T()
		z, r = testkit.Product(contrasts, z), testkit.Product(contrasts, r)
	}
	n, _ := z.Dims()
	return func(logRatios []float64) float64 {
		cov := mat.NewSymDense(n, nil)
		for i := range n {
			cov.SetSym(i, i, 1)
		}
		for j, k := range v.groupOf() {
			if k >= 0 {
				cov.SymRankOne(cov, math.Exp(-logRatios[k])/p.MeanEigenvalues[k], mat.NewVecDense(n, mat.Col(nil, j, z)))
			}
		}
		var chol mat.Cholesky
		var alpha mat.Dense
		chol.Factorize(cov)
		testkit.OK(chol.SolveTo(&alpha, r))
		noise := v.noise.At(p.MeanEigenvalues[0] * math.Exp(logRatios[0]))
		value := noise.LogLikelihood(float64(n), testkit.Product(r.T(), &alpha).At(0, 0)) - chol.LogDet()/2
		for _, rho := range logRatios {
			if !v.withoutHyperprior {
				value += rho/2 - math.Log1p(math.Exp(rho))
			}
		}
		return value
	}
}

var central = &fd.Settings{Formula: fd.Central, Step: 1e-4}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	eachProblem(t, func(t *testing.T, v variant, p *groups.Problem) {
		at := []float64{-1.5, 0.4, 2}[:v.count]
		_, gradient, curvature := p.Expand(at)
		own := func(rho []float64) float64 {
			value, _, _ := p.Expand(slices.Clone(rho))
			return value
		}
		testkit.CheckClose(t, "gradient", gradient, fd.Gradient(nil, own, at, central), 1e-7)
		testkit.CheckClose(t, "textbook gradient", gradient, fd.Gradient(nil, v.textbook(p), at, central), 1e-7)

		want := mat.NewDense(v.count, v.count, nil)
		fd.Jacobian(want, func(dst, rho []float64) {
			_, gradient, _ := p.Expand(slices.Clone(rho))
			copy(dst, gradient)
		}, at, &fd.JacobianSettings{Formula: central.Formula, Step: central.Step})
		want.Scale(-1, want)
		testkit.CheckMatrix(t, "curvature", curvature, want, 1e-7)
	})
}

func TestSearchEndsAtAPeakOfTheEvidence(t *testing.T) {
	eachProblem(t, func(t *testing.T, v variant, p *groups.Problem) {
		peak, objective := p.Search(make([]float64, v.count)), v.textbook(p)
		if !slices.Equal(peak.Bounds, make([]int, v.count)) {
			t.Fatalf("bounds %v, want an inner peak", peak.Bounds)
		}
		for k, slope := range fd.Gradient(nil, objective, peak.LogRatios, central) {
			if !(math.Abs(slope) < 1e-6) {
				t.Errorf("group %d has slope %g", k, slope)
			}
		}
		// An axis is one standard deviation long, so the second derivative along it is −1.
		for _, axis := range peak.Axes {
			along := func(step float64) float64 {
				return objective(floats.AddScaledTo(make([]float64, v.count), peak.LogRatios, step, axis))
			}
			testkit.CheckNear(t, "second derivative", fd.Derivative(along, 0, &fd.Settings{Formula: fd.Central2nd, Step: 1e-3}), -1, 1e-4)
		}
		if len(peak.Axes) != v.count {
			t.Errorf("%d axes, want %d", len(peak.Axes), v.count)
		}
	})
}
