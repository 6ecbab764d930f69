package studentt

import (
	"math"
	"math/big"
)

// arith is arithmetic on big.Float at a fixed number of bits.
type arith uint

func (m arith) zero() *big.Float               { return new(big.Float).SetPrec(uint(m)) }
func (m arith) of(x float64) *big.Float        { return m.zero().SetFloat64(x) }
func (m arith) add(x, y *big.Float) *big.Float { return m.zero().Add(x, y) }
func (m arith) sub(x, y *big.Float) *big.Float { return m.zero().Sub(x, y) }
func (m arith) mul(x, y *big.Float) *big.Float { return m.zero().Mul(x, y) }
func (m arith) quo(x, y *big.Float) *big.Float { return m.zero().Quo(x, y) }

// series returns Σ (top)ₖ/(bottom)ₖ · zᵏ. A nil top stands for (top)ₖ = 1.
func (m arith) series(top, bottom, z *big.Float) *big.Float {
	sum, term := m.of(1), m.of(1)
	for k := 0.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(m); k++ {
		if top != nil {
			term.Mul(term, m.add(top, big.NewFloat(k)))
		}
		term.Quo(term.Mul(term, z), m.add(bottom, big.NewFloat(k)))
		sum.Add(sum, term)
	}
	return sum
}

func (m arith) exp(x *big.Float) *big.Float {
	halvings := max(0, x.MantExp(nil)+16)
	e := m.series(nil, m.of(1), m.zero().SetMantExp(x, -halvings))
	for range halvings {
		e.Mul(e, e)
	}
	return e
}

// log takes square roots until x is near 1, then sums 2·atanh((x−1)/(x+1)).
func (m arith) log(x *big.Float) *big.Float {
	one, roots := m.of(1), 0
	for ; math.Abs(toFloat(x)-1) > 1e-3; roots++ {
		x = m.zero().Sqrt(x)
	}
	z := m.quo(m.sub(x, one), m.add(x, one))
	atanh := m.mul(z, m.series(m.of(0.5), m.of(1.5), m.mul(z, z)))
	return atanh.SetMantExp(atanh, roots+1)
}

func toFloat(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// oracle is the standard Student-t from the hypergeometric series of the
// incomplete beta function. It finds its own constant, with no gamma function.
type oracle struct {
	arith
	nu, total *big.Float // total is the integral of the kernel x^(a+½) over t ≥ 0
}

func newOracle(nu float64) oracle {
	o := oracle{arith: 256}
	if nu > 100 {
		o.arith = 1300 // a tail of 1e-308 is found as 1 minus the centre
	}
	o.nu = o.of(nu)
	if nu > 3000 {
		o.total = o.inner(o.of(60)) // what lies beyond is below 1e-500
	} else {
		t := o.zero().Sqrt(o.nu)
		o.total = o.add(o.inner(t), o.outer(t))
	}
	return o
}

func (o oracle) x(t *big.Float) *big.Float         { return o.quo(o.nu, o.add(o.nu, o.mul(t, t))) }
func (o oracle) aPlus(h float64) *big.Float        { return o.add(o.mul(o.nu, o.of(0.5)), o.of(h)) }
func (o oracle) logKernel(t *big.Float) *big.Float { return o.mul(o.aPlus(0.5), o.log(o.x(t))) }

// inner integrates the kernel from 0 to t.
func (o oracle) inner(t *big.Float) *big.Float {
	y := o.quo(o.mul(t, t), o.add(o.nu, o.mul(t, t)))
	return o.mul(o.mul(t, o.exp(o.logKernel(t))), o.series(o.aPlus(0.5), o.of(1.5), y))
}

// outer integrates the kernel from t to ∞.
func (o oracle) outer(t *big.Float) *big.Float {
	return o.mul(o.mul(o.quo(t, o.nu), o.exp(o.logKernel(t))), o.series(o.aPlus(0.5), o.aPlus(1), o.x(t)))
}

// at returns log P(|T| > t) and the log density at t.
func (o oracle) at(at float64) (logTails, logProb float64) {
	t := o.of(at)
	logProb = toFloat(o.sub(o.logKernel(t), o.log(o.add(o.total, o.total))))
	if toFloat(o.x(t)) < 0.5 {
		return toFloat(o.log(o.quo(o.outer(t), o.total))), logProb
	}
	central := o.quo(o.inner(t), o.total)
	if c := toFloat(central); c < 1e-20 {
		return -c, logProb
	}
	return toFloat(o.log(o.sub(o.of(1), central))), logProb
}
