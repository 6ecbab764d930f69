package regression

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/num/dd"
)

// A Draw is one sample of the linear predictor at all rows, with everything that
// [Predictor.At] counts. It draws a level's effect when a row first needs it.
type Draw struct {
	p   *Predictor
	rng *rand.Rand

	mixing     float64 // from StudentScale
	intercept  dd.Float
	slope      func(j int) dd.Float
	variances  []float64 // the step along each sensitivity
	unseen     map[unseenEffect]float64
	unresolved map[string]float64 // by a block and its inputs
	paths      map[path][]state   // in order of distance
}

// NewDraw starts a sample.
func (p *Predictor) NewDraw(rng *rand.Rand) *Draw {
	d := &Draw{p: p, rng: rng, mixing: StudentScale(p.DoF, rng), variances: make([]float64, len(p.atCenter)), unseen: map[unseenEffect]float64{}, unresolved: map[string]float64{}, paths: map[path][]state{}}
	d.intercept, d.slope = p.LazyDraw(rng)
	for k := range d.variances {
		d.variances[k] = rng.NormFloat64()
	}
	return d
}

// StudentScale draws the factor that makes a Student-t of a normal. It is 1 for a dof of 0 or +Inf.
func StudentScale(dof float64, rng *rand.Rand) float64 {
	if half := dof / 2; half > 0 && !math.IsInf(half, 1) {
		return 1 / math.Sqrt(distuv.Gamma{Alpha: half, Beta: half, Src: rng}.Rand())
	}
	return 1
}

// Another returns a standard draw of some other quantity, which shares the tails of this one.
func (d *Draw) Another() float64 { return d.mixing * d.rng.NormFloat64() }

// At returns the mean of the linear predictor at a row, and how far the sample is from it.
func (d *Draw) At(s *Scratch, row []float64) (mean, deviation float64) {
	p, fitted := d.p, d.intercept
	p.Expand(s, row)
	for k, j := range s.Columns {
		if e, ok := p.unseenAt(int(j), row); ok {
			deviation += s.Values[k] * p.PriorStdDev(e.column) * NormalOf(d.unseen, e, d.rng)
		} else {
			fitted = fitted.Add(d.slope(int(j)).Scale(s.Values[k]))
		}
	}
	deviation += fitted.Hi * math.Sqrt(p.NoiseVar())
	for k, step := range d.variances {
		deviation += step * p.Sensitivities.Row(k).DotSparse(s.Columns, s.Values).Sub(p.atCenter[k]).Hi
	}
	for _, u := range s.Unresolved {
		if on, ok := p.pathOf(u, row); ok {
			deviation += p.PriorStdDev(p.Design.Start[u.Block]) * d.along(on, u.Distance)
			continue
		}
		deviation += p.stdDevOf(u) * NormalOf(d.unresolved, p.Point(u.Block, row), d.rng)
	}
	return p.Offset.Add(p.Slope.DotSparse(s.Columns, s.Values)).Hi, d.mixing * p.Widening * deviation
}

// NormalOf returns the standard normal draw that belongs to a key.
func NormalOf[K comparable](drawn map[K]float64, key K, rng *rand.Rand) float64 {
	z, ok := drawn[key]
	if !ok {
		z = rng.NormFloat64()
		drawn[key] = z
	}
	return z
}

// Point returns a key that rows share if they have the same inputs to block k.
func (p *Predictor) Point(k int, row []float64) string {
	key := binary.AppendVarint(nil, int64(k))
	for _, at := range p.Design.Blocks[k].Inputs {
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(row[at]))
	}
	return string(key)
}
