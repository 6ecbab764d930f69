package nested_test

import (
	"testing"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

func TestAccumulateReportsEachRowOnce(t *testing.T) {
	const n, flopsPerRow = 200_000, 8 * (1 + nested.AtDense + 20)
	rows := &linalg.SparseRows{Start: make([]int, n+1), Columns: make([]int32, n), Values: linalg.NewVector(n, linalg.Float64)}
	for i := range n {
		rows.Start[i+1], rows.Columns[i], rows.Values.Hi[i] = i+1, int32(i%2), 1
	}
	y := linalg.NewMatrix(n, 1, linalg.Float64)
	data := &moments.Data{X: linalg.SparseView(rows, 2, nil), Y: y.View()}
	var last float64
	team := parallel.NewTeam(1, func(fraction float64) error { last = fraction; return nil })
	// The sums are half of the work that is announced.
	team.Expect(2 * n * flopsPerRow)
	nested.Accumulate(team, data, nested.NewLayout(2, 0, []int{0, 1}), 1)
	if last < 0.35 || last > 0.65 {
		t.Errorf("the progress is %v after half of the work", last)
	}
}
