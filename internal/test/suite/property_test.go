package suite

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// awkwardProblem draws a small problem with any mix of the things that cost digits.
func awkwardProblem(rng *rand.Rand) oracle.Problem {
	chance := func(p float64) bool { return rng.Float64() < p }
	decades := func(lo, hi float64) float64 { return math.Pow(10, lo+(hi-lo)*rng.Float64()) }
	n, d := 3+rng.IntN(22), 1+rng.IntN(12)
	all := testkit.RowsOf(testkit.NormalMatrix(rng, n+2, d))
	eachRow := func(f func(row []float64)) {
		for _, row := range all {
			f(row)
		}
	}
	if gap := decades(-9, 0); chance(0.3) {
		eachRow(func(row []float64) { row[d-1] = row[0] + gap*row[d-1] })
	}
	if chance(0.2) {
		all[1] = slices.Clone(all[0])
	}
	noise := 1.0
	if chance(0.3) {
		noise = decades(-9, 2)
	}
	p := oracle.Problem{X: all[:n], Y: testkit.Observe(rng, testkit.DenseOf(all[:n]), testkit.Normals(rng, d), noise), At: append(all[n:], all[0])}
	for j, mixed, shifted := 0, chance(0.4), chance(0.3); j < d; j++ {
		unit, offset := 1.0, 0.0
		if mixed {
			unit = decades(-7, 7)
		}
		if shifted && chance(0.4) {
			offset = decades(0, 9)
		}
		eachRow(func(row []float64) { row[j] = (row[j] + offset) * unit })
	}
	if unit, offset := decades(-6, 6), decades(-2, 8); chance(0.3) {
		for i := range p.Y {
			p.Y[i] = (p.Y[i] + offset) * unit
		}
	}

	o := &p.Options
	o.Intercept = chance(0.6)
	if spread := 6 * rng.Float64(); chance(0.4) {
		for range n {
			o.Weights = append(o.Weights, decades(-spread, spread))
		}
		o.Weights[rng.IntN(n)] *= float64(rng.IntN(2))
	}
	switch rng.IntN(8) {
	case 0:
		o.Penalty = testkit.Ptr(0)
		return p
	case 1, 2:
		o.NoiseVar, o.Penalty = testkit.Ptr(decades(-12, 4)), testkit.Ptr(decades(-12, 8))
	case 3:
		o.Penalty = testkit.Ptr(decades(-12, 8))
	case 4:
		o.NoiseVar = testkit.Ptr(decades(-8, 4))
	case 5:
		o.PriorVar = testkit.Ptr(decades(-4, 4))
	}
	switch rng.IntN(6) {
	case 0, 1:
		o.Standardize = true
	case 2:
		o.PriorShapeDiag = testkit.RandomWeights(rng, d)
	case 3:
		o.PriorShape = testkit.RowsOf(testkit.RandomShape(rng, d))
	}
	if chance(0.2) {
		o.PriorMean = testkit.Normals(rng, d)
	}
	return p
}

// checkRightOrRefused fits one awkward problem on both ladders. The only
// refusals allowed are for want of rows, or of digits. It counts the latter.
func checkRightOrRefused(t *testing.T, seed int) (worst float64, refused int) {
	p := awkwardProblem(testkit.Seeded(seed))
	if repeatsAWideRow(p) {
		return 0, 0
	}
	return checkProblem(t, seed, p)
}

// repeatsAWideRow reports whether a wide problem that learns its noise has the same first
// two rows, y too but for rounding. blr discounts the repeat, and the oracle does not.
func repeatsAWideRow(p oracle.Problem) bool {
	o, rows := p.Options, len(p.X)
	if slices.Contains(o.Weights, 0) {
		rows--
	}
	if rows >= len(p.X[0]) || o.Penalty != nil || o.NoiseVar != nil || !slices.Equal(p.X[0], p.X[1]) {
		return false
	}
	var size float64
	for i, y := range p.Y {
		if o.PriorMean != nil {
			y -= floats.Dot(p.X[i], o.PriorMean)
		}
		size = math.Hypot(size, y)
	}
	return math.Abs(p.Y[0]-p.Y[1]) <= 1e-9*size
}

func checkProblem(t *testing.T, seed int, p oracle.Problem) (worst float64, refused int) {
	want, wantErr := oracle.Solve(p)
	for _, opt := range []blr.Option{blr.Workers(1), testkit.AsIfLarge()} {
		post, err := blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, opt)...)
		switch {
		case wantErr != nil:
			if !errors.Is(err, blr.ErrSingular) && !errors.Is(err, blr.ErrNoData) {
				t.Errorf("seed %d: got %v where the oracle says %v", seed, err, wantErr)
			}
		case errors.Is(err, blr.ErrSingular):
			refused++
		case err != nil:
			t.Errorf("seed %d: %v", seed, err)
		default:
			size, where := testkit.WorstError(testkit.AnswerOf(post, p.At), want)
			if worst = max(worst, size); !(size <= 1e-8) {
				t.Errorf("seed %d, %d×%d, %v form: %s: error %.2g", seed, len(p.X), len(p.X[0]), post.Form(), where, size)
			}
		}
	}
	return worst, refused
}

var awkwardProblems = flag.Int("awkward", 300, "number of problems in TestAwkwardProblems")

// Run with -v for the figures in docs/accuracy.md.
func TestAwkwardProblems(t *testing.T) {
	t.Parallel()
	worst, refused := 0.0, 0
	for seed := range *awkwardProblems {
		w, r := checkRightOrRefused(t, seed)
		worst, refused = max(worst, w), refused+r
	}
	share := float64(refused) / float64(2**awkwardProblems)
	// The limit lets one through among the default 600 fits.
	if t.Logf("worst error %.2g; %.2f%% refused", worst, 100*share); share > 0.002 {
		t.Error("want about 0.1% refused, as docs/accuracy.md says")
	}
}

func FuzzAwkwardProblems(f *testing.F) {
	for seed := range 5 {
		f.Add(-seed)
	}
	// These learn λ on a flat peak, beside a huge misfit, or near the bottom of its range.
	for _, seed := range []int{96, 1244, 1344, 5254, 7841, 8775, 8991, 9935} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed int) { checkRightOrRefused(t, seed) })
}
