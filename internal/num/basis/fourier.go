package basis

import (
	"math"
	"math/bits"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/dd"
)

// Fourier is the sines and cosines of each input.
type Fourier struct {
	unsaved
	Period    float64
	Harmonics int
}

func (b Fourier) Len(inputs int) (int, error) {
	if err := check.Positive("Fourier period", b.Period); err != nil {
		return 0, err
	}
	if b.Harmonics < 1 {
		return 0, check.Errorf(check.ErrOption, "Fourier has %d harmonics, want at least 1", b.Harmonics)
	}
	if err := CheckInputCount(inputs); err != nil {
		return 0, err
	}
	if 2*float64(inputs)*float64(b.Harmonics) > check.MaxValues {
		return 0, check.Errorf(check.ErrTooLarge, "%d harmonics of %d inputs are over %d features", b.Harmonics, inputs, check.MaxValues)
	}
	return 2 * inputs * b.Harmonics, nil
}

func (b Fourier) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

func (b Fourier) fill(dst, x []float64) {
	// In units that bring the period near 1, no multiple of a phase overflows.
	period, exponent := math.Frexp(b.Period)
	for _, input := range x {
		phase := math.Ldexp(exactPhase(input, b.Period), -exponent)
		doubt := phaseDoubt(input, b.Period)
		for k := 1; k <= b.Harmonics; k++ {
			dst[0], dst[1] = sincosQuarters(dd.Product(4*float64(k), phase), period, 4*float64(k)*doubt)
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

// phaseDoubt returns the turns by which rounding may have moved x/period.
func phaseDoubt(x, period float64) (doubt float64) {
	const (
		rounding = 0x1p-53
		// A coarser last bit is that of a short, exact number, such as 0.375.
		coarsestBit = 0x1p-32
	)
	turns := math.Abs(x / period)
	if !isWhole(period) {
		doubt = rounding * turns
	}
	if isWhole(x) {
		return doubt
	}
	// A step and its multiple are rounded once each. Taking off an origin keeps
	// the error of the larger number, and leaves its last bit to show for it.
	doubt += 2 * rounding * turns
	if bit := lastBit(x) / period; bit <= coarsestBit {
		doubt += bit / 2
	}
	return doubt
}

// isWhole reports whether v is a count, which was not rounded.
func isWhole(v float64) bool { return v == math.Trunc(v) && math.Abs(v) <= 1<<53 }

// lastBit returns the greatest power of two that divides v, which is not 0.
func lastBit(v float64) float64 {
	fraction, exponent := math.Frexp(math.Abs(v))
	return math.Ldexp(1, exponent-53+bits.TrailingZeros64(uint64(fraction*(1<<53))))
}

// maxDoubt is in quarter turns. Past it, landing within the doubt of a quarter
// turn is too likely by chance to show that one was meant.
const maxDoubt = 0x1p-12

// sincosQuarters returns the sine and cosine of t/period quarter turns, taken as
// a whole number if within doubt of one. A column of mere rounding errors would
// pass for a feature, and Standardize would scale it up.
func sincosQuarters(t dd.Float, period, doubt float64) (sin, cos float64) {
	quarters := math.RoundToEven(t.Hi / period)
	rest := math.FMA(-quarters, period, t.Hi) + t.Lo
	if doubt <= maxDoubt && math.Abs(rest) <= doubt*period {
		rest = 0
	}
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
