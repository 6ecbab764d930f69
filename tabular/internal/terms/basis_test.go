package terms

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// columnsAt returns the whitened columns of a basis, with a row for each point.
func columnsAt(b Basis, points ...[]float64) *mat.Dense {
	w := parallel.Borrow()
	defer w.Return()
	d := designOf(len(points[0]), Block{Basis: b, Inputs: []int{0, 1, 2}[:len(points[0])]})
	columns := mat.NewDense(len(points), d.Columns(), nil)
	for i, point := range points {
		d.Fill(w, columns.RawRowView(i), 0, point)
	}
	return columns
}

// columnsAlong is columnsAt for a basis of one input.
func columnsAlong(b Basis, values ...float64) *mat.Dense {
	return columnsAt(b, slices.Collect(slices.Chunk(values, 1))...)
}

func designOf(inputs int, blocks ...Block) *Design {
	d, _, err := NewDesign(blocks, inputs)
	return testkit.Must(d, err)
}

// skewed returns sorted values that crowd at the low end, so that knots are uneven.
func skewed(n int) []float64 {
	values := testkit.Normals(testkit.Seeded(n), n)
	for i, v := range values {
		values[i] = 5 + 3*math.Exp(v/2)
	}
	return Sorted(values)
}

func TestSimpleColumns(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		basis    Basis
		in, want []float64
	}{
		"raw line":       {RawLine(2), []float64{3, -4}, []float64{3, -4}},
		"line":           {NewLine(nil, []float64{0, nan, 2}, []float64{3, 17}), []float64{6, 0}, []float64{1, -2}}, // variances 1 and 49
		"constant line":  {NewLine(nil, []float64{0.1, 0.1, 0.1}), []float64{9}, []float64{0}},
		"level":          {&Dummies{Count: 3}, []float64{1}, []float64{0, 1, 0}},
		"unseen level":   {&Dummies{Count: 3}, []float64{-1}, []float64{0, 0, 1}},
		"baseline":       {&Dummies{First: 1, Count: 3}, []float64{0}, []float64{0, 0}},
		"contrast":       {&Dummies{First: 1, Count: 3}, []float64{1}, []float64{1, 0}},
		"ones":           {&Dummies{Count: 1}, nil, []float64{1}},
		"missing inputs": {Indicators(3), []float64{0, nan, 2}, []float64{0, 1, 0}},
	} {
		testkit.CheckClose(t, name, columnsAt(c.basis, c.in).RawRowView(0), c.want, 1e-15)
	}
}

func TestKnotsAreQuantilesOfTheDistinctValues(t *testing.T) {
	values := []float64{1, 1, 1, 1, 2, 4, 8, 8}
	testkit.CheckClose(t, "three", NewSpline(values, 3).Knots(), []float64{1, 3, 8}, 1e-15)
	testkit.CheckClose(t, "plenty", NewSpline(values, 20).Knots(), []float64{1, 2, 4, 8}, 1e-15)
	if NewSpline(values[:5], 20) != nil || NewWalk(values[:1], 20, 1) != nil || NewSpline(nil, 20) != nil {
		t.Error("a curve on fewer than three distinct values")
	}
}

func TestSplineRoughnessIsTheIdentity(t *testing.T) {
	for _, count := range []int{3, 8, 40} {
		s := NewSpline(skewed(200), count)
		knots, width := s.Knots(), count-2
		span, roughness := knots[count-1]-knots[0], mat.NewSymDense(width, nil)
		for k := range count - 1 {
			// A second difference is exact for a cubic, and two Gauss points for its square.
			middle, half := (knots[k]+knots[k+1])/2, (knots[k+1]-knots[k])/2
			for _, x := range []float64{middle - half/math.Sqrt(3), middle + half/math.Sqrt(3)} {
				h := half / 3
				var second mat.VecDense
				second.MulVec(columnsAlong(s, x-h, x, x+h).Slice(0, 3, 0, width).T(), mat.NewVecDense(3, []float64{1, -2, 1}))
				roughness.SymRankOne(roughness, half/span*math.Pow(span/h, 4), &second)
			}
		}
		testkit.CheckMatrix(t, fmt.Sprint(count, " knots"), roughness, mat.NewDiagDense(width, slices.Repeat([]float64{1}, width)), 1e-7)
	}
}

func TestSplineIsOrthogonalToTheLine(t *testing.T) {
	values := skewed(200)
	columns := columnsAlong(NewSpline(values, 8), values...)
	for j := range 8 {
		column := mat.Col(nil, j, columns)
		if sum, product := floats.Sum(column), floats.Dot(column, values); !(math.Abs(sum)+math.Abs(product) < 1e-12) {
			t.Errorf("column %d sums to %v, and to %v against the input", j, sum, product)
		}
	}
}

func TestSplineGoesOnAsIntegratedWhiteNoise(t *testing.T) {
	values := skewed(200)
	s, low, high := NewSpline(values, 8), values[0], values[199]
	for side, end := range []float64{low, high} {
		const beyond, step = 0.4, 1e-6 // of the range
		outward := float64(2*side-1) * (high - low)
		c := columnsAlong(s, end-step*outward, end, end+beyond*outward)
		want := make([]float64, 8)
		for j := range 6 {
			want[j] = c.At(1, j) + beyond*(c.At(1, j)-c.At(0, j))/step
		}
		want[6+side] = math.Sqrt(beyond * beyond * beyond / 3)
		testkit.CheckClose(t, fmt.Sprint("side ", side), c.RawRowView(2), want, 1e-8)
	}
}

// The sum of cos(2πkτ)/k⁴ over all k is a Bernoulli polynomial in τ, the kernel of a periodic spline.
func TestCycleHasThePeriodicSplineKernel(t *testing.T) {
	const period, harmonics, origin = 7.5, 1000, -101.3
	for _, lag := range []float64{0, 0.1, 0.5, 0.83} {
		c := columnsAlong(NewCycle(period, harmonics), origin, origin+(3+lag)*period)
		want := math.Pow(math.Pi, 4) / 3 * (1.0/30 - lag*lag*(1-lag)*(1-lag))
		if got, tail := mat.Dot(c.RowView(0), c.RowView(1)), 1/(3*math.Pow(harmonics, 3)); !(math.Abs(got-want) <= 1.01*tail) {
			t.Errorf("lag %v: got %v, want %v", lag, got, want)
		}
	}
}

func TestCycleOfWholeNumbersRunsOutOfPhases(t *testing.T) {
	if NewCycle(7, 3).CanRefine(0, 20) || !NewCycle(7, 2).CanRefine(0, 20) || !NewCycle(7, 3).CanRefine(0.5, 20) {
		t.Error("want three harmonics to use up a week of whole days, and nothing less or finer")
	}
}

func TestSurfaceIsTheNystromApproximation(t *testing.T) {
	const rows, count = 60, 12
	x := testkit.NormalMatrix(testkit.Seeded(2), rows, 2)
	x.Apply(func(_, j int, v float64) float64 { return 100 + v*float64(1+50*j) }, x)
	columns := [][]float64{mat.Col(nil, 0, x), mat.Col(nil, 1, x)}
	var standard mat.Dense
	standard.Apply(func(_, j int, v float64) float64 {
		mean, sd := stat.PopMeanStdDev(columns[j], nil)
		return (v - mean) / sd
	}, x)

	s := NewSurface(columns, count)
	centres := mat.NewDense(count, 2, s.centres)
	for k := range s.Candidates() {
		kernel := func(points *mat.Dense) *mat.Dense {
			values := mat.NewDense(count, points.RawMatrix().Rows, nil)
			values.Apply(func(c, i int, _ float64) float64 {
				r := floats.Distance(centres.RawRowView(c), points.RawRowView(i), 2) / (lengthScales[k] * math.Sqrt2)
				return math.Exp(-r * r / 2)
			}, values)
			return values
		}
		gram, cross := kernel(centres), kernel(&standard)
		for c := range count {
			testkit.CheckNear(t, "the kernel of a centre with its own row", floats.Max(cross.RawRowView(c)), 1, 1e-14)
			gram.Set(c, c, 1+1e-6)
		}
		var solved mat.Dense
		testkit.OK(solved.Solve(gram, cross))
		got := columnsAt(s.Candidate(parallel.NewTeam(1, nil), k), testkit.RowsOf(x)...)
		testkit.CheckMatrix(t, fmt.Sprint("candidate ", k), testkit.Product(got, got.T()), testkit.Product(cross.T(), &solved), 1e-11)
	}
}

func TestSurfaceTakesTheFarthestRowNext(t *testing.T) {
	values := []float64{-1, -0.9, math.NaN(), 0.1, 0.8, 1, 1}
	s := NewSurface([][]float64{values}, 20)
	testkit.CheckClose(t, "centres", s.centres, columnsAlong(NewLine(nil, values), -1, 1, 0.1, 0.8, -0.9).RawMatrix().Data, 0)
	if NewSurface([][]float64{{2, 2}, {5, 5}}, 20) != nil {
		t.Error("a surface on rows that are all the same")
	}
}
