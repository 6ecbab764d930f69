package parallel

import (
	"sync"
	"sync/atomic"
)

// Turns lets tasks that end in any order take effect in their own. The zero
// value is ready, and it is turn 0.
type Turns struct {
	mu      sync.Mutex
	changed sync.Cond
	next    atomic.Int64
}

// Take waits for the earlier turns, then calls do. Tasks should defer it, so
// that none waits for a task that panicked.
func (t *Turns) Take(turn int, do func()) {
	isDue := func() bool { return t.next.Load() == int64(turn) }
	poll(isDue)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed.L == nil {
		t.changed.L = &t.mu
	}
	for !isDue() {
		t.changed.Wait()
	}
	defer t.changed.Broadcast()
	defer t.next.Add(1)
	do()
}
