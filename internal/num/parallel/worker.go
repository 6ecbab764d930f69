package parallel

import (
	"sync"

	"github.com/blr/blr/internal/num/kernel"
)

// Worker is one goroutine's scratch memory and its link to the team.
type Worker struct {
	// Ahead is what the worker will read after its next product.
	Ahead kernel.Lookahead

	team  *Team
	lead  bool // runs on the caller's goroutine
	stack []float64
	used  int
}

var idle = sync.Pool{New: func() any { return new(Worker) }}

// Borrow returns a worker of no team, for its scratch memory.
func Borrow() *Worker { return idle.Get().(*Worker) }

// Return gives back a borrowed worker.
func (w *Worker) Return() {
	w.team, w.used, w.Ahead = nil, 0, kernel.Lookahead{}
	idle.Put(w)
}

// Tick counts work done, and reports whether to go on.
func (w *Worker) Tick(flops float64) bool { return w.team == nil || w.team.tick(flops, w.lead) }

// Floats returns scratch memory with arbitrary contents. It lasts until the
// task ends or an earlier mark is released.
func (w *Worker) Floats(n int) []float64 {
	const cacheLine = 8
	from := w.used
	w.used += (n + cacheLine - 1) &^ (cacheLine - 1)
	if w.used > len(w.stack) || w.stack == nil {
		w.stack = make([]float64, w.used+w.used/4) // earlier slices keep the old one alive
	}
	return w.stack[from : from+n : from+n]
}

// Mark returns the current extent of the scratch memory.
func (w *Worker) Mark() int { return w.used }

// Release frees the scratch memory taken since mark.
func (w *Worker) Release(mark int) { w.used = mark }
