package gaussian

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Residuals smaller than this share of the terms that cancel in them would have
// too few correct digits.
const minResidualShare = 1e-22

// Likelihood is Norm_x[A(z − origin) + b, Σ], as a function of z.
type Likelihood struct {
	x, b, origin []float64
	a            mat.Matrix
	sigma        Cov
}

// Observe returns Norm_x[Az + b, Σ].
func Observe(x []float64, a mat.Matrix, b []float64, sigma Cov) Likelihood {
	_, cols := a.Dims()
	return Likelihood{x: x, a: a, b: b, sigma: sigma, origin: make([]float64, cols)}
}

// ObserveTwice returns Norm_a[z, A]·Norm_b[z, B]. It measures each entry of z
// from the sharper of a and b, which keeps a shared offset out of the sums.
func ObserveTwice(a []float64, covA Cov, b []float64, covB Cov) Likelihood {
	dim := len(a)
	twice, origin := mat.NewDense(2*dim, dim, nil), slices.Clone(a)
	for j := range dim {
		twice.Set(j, j, 1)
		twice.Set(dim+j, j, 1)
		if covB.units[j] < covA.units[j] {
			origin[j] = b[j]
		}
	}
	return Likelihood{x: slices.Concat(a, b), a: twice, b: slices.Concat(origin, origin), sigma: join(covA, covB), origin: origin}
}

// Scaled is κ times a normal density.
type Scaled struct {
	Normal
	LogKappa float64
	// Cancelled says that the noise is too small beside the mean for LogKappa to be accurate.
	Cancelled bool
}

// Normalize rewrites l as κ·Norm_z[μ, C]: once whitened, that is least squares.
// bad is the first column of A that depends on earlier ones, or −1.
func (l Likelihood) Normalize() (s Scaled, bad int) {
	team := parallel.NewTeam(0, nil)
	columns, residual, units := l.whiten(team)
	root := gram(team, linalg.Rows{Matrix: columns})
	inverseRoot, bad := factorize(team, root, nil)
	if bad >= 0 {
		return Scaled{}, bad
	}
	solution, cov := leastSquares(columns, root, residual), gram(team, linalg.Columns{Matrix: inverseRoot})

	s.Mean = make([]float64, len(units))
	for j, unit := range units {
		s.Mean[j] = timesPowerOfTwo(solution.At(j), -unit).Add(dd.Of(l.origin[j])).Hi
	}
	s.Cov = symmetricOf(len(units), func(i, j int) float64 { return math.Ldexp(cov.At(i, j).Hi, -units[i]-units[j]) })

	precision, spareRows := Cov{[]linalg.Matrix{root}, units}, len(l.x)-len(units)
	var misfit dd.Float
	if spareRows > 0 { // a square system is solved exactly
		misfit = residual.Dot(residual)
		for j, coef := range solution.Hi {
			s.Cancelled = s.Cancelled || minResidualShare*math.Abs(coef)*columns.Row(j).Norm() > 1+math.Sqrt(misfit.Hi)
		}
	}
	s.LogKappa = misfit.Scale(-0.5).
		Sub(dd.Product(float64(spareRows), math.Log(2*math.Pi)/2)).
		Sub(precision.logRootDet()).
		Sub(l.sigma.logRootDet()).Hi
	return s, -1
}

// whiten returns the columns of A, each a row and in its own units, and x − b,
// both transformed so that Σ becomes the identity.
func (l Likelihood) whiten(team *parallel.Team) (columns linalg.Matrix, target linalg.Vector, units []int) {
	a := inUnits(l.a, l.sigma.units)
	columns = a.columns()
	flops := linalg.GramFlops(columns.Cols, columns.Rows, linalg.Extended) / float64(len(l.sigma.blocks))
	team.Run(columns.Rows, flops, func(_ *parallel.Worker, j int) { l.sigma.whiten(columns.Row(j)) })

	target = linalg.NewVector(len(l.x), linalg.Extended)
	for i, unit := range l.sigma.units {
		target.Set(i, timesPowerOfTwo(dd.Sum(l.x[i], -l.b[i]), -unit))
	}
	l.sigma.whiten(target)
	return columns, target, a.columnUnits
}

// leastSquares returns the combination of columns nearest to residual, and takes
// it from residual. root factorises their Gram matrix. The second pass wins back
// what the normal equations lose.
func leastSquares(columns, root linalg.Matrix, residual linalg.Vector) linalg.Vector {
	solution, step := linalg.NewVector(root.Rows, linalg.Extended), linalg.NewVector(root.Rows, linalg.Extended)
	for range 2 {
		columns.MulVec(step, residual)
		linalg.SolveForward(root, step)
		linalg.SolveBackward(root, step)
		solution.Add(step)
		columns.AddRows(residual, -1, step)
	}
	return solution
}
