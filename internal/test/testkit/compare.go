package testkit

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
)

// CheckClose compares with a tolerance relative to the largest finite wanted value.
func CheckClose(t testing.TB, name string, got, want []float64, tol float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d entries, want %d", name, len(got), len(want))
	}
	size := 0.0
	for _, v := range want {
		if !math.IsInf(v, 0) {
			size = max(size, math.Abs(v))
		}
	}
	for i := range want {
		if got[i] != want[i] && !(math.Abs(got[i]-want[i]) <= tol*size) {
			t.Errorf("%s[%d] is %v, want %v", name, i, got[i], want[i])
			return
		}
	}
}

// CheckNear is CheckClose for one value.
func CheckNear(t testing.TB, name string, got, want, tol float64) {
	t.Helper()
	CheckClose(t, name, []float64{got}, []float64{want}, tol)
}

// CheckMatrix is CheckClose for matrices.
func CheckMatrix(t testing.TB, name string, got, want mat.Matrix, tol float64) {
	t.Helper()
	CheckClose(t, name, mat.DenseCopyOf(got).RawMatrix().Data, mat.DenseCopyOf(want).RawMatrix().Data, tol)
}

// Fields lists the mean and the two scales of p.
func Fields(p blr.Prediction) []float64 { return []float64{p.Mean, p.Scale, p.LatentScale} }

// CheckPrediction compares two predictions for the given row.
func CheckPrediction(t *testing.T, row int, got, want blr.Prediction, tol float64) {
	t.Helper()
	answer := func(p blr.Prediction) oracle.Answer {
		return oracle.Answer{DoF: p.DoF, PredMean: []float64{p.Mean}, PredScale: []float64{p.Scale}, LatentScale: []float64{p.LatentScale}}
	}
	if worst, where := WorstError(answer(got), answer(want)); !(worst <= tol) {
		t.Errorf("row %d: %s", row, where)
	}
}
