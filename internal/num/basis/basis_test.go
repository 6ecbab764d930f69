package basis_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/basis"
	"github.com/blr/blr/internal/test/testkit"
)

// monomials returns the products of so many entries of x, in lexical order.
func monomials(x []float64, degree int) (products []float64) {
	if degree == 0 {
		return []float64{1}
	}
	for i, v := range x {
		for _, rest := range monomials(x[i:], degree-1) {
			products = append(products, v*rest)
		}
	}
	return products
}

func TestPolynomialListsEachMonomialOnce(t *testing.T) {
	primes := []float64{2, 3, 5, 7, 11} // no two products are equal, and none is rounded
	for inputs := 1; inputs <= len(primes); inputs++ {
		var want []float64
		for degree := 1; degree <= 6; degree++ {
			want = append(want, monomials(primes[:inputs], degree)...)
			b := basis.Polynomial{Degree: degree}
			if got := testkit.Must(b.Append(nil, primes[:inputs])); !slices.Equal(got, want) {
				t.Errorf("degree %d of %d inputs: got %v, want %v", degree, inputs, got, want)
			}
			if got, want := testkit.Must(b.Len(4*inputs)), combin.Binomial(4*inputs+degree, degree)-1; got != want {
				t.Errorf("degree %d of %d inputs: got %d features, want %d", degree, 4*inputs, got, want)
			}
		}
	}
}

func TestFourierKeepsThePhaseOfALargeInput(t *testing.T) {
	const harmonics = 5
	for _, period := range []float64{7, 365.25, 0.3, 1e-200, 1e300} {
		x := []float64{0.1234 * period, -5.4321 * period, 1234567.891 * period}
		if period == 7 {
			x = append(x, 1e15+2, 1e200)
		}
		var want []float64
		for _, v := range x {
			for k := range int64(harmonics) {
				turns := new(big.Rat).Quo(new(big.Rat).SetFloat64(v), new(big.Rat).SetFloat64(period))
				turns.Mul(turns, big.NewRat(k+1, 1))
				fraction, _ := new(big.Rat).SetFrac(new(big.Int).Mod(turns.Num(), turns.Denom()), turns.Denom()).Float64()
				want = append(want, math.Sin(2*math.Pi*fraction), math.Cos(2*math.Pi*fraction))
			}
		}
		got := testkit.Must(basis.Fourier{Period: period, Harmonics: harmonics}.Append(nil, x))
		testkit.CheckClose(t, fmt.Sprint("period ", period), got, want, 2e-15)
	}
}

func TestFourierIsExactAtQuarterTurns(t *testing.T) {
	quarters := [][]float64{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}
	for _, step := range []float64{3, 0.1, 1.0 / 3} {
		for i := range 1000 {
			got := testkit.Must(basis.Fourier{Period: 4 * step, Harmonics: 1}.Append(nil, []float64{float64(i) * step}))
			if !slices.EqualFunc(got, quarters[i%4], func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
				t.Fatalf("%d steps of %v: got %v", i, step, got)
			}
		}
	}
}

func TestRBFIsTheSameInAnyUnits(t *testing.T) {
	centers, x, width := [][]float64{{0, 1}, {-1.5, 0.25}, {1.5, -1}}, []float64{1.25, -1}, 0.75
	var want []float64
	for _, center := range centers {
		want = append(want, math.Exp(-math.Pow(floats.Distance(x, center, 2)/width, 2)/2))
	}
	for _, unit := range []float64{1, 0x1p-1000, 0x1p1023} {
		scaled := testkit.DenseOf(centers)
		scaled.Scale(unit, scaled)
		b := basis.NewRBF(scaled, width*unit)
		scaled.Zero() // the basis has a copy
		testkit.CheckClose(t, fmt.Sprint("unit ", unit), testkit.Must(b.Append(nil, []float64{x[0] * unit, x[1] * unit})), want, 1e-15)
	}
}

func TestAppendMayOverwriteItsInput(t *testing.T) {
	for start := range 6 {
		memory := []float64{9, 0, 0, 0, 0, 0, 0, 0}
		x := memory[1+start:][:2]
		x[0], x[1] = 2, 3
		if got := testkit.Must(basis.Polynomial{Degree: 2}.Append(memory[:1], x)); !slices.Equal(got, []float64{9, 2, 3, 4, 6, 9}) {
			t.Errorf("x at %d: got %v", start, got)
		}
	}
}

func TestAppendRefusesBadArguments(t *testing.T) {
	one, origin := []float64{1}, mat.NewDense(1, 1, nil)
	for name, c := range map[string]struct {
		basis basis.Interface
		x     []float64
		want  error
	}{
		"no inputs":      {basis.Constant{}, nil, check.ErrShape},
		"NaN":            {basis.Constant{}, []float64{math.NaN()}, check.ErrNotFinite},
		"degree":         {basis.Polynomial{}, one, check.ErrOption},
		"many monomials": {basis.Polynomial{Degree: math.MaxInt}, make([]float64, 50), check.ErrTooLarge},
		"overflow":       {basis.Polynomial{Degree: 2}, []float64{1e200}, check.ErrNotFinite},
		"period":         {basis.Fourier{Harmonics: 1}, one, check.ErrOption},
		"harmonics":      {basis.Fourier{Period: 1}, one, check.ErrOption},
		"many harmonics": {basis.Fourier{Period: 1, Harmonics: math.MaxInt}, one, check.ErrTooLarge},
		"width":          {basis.NewRBF(origin, 0), one, check.ErrOption},
		"center":         {basis.NewRBF(mat.NewDense(1, 1, []float64{math.Inf(1)}), 1), one, check.ErrNotFinite},
		"inputs":         {basis.NewRBF(origin, 1), []float64{1, 2}, check.ErrShape},
	} {
		if got, err := c.basis.Append([]float64{7}, c.x); !errors.Is(err, c.want) || !slices.Equal(got, []float64{7}) {
			t.Errorf("%s: got %v, %v, want [7], %v", name, got, err, c.want)
		}
	}
}

// echo is a caller's basis, which promises two features and appends its inputs.
type echo struct{}

func (echo) Len(int) (int, error)                       { return 2, nil }
func (echo) Append(dst, x []float64) ([]float64, error) { return append(dst, x...), nil }

func TestWriteStaysWithinItsRow(t *testing.T) {
	for name, c := range map[string]struct {
		basis basis.Interface
		x     []float64
		want  error
	}{
		"built in":   {basis.Polynomial{Degree: 2}, []float64{2}, nil},
		"caller's":   {echo{}, []float64{2, 4}, nil},
		"too few":    {echo{}, []float64{2}, check.ErrShape},
		"too many":   {echo{}, []float64{2, 4, 8}, check.ErrShape},
		"not finite": {echo{}, []float64{2, math.NaN()}, check.ErrNotFinite},
	} {
		row := []float64{0, 0, 7}
		if err := basis.Write(row[:2], c.x, c.basis); !errors.Is(err, c.want) || row[2] != 7 || err == nil && !slices.Equal(row, []float64{2, 4, 7}) {
			t.Errorf("%s: got %v, %v, want the error %v", name, row, err, c.want)
		}
	}
}

func TestBasesAreNotSaved(t *testing.T) {
	for _, b := range []basis.Interface{basis.Constant{}, basis.Polynomial{}, basis.Fourier{}, new(basis.RBF)} {
		if _, err := json.Marshal(b); !errors.Is(err, check.ErrOption) {
			t.Errorf("%T: got %v", b, err)
		}
	}
}
