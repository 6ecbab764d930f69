package leaveout

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

func noisyLine(n, d int, signal, noise float64) (x *mat.Dense, y *mat.VecDense) {
	rng := rand.New(rand.NewPCG(uint64(n), uint64(d)))
	x, y = mat.NewDense(n, d, nil), mat.NewVecDense(n, nil)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range n {
		y.SetVec(i, signal*mat.Sum(x.RowView(i))+noise*rng.NormFloat64())
	}
	return x, y
}

// problemOf takes ē to be 1, so that g is λ.
func problemOf(x *mat.Dense, y *mat.VecDense) *Problem {
	var svd mat.SVD
	var u mat.Dense
	svd.Factorize(x, mat.SVDThin)
	svd.UTo(&u)
	n, rank := u.Dims()
	p := &Problem{Team: parallel.NewTeam(0, nil), Rows: n}
	for k, s := range svd.Values(nil) {
		p.Values, p.Coordinates = append(p.Values, s*s), append(p.Coordinates, mat.Dot(u.ColView(k), y))
	}
	rows, residuals, slacks := linalg.NewMatrix(n, rank, linalg.Float64), make([]float64, n), make([]float64, n)
	for i := range n {
		copy(rows.Row(i).Hi, u.RawRowView(i))
		if rank < n {
			residuals[i] = y.AtVec(i) - mat.Dot(u.RowView(i), mat.NewVecDense(rank, p.Coordinates))
			slacks[i] = 1 - mat.Dot(u.RowView(i), u.RowView(i))
		}
	}
	p.Read = func(_ *parallel.Worker, from, to int) Block {
		return Block{rows.Block(from, to, 0, rank), residuals[from:to], slacks[from:to]}
	}
	return p
}

// refitted returns the squared error of a ridge fit without each row in turn.
func refitted(t *testing.T, x *mat.Dense, y *mat.VecDense, logPenalty float64) (sum float64) {
	n, d := x.Dims()
	for i := range n {
		others := mat.DenseCopyOf(x)
		others.SetRow(i, make([]float64, d))
		var gram mat.Dense
		var cross, slope mat.VecDense
		gram.Mul(others.T(), others)
		cross.MulVec(others.T(), y)
		for j := range d {
			gram.Set(j, j, gram.At(j, j)+math.Exp(logPenalty))
		}
		if err := slope.SolveVec(&gram, &cross); err != nil {
			t.Fatal(err)
		}
		sum += math.Pow(y.AtVec(i)-mat.Dot(x.RowView(i), &slope), 2)
	}
	return sum
}

func slopeOfRefits(t *testing.T, x *mat.Dense, y *mat.VecDense, logPenalty float64) float64 {
	const step = 1e-4
	return (refitted(t, x, y, logPenalty+step) - refitted(t, x, y, logPenalty-step)) / (2 * step)
}

var shapes = [][2]int{{20, 6}, {blockRows + 9, 3}, {12, 16}}

func TestTrialsMatchRefits(t *testing.T) {
	for _, shape := range shapes {
		x, y := noisyLine(shape[0], shape[1], 1, 2)
		trials := []trial{{logRatio: -2}, {logRatio: 1}, {logRatio: 5}}
		problemOf(x, y).evaluate(trials)
		for _, got := range trials {
			value, slope := refitted(t, x, y, got.logRatio), slopeOfRefits(t, x, y, got.logRatio)
			if !(math.Abs(got.value-value) < 1e-11*value && math.Abs(got.slope-slope) < 1e-8*value) {
				t.Errorf("%v: %+v, want value %v and slope %v", shape, got, value, slope)
			}
		}
	}
}

func TestSearchFindsTheLeastErrorOfRefits(t *testing.T) {
	for _, shape := range shapes {
		x, y := noisyLine(shape[0], shape[1], 1, 2)
		ratio, bound := problemOf(x, y).Search()
		if bound != 0 {
			t.Fatalf("%v: bound %d, want an inner minimum", shape, bound)
		}
		least := refitted(t, x, y, math.Log(ratio))
		if slope := slopeOfRefits(t, x, y, math.Log(ratio)); !(math.Abs(slope) < 1e-8*least) {
			t.Errorf("%v: slope %g at g = %g", shape, slope, ratio)
		}
		for logRatio := -8.0; logRatio < 16; logRatio++ {
			if value := refitted(t, x, y, logRatio); value < least {
				t.Errorf("%v: %v at log g = %v is under %v", shape, value, logRatio, least)
			}
		}
	}
}

func TestSearchReportsTheEndsOfTheRange(t *testing.T) {
	x, y := noisyLine(20, 3, 1, 0)
	if ratio, bound := problemOf(x, y).Search(); ratio != evidence.LeastRatio || bound != -1 {
		t.Errorf("no noise: g = %g, bound %d", ratio, bound)
	}
	// Each row's y is the opposite of what the other row predicts.
	x, y = mat.NewDense(2, 1, []float64{1, 1}), mat.NewVecDense(2, []float64{1, -1})
	if ratio, bound := problemOf(x, y).Search(); ratio != evidence.GreatestRatio || bound != +1 {
		t.Errorf("no signal: g = %g, bound %d", ratio, bound)
	}
}
