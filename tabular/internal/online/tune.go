package online

import (
	"math"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/learn"
)

// The variances of the terms follow the rows by MacKay's fixed point, under the prior that a fit gives them:
//
//	λ ← (γ + 1) / (Σβ²/σ² + 2/(ē + λ))      γ = Σ(1 − λ·A⁻¹ⱼⱼ)
//
// It works in place, so that Add still allocates nothing.

// A budget bounds the work that keeps a model in step with its rows, to a few times that of adding them.
type budget struct {
	Revisions float64 `json:"revisions"` // of bins
	Tuning    float64 `json:"tuning"`    // in columns
	Rows      float64 `json:"rows"`      // since the variances were last tuned
	Strays    float64 `json:"strays"`    // rows that the learned shape rules out
	Unrevised float64 `json:"unrevised"` // rows since all the bins were last revised
}

// fullBudget returns what a burst of surprises may spend at once.
func (s *State) fullBudget() budget {
	const flops, leastRevisions, mostRevisions, tunings = 1 << 28, 1 << 12, 1 << 18, 100
	places := float64(len(s.run.Rest))
	return budget{Revisions: min(mostRevisions, max(leastRevisions, flops/places/places)), Tuning: tunings * s.columns()}
}

// earn adds the share of one row.
func (s *State) earn() {
	const revisionsPerRow, columnsPerRow = 1, 0.05
	b, full := &s.budget, s.fullBudget()
	b.Revisions = min(full.Revisions, b.Revisions+revisionsPerRow)
	b.Tuning = min(full.Tuning, b.Tuning+columnsPerRow)
	b.Rows++
	b.Unrevised++
}

func (s *State) columns() float64 {
	return float64(len(s.run.Rest) + len(s.run.Levels)*s.run.Width + s.inUnits)
}

// IsTuningDue reports whether the rows have grown by a share or have been a surprise, and the budget allows a tuning.
func (s *State) IsTuningDue() bool {
	const growth, spacing = 1.0 / 16, 1.0 / 200
	b := &s.budget
	hasGrown := b.Rows >= growth*s.run.N
	// These tunings need no budget: each waits longer than the last, or for half of what Decay leaves to be new.
	if (hasGrown && !s.hasDecayed || 2*b.Rows >= s.run.N) && 4*b.Rows >= s.columns() {
		return true
	}
	return (hasGrown || s.isSurprised && b.Rows >= min(spacing*s.run.N, 50)) && b.Tuning >= s.columns()
}

// showsVariances reports whether rows of some weight can say anything of the variances. Decay keeps up a few events' worth of the intercept, which cannot.
func (s *State) showsVariances(weight float64) bool {
	return !s.isDiscrete || weight >= 2*fewRows*evenWeight
}

const mostTuningSteps = 20

// startTuning pays for a tuning, and forgets what called for it.
func (s *State) startTuning() {
	s.budget.Tuning = max(0, s.budget.Tuning-s.columns())
	s.budget.Rows, s.isSurprised = 0, false
	for k := range s.watches {
		s.watches[k].Errors, s.watches[k].Rows = 0, 0
	}
}

// Tune moves the variances to where the sums have them.
func (s *State) Tune(x *Scratch) {
	const settled = 0.05
	s.startTuning()
	// A step reads every column while callers wait, so a large model takes few, and goes on at its next tuning.
	const mostColumns = 1e6
	steps := min(mostTuningSteps, 1+int(mostColumns/s.columns()))
	for step := 0; step < steps && s.showsVariances(s.run.Weight.Hi) && s.NoiseVar() > 0; step++ {
		if s.tuneOnce(x, settled) {
			return
		}
		s.revise(x, everySlot)
	}
}

// A tally sums the coefficients of one group.
type tally struct {
	size, params  float64
	squares       float64 // of the coefficients
	trace         float64 // of the columns about their means
	meanSquares   float64 // of the columns about 0
	penalty, rise float64 // the next, and by how much it is greater
}

// add counts a coefficient, given its penalty and the weight of all the rows.
func (t *tally) add(c nested.Coefficient, penalty, weight float64) {
	if !(c.Squares > 0) {
		return
	}
	t.size++
	t.params += max(0, 1-penalty*c.Variance)
	t.squares += c.Mean * c.Mean
	t.trace += max(0, c.Squares-c.Sum*c.Sum/weight)
	t.meanSquares += c.Squares / weight
}

// propose sets the next penalty of each group, and returns the greatest change that matters, in logarithms.
func (s *State) propose(tallies []tally) (greatest float64) {
	for g := range tallies {
		t := &tallies[g]
		t.penalty = s.nextPenalty(t, s.penalties[g])
		// A term that holds next to nothing may drift towards 0 without changing any answer.
		change := math.Log(t.penalty / s.penalties[g])
		if change > 0 {
			change *= min(1, t.params)
		}
		greatest = max(greatest, math.Abs(change))
	}
	return greatest
}

// tuneOnce takes a step, unless every penalty is within a tolerance of its fixed point, which it then reports.
func (s *State) tuneOnce(x *Scratch, tolerance float64) (settled bool) {
	tallies := s.tally(x)
	if s.propose(tallies) < tolerance {
		return true
	}
	least := s.run.Misfit / 100 // Decay leaves a misfit that is not quite that of the sums.
	s.eachLearned(func(g, at int) { s.run.ScaleForces(at, tallies[g].penalty/s.penalties[g]) })
	var params float64
	for g := range tallies {
		t := &tallies[g]
		params += t.params
		t.rise = t.penalty - s.penalties[g]
		s.penalties[g] = t.penalty
	}
	s.setPenalties()
	s.run.RefactorizeInPlace(&x.Worker)
	if s.run.Axes > 0 {
		s.spent = params
	}
	// The misfit changes by Δλ·β·β′, summed over the coefficients before and after.
	k := 0
	s.eachLearned(func(g, at int) {
		s.run.Misfit += tallies[g].rise * x.means[k] * s.run.CoefficientAt(&x.Worker, at).Mean
		k++
	})
	s.run.Misfit = max(least, s.run.Misfit)
	return false
}

// tally returns the sums of each group, in the memory of x, where it also leaves the coefficients.
func (s *State) tally(x *Scratch) []tally {
	x.tallies = append(x.tallies[:0], make([]tally, len(s.penalties))...)
	x.means = x.means[:0]
	weight := s.run.Weight.Hi
	s.eachLearned(func(g, at int) {
		c := s.run.CoefficientAt(&x.Worker, at)
		x.means = append(x.means, c.Mean)
		x.tallies[g].add(c, s.penalties[g], weight)
	})
	return x.tallies
}

func (s *State) nextPenalty(t *tally, penalty float64) float64 {
	const longestStep, widest = 100, 1e8
	if !(t.trace > 0) {
		return penalty
	}
	unit := t.trace / min(t.size, s.run.N)
	if s.isDiscrete {
		unit = max(t.trace/t.size, t.meanSquares/(learn.LinkScale*learn.LinkScale))
	}
	next := (t.params + 1) / (t.squares/s.NoiseVar() + 2/(unit+penalty))
	if s.fitted.MaxEvidence {
		next = t.params / (t.squares / s.NoiseVar())
	}
	if !(next > 0) {
		return penalty
	}
	next = min(next, penalty*longestStep, max(penalty, unit*widest))
	return max(next, penalty/longestStep, min(penalty, unit/widest))
}

// eachLearned visits each column whose variance is learned, with its group. The column is given as for [nested.Sums.AddProduct].
func (s *State) eachLearned(visit func(group, at int)) {
	d, of := s.fitted.Design, s.fitted.Groups.Of
	for j := range d.PlainColumns() {
		if of[j] >= 0 && !fit.IsKnownGroup(s.fitted.Groups.Labels[of[j]]) {
			visit(of[j], nested.AtDense+j)
		}
	}
	for k, key := range s.keys {
		visit(of[d.Start[key.Block]], len(s.run.Shift)+k)
	}
	for k, start := range s.starts {
		for l := 0; start >= 0 && l < len(s.run.Levels); l++ {
			for a := range d.Width(k) {
				visit(of[d.Start[k]], ^(l*s.run.Width + start + a))
			}
		}
	}
}
