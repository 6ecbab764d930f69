// Package dd is double-double arithmetic: a number is the unevaluated sum of
// two float64 values, which carries about 32 digits.
//
// Products that must be rounded are converted to float64 explicitly, because
// the compiler may otherwise fuse them into a following sum.
package dd

import "math"

// Float is the number Hi + Lo, where Hi is that sum rounded to float64.
type Float struct{ Hi, Lo float64 }

// Of returns v as a Float.
func Of(v float64) Float { return Float{Hi: v} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	s := a + b
	fromB := s - a
	return Float{s, (a - (s - fromB)) + (b - fromB)}
}

// Product returns a·b exactly, unless it overflows or underflows.
func Product(a, b float64) Float {
	p := float64(a * b)
	return Float{p, math.FMA(a, b, -p)}
}

// normalize returns hi + lo, given that lo is the smaller or hi is 0.
func normalize(hi, lo float64) Float {
	s := hi + lo
	return Float{s, lo - (s - hi)}
}

// Neg returns −a.
func (a Float) Neg() Float { return Float{-a.Hi, -a.Lo} }

// Add returns a + b, with an error of about 1e-32·(|a| + |b|).
func (a Float) Add(b Float) Float {
	s := Sum(a.Hi, b.Hi)
	return normalize(s.Hi, s.Lo+(a.Lo+b.Lo))
}

// Sub returns a − b.
func (a Float) Sub(b Float) Float { return a.Add(b.Neg()) }

// Mul returns a·b.
func (a Float) Mul(b Float) Float {
	p := Product(a.Hi, b.Hi)
	return normalize(p.Hi, p.Lo+(a.Hi*b.Lo+a.Lo*b.Hi))
}

// Scale returns a·b.
func (a Float) Scale(b float64) Float {
	p := Product(a.Hi, b)
	return normalize(p.Hi, p.Lo+a.Lo*b)
}

// Div returns a/b.
func (a Float) Div(b Float) Float {
	q := a.Hi / b.Hi
	remainder := math.FMA(-q, b.Hi, a.Hi) + (a.Lo - q*b.Lo)
	return normalize(q, remainder/b.Hi)
}

// Inv returns 1/a.
func (a Float) Inv() Float { return Of(1).Div(a) }

// Sqrt returns √a.
func (a Float) Sqrt() Float {
	if a.Hi == 0 {
		return Float{}
	}
	root := math.Sqrt(a.Hi)
	return normalize(root, (math.FMA(-root, root, a.Hi)+a.Lo)/(2*root))
}
