package terms

import (
	"math"
	"testing"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// The sums in double-double come from the columns themselves.
func TestSumsOfCubicsAreThoseOfTheColumns(t *testing.T) {
	const rows, inputs = 20_000, 5
	rng, table, y := testkit.Seeded(1), linalg.NewMatrix(rows, inputs, linalg.Float64), make([]float64, rows)
	weights, fences := make([]float64, rows), Fences{-50, 50}
	for i := range rows {
		row := table.HighRow(i)
		copy(row, []float64{1e6 + rng.Float64(), math.Exp(rng.NormFloat64()), float64(rng.IntN(30)), rng.NormFloat64(), 1e9 + rng.NormFloat64()})
		if y[i], weights[i] = 100+math.Sin(row[3])+rng.NormFloat64(), rng.ExpFloat64()*float64(i%7); i%11 == 0 {
			row[1] = math.NaN()
		}
	}
	var blocks []Block
	for at, knots := range []int{20, 12, 20, 16} {
		column := table.Column(at).Hi
		blocks = append(blocks, Block{Basis: NewLine(nil, column), Inputs: []int{at}}, Block{Basis: NewSpline(Sorted(column), knots), Inputs: []int{at}})
	}
	table.HighRow(5)[3], blocks[6].Fences, blocks[7].Fences = 9999, []Fences{fences}, []Fences{fences}
	blocks[7].Basis = NewSpline(Sorted(table.Column(3).Hi)[:rows-1], 16)
	blocks[4].Group = Flat // which keeps it out of its cubic
	blocks = append(blocks, Block{Basis: RawLine(1), Inputs: []int{4}, Group: Flat}, Block{Basis: NewCycle(7, 2), Inputs: []int{2}})
	d, _, err := NewDesign(blocks, inputs)
	testkit.OK(err)
	view := d.WithMeans(table).View(parallel.NewTeam(1, nil), table, false)

	for _, weights := range [][]float64{nil, weights} {
		sum := func(x linalg.View, workers int, p linalg.Precision) *moments.Sums {
			data, _ := moments.NewData(x, linalg.ColumnView(y), weights)
			return moments.Accumulate(parallel.NewTeam(workers, nil), data, p)[0]
		}
		plain := view
		plain.Cubics = nil
		got, alone, byTiles, want := sum(view, 3, linalg.Float64), sum(view, 1, linalg.Float64), sum(plain, 1, linalg.Float64), sum(plain, 1, linalg.Extended)
		if got.XX.At(1, 2) == byTiles.XX.At(1, 2) {
			t.Fatal("the cubics were not used")
		}
		for i := range view.Cols {
			for j := i; j < view.Cols; j++ {
				gap := math.Abs(got.XX.At(i, j).Sub(want.XX.At(i, j)).Hi)
				isAsByTiles := got.XX.At(i, j).Hi == byTiles.XX.At(i, j).Hi
				if estimate := math.Sqrt(got.Rounding[i] * got.Rounding[j]); !(gap <= estimate || isAsByTiles) || got.XX.At(i, j) != alone.XX.At(i, j) {
					t.Fatalf("product (%d, %d) is off by %g, and its estimated error is %g", i, j, gap, estimate)
				}
			}
			withY, ofMean := got.XY.At(i).Sub(want.XY.At(i)).Hi, got.XMean.At(i).Sub(want.XMean.At(i)).Hi
			if most := 1e-14 * math.Sqrt(want.XX.At(i, i).Hi); !(math.Abs(withY) <= most*math.Sqrt(want.YY.Hi) && math.Abs(ofMean) <= most/math.Sqrt(rows)) {
				t.Fatalf("column %d is off by %g with y, and by %g in its mean", i, withY, ofMean)
			}
		}
	}
}
