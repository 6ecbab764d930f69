// Package terms turns a row of inputs into columns whose prior is the identity
// within each group, so that the engine needs only groups and flat columns.
//
// An input is a float64: a number, the ID of a label's level (negative if unseen),
// or NaN if missing. A new [Basis] needs a file, and a field in [BlockRecord].
package terms

import (
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// MaxSize is the most knots, centres or harmonics of one term.
const MaxSize = 4000

// A Basis maps some inputs to columns. It never changes.
type Basis interface {
	Traits() Traits
	// Fill sets dst to the columns before whitening. It may overwrite in if it has a
	// Whitener. No input is missing, unless the basis is Linear, Imputes or MarksMissing.
	Fill(dst, in []float64)
	// save sets the basis's own field of r.
	save(r *BlockRecord)
}

// Traits is what the users of a basis may know of it.
type Traits struct {
	Width        int           // the number of columns
	Whitener     linalg.Matrix // a lower triangle that multiplies the columns, if it has rows
	Linear       bool          // column j is linear in input j, and reads no other
	ReadsLabel   bool          // any input is a label
	Imputes      bool          // Fill takes missing inputs, and needs no Means
	MarksMissing bool          // the columns tell which inputs are missing
}

// A Tunable basis has a parameter besides its variance, which an outer search
// chooses by the evidence. Only its candidates can be used in a [Design].
type Tunable interface {
	Candidates() int
	// Candidate returns the basis at value k of the parameter. A search starts from 0.
	Candidate(team *parallel.Team, k int) Tunable
	Basis
}

// A Truncated basis is the first part of an endless one.
type Truncated interface {
	// CanRefine reports whether more columns could add detail between two values of the first input.
	CanRefine(low, high float64) bool
}

// A Knotted basis can take any values at its knots, which Knots gives in the input's units.
type Knotted interface{ Knots() []float64 }
