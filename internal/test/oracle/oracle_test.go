package oracle

import (
	"math"
	"testing"
)

func readCases(t *testing.T) []Case {
	t.Helper()
	cases, err := ReadCases("../../../testdata/cases.json")
	if err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	return cases
}

func solve(t *testing.T, p Problem) Answer {
	t.Helper()
	ans, err := Solve(p)
	if err != nil {
		t.Fatal(err)
	}
	return ans
}

// near checks each of got against want, relative to the latter.
func near(t *testing.T, what string, tol float64, got, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d entries, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] && !(math.Abs(got[i]/want[i]-1) <= tol) {
			t.Errorf("%s[%d] = %v, want %v", what, i, got[i], want[i])
		}
	}
}

func list(x ...float64) []float64 { return x }

func sameAnswer(t *testing.T, tol float64, got, want Answer) {
	t.Helper()
	near(t, "Penalty, NoiseVar, DoF, LogEvidence", tol,
		list(got.Penalty, got.NoiseVar, got.DoF, got.LogEvidence),
		list(want.Penalty, want.NoiseVar, want.DoF, want.LogEvidence))
	near(t, "Mean", tol, got.Mean, want.Mean)
	near(t, "Scale", tol, got.Scale, want.Scale)
	near(t, "PredMean", tol, got.PredMean, want.PredMean)
	near(t, "PredScale", tol, got.PredScale, want.PredScale)
	near(t, "LatentScale", tol, got.LatentScale, want.LatentScale)
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			got := solve(t, c.Problem)
			if got.Dual != c.Want.Dual {
				t.Errorf("Dual = %v", got.Dual)
			}
			sameAnswer(t, 1e-15, got, c.Want)
		})
	}
}
