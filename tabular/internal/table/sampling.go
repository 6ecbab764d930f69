package table

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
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
		s = Sampling{Zero: stat.Mean(t.weightsOf(true), nil), Other: stat.Mean(t.weightsOf(false), nil)}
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

// weightsOf returns the weights of the rows whose target is 0, or of the others.
func (t *Table) weightsOf(zeros bool) (weights []float64) {
	for i, weight := range t.Weights {
		if t.Y[i] == 0 == zeros {
			weights = append(weights, weight)
		}
	}
	return weights
}

// areFrequencies reports whether the table tabulates its rows.
func (t *Table) areFrequencies() bool {
	if slices.ContainsFunc(t.Weights, func(w float64) bool { return w != math.Floor(w) }) || t.weighsByTarget() {
		return false
	}
	c := t.census()
	return t.sharesPoints(c) && (len(t.Y) < 2*len(c.counts) || t.isPaired())
}

// weighsByTarget reports whether the weights are a rule such as "10 for a failure".
func (t *Table) weighsByTarget() bool {
	const leastRows = 5
	ofZeros, ofOthers := t.weightsOf(true), t.weightsOf(false)
	if min(len(ofZeros), len(ofOthers)) < leastRows {
		return false
	}
	return ofZeros[0] != ofOthers[0] && len(slices.Compact(ofZeros)) == 1 && len(slices.Compact(ofOthers)) == 1
}

// sharesPoints reports whether most of the rarer targets, or most of the weight beyond 1, lie at points that have
// several targets. So many rows that were really seen would not all agree.
func (t *Table) sharesPoints(c *census) bool {
	counts := t.targetCounts()
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b float64) int { return counts[a] - counts[b] })
	var rareLead, weightLead float64
	for i, y := range t.Y {
		vote := -1.0
		if c.points[t.pointKey(i)].targets > 1 {
			vote = 1
		}
		weightLead += vote * (t.Weights[i] - 1)
		if y != commonest {
			rareLead += vote
		}
	}
	return rareLead >= 0 || weightLead >= 0
}

// isPaired reports whether each point has as many rows of successes as of failures, as the tables of several days do.
func (t *Table) isPaired() bool {
	const mostUnpaired = 0.02
	leads := map[uint64]float64{}
	for i, y := range t.Y {
		leads[t.pointKey(i)] += 2*y - 1
	}
	return t.IsZeroOrOne() && floats.Norm(slices.Collect(maps.Values(leads)), 1) <= mostUnpaired*float64(len(t.Y))
}
