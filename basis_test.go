package blr_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// basisFake is a user's basis that reports the lengths in turn, the last one
// for ever, and ignores the capacity of dst.
type basisFake struct {
	lens              []int
	features          []float64
	lenErr, appendErr error
}

func (b *basisFake) Len(int) (int, error) {
	n := b.lens[0]
	if len(b.lens) > 1 {
		b.lens = b.lens[1:]
	}
	return n, b.lenErr
}

func (b *basisFake) Append(dst, _ []float64) ([]float64, error) {
	return slices.Concat(dst, b.features), b.appendErr
}

// basisBare hides everything but the methods of mat.Matrix.
type basisBare struct{ mat.Matrix }

// basisZeros is a matrix of any size that takes no memory.
type basisZeros struct{ rows, cols int }

func (z basisZeros) Dims() (int, int)    { return z.rows, z.cols }
func (z basisZeros) At(_, _ int) float64 { return 0 }
func (z basisZeros) T() mat.Matrix       { return mat.Transpose{Matrix: z} }

func basisExpand(t *testing.T, x []float64, bases ...blr.Basis) []float64 {
	t.Helper()
	features, err := blr.Expand(nil, x, bases...)
	if err != nil {
		t.Fatal(err)
	}
	return features
}

func basisOfEachKind(inputs int) []blr.Basis {
	centers := mat.NewDense(3, inputs, nil)
	centers.Apply(func(i, j int, _ float64) float64 { return float64(i - j) }, centers)
	return []blr.Basis{blr.Constant(), blr.Polynomial(3), blr.RBF(centers, 2), blr.Fourier(7, 2)}
}

// Products of distinct primes identify each term exactly.
func TestPolynomialListsEveryTermInOrder(t *testing.T) {
	primes := []float64{2, 3, 5, 7, 11, 13}
	for inputs := 1; inputs <= len(primes); inputs++ {
		var want []float64
		var list func(product float64, from, left int)
		list = func(product float64, from, left int) {
			if left == 0 {
				want = append(want, product)
				return
			}
			for i := from; i < inputs; i++ {
				list(product*primes[i], i, left-1)
			}
		}
		for degree := 1; degree <= 7; degree++ {
			list(1, 0, degree)
			if got := basisExpand(t, primes[:inputs], blr.Polynomial(degree)); !slices.Equal(got, want) {
				t.Fatalf("%d inputs, degree %d: got %v, want %v", inputs, degree, got, want)
			}
		}
	}
}

func TestPolynomialMultipliesRepeatedly(t *testing.T) {
	x, want := -6.860120914, 1.0
	for k, got := range basisExpand(t, []float64{x}, blr.Polynomial(30)) {
		if want *= x; got != want {
			t.Errorf("power %d is %v, want %v", k+1, got, want)
		}
	}
}

func TestPolynomialLenIsBinomialOrTooLarge(t *testing.T) {
	for _, inputs := range []int{1, 2, 10, 100, 5000} {
		for _, degree := range []int{1, 2, 4, 17, 50} {
			want := new(big.Int).Binomial(int64(inputs+degree), int64(degree))
			want.Sub(want, big.NewInt(1))
			got, err := blr.Polynomial(degree).Len(inputs)
			if want.BitLen() > 31 && !errors.Is(err, blr.ErrTooLarge) || want.BitLen() < 27 && int64(got) != want.Int64() {
				t.Errorf("%d inputs, degree %d: got %d, %v for %v terms", inputs, degree, got, err, want)
			}
		}
	}
	for _, basis := range []blr.Basis{blr.Polynomial(math.MaxInt), blr.Polynomial(1), blr.Fourier(1, 1)} {
		if _, err := basis.Len(math.MaxInt); !errors.Is(err, blr.ErrTooLarge) {
			t.Errorf("%v of MaxInt inputs: got %v", basis, err)
		}
	}
}

func TestRBFIgnoresOffsetsAndUnits(t *testing.T) {
	for _, c := range []struct{ offset, unit float64 }{{0, 1}, {1.7e9, 1}, {0, 0x1p700}, {0, 0x1p-1070}, {0, 0x1p1022}} {
		at := func(v float64) float64 { return c.offset + c.unit*v }
		centers := mat.NewDense(2, 2, []float64{at(-1), at(-2), at(2), at(2)})
		basis := blr.RBF(centers, 2*c.unit)
		centers.Zero() // RBF must have copied them
		got := basisExpand(t, []float64{at(2), at(2)}, basis)
		if want := []float64{math.Exp(-25.0 / 8), 1}; !slices.Equal(got, want) {
			t.Errorf("%+v: got %v, want %v", c, got, want)
		}
	}
	if got := basisExpand(t, []float64{1e300}, blr.RBF(mat.NewDense(1, 1, nil), 1e-300)); got[0] != 0 {
		t.Errorf("far from the centre: got %v", got)
	}
}

// basisSincos sums the Taylor series in math/big, after an exact reduction.
func basisSincos(x, period float64, k int) (sin, cos float64) {
	turns := new(big.Rat).SetFloat64(x)
	turns.Mul(turns, big.NewRat(int64(k), 1)).Quo(turns, new(big.Rat).SetFloat64(period))
	turns.SetFrac(new(big.Int).Rem(turns.Num(), turns.Denom()), new(big.Int).Set(turns.Denom()))
	angle, _ := new(big.Float).SetPrec(200).SetString("6.28318530717958647692528676655900576839433879875021")
	angle.Mul(angle, new(big.Float).SetPrec(200).SetRat(turns))
	var sums [2]big.Float
	term := big.NewFloat(1).SetPrec(200)
	for n := range 80 {
		sums[n%2].Add(&sums[n%2], term)
		term.Mul(term, angle).Quo(term, big.NewFloat(float64((n+1)*(1-n%2*2))))
	}
	cos, _ = sums[0].Float64()
	sin, _ = sums[1].Float64()
	return sin, cos
}

func TestFourierIsAccurateAtAnySize(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	const harmonics = 9
	for _, period := range []float64{0.1, 365.2425, 86400, 3e-310, 1.7e308} {
		for _, size := range []float64{period / 2, 1, 1.7e9, 1e14, 1.7e18, 1e308} {
			x := []float64{size * rng.Float64(), -size * rng.Float64()}
			got := basisExpand(t, x, blr.Fourier(period, harmonics))
			for i := 0; i < len(got); i += 2 {
				input, k := x[i/2/harmonics], i/2%harmonics+1
				sin, cos := basisSincos(input, period, k)
				if math.Abs(got[i]-sin) > 5e-16*math.Abs(sin)+1e-40 || math.Abs(got[i+1]-cos) > 5e-16*math.Abs(cos)+1e-40 {
					t.Errorf("x %v, period %v, k %d: got %v, want %v %v", input, period, k, got[i:i+2], sin, cos)
				}
			}
		}
	}
}

// Rounding noise in place of these zeros would pass for a useful column.
func TestFourierIsExactAtQuarterTurns(t *testing.T) {
	sines := []float64{0, 1, 0, -1}
	for month := range 48 {
		got := basisExpand(t, []float64{12e8 + float64(month)}, blr.Fourier(12, 6))
		if got[4] != sines[month%4] || got[5] != sines[(month+1)%4] || got[10] != 0 {
			t.Errorf("month %d: got %v", month, got)
		}
	}
}

func TestDesignEqualsExpandAndAppendForAnyMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	whole := mat.NewDense(6, 5, nil)
	whole.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, whole)
	before := mat.DenseCopyOf(whole)
	for name, x := range map[string]mat.Matrix{
		"dense": whole, "view": whole.Slice(1, 5, 1, 3), "transpose": whole.T(), "bare": basisBare{whole},
		"nested": mat.Transpose{Matrix: whole.T()}, "column": whole.ColView(2), "row": whole.ColView(2).T(),
		"symmetric": mat.NewSymDense(2, []float64{1, 2, math.NaN(), 3}),
	} {
		rows, cols := x.Dims()
		bases := append(basisOfEachKind(cols), &basisFake{lens: []int{2}, features: []float64{8, 9}},
			&basisFake{lens: []int{0}}, struct{ blr.Basis }{blr.Polynomial(2)})
		design, err := blr.Design(x, bases...)
		if err != nil {
			t.Fatal(name, err)
		}
		for i := range rows {
			row := mat.Row(nil, i, basisBare{x})
			var want []float64
			for _, basis := range bases {
				if want, err = basis.Append(want, row); err != nil {
					t.Fatal(name, err)
				}
			}
			if !slices.Equal(design.RawRowView(i), want) || !slices.Equal(basisExpand(t, row, bases...), want) {
				t.Errorf("%s: row %d differs", name, i)
			}
		}
	}
	if !mat.Equal(whole, before) {
		t.Error("x was written to")
	}
}

func TestBasisDstMayShareMemoryWithX(t *testing.T) {
	x, bases := []float64{2, 3}, basisOfEachKind(2)
	want := basisExpand(t, x, bases...)
	for offset := range len(want) + 4 {
		buffer := make([]float64, len(want)+6)
		shared := buffer[offset:][:2]
		copy(shared, x)
		if got, err := blr.Expand(buffer[2:2], shared, bases...); err != nil || !slices.Equal(got, want) || &got[0] != &buffer[2] {
			t.Errorf("Expand, offset %d: got %v, %v", offset, got, err)
		}
		for _, basis := range bases {
			copy(shared, x)
			if got, err := basis.Append(buffer[:2], shared); err != nil || !slices.Equal(got[2:], basisExpand(t, x, basis)) {
				t.Errorf("%T, offset %d: got %v, %v", basis, offset, got, err)
			}
		}
	}
}

func TestExpandDoesNotAllocate(t *testing.T) {
	x, bases := []float64{2, 3}, append(basisOfEachKind(2), struct{ blr.Basis }{blr.Fourier(3, 2)})
	dst := basisExpand(t, x, bases...)
	if allocs := testing.AllocsPerRun(20, func() { dst, _ = blr.Expand(dst, x, bases...) }); allocs != 0 || dst == nil {
		t.Errorf("%v allocations, giving %v", allocs, dst)
	}
}

func TestBasisBadInput(t *testing.T) {
	nan, inf, custom := math.NaN(), math.Inf(1), errors.New("custom")
	x, centers := []float64{1, 2}, mat.NewDense(1, 2, nil)
	for name, c := range map[string]struct {
		x       []float64
		basis   blr.Basis
		want    error
		builtin bool
	}{
		"no inputs":       {nil, blr.Constant(), blr.ErrShape, true},
		"NaN input":       {[]float64{1, nan}, blr.Constant(), blr.ErrNotFinite, true},
		"Inf input":       {[]float64{inf, 1}, blr.RBF(centers, 1), blr.ErrNotFinite, true},
		"overflow":        {[]float64{1e200, 0}, blr.Polynomial(3), blr.ErrNotFinite, true},
		"degree 0":        {x, blr.Polynomial(0), blr.ErrOption, true},
		"negative degree": {x, blr.Polynomial(-1), blr.ErrOption, true},
		"many terms":      {make([]float64, 100), blr.Polynomial(50), blr.ErrTooLarge, true},
		"width 0":         {x, blr.RBF(centers, 0), blr.ErrOption, true},
		"NaN width":       {x, blr.RBF(centers, nan), blr.ErrOption, true},
		"Inf width":       {x, blr.RBF(centers, inf), blr.ErrOption, true},
		"nil centers":     {x, blr.RBF(nil, 1), blr.ErrShape, true},
		"typed nil":       {x, blr.RBF((*mat.Dense)(nil), 1), blr.ErrShape, true},
		"no centers":      {x, blr.RBF(&mat.Dense{}, 1), blr.ErrNoData, true},
		"many centers":    {x, blr.RBF(basisZeros{1 << 20, 1 << 20}, 1), blr.ErrTooLarge, true},
		"NaN center":      {x, blr.RBF(mat.NewDense(1, 2, []float64{0, nan}), 1), blr.ErrNotFinite, true},
		"center length":   {x[:1], blr.RBF(centers, 1), blr.ErrShape, true},
		"negative period": {x, blr.Fourier(-1, 1), blr.ErrOption, true},
		"NaN period":      {x, blr.Fourier(nan, 1), blr.ErrOption, true},
		"Inf period":      {x, blr.Fourier(inf, 1), blr.ErrOption, true},
		"no harmonics":    {x, blr.Fourier(1, 0), blr.ErrOption, true},
		"many harmonics":  {x, blr.Fourier(1, math.MaxInt), blr.ErrTooLarge, true},
		"nil basis":       {x, nil, blr.ErrOption, false},
		"typed nil basis": {x, (*basisFake)(nil), blr.ErrOption, false},
		"negative length": {x, &basisFake{lens: []int{-1}}, blr.ErrShape, false},
		"huge length":     {x, &basisFake{lens: []int{math.MaxInt}}, blr.ErrTooLarge, false},
		"too few":         {x, &basisFake{lens: []int{3}, features: x}, blr.ErrShape, false},
		"too many":        {x, &basisFake{lens: []int{1}, features: x}, blr.ErrShape, false},
		"NaN feature":     {x, &basisFake{lens: []int{1}, features: []float64{nan}}, blr.ErrNotFinite, false},
		"Len fails":       {x, &basisFake{lens: []int{1}, lenErr: custom}, custom, false},
		"Append fails":    {x, &basisFake{lens: []int{1}, appendErr: custom}, custom, false},
	} {
		if got, err := blr.Expand(nil, c.x, blr.Constant(), c.basis); got != nil || !errors.Is(err, c.want) {
			t.Errorf("%s: Expand gave %v, %v", name, got, err)
		}
		if c.x != nil {
			if got, err := blr.Design(mat.NewDense(1, len(c.x), c.x), blr.Constant(), c.basis); got != nil || !errors.Is(err, c.want) {
				t.Errorf("%s: Design gave %v, %v", name, got, err)
			}
		}
		if c.builtin {
			if got, err := c.basis.Append([]float64{5}, c.x); !slices.Equal(got, []float64{5}) || !errors.Is(err, c.want) {
				t.Errorf("%s: Append gave %v, %v", name, got, err)
			}
		}
	}
	for _, lens := range [][]int{{0}, {1, 2}, {3, 2}, {2, -1}} {
		if _, err := blr.Expand(nil, x, &basisFake{lens: lens, features: x}); !errors.Is(err, blr.ErrShape) {
			t.Errorf("lengths %v: got %v", lens, err)
		}
	}
}

func TestDesignBadInput(t *testing.T) {
	square := []blr.Basis{blr.Constant(), blr.Polynomial(2)}
	for _, c := range []struct {
		x     mat.Matrix
		bases []blr.Basis
		want  error
		place string
	}{
		{nil, square, blr.ErrShape, "x is nil"},
		{(*mat.Dense)(nil).T(), square, blr.ErrShape, "x is nil"},
		{&mat.Dense{}, square, blr.ErrNoData, "no rows"},
		{basisZeros{1, 1}, nil, blr.ErrOption, "no basis"},
		{basisZeros{1 << 20, 100}, square, blr.ErrTooLarge, "1048576×5151"},
		{mat.NewDense(2, 2, []float64{1, 2, math.NaN(), 4}), square, blr.ErrNotFinite, "x[1][0]"},
		{mat.NewVecDense(3, []float64{1, 2, 1e200}), square, blr.ErrNotFinite, "basis 1, row 2"},
	} {
		if _, err := blr.Design(c.x, c.bases...); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.place) {
			t.Errorf("got %v, want %v at %q", err, c.want, c.place)
		}
	}
}

func BenchmarkDesign(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	x := mat.NewDense(10000, 8, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, x)
	for name, basis := range map[string]blr.Basis{
		"Polynomial": blr.Polynomial(3), "RBF": blr.RBF(x.Slice(0, 100, 0, 8), 2), "Fourier": blr.Fourier(3, 6),
	} {
		b.Run(name, func(b *testing.B) {
			features := 0
			for b.Loop() {
				design, err := blr.Design(x, basis)
				if err != nil {
					b.Fatal(err)
				}
				features = len(design.RawMatrix().Data)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(features), "ns/feature")
		})
	}
}

func TestFourierSeesThroughTheRoundingOfTime(t *testing.T) {
	for _, c := range []struct {
		origin, shift, period float64
		steps                 int // to a period
	}{
		{0, 0, 1, 12}, {1958, 0, 1, 12}, {-2, 0, 1, 12}, {1958, 1958, 1, 12}, {2020, 0, 1, 52},
		{2460000, 0, 1, 24}, {1.7e9, 0, 1, 10}, {0, 0, 2 * math.Pi, 12}, {700, 0, 0.7, 14}, {0, 0, 1.0 / 3, 4},
	} {
		for i := range 1200 {
			x := c.origin + float64(i)*c.period/float64(c.steps) - c.shift
			got := basisExpand(t, []float64{x}, blr.Fourier(c.period, c.steps))
			for j, want := range basisExpand(t, []float64{float64(i)}, blr.Fourier(float64(c.steps), c.steps)) {
				if want == math.Trunc(want) && got[j] != want {
					t.Fatalf("%+v, step %d: feature %d is %v, want %v", c, i, j, got[j], want)
				}
			}
		}
	}
}

func TestFourierKeepsWhatRoundingCannotExplain(t *testing.T) {
	for _, c := range [][2]float64{{1e-20, 1}, {0.5 + 0x1p-40, 1}, {1958.5 + 1e-11, 1}, {1728e6 + 1e-6, 86400}, {1728e12 + 1, 864e8}} {
		want, _ := basisSincos(c[0], c[1], 1)
		if got := basisExpand(t, c[:1], blr.Fourier(c[1], 1))[0]; math.Abs(got-want) > 5e-16*math.Abs(want) {
			t.Errorf("x %v, period %v: the sine is %v, want %v", c[0], c[1], got, want)
		}
	}
}

type basisDoubled struct{ *mat.Dense }

func (m basisDoubled) At(i, j int) float64 { return 2 * m.Dense.At(i, j) }

func TestBasesReadWhatAtSays(t *testing.T) {
	embedded, plain := basisDoubled{mat.NewDense(2, 2, []float64{1, 2, 3, 4})}, mat.NewDense(2, 2, []float64{2, 4, 6, 8})
	for _, pair := range [][2]mat.Matrix{{embedded, plain}, {mat.Transpose{Matrix: embedded}, plain.T()}} {
		got := testkit.Must(blr.Design(pair[0], blr.Polynomial(1), blr.RBF(pair[0], 3)))
		if want := testkit.Must(blr.Design(pair[1], blr.Polynomial(1), blr.RBF(pair[1], 3))); !mat.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestBasesRefuseJSON(t *testing.T) {
	for _, basis := range basisOfEachKind(2) {
		if saved, err := json.Marshal(basis); !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), "Posterior") {
			t.Errorf("%T: got %s, %v", basis, saved, err)
		}
	}
}
