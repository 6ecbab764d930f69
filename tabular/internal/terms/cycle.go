package terms

import (
	"math"

	"github.com/blr/blr/internal/num/basis"
)

// Cycle is sines and cosines, the k-th over k², which is a periodic spline's prior.
type Cycle struct {
	period    float64
	harmonics int
	fourier   basis.Interface // boxed once, so that Fill does not allocate
}

// NewCycle returns the first harmonics of a period.
func NewCycle(period float64, harmonics int) *Cycle {
	return &Cycle{period, harmonics, basis.Fourier{Period: period, Harmonics: harmonics}}
}

// Period returns the length of one cycle.
func (c *Cycle) Period() float64 { return c.period }

func (c *Cycle) Traits() Traits { return Traits{Width: 2 * c.harmonics} }

func (c *Cycle) Fill(dst, in []float64) {
	_ = basis.Write(dst, in, c.fourier) // a finite input has finite features
	for j := range dst {
		k := float64(1 + j/2)
		dst[j] /= k * k
	}
}

// CanRefine knows that whole numbers have only as many phases as the period.
func (c *Cycle) CanRefine(low, high float64) bool {
	isWhole := func(v float64) bool { return v == math.Round(v) }
	return !(isWhole(c.period) && isWhole(low) && isWhole(high) && c.period <= float64(2*c.harmonics+1))
}
