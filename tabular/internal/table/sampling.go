package table

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/family"
)

// A weight above 1 on a success or a count means one of two things. In a table of frequencies, so many
// rows were seen. In a sample, one row was seen, and stands for others that lie elsewhere. Taken for a
// frequency, it would be so many rows that agree at one point, which a flexible term memorises.

// Sampling turns the weight of a sampled row into its worth as evidence. The zero value changes nothing.
type Sampling struct {
	// Zero and Other are the weights that count as one row, for a target of 0 and for any other.
	Zero  float64 `json:"zero"`
	Other float64 `json:"other"`
}

// worth returns the number of rows that a row with some target and weight counts for.
func (s Sampling) worth(y, weight float64) float64 {
	switch {
	case s == Sampling{}:
		return weight
	case y == 0:
		return weight / s.Zero
	}
	return weight / s.Other
}

// Offset returns how far the log odds of the sample are above those of all the rows.
func (s Sampling) Offset() float64 {
	if s == (Sampling{}) {
		return 0
	}
	return math.Log(s.Zero / s.Other)
}

// IsValid checks a saved record.
func (s Sampling) IsValid() bool {
	return s == Sampling{} || s.Zero > 0 && s.Other > 0 && check.IsFinite(s.Offset())
}

// learnSampling sets the worth of each row, if the weights are those of a sample.
func (t *Table) learnSampling() {
	if t.Family.Traits().HasNoise || t.Weights == nil || slices.Max(t.Weights) <= 1 || t.areFrequencies() {
		return
	}
	s := Sampling{1, 1}
	if t.IsZeroOrOne() && t.Family.Traits().Size == family.Unsized {
		s = Sampling{Zero: stat.Mean(t.weightsAt(0), nil), Other: stat.Mean(t.weightsAt(1), nil)}
	}
	// The rows together count for Kish's effective sample size.
	var sum, squares float64
	for i, y := range t.Y {
		worth := s.worth(y, t.Weights[i])
		sum += worth
		squares += worth * worth
	}
	s.Zero *= squares / sum
	s.Other *= squares / sum
	for i, y := range t.Y {
		t.Weights[i] = s.worth(y, t.Weights[i])
	}
	t.Offset = s.Offset()
	if t.Weight >= 0 { // Later rows have weights of the same kind, but need not have copies.
		t.Sampling = s
	}
}

// weightsAt returns the weights of the rows that have some target.
func (t *Table) weightsAt(y float64) (weights []float64) {
	for i, weight := range t.Weights {
		if t.Y[i] == y {
			weights = append(weights, weight)
		}
	}
	return weights
}

// areFrequencies reports whether the table tabulates its rows. Then a rare target is mostly
// found at a point that has another too, and the weights are no rule such as "10 for a failure".
func (t *Table) areFrequencies() bool {
	c := t.census()
	counts := t.targetCounts()
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b float64) int { return counts[a] - counts[b] })
	rare, beside := 0, 0
	for i, y := range t.Y {
		if y != commonest {
			rare++
			beside += min(1, c.points[t.pointKey(i)].targets-1)
		}
	}
	if 2*beside < rare {
		return false
	}
	if !t.IsZeroOrOne() || len(t.Y) < 2*len(c.counts) {
		return true
	}
	ofZeros, ofOnes := slices.Compact(t.weightsAt(0)), slices.Compact(t.weightsAt(1))
	return len(ofZeros) > 1 || len(ofOnes) > 1 || ofZeros[0] == ofOnes[0]
}
