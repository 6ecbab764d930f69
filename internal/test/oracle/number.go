package oracle

import "math/big"

// precision is seven 64-bit words, or 134 decimal digits.
const precision = 448

// A number is never changed once made, so vectors and matrices share them freely.
type number = *big.Float

var (
	zero = num(0)
	half = num(0.5)
	one  = num(1)
	two  = num(2)

	// negligible is the relative size below which a result is taken for the
	// rounding error of a zero. Anything larger keeps over 40 digits.
	negligible = num(0x1p-300)
)

func fresh() number            { return new(big.Float).SetPrec(precision) }
func num(x float64) number     { return fresh().SetFloat64(x) }
func count(n int) number       { return num(float64(n)) }
func neg(x number) number      { return fresh().Neg(x) }
func add(x, y number) number   { return fresh().Add(x, y) }
func sub(x, y number) number   { return fresh().Sub(x, y) }
func mul(x, y number) number   { return fresh().Mul(x, y) }
func quo(x, y number) number   { return fresh().Quo(x, y) }
func sqrt(x number) number     { return fresh().Sqrt(x) }
func isZero(x number) bool     { return x.Sign() == 0 }
func exceeds(x, y number) bool { return x.Cmp(y) > 0 }

func round(x number) float64 {
	f, _ := x.Float64()
	return f
}
