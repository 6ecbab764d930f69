package stream

import (
	"math"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
)

// Stage says how far the solution has kept up with the sums.
//
// Updates need the inverse of the factor, which doubles the cost of a solve and is
// wasted on a stream that decays at every step. So a stream that has decayed goes
//
//	Stale ─read→ Factored ─row→ Outrun ─read→ Current
//
// and Decay sends it back to the start. Any other goes straight to Current.
type Stage int

const (
	// Stale needs a solve.
	Stale Stage = iota
	// Factored can be read, until the next row.
	Factored
	// Outrun has had only rows since it was last read, so its next solve inverts.
	Outrun
	// Current can be read, and follows each row.
	Current
)

// maySkipInverse reports whether the next solve may stop at Factored. A count with a
// fraction is the sign of decay that a loaded copy has too.
func (t *Tracker) maySkipInverse() bool { return t.Stage == Stale && t.Sums.N != math.Floor(t.Sums.N) }

// Checkpoint drops what is not saved, so that t goes on just as a loaded copy will.
func (t *Tracker) Checkpoint() {
	if t.Stage != Current {
		t.Stage = Stale
	}
}

// IsReadable reports whether the solution needs no [Tracker.Refresh].
func (t *Tracker) IsReadable() bool { return t.Stage == Factored || t.Stage == Current }

// Reader reads the solution, until t next changes.
func (t *Tracker) Reader() model.Reader {
	if t.Stage == Factored {
		return model.Reader{Solution: &t.Solution, Inverse: cholesky{t.factors[linalg.Float64]}}
	}
	return model.Reader{Solution: &t.Solution, Inverse: &t.Primal}
}
