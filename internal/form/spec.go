package form

import (
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/evidence"
)

// Kind says which Gram matrix a fit factorises.
type Kind int

const (
	PrimalForm Kind = iota // D×D
	DualForm               // N×N
	NestedForm             // D×D, by Spec.Blocks
)

// Learning says what a fit learns of its prior.
type Learning int

const (
	Nothing        Learning = iota
	Penalty                 // λ, by the evidence
	Relevance               // a diagonal S at λ = 1, by automatic relevance determination
	Grouped                 // a penalty for each of Groups, which S takes in at λ = 1
	LeftOutPenalty          // λ, by the leave-one-out error
)

// Spec is the model to fit, as far as it is known beforehand.
type Spec struct {
	Model       // Penalty is not read if it is learned
	Learn       Learning
	Standardize bool // S is to come from the sizes of the columns
	MaxEvidence bool // there is no prior on what is learned

	// LastGroupIsKnown keeps the prior of that group as S gives it.
	LastGroupIsKnown bool
	// Observations, unless it is 0, is the number of observations that the rows stand for. It replaces
	// N in the prior on a group's penalty, which then does not depend on how they were summed.
	Observations float64

	// Forms is the form to use, and perhaps one to fall back on.
	Forms []Kind
	// Levels is how the primal form eliminates columns. It may be nil.
	Levels *sparse.Layout
	// Blocks is how the nested form eliminates columns. It is nil without that form.
	Blocks *Blocks
	// Coarse is for a fit that only guides another, and needs just a few digits.
	Coarse bool
	// Running says that the sums were kept in float64 as the rows arrived.
	Running bool
	// AsIfLarge starts a small problem in float64 and eliminates any levels, for tests.
	AsIfLarge bool
}

// At returns s with the model of an earlier answer, and nothing left to learn.
func (s Spec) At(m Model) Spec {
	s.Model, s.Learn, s.Standardize = m, Nothing, false
	return s
}

// LearnsPenalties reports whether λ, or one for each group, is searched for.
func (s *Spec) LearnsPenalties() bool {
	return s.Learn == Penalty || s.Learn == Grouped || s.Learn == LeftOutPenalty
}

// keepsDiagonalShape reports whether S is diagonal, and the fit will use it as given.
func (s *Spec) keepsDiagonalShape() bool {
	return !s.Prior.IsDense() && !s.Standardize && s.Learn != Relevance && s.Learn != Grouped
}

// IsFlat reports whether every coefficient has a flat prior.
func (s *Spec) IsFlat() bool { return s.Learn == Nothing && s.Penalty == 0 }

// FreeRows returns N − F, the rows that the parameters with a flat prior leave over.
func (s *Spec) FreeRows(data *Data) float64 {
	return data.N - s.Redundant - s.flatParams(s.IsFlat(), data.Features)
}

// flatParams returns F.
func (m *Model) flatParams(flatSlopes bool, features int) float64 {
	count := float64(len(m.Prior.Flat))
	if flatSlopes {
		count = float64(features)
	}
	if m.Centered {
		count++
	}
	return count
}

// Model is the prior and the noise, and how they came about.
type Model struct {
	normaleq.Model
	Noise evidence.Noise

	Groups *Groups // or nil

	// Redundant counts the rows that say nothing of the noise, being combinations
	// of others but for rounding.
	Redundant float64

	Bound    int  // −1 or +1 if λ was learned and is at that end of its range
	Exact    bool // it is at the lower end because the rows are fitted exactly
	Selected bool // ARD learned S
}
