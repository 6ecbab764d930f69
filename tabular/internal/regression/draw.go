package regression

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
)

// A Draw is one sample of the linear predictor at all rows, with everything that
// [Predictor.At] counts. It draws a level's coefficients when a row first needs them.
type Draw struct {
	p *Predictor
	// Mixing is the factor that makes the sample a Student-t.
	Mixing float64

	intercept dd.Float
	slope     func(j int) dd.Float
	steps     []float64 // along each sensitivity
	effects   *EffectDraw
}

// NewDraw starts a sample.
func (p *Predictor) NewDraw(rng *rand.Rand) *Draw {
	d := &Draw{p: p, Mixing: p.scaling.Mixing(rng), effects: NewEffectDraw(rng)}
	d.intercept, d.slope = p.LazyDraw(rng)
	for range p.atCenter {
		d.steps = append(d.steps, rng.NormFloat64())
	}
	return d
}

// At returns the mean of the linear predictor at a row, and how far the sample is from it.
func (d *Draw) At(s *Scratch, row []float64) (mean, deviation float64) {
	p := d.p
	p.Expand(s, row)
	fitted := d.intercept
	for k, j := range s.Columns {
		fitted = fitted.Add(d.slope(int(j)).Scale(s.Values[k]))
	}
	defer s.Release(s.Mark())
	parts := Parts{Coefficients: fitted.Hi, Effects: d.effects.Sum(s.Effects), Variances: floats.Dot(d.steps, p.shifts(s))}
	mean = p.Offset.Add(p.Slope.DotSparse(s.Columns, s.Values)).Hi
	return mean, d.Mixing * p.scaling.Deviation(parts)
}
