package blrbeam

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

func init() {
	register.Combiner3[*accumulator, Row, *blr.Stats](&statsFn{})
}

// CombineFn returns a CombineFn, for beam.Combine and beam.CombinePerKey, that
// reduces rows of the given number of features to a *blr.Stats. Use it to save
// the sums, merge them with others, or fit them in several ways.
//
// A bad [Row] fails the job. Like any CombineFn, it gives no element for empty
// input.
func CombineFn(features int) (any, error) {
	if err := checkFeatures(features); err != nil {
		return nil, err
	}
	return &statsFn{Features: features}, nil
}

type statsFn struct{ Features int }

func (f *statsFn) CreateAccumulator() *accumulator {
	return &accumulator{features: f.Features}
}

func (f *statsFn) AddInput(a *accumulator, row Row) (*accumulator, error) {
	if err := row.check(f.Features); err != nil {
		return nil, err
	}
	if w := row.weight(); w > 0 {
		a.pending = append(append(a.pending, row.X...), row.Y, w)
	}
	return a, a.flushAt(a.capacity())
}

func (f *statsFn) MergeAccumulators(a, b *accumulator) (*accumulator, error) {
	if a.features != b.features {
		return nil, fmt.Errorf("%w: merging sums of %d and %d features", blr.ErrShape, a.features, b.features)
	}
	if err := a.stats.Merge(&b.stats); err != nil {
		return nil, err
	}
	a.pending = append(a.pending, b.pending...)
	return a, a.flushAt(a.capacity())
}

// ExtractOutput returns a copy, because a runner may go on adding to a.
func (f *statsFn) ExtractOutput(a *accumulator) (*blr.Stats, error) {
	if err := a.flushAt(1); err != nil {
		return nil, err
	}
	stats := new(blr.Stats)
	return stats, stats.Merge(&a.stats)
}

// The limits of a batch weigh the fixed cost of AddBatch against memory: Beam
// keeps the accumulators of 2,000 keys on a worker. See BenchmarkAddInput.
const (
	batchRows   = 1024
	batchValues = 1 << 15
)

// An accumulator is sums, and checked rows that wait to join them as a batch.
type accumulator struct {
	features int
	stats    blr.Stats
	pending  []float64 // row after row of x, y and the weight
}

func (a *accumulator) stride() int { return a.features + 2 }

func (a *accumulator) batch() int { return max(1, min(batchRows, batchValues/a.stride())) }

// capacity is the number of rows that may wait. Until there are sums, it is
// cheaper to hold D/2 rows than the triangle of sums that they would become.
func (a *accumulator) capacity() int {
	if a.stats.Count() == 0 {
		return max(a.batch(), a.features/2)
	}
	return a.batch()
}

// flushAt adds the pending rows to the sums, if there are at least that many.
func (a *accumulator) flushAt(rows int) error {
	n, d := len(a.pending)/a.stride(), a.features
	if n < rows {
		return nil
	}
	table := mat.NewDense(n, a.stride(), a.pending)
	if err := a.stats.AddBatch(table.Slice(0, n, 0, d), mat.Col(nil, d, table), mat.Col(nil, d+1, table)); err != nil {
		return err
	}
	a.pending = a.pending[:0]
	if n > a.batch() {
		a.pending = nil
	}
	return nil
}
