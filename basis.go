package blr

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/dd"
)

// A Basis turns the inputs of one example into features, so that a linear
// model can follow a curve. A saved model does not hold its bases: keep them,
// and pass each new row through [Expand].
//
// The bases of this package are safe for concurrent use. One that was built
// from bad parameters reports them each time it is used.
type Basis interface {
	// Len returns the number of features made from that many inputs.
	Len(inputs int) (int, error)
	// Append appends the Len(len(x)) features of x to dst and returns the
	// extended slice. It must not change x, or keep either slice.
	Append(dst, x []float64) ([]float64, error)
}

// Design returns the design matrix of x. Its row i holds the features of row i
// of x, basis after basis.
//
// A nil basis, or none, is [ErrOption]. A basis that does not give as many
// features as it promised is [ErrShape]. NaN or Inf, among the inputs or the
// features, is [ErrNotFinite].
func Design(x mat.Matrix, bases ...Basis) (*mat.Dense, error) {
	rows, inputs, err := checkDims("x", x)
	if err != nil {
		return nil, err
	}
	lens := make([]int, len(bases))
	total, err := countFeatures(lens, inputs, bases)
	if err != nil {
		return nil, err
	}
	if err := checkSize("x", rows, inputs); err != nil {
		return nil, err
	}
	if err := checkSize("the design matrix", rows, total); err != nil {
		return nil, err
	}
	design := mat.NewDense(rows, total, nil)
	row := make([]float64, inputs)
	for i := range rows {
		if checkFinite("x", mat.Row(row, i, x)) != nil {
			return nil, checkFiniteMatrix("x", x)
		}
		rest := design.RawRowView(i)
		for k, basis := range bases {
			if err := writeFeatures(rest[:lens[k]], row, basis); err != nil {
				return nil, fmt.Errorf("%w (basis %d, row %d)", err, k, i)
			}
			rest = rest[lens[k]:]
		}
	}
	return design, nil
}

// Expand returns the features of one example: a row of [Design], with the same
// errors. It overwrites dst when its capacity suffices, and then allocates
// nothing, except for a copy of x if the two share memory. dst may be nil.
func Expand(dst, x []float64, bases ...Basis) ([]float64, error) {
	total, err := countFeatures(nil, len(x), bases)
	if err != nil {
		return nil, err
	}
	if err := checkFinite("x", x); err != nil {
		return nil, err
	}
	dst = resize(dst, total)
	x = unaliased(x, dst)
	rest := dst
	for k, basis := range bases {
		// Asking again spares a slice of lengths.
		n, err := basis.Len(len(x))
		if err != nil || n < 0 || n > len(rest) {
			return nil, errorf(ErrShape, "basis %d changed its length", k)
		}
		if err := writeFeatures(rest[:n], x, basis); err != nil {
			return nil, fmt.Errorf("%w (basis %d)", err, k)
		}
		rest = rest[n:]
	}
	if len(rest) > 0 {
		return nil, errorf(ErrShape, "a basis changed its length")
	}
	return dst, nil
}

// countFeatures checks the bases and returns the sum of their lengths. It
// stores each one in lens, unless that is nil.
func countFeatures(lens []int, inputs int, bases []Basis) (total int, err error) {
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	if len(bases) == 0 {
		return 0, errorf(ErrOption, "no basis given")
	}
	for k, basis := range bases {
		if v := reflect.ValueOf(basis); isNil(basis) || v.Kind() == reflect.Func && v.IsNil() {
			return 0, errorf(ErrOption, "basis %d is nil", k)
		}
		n, err := basis.Len(inputs)
		switch {
		case err != nil:
			return 0, fmt.Errorf("%w (basis %d)", err, k)
		case n < 0:
			return 0, errorf(ErrShape, "basis %d has length %d", k, n)
		case n > maxValues-total:
			return 0, errorf(ErrTooLarge, "basis %d brings the features to over %d", k, maxValues)
		}
		if lens != nil {
			lens[k] = n
		}
		total += n
	}
	if total == 0 {
		return 0, errorf(ErrShape, "the bases give no features")
	}
	return total, nil
}

func checkInputCount(inputs int) error {
	if inputs < 1 {
		return errorf(ErrShape, "a basis needs at least one input, got %d", inputs)
	}
	return nil
}

// A builtinBasis can skip the checks of Append when they are already made.
type builtinBasis interface {
	Basis
	// fill needs a finite x, and a dst apart from it of exactly Len entries.
	fill(dst, x []float64)
}

// writeFeatures fills dst with the features of x.
func writeFeatures(dst, x []float64, basis Basis) error {
	if builtin, ok := basis.(builtinBasis); ok {
		builtin.fill(dst, x)
		return checkFinite("feature", dst)
	}
	// The capped slice keeps a basis that overruns away from its neighbours.
	features, err := basis.Append(dst[:0:len(dst)], x)
	if err != nil {
		return err
	}
	if len(features) != len(dst) {
		return errorf(ErrShape, "Append gave %d features, but Len promised %d", len(features), len(dst))
	}
	copy(dst, features)
	return checkFinite("feature", dst)
}

// appendFeatures is Append for the built-in bases. It returns dst itself with
// any error. The type parameter spares copying the basis to the heap.
func appendFeatures[B builtinBasis](dst, x []float64, basis B) ([]float64, error) {
	n, err := basis.Len(len(x))
	if err != nil {
		return dst, err
	}
	if err := checkFinite("x", x); err != nil {
		return dst, err
	}
	extended := slices.Grow(dst, n)[:len(dst)+n]
	features := extended[len(dst):]
	basis.fill(features, unaliased(x, features))
	if err := checkFinite("feature", features); err != nil {
		return dst, err
	}
	return extended, nil
}

// unaliased returns x, or a copy if writing to dst would change it. Neither
// may be empty.
func unaliased(x, dst []float64) []float64 {
	address := func(p *float64) uintptr { return reflect.ValueOf(p).Pointer() }
	if address(&x[0]) <= address(&dst[len(dst)-1]) && address(&dst[0]) <= address(&x[len(x)-1]) {
		return slices.Clone(x)
	}
	return x
}

// Constant returns the basis whose one feature is 1. Its coefficient shares the
// prior of the others, whereas an intercept has a flat one.
func Constant() Basis { return constantBasis{} }

type constantBasis struct{}

func (constantBasis) Len(inputs int) (int, error) {
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	return 1, nil
}

func (b constantBasis) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

func (constantBasis) fill(dst, _ []float64) { dst[0] = 1 }

// Polynomial returns the basis of all products of 1 to degree inputs, lowest
// degree first: x₀, x₁, x₀², x₀x₁, x₁², … It has no constant, so D inputs give
// C(D+degree, degree) − 1 features. A degree below 1 is [ErrOption].
func Polynomial(degree int) Basis { return polynomialBasis{degree} }

type polynomialBasis struct{ degree int }

func (b polynomialBasis) Len(inputs int) (int, error) {
	if b.degree < 1 {
		return 0, errorf(ErrOption, "Polynomial degree is %d, want at least 1", b.degree)
	}
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	// The binomial coefficient, factor by factor. It stops at the limit, which
	// comes within a few steps and before uint64 overflows.
	few, many := uint64(min(inputs, b.degree)), uint64(max(inputs, b.degree))
	count := uint64(1)
	for k := uint64(1); k <= few; k++ {
		count = count * (many + k) / k
		if count-1 > maxValues {
			return 0, errorf(ErrTooLarge, "Polynomial(%d) of %d inputs has over %d features", b.degree, inputs, maxValues)
		}
	}
	return int(count - 1), nil
}

func (b polynomialBasis) Append(dst, x []float64) ([]float64, error) {
	return appendFeatures(dst, x, b)
}

// fill makes each feature with one multiplication. The terms that begin with xᵢ
// are xᵢ times the terms of one degree less that use no earlier input, and
// those are a tail of that degree's block.
func (b polynomialBasis) fill(dst, x []float64) {
	start, end := 0, copy(dst, x)
	for degree := 1; degree < b.degree; degree++ {
		tail := dst[start:end]
		start = end
		for i, input := range x {
			terms := dst[end:][:len(tail)]
			for k, term := range tail {
				terms[k] = input * term
			}
			end += len(tail)
			if later := len(x) - 1 - i; later > 0 {
				// Of the terms in later+1 inputs, this many lack the first.
				keep := int64(len(tail)) * int64(later) / int64(later+degree)
				tail = tail[len(tail)-int(keep):]
			}
		}
	}
}

// RBF returns the basis of Gaussian bumps exp(−‖x−c‖²/(2·width²)), one for each
// row c of centers, which it copies. A width that is not positive and finite is
// [ErrOption].
func RBF(centers mat.Matrix, width float64) Basis {
	if !(width > 0 && isFinite(width)) {
		return &rbfBasis{err: errorf(ErrOption, "RBF width is %v, want a positive finite number", width)}
	}
	rows, cols, err := checkDims("RBF centers", centers)
	if err == nil {
		err = checkSize("RBF centers", rows, cols)
	}
	if err == nil {
		err = checkFiniteMatrix("RBF centers", centers)
	}
	if err != nil {
		return &rbfBasis{err: err}
	}
	b := &rbfBasis{centers: make([]float64, rows*cols), inputs: cols, width: width}
	for i := range rows {
		mat.Row(b.centers[i*cols:][:cols], i, centers)
	}
	return b
}

type rbfBasis struct {
	centers []float64 // row after row
	inputs  int
	width   float64
	err     error
}

func (b *rbfBasis) Len(inputs int) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	if inputs != b.inputs {
		return 0, errorf(ErrShape, "x has %d inputs, but the RBF centers have %d", inputs, b.inputs)
	}
	return len(b.centers) / inputs, nil
}

func (b *rbfBasis) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

// fill subtracts before it divides, so that a shared offset costs no digits,
// and divides before it squares, so that units do not matter.
func (b *rbfBasis) fill(dst, x []float64) {
	width := b.width
	for i := range dst {
		var squares float64
		for j, c := range b.centers[i*len(x):][:len(x)] {
			widths := (x[j] - c) / width
			if !isFinite(widths) { // perhaps only the difference overflowed
				widths = (x[j]/2 - c/2) / width * 2
			}
			squares += widths * widths
		}
		dst[i] = math.Exp(-squares / 2)
	}
}

// Fourier returns the basis that holds, for each input x and then for each
// k = 1…harmonics, sin(2πkx/period) and cos(2πkx/period).
//
// Whole periods are taken off exactly, so a Unix time is as accurate as a small
// x, and quarter turns give exactly 0 and ±1. A period that is not positive and
// finite, or fewer than one harmonic, is [ErrOption].
func Fourier(period float64, harmonics int) Basis { return fourierBasis{period, harmonics} }

type fourierBasis struct {
	period    float64
	harmonics int
}

func (b fourierBasis) Len(inputs int) (int, error) {
	if !(b.period > 0 && isFinite(b.period)) {
		return 0, errorf(ErrOption, "Fourier period is %v, want a positive finite number", b.period)
	}
	if b.harmonics < 1 {
		return 0, errorf(ErrOption, "Fourier has %d harmonics, want at least 1", b.harmonics)
	}
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	if 2*float64(inputs)*float64(b.harmonics) > maxValues {
		return 0, errorf(ErrTooLarge, "%d harmonics of %d inputs are over %d features", b.harmonics, inputs, maxValues)
	}
	return 2 * inputs * b.harmonics, nil
}

func (b fourierBasis) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

func (b fourierBasis) fill(dst, x []float64) {
	// In units that bring the period near 1, no multiple of a phase overflows.
	period, exponent := math.Frexp(b.period)
	for _, input := range x {
		phase := math.Ldexp(exactPhase(input, b.period), -exponent)
		for k := 1; k <= b.harmonics; k++ {
			dst[0], dst[1] = sincosQuarters(dd.Product(4*float64(k), phase), period)
			dst = dst[2:]
		}
	}
}

// exactPhase returns x less a whole number of periods, without rounding.
func exactPhase(x, period float64) float64 {
	if turns := math.RoundToEven(x / period); math.Abs(turns) < 1<<50 {
		return math.FMA(-turns, period, x)
	}
	return math.Mod(x, period) // exact for any x, but many times slower
}

// sincosQuarters returns the sine and cosine of t/period quarter turns.
func sincosQuarters(t dd.Float, period float64) (sin, cos float64) {
	quarters := math.RoundToEven(t.Hi / period)
	rest := math.FMA(-quarters, period, t.Hi) + t.Lo
	sin, cos = math.Sincos(rest / period * (math.Pi / 2))
	// Subtracting from 0 negates without making −0.
	switch int64(quarters) & 3 {
	case 1:
		return cos, 0 - sin
	case 2:
		return 0 - sin, -cos
	case 3:
		return -cos, sin
	}
	return sin, cos
}
