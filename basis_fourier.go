package blr

import (
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
)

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
	if !(b.period > 0 && check.IsFinite(b.period)) {
		return 0, check.Errorf(ErrOption, "Fourier period is %v, want a positive finite number", b.period)
	}
	if b.harmonics < 1 {
		return 0, check.Errorf(ErrOption, "Fourier has %d harmonics, want at least 1", b.harmonics)
	}
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	if 2*float64(inputs)*float64(b.harmonics) > check.MaxValues {
		return 0, check.Errorf(ErrTooLarge, "%d harmonics of %d inputs are over %d features", b.harmonics, inputs, check.MaxValues)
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
