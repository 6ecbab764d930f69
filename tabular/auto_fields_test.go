package tabular_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func twoNumbers(n int, mean func(a, b float64) float64) []entry {
	rows, _ := entriesOf(1, n, 0.5, func(rng *rand.Rand, _ int) (entry, float64) {
		a, b := rng.NormFloat64(), rng.NormFloat64()
		return entry{"A": a, "B": b}, mean(a, b)
	})
	return rows
}

func TestAutoAcceptsGapsOnlyWhereTrainingHadThem(t *testing.T) {
	rows := twoNumbers(200, func(a, b float64) float64 { return 2*a + b })
	rows[0]["A"] = nil
	fitted := testkit.Must(tabular.Fit(rows, "Y"))
	var loaded tabular.Model[entry]
	testkit.OK(loaded.UnmarshalBinary(testkit.Must(fitted.MarshalBinary())))
	for _, m := range []*tabular.Model[entry]{fitted, &loaded} {
		// A gap in A leaves its part, with a standard deviation of 2, to the noise.
		if o := testkit.Must(m.Outcome(entry{"A": nil, "B": 1.0})); math.Abs(o.Mean()-1) > 1 || o.StdDev() < 1.7 {
			t.Errorf("without A: got %v, want 1 ± 2.1", o)
		}
		var bad *tabular.RowError
		if _, err := m.Outcome(entry{"A": 1.0, "B": nil}); !errors.Is(err, blr.ErrNotFinite) || !errors.As(err, &bad) || bad.Field != "B" {
			t.Errorf("without B: got %v", err)
		}
	}
	if _, err := tabular.Fit(rows, "Y", tabular.Auto(), tabular.Smooth("A")); !errors.Is(err, blr.ErrNotFinite) {
		t.Errorf("with a term that names A: got %v", err)
	}
	outcomes := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", testkit.Must(blr.KFold(len(rows), 2, testkit.Seeded(1)))))
	if outcomes[0].StdDev() < 1.7 || outcomes[1].StdDev() > 0.7 {
		t.Errorf("held out: got %v for the only gap, and %v for the next row", outcomes[0], outcomes[1])
	}
}

func wantImportance(t *testing.T, rows []entry, want ...tabular.Importance) {
	t.Helper()
	got := testkit.Must(testkit.Must(tabular.Fit(rows, "Y")).Summary()).Importance
	for k := range want {
		if len(got) != len(want) || got[k].Field != want[k].Field || math.Abs(got[k].StdDev/want[k].StdDev-1) > 0.15 {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestImportanceIsTheSizeOfTheFittedPart(t *testing.T) {
	slow(t)
	// The wave needs a far greater prior than the line does.
	rows := twoNumbers(500, func(a, b float64) float64 { return 2.6*math.Sqrt2*math.Sin(4*a) + 41*b })
	wantImportance(t, rows, tabular.Importance{Field: "B", StdDev: 41}, tabular.Importance{Field: "A", StdDev: 2.6})
}

func TestImportanceSharesAnInteraction(t *testing.T) {
	slow(t)
	rows := twoNumbers(400, func(a, b float64) float64 { return 3*a*b + 2*a })
	var alone, together []float64
	for _, row := range rows {
		alone = append(alone, 2*row["A"].(float64))
		together = append(together, 3*row["A"].(float64)*row["B"].(float64))
	}
	half := stat.StdDev(together, nil) / math.Sqrt2
	wantImportance(t, rows, tabular.Importance{Field: "A", StdDev: math.Hypot(stat.StdDev(alone, nil), half)}, tabular.Importance{Field: "B", StdDev: half})
}

func TestImportanceCountsWhatAGapTells(t *testing.T) {
	rows := twoNumbers(400, func(_, b float64) float64 { return b })
	for _, row := range rows[:200] {
		row["A"] = nil
		row["Y"] = row["Y"].(float64) + 10
	}
	wantImportance(t, rows, tabular.Importance{Field: "A", StdDev: 5}, tabular.Importance{Field: "B", StdDev: 1})
}

// Twelve curves have enough columns for the crossed form, though none is sparse. The same terms, spelled out, have an exact form.
func TestEveryCallOnALightModelWithoutLevels(t *testing.T) {
	slow(t)
	rows, means := entriesOf(1, 900, 0.5, func(rng *rand.Rand, _ int) (row entry, mean float64) {
		row = entry{}
		for j := range 12 {
			x := 2*rng.Float64() - 1
			row[fmt.Sprint("X", j)] = x
			mean += math.Sin(3*x) / float64(1+j)
		}
		return row, mean
	})
	var smooths []tabular.Part
	for j := range 12 {
		smooths = append(smooths, tabular.Smooth(fmt.Sprint("X", j)))
	}
	m, exact := testkit.Must(tabular.Fit(rows[:500], "Y")), testkit.Must(tabular.Fit(rows[:500], "Y", smooths...))
	if !m.IsCrossed() || exact.IsCrossed() {
		t.Fatalf("the forms are crossed: %v and %v", m.IsCrossed(), exact.IsCrossed())
	}
	fresh := rows[800:]
	near := func(what string, got, want tabular.Outcome, tolerance float64) {
		t.Helper()
		if math.Abs(got.Mean()-want.Mean()) > tolerance*want.StdDev() || math.Abs(got.StdDev()/want.StdDev()-1) > tolerance {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	one := testkit.Must(m.Outcome(fresh[0]))
	near("Outcome", one, testkit.Must(exact.Outcome(fresh[0])), 0.03)
	near("Total", testkit.Must(m.Total(fresh)), testkit.Must(exact.Total(fresh)), 0.03)

	var sum float64
	for _, part := range testkit.Must(m.Explain(fresh[0])) {
		sum += part.Effect.Mean
	}
	testkit.CheckNear(t, "the sum of Explain", sum, one.Mean(), 1e-9)

	draws, src := make([]float64, 1000), testkit.Seeded(2)
	for k := range draws {
		draws[k] = testkit.Must(m.Sample(nil, fresh[:1], src))[0]
	}
	lo, hi := one.MeanInterval(0.6827)
	if mean, stdDev := stat.MeanStdDev(draws, nil); math.Abs(mean-one.Mean()) > 0.15*stdDev || math.Abs(2*stdDev/(hi-lo)-1) > 0.1 {
		t.Errorf("the draws are %v ± %v, want %v to %v", mean, stdDev, lo, hi)
	}

	var fromBinary, fromJSON tabular.Model[entry]
	testkit.OK(fromBinary.UnmarshalBinary(testkit.Must(m.MarshalBinary())))
	testkit.OK(json.Unmarshal(testkit.Must(json.Marshal(m)), &fromJSON))
	near("binary", testkit.Must(fromBinary.Outcome(fresh[0])), one, 0)
	near("JSON", testkit.Must(fromJSON.Outcome(fresh[0])), one, 0)

	online, exactOnline := testkit.Must(fromBinary.Online()), testkit.Must(exact.Online())
	near("Online, at first", testkit.Must(online.Outcome(fresh[0])), one, 0.01)
	testkit.OK(online.Add(rows[500:800]...))
	testkit.OK(exactOnline.Add(rows[500:800]...))
	near("Online", testkit.Must(online.Outcome(fresh[0])), testkit.Must(exactOnline.Outcome(fresh[0])), 0.05)
	if before, after := missOf(m, fresh, means[800:]), missOf(testkit.Must(online.Model()), fresh, means[800:]); after >= before {
		t.Errorf("300 more rows took the miss from %v to %v", before, after)
	}
}
