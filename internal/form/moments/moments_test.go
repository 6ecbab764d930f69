package moments_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// checkSums compares s with the definition, in which y is one more column.
func checkSums(t *testing.T, s *moments.Sums, x *mat.Dense, y, weights []float64) {
	t.Helper()
	n, d := x.Dims()
	var both mat.Dense
	both.Augment(x, mat.NewVecDense(n, y))
	w := parallel.Borrow()
	defer w.Return()
	for _, centered := range []bool{false, true} {
		want, means := testkit.Scatter(&both, weights, centered)
		gram, cross := linalg.NewMatrix(d, d, linalg.Extended), linalg.NewVector(d, linalg.Extended)
		s.Gram(nil, gram, centered)
		square := s.Cross(w, cross, centered, linalg.Vector{})
		testkit.CheckMatrix(t, "XᵀWX", testkit.FromUpper(gram), want.Slice(0, d, 0, d), 1e-13)
		testkit.CheckClose(t, "XᵀWy and yᵀWy", slices.Concat(cross.Hi, []float64{square.Hi}), want.RawRowView(d), 1e-13)
		testkit.CheckClose(t, "means", slices.Concat(s.XMean.Hi, []float64{s.YMean.Hi}), means, 1e-13)
	}
	testkit.CheckNear(t, "Weight", s.Weight.Hi, floats.Sum(weights), 1e-14)
}

func TestAccumulateMatchesTheDefinition(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		rng := testkit.Seeded(1)
		x, y := testkit.RandomData(rng, 701, 7)
		weights := testkit.RandomWeights(rng, 701)
		weights[0] = 0
		s := moments.Accumulate(team, testkit.DataOf(x, y, weights), p)[0]
		checkSums(t, s, x, y, weights)
		if s.N != 700 {
			t.Errorf("N is %v, want the 700 rows of positive weight", s.N)
		}
	})
}

func TestAddDecayAndMergeMatchTheDefinition(t *testing.T) {
	rng := testkit.Seeded(2)
	x, y := testkit.RandomData(rng, 30, 4)
	weights := testkit.RandomWeights(rng, 30)
	w := parallel.Borrow()
	defer w.Return()
	halves := []*moments.Sums{moments.New(4), moments.New(4)}
	for i := range y {
		halves[i/15].Add(w, x.RawRowView(i), y[i], weights[i])
	}
	halves[0].Decay(0.3)
	floats.Scale(0.3, weights[:15])
	if !halves[0].Merge(halves[1]) {
		t.Fatal("the merge is out of range")
	}
	checkSums(t, halves[0], x, y, weights)
}

func TestAnOffsetCostsNoDigits(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		const n = 1000
		times := floats.Span(make([]float64, n), 1e15, 1e15+n-1)
		s := moments.Accumulate(team, testkit.DataOf(mat.NewDense(n, 1, times), times, nil), p)[0]
		testkit.CheckNear(t, "squares", s.Squares(0, true), n*(n*n-1)/12, 1e-14)
	})
}

func TestNaNShowsEvenAtWeightZero(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		x := mat.NewDense(3, 2, []float64{1, 2, 3, math.NaN(), 5, 7})
		if j := moments.Accumulate(team, testkit.DataOf(x, []float64{1, 2, 3}, []float64{1, 0, 1}), p)[0].Overflow(); j != 1 {
			t.Errorf("Overflow is %d, want column 1", j)
		}
	})
}
