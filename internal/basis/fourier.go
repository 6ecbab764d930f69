package basis

import (
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
)

// Fourier is the sines and cosines of each input.
type Fourier struct {
	Period    float64
	Harmonics int
}

func (b Fourier) Len(inputs int) (int, error) {
	if !(b.Period > 0 && check.IsFinite(b.Period)) {
		return 0, check.Errorf(check.ErrOption, "Fourier period is %v, want a positive finite number", b.Period)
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
		for k := 1; k <= b.Harmonics; k++ {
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
