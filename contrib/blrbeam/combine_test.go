package blrbeam

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr"
)

func accumulate(fn *statsFn, rows []Row) *accumulator {
	a := fn.CreateAccumulator()
	for _, row := range rows {
		a = must(fn.AddInput(a, row))
	}
	return a
}

func TestAnySplitMatchesFit(t *testing.T) {
	rows := randomRows(1, 2*batchRows+500, features)
	want := fitInMemory(rows, blr.Intercept())
	fn := &statsFn{Features: features}
	for _, size := range []int{1, 2, 7, batchRows, 2 * batchRows, len(rows)} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			total := accumulate(fn, nil)
			for part := range slices.Chunk(rows, size) {
				sent := must(decodeAccumulator(must(encodeAccumulator(accumulate(fn, part)))))
				total = must(fn.MergeAccumulators(total, sent))
			}
			stats := must(decodeStats(must(encodeStats(must(fn.ExtractOutput(total))))))
			posterior := must(decodePosterior(must(encodePosterior(must(stats.Fit(blr.Intercept()))))))
			checkPosterior(t, posterior, want)
		})
	}
}

func TestRowsJoinTheSumsInBatches(t *testing.T) {
	fn := &statsFn{Features: 1}
	a := fn.CreateAccumulator()
	for n := 1; n <= 2*batchRows; n++ {
		a = must(fn.AddInput(a, Row{X: []float64{float64(n)}}))
		if got, want := a.stats.Count(), float64(n-n%batchRows); got != want {
			t.Fatalf("after %d rows the sums have %v, want %v", n, got, want)
		}
	}
}

func TestWaitingRowsAreBounded(t *testing.T) {
	const limit = 320 << 10 // 256 KiB, and what append adds
	for _, d := range []int{1, 30, 100, 600} {
		fn := &statsFn{Features: d}
		rows := randomRows(1, 1200, d)
		a := fn.CreateAccumulator()
		check := func() {
			t.Helper()
			if held := 8 * cap(a.pending); held > limit && (a.stats.Count() > 0 || 8*len(a.pending) > 4*d*(d+2)) {
				t.Fatalf("D = %d: %d bytes wait beside sums of %v rows", d, held, a.stats.Count())
			}
		}
		for _, row := range rows[:900] {
			a = must(fn.AddInput(a, row))
			check()
		}
		a = must(fn.MergeAccumulators(a, accumulate(fn, rows[900:])))
		check()
		checkPosterior(t, must(must(fn.ExtractOutput(a)).Fit(blr.Penalty(1))), fitInMemory(rows, blr.Penalty(1)))
	}
}

func TestOutputIsASnapshot(t *testing.T) {
	fn := &statsFn{Features: features}
	rows := randomRows(2, 10, features)
	a := accumulate(fn, rows)
	first := must(fn.ExtractOutput(a))
	second := must(fn.ExtractOutput(must(fn.AddInput(a, rows[0]))))
	if first.Count() != 9 || second.Count() != 10 {
		t.Errorf("counts are %v and %v, want 9 and 10", first.Count(), second.Count())
	}
}

func TestBadRowsAreRefused(t *testing.T) {
	fn := &statsFn{Features: features}
	for _, bad := range badRows {
		_, err := fn.AddInput(fn.CreateAccumulator(), bad.row)
		if !errors.Is(err, bad.err) || !strings.Contains(err.Error(), bad.cause) {
			t.Errorf("got %v, want %v with %q", err, bad.err, bad.cause)
		}
	}
}

// A row that passes its check must not fail later, out of DeadLetter's reach.
func TestStatsTakeRowsAtTheLimits(t *testing.T) {
	rows := slices.Repeat([]Row{
		{X: []float64{maxValue}, Y: -maxValue},
		{X: []float64{-maxValue}, Y: maxValue, Weight: new(1e-300)},
		{X: []float64{0.99}, Y: -0.99, Weight: new(maxWeight)},
	}, batchRows)
	fn := &statsFn{Features: 1}
	if got := must(fn.ExtractOutput(accumulate(fn, rows))).Count(); got != float64(len(rows)) {
		t.Errorf("Count = %v, want %d", got, len(rows))
	}
}

func TestCodersRefuseDamage(t *testing.T) {
	data := must(encodeAccumulator(accumulate(&statsFn{Features: features}, randomRows(3, 2, features))))
	for n := range data {
		if _, err := decodeAccumulator(data[:n]); !errors.Is(err, blr.ErrFormat) {
			t.Errorf("%d of %d bytes: got %v, want ErrFormat", n, len(data), err)
		}
	}
	if _, err := encodeStats(nil); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("nil Stats: got %v", err)
	}
	if _, err := encodePosterior(nil); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("nil Posterior: got %v", err)
	}
}

func BenchmarkAddInput(b *testing.B) {
	for _, d := range []int{10, 100} {
		rows := randomRows(1, batchRows, d)
		for i := range rows {
			rows[i].Weight = nil
		}
		b.Run(fmt.Sprintf("D=%d/batched", d), func(b *testing.B) {
			fn := &statsFn{Features: d}
			a := fn.CreateAccumulator()
			for i := 0; b.Loop(); i++ {
				must(fn.AddInput(a, rows[i%len(rows)]))
			}
		})
		b.Run(fmt.Sprintf("D=%d/Stats.Add", d), func(b *testing.B) {
			var stats blr.Stats
			for i := 0; b.Loop(); i++ {
				if row := rows[i%len(rows)]; stats.Add(row.X, row.Y) != nil {
					b.Fatal("a good row was refused")
				}
			}
		})
	}
}
