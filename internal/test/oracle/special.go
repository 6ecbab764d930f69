package oracle

var (
	logTwo   = mul(two, oddSeries(quo(one, num(3)), one))
	logTwoPi = log(mul(two, pi()))
)

// oddSeries sums z + sign·z³/3 + z⁵/5 + sign·z⁷/7 + …, which is atanh z for a
// sign of 1 and atan z for −1.
func oddSeries(z, sign number) number {
	ratio := mul(sign, mul(z, z))
	sum, power := z, z
	for k := 3; ; k += 2 {
		power = mul(power, ratio)
		if isZero(power) || power.MantExp(nil) < z.MantExp(nil)-precision {
			return sum
		}
		sum = add(sum, quo(power, count(k)))
	}
}

// pi is Machin's formula, 16·atan(1/5) − 4·atan(1/239).
func pi() number {
	atanInverse := func(n float64) number { return oddSeries(quo(one, num(n)), neg(one)) }
	return sub(mul(num(16), atanInverse(5)), mul(num(4), atanInverse(239)))
}

// log returns the natural logarithm of x > 0. It is quick near 1.
func log(x number) number {
	m := fresh()
	exp := x.MantExp(m)
	if round(m) < 0.7 {
		m, exp = mul(two, m), exp-1
	}
	logM := mul(two, oddSeries(quo(sub(m, one), add(m, one)), one))
	return add(logM, mul(count(exp), logTwo))
}

// logGamma returns log Γ(x) for x > 0, to within 1e-24.
func logGamma(x number) number {
	// Γ(x) = Γ(x+1)/x carries x to where five terms of Stirling's series suffice.
	shift := one
	for round(x) < 100 {
		shift, x = mul(shift, x), add(x, one)
	}
	sum := add(sub(mul(sub(x, half), log(x)), x), mul(half, logTwoPi))
	power := x
	for _, c := range []float64{12, -360, 1260, -1680, 1188} {
		sum = add(sum, quo(one, mul(num(c), power)))
		power = mul(power, mul(x, x))
	}
	return sub(sum, log(shift))
}
