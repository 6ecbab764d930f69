package crossed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A testCase is some rows of a few leading columns, a small factor, and some large ones.
type testCase struct {
	x       linalg.View
	dense   *mat.Dense // the same, after a column of ones
	y       []float64
	weights []float64
	factors []Factor
	groups  []int
}

const leading, smallLevels = 3, 4

// newCase takes the factors without their first columns, and how a row chooses a level of each.
func newCase(seed, rows int, factors []Factor, levelOf func(rng *rand.Rand, factor int, earlier []int) int) *testCase {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	c := &testCase{factors: factors, groups: []int{-1, 0, 0, 1, 1, 1, 1}}
	for f := range factors {
		for k := range factors[f].Parts {
			p := &factors[f].Parts[k]
			p.First = len(c.groups)
			c.groups = append(c.groups, slices.Repeat([]int{slices.Max(c.groups) + 1}, factors[f].Levels*p.Width)...)
		}
	}
	truth := make([]float64, len(c.groups))
	for j := range truth {
		truth[j] = rng.NormFloat64() / 1.5
	}
	for _, f := range factors {
		for _, p := range f.Parts {
			for j := p.First + 1; p.Kind.isChain() && j < p.First+f.Levels*p.Width; j++ {
				truth[j] = map[Kind]float64{Walk: 1, Passing: 0.8}[p.Kind]*truth[j-1] + truth[j]/2
			}
		}
	}
	c.dense = mat.NewDense(rows, 1+len(truth), nil)
	sparse := &linalg.SparseRows{Start: []int{0}}
	for i := range rows {
		row := c.dense.RawRowView(i)
		row[0], row[1], row[2], row[3] = 1, 5+rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		row[1+leading+rng.IntN(smallLevels)] = 1
		var levels []int
		for k, f := range factors {
			levels = append(levels, levelOf(rng, k, levels))
			at := rng.Float64()
			for _, p := range f.Parts {
				own := row[1+p.First+levels[k]*p.Width:][:p.Width]
				own[int(at*float64(p.Width))] = 1
				if p.Kind == Whole && p.Width > 1 {
					own[0], own[1] = 1, row[2]
				}
			}
		}
		for j, v := range row[1+leading:] {
			if v != 0 {
				sparse.Columns, sparse.Values.Hi = append(sparse.Columns, int32(leading+j)), append(sparse.Values.Hi, v)
			}
		}
		sparse.Start = append(sparse.Start, len(sparse.Columns))
		c.weights = append(c.weights, 0.5+rng.Float64())
		c.y = append(c.y, floats.Dot(row[1:], truth)+rng.NormFloat64()/math.Sqrt(c.weights[i]))
	}
	first := linalg.ViewOf(c.dense.Slice(0, rows, 1, 1+leading))
	c.x = linalg.SparseView(sparse, len(truth), &first)
	return c
}

func (c *testCase) fit(workers int) *Fit {
	team := parallel.NewTeam(workers, nil)
	data, _ := moments.NewData(c.x, linalg.ColumnView(c.y), c.weights)
	problem := Problem{Groups: c.groups, Shape: func(int) float64 { return 1 }, Penalties: make([]float64, slices.Max(c.groups)+1), Known: -1, MaxEvidence: true}
	f, _ := NewDesign(team, &c.x, NewLayout(&c.x, c.factors)).Fit(team, data, problem)
	return f
}

// oracle solves the rows as a Gaussian process does, from the covariance of each chain. It returns A⁻¹, the mean and the log evidence.
func (c *testCase) oracle(penalties, timeConstants []float64) (inverse *mat.SymDense, mean *mat.VecDense, logEvidence float64) {
	rows, n := c.dense.Dims()
	prior := mat.NewSymDense(n-2, nil) // of all but the two flat columns
	for j, g := range c.groups[1:] {
		prior.SetSym(j, j, 1/penalties[g])
	}
	chain := 0
	for _, f := range c.factors {
		for _, p := range f.Parts {
			if !p.Kind.isChain() {
				continue
			}
			for k := range f.Levels * p.Width * p.Width {
				first, a, b := p.First-1+k/p.Width/p.Width*p.Width, k/p.Width%p.Width, k%p.Width
				covariance := min(p.Times[a], p.Times[b]) + 1/float64(p.Width-1)
				if p.Kind == Passing {
					covariance = math.Exp(-math.Abs(p.Times[a]-p.Times[b]) / timeConstants[chain])
				}
				prior.SetSym(first+a, first+b, covariance/penalties[c.groups[p.First]])
			}
			chain++
		}
	}
	var ofPrior, ofAll mat.Cholesky
	var precision mat.SymDense
	ofPrior.Factorize(prior)
	_ = ofPrior.InverseTo(&precision)
	a, side := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	a.SliceSym(2, n).(*mat.SymDense).CopySym(&precision)
	var squares float64
	for i := range rows {
		var entries []int
		row := c.dense.RawRowView(i)
		entries, _ = floats.Find(entries, func(v float64) bool { return v != 0 }, row, -1)
		for k, j := range entries {
			for _, other := range entries[:k+1] {
				a.SetSym(j, other, a.At(j, other)+c.weights[i]*row[j]*row[other])
			}
		}
		side.AddScaledVec(side, c.weights[i]*c.y[i], c.dense.RowView(i))
		squares += c.weights[i] * c.y[i] * c.y[i]
	}
	inverse, mean = new(mat.SymDense), new(mat.VecDense)
	ofAll.Factorize(a)
	_ = ofAll.InverseTo(inverse)
	_ = ofAll.SolveVecTo(mean, side)
	return inverse, mean, -(ofAll.LogDet() + ofPrior.LogDet() + float64(rows-2)*math.Log(squares-mat.Dot(mean, side))) / 2
}

func times(count int) []float64 {
	t := floats.Span(make([]float64, count), 0, 1)
	for k := range t {
		t[k] *= math.Sqrt(t[k]) // Their gaps are uneven.
	}
	return t
}

func TestEachShapeAgreesWithADenseSolve(t *testing.T) {
	one := func() []Part { return []Part{{Width: 1}} }
	chains := func(count int) []Part {
		return []Part{{Width: count, Kind: Walk, Times: times(count)}, {Width: count, Kind: Passing, Times: times(count)}}
	}
	for name, c := range map[string]struct {
		factors []Factor
		levelOf func(rng *rand.Rand, levels int, earlier []int) int
	}{
		"chains":    {factors: []Factor{{1, chains(120)}}},
		"panel":     {factors: []Factor{{8, append(chains(15), Part{Width: 2})}}},
		"cells":     {factors: []Factor{{20, []Part{{Width: 1}, {Width: 9, Kind: Cells}}}}},
		"crossed":   {factors: []Factor{{200, one()}, {50, []Part{{Width: 2}}}}},
		"with time": {factors: []Factor{{150, one()}, {1, chains(60)}}},
		"both":      {factors: []Factor{{1, chains(30)}, {8, chains(15)}}},
		"skewed": {[]Factor{{150, one()}, {100, one()}, {50, one()}}, func(rng *rand.Rand, levels int, _ []int) int {
			return int(float64(levels) * math.Pow(rng.Float64(), 3))
		}},
		"nested": {[]Factor{{240, one()}, {60, one()}}, func(rng *rand.Rand, levels int, earlier []int) int {
			if earlier == nil {
				return rng.IntN(levels)
			}
			return earlier[0] / 4
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rows := newCase(1, 1200, c.factors, func(rng *rand.Rand, k int, earlier []int) int {
				if c.levelOf == nil {
					return rng.IntN(c.factors[k].Levels)
				}
				return c.levelOf(rng, c.factors[k].Levels, earlier)
			})
			f := rows.fit(1)
			rows.checkPosterior(t, f)
			rows.checkPeak(t, f)
			if other := rows.fit(3); !slices.Equal(f.Slope, other.Slope) || f.LogDet != other.LogDet {
				t.Error("the workers change the bits")
			}
		})
	}
}

func (c *testCase) checkPosterior(t *testing.T, f *Fit) {
	inverse, mean, logEvidence := c.oracle(f.Penalties, f.TimeConstants)
	if !floats.EqualApprox(append([]float64{f.Offset}, f.Slope...), mean.RawVector().Data, 1e-6) {
		t.Error("the means differ")
	}
	ofScale, ofEvidence := 1e-7, 1e-6
	if !f.IsExact() {
		ofScale, ofEvidence = 0.05, 3
	}
	if got := -(f.LogDet + float64(len(c.y)-2)*math.Log(f.Misfit)) / 2; math.Abs(got-logEvidence) > ofEvidence {
		t.Errorf("the log evidence is %v, want %v", got, logEvidence)
	}
	w := parallel.Borrow()
	defer w.Return()
	loaded := Assemble(parallel.NewTeam(1, nil), f.Stored, f.Parts(), f.penalties)
	var errors []float64
	c.x.EachSparseRow(w, 0, 200, func(i int, columns []int32, values []float64) {
		got := f.SparseStdErr(w, columns, values)
		errors = append(errors, math.Abs(got/math.Sqrt(mat.Inner(c.dense.RowView(i), inverse, c.dense.RowView(i)))-1))
		if loaded.SparseStdErr(w, columns, values) != got {
			t.Fatal("an assembled posterior differs")
		}
	})
	slices.Sort(errors)
	if t.Logf("a row's scale is off by %.3f in the median, and at most %.3f", errors[100], errors[199]); errors[189] > ofScale {
		t.Errorf("a row's scale is off by %v", errors[189])
	}
	total := mat.NewVecDense(1+len(f.Slope), nil)
	for i := range 300 {
		total.AddVec(total, c.dense.RowView(i))
	}
	want := math.Sqrt(mat.Inner(total, inverse, total))
	if got := f.CombinationStdErr(w, 300, total.RawVector().Data[1:]); math.Abs(got/want-1) > 1e-6 {
		t.Errorf("a total has the standard error %v, want %v", got, want)
	}
	rng, squares := rand.New(rand.NewPCG(1, 2)), 0.0
	for range 200 {
		intercept, slope := f.LazyDraw(rng)
		sum := 300 * intercept.Hi
		for j, v := range total.RawVector().Data[1:] {
			sum += v * slope(j).Hi
		}
		squares += sum * sum / 200
	}
	if ratio := math.Sqrt(squares) / want; math.Abs(ratio-1) > 0.15 {
		t.Errorf("draws of a total have %v times its standard error", ratio)
	}
}

// checkPeak fits a parabola to the exact evidence along each parameter of the large factors.
func (c *testCase) checkPeak(t *testing.T, f *Fit) {
	const step = 0.1
	all := slices.Concat(f.Penalties, f.TimeConstants)
	at := func(k int, move float64) float64 {
		moved := slices.Clone(all)
		moved[k] *= math.Exp(move)
		_, _, logEvidence := c.oracle(moved[:len(f.Penalties)], moved[len(f.Penalties):])
		return logEvidence
	}
	peak := at(0, 0)
	for k := 2; k < len(all); k++ {
		if k >= len(f.Penalties) && all[k] > 0.999*f.Chains[k-len(f.Penalties)].longestConstant() { // It is held there.
			continue
		}
		up, down := at(k, step), at(k, -step)
		slope, curvature := (up-down)/(2*step), (2*peak-up-down)/(step*step)
		// A standard deviation is within 3%, unless the evidence is too flat to tell.
		if math.Abs(slope) > max(0.06*curvature, 0.05) {
			t.Errorf("parameter %d is %v from its peak, where the curvature is %v", k, slope/curvature, curvature)
		}
	}
}
