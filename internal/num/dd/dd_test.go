package dd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exact(a Float) *big.Float {
	sum := new(big.Float).SetPrec(400).SetFloat64(a.Hi)
	return sum.Add(sum, big.NewFloat(a.Lo))
}

func TestArithmeticKeeps31Digits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func() Float {
		hi := math.Ldexp(1+rng.Float64(), rng.IntN(80)-40)
		return Sum(hi, hi*rng.NormFloat64()*1e-16)
	}
	for range 2000 {
		a, b := draw(), draw()
		x, y := exact(a), exact(b)
		for name, c := range map[string]struct {
			got  Float
			want *big.Float
		}{
			"Add":   {a.Add(b), new(big.Float).Add(x, y)},
			"Sub":   {a.Sub(b.Neg()), new(big.Float).Add(x, y)},
			"Mul":   {a.Mul(b), new(big.Float).Mul(x, y)},
			"Scale": {a.Scale(b.Hi), new(big.Float).Mul(x, big.NewFloat(b.Hi))},
			"Div":   {a.Div(b), new(big.Float).Quo(x, y)},
			"Inv":   {a.Inv(), new(big.Float).Quo(big.NewFloat(1), x)},
			"Sqrt":  {a.Sqrt(), new(big.Float).Sqrt(x)},
		} {
			diff, _ := new(big.Float).Sub(exact(c.got), c.want).Float64()
			if !(math.Abs(diff) <= 1e-31*c.got.Hi) {
				t.Fatalf("%s(%v, %v) = %v, off by %g", name, a, b, c.got, diff)
			}
		}
	}
}
