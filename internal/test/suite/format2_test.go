package suite

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// format2Models have every field of format 2 between them, each with rows to
// predict. The files in testdata/format2 hold these models, so they must not change.
func format2Models() (models map[string]model, at map[string]mat.Matrix) {
	value := func(i, j int) float64 { return float64((i*i+3*j*j+5*i*j+j)%17) - 8 }
	dense := func(n, d int) (*mat.Dense, []float64) {
		x := mat.NewDense(n, d+1, nil)
		x.Apply(func(i, j int, _ float64) float64 { return value(i, j) }, x)
		return mat.DenseCopyOf(x.Slice(0, n, 0, d)), mat.Col(nil, d, x)
	}
	sparse := func(n, d int, columns func(i int) []int) (*testkit.CSR, []float64) {
		x, y := &testkit.CSR{Cols: d}, make([]float64, n)
		for i := range y {
			x.Add(0, 100+value(i, 1))
			for _, j := range columns(i) {
				x.Add(j, 1)
				y[i] += value(j, 2) + value(i, 3)/4
			}
			x.EndRow()
		}
		return x, y
	}
	tall, tallY := dense(12, 3)
	wide, wideY := dense(5, 7)
	wide.SetRow(4, wide.RawRowView(0))
	wideY[4] = wideY[0]
	levels, levelsY := sparse(400, 46, func(i int) []int { return []int{1 + i%40, 41 + i/7%5} })
	hashed, hashedY := sparse(30, 600, func(i int) []int { return []int{1 + i%7, 8 + i*19} })

	fading := new(blr.Stats)
	for i := range 8 {
		testkit.OK(fading.Decay(0.9))
		testkit.OK(fading.Add([]float64{value(i, 1), value(i, 2), float64(max(0, 2-i))}, value(i, 3)))
	}
	grouped := testkit.Must(blr.Fit(tall, tallY, blr.Intercept(), blr.Flat(0), blr.Groups([]int{0, 4, 9})))
	return map[string]model{
		"groups": grouped, "online-groups": testkit.Must(grouped.Online()), "stats-fading": fading,
		"dual-flat-redundant": testkit.Must(blr.Fit(wide, wideY, blr.Flat(1))),
		"levels":              testkit.Must(blr.Fit(levels, levelsY, blr.Intercept(), blr.Flat(0), testkit.AsIfLarge())),
		"dual-sparse":         testkit.Must(blr.Fit(hashed, hashedY, blr.Intercept(), blr.Penalty(2), blr.Weights(slices.Repeat([]float64{1, 2}, 15)))),
	}, map[string]mat.Matrix{"dual-flat-redundant": wide, "levels": levels, "dual-sparse": hashed}
}

// The files were written once, by the commit that fixed format 2. Never regenerate them.
func TestFormat2StillLoads(t *testing.T) {
	for ext, format := range formats {
		models, at := format2Models()
		for name, m := range models {
			path := filepath.Join("..", "..", "..", "testdata", "format2", name+"."+ext)
			loaded := zeroOf(m)
			testkit.OK(format.load(loaded, testkit.Must(os.ReadFile(path))))
			got, want := exercise(loaded), exercise(m)
			if rows := at[name]; rows != nil {
				got = append(got, numbersIn(testkit.Must(loaded.(*blr.Posterior).PredictBatch(nil, rows)))...)
				want = append(want, numbersIn(testkit.Must(m.(*blr.Posterior).PredictBatch(nil, rows)))...)
			}
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || math.Abs(a-b) <= 1e-8*(math.Abs(b)+1e-3) }) {
				t.Errorf("%s.%s gives\n%v, want\n%v", name, ext, got, want)
			}
		}
	}
}
