package oracle

import (
	"math"
	"testing"
)

func TestSpecialFunctions(t *testing.T) {
	for _, x := range list(1e-300, 0.01, 0.69, 0.71, 1.5, 7, 99.5, 100, 1e9) {
		lgamma, _ := math.Lgamma(x)
		near(t, "log, logGamma", 1e-15, vector{log(num(x)), logGamma(num(x))}.round(), list(math.Log(x), lgamma))
	}
	near(t, "pi", 0, list(round(pi())), list(math.Pi))

	// Identities reach the digits that a float64 cannot.
	for name, c := range map[string]struct {
		residue number
		tol     float64
	}{
		"log 3 + log 7 = log 21": {sub(add(log(num(3)), log(num(7))), log(num(21))), 1e-130},
		"Γ(1) = 1":               {logGamma(one), 1e-24},
		"Γ(½) = √π":              {sub(logGamma(half), log(sqrt(pi()))), 1e-24},
	} {
		if r := round(c.residue); math.Abs(r) > c.tol {
			t.Errorf("%s is off by %g", name, r)
		}
	}
}
