package tabular_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// Rows that repeat their inputs but not their targets leave residuals far above a
// tiny NoiseVar, and the dual form then loses its digits.
func TestWideTableFallsBackAsBlrFitDoes(t *testing.T) {
	type spectrum struct {
		Y     float64
		Bands []float64
	}
	const n, distinct, columns = 30, 25, 191
	random := rand.New(rand.NewPCG(0, 1))
	rows, y := make([]spectrum, n+1), make([]float64, n) // the last row is held out
	for i := range rows {
		bands := make([]float64, columns)
		for j := range bands {
			bands[j] = random.NormFloat64()
		}
		if i >= distinct && i < n {
			bands = rows[i-distinct].Bands
		}
		rows[i] = spectrum{1e4 * (bands[0] + bands[1] + 0.1*random.NormFloat64()), bands}
	}
	noise := blr.NoiseVar(1e-6)
	m := testkit.Must(tabular.Fit(rows[:n], "Y", tabular.Linear("Bands"), tabular.With(noise)))
	x := mat.NewDense(n, columns, nil)
	for i, row := range rows[:n] {
		x.SetRow(i, m.Features(row))
		y[i] = row.Y
	}
	same := append(m.Options(), noise)
	_, err := blr.Fit(x, y, append(same, blr.Force(blr.Dual))...)
	failsWith(t, err, blr.ErrSingular)

	p := testkit.Must(blr.Fit(x, y, same...))
	if got := m.Posterior().Form(); got != blr.Primal {
		t.Errorf("the form is %v, want %v", got, blr.Primal)
	}
	for i, row := range rows {
		features := m.Features(row)
		got, want := testkit.Must(m.Posterior().Predict(features)), testkit.Must(p.Predict(features))
		alike(t, fmt.Sprint("row ", i), got.Dist, want.Dist, 1e-6)
	}
}

func TestErrorThatBlamesAColumnNamesItsTerm(t *testing.T) {
	type row struct {
		Y, X, Huge float64
		Site       string
	}
	random := rand.New(rand.NewPCG(0, 2))
	rows := make([]row, 40)
	for i := range rows {
		rows[i] = row{random.NormFloat64(), random.NormFloat64(), 1e160 * random.NormFloat64(), fmt.Sprint(i % 4)}
	}
	huge, x, site := tabular.Fixed("Huge"), tabular.Smooth("X"), tabular.Factor("Site")
	for _, parts := range [][]tabular.Part{{huge, x, site}, {site, x, huge}, {x, huge, site, tabular.Robust()}} {
		_, err := tabular.Fit(rows, "Y", parts...)
		failsWith(t, err, blr.ErrNotFinite, "column", "(in Fixed(Huge))")
	}
	_, err := tabular.Fit(rows, "Y", site, tabular.NoiseBy(x, huge))
	failsWith(t, err, blr.ErrNotFinite, "column", "(in Fixed(Huge)) (in NoiseBy)")
}
