package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a goroutine polls before it sleeps or ends. That is
// about what it costs to wake a core in a virtual machine, twice over.
const patience = 100 * time.Microsecond

// poll reports whether ready came true within patience. Other goroutines run meanwhile.
func poll(ready func() bool) bool {
	const pollsPerYield = 200
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range pollsPerYield {
			if ready() {
				return true
			}
		}
	}
	return false
}

// KeepAwake lets the helpers of each run wait a little for the next, which makes
// short runs worth sharing. The function that it returns ends them.
func (t *Team) KeepAwake() (dismiss func()) {
	if t.crew != nil {
		return func() {}
	}
	t.crew = new(crew)
	return func() {
		t.crew.dismissed.Store(true)
		t.crew.group.Wait()
		t.crew = nil
	}
}

// crew is the goroutines that help a team.
type crew struct {
	latest    atomic.Pointer[run]
	awake     atomic.Int64
	dismissed atomic.Bool
	group     sync.WaitGroup
}

// announce offers r to at least so many helpers.
func (c *crew) announce(r *run, helpers int) {
	last := c.latest.Swap(r)
	for range helpers - int(c.awake.Load()) {
		c.awake.Add(1)
		c.group.Add(1)
		go c.help(last)
	}
}

// help joins each run after last, for as long as they keep coming.
func (c *crew) help(last *run) {
	defer c.group.Done()
	defer c.awake.Add(-1)
	for poll(func() bool { return c.latest.Load() != last || c.dismissed.Load() }) && !c.dismissed.Load() {
		last = c.latest.Load()
		last.join(false)
	}
}

// run is one call of [Team.Run] that has helpers.
type run struct {
	team    *Team
	tasks   int
	do      func(w *Worker, task int)
	next    atomic.Int64
	working sync.RWMutex // each that joins holds it to read
	failure atomic.Pointer[any]
}

// join takes tasks until there are none. A panic in the caller's own code, such as
// its matrix's At, must reach the caller's goroutine and leave no other running.
func (r *run) join(lead bool) {
	if !r.working.TryRLock() {
		return // it is over
	}
	defer r.working.RUnlock()
	defer func() {
		if cause := recover(); cause != nil {
			r.team.stopped.Store(true)
			r.failure.CompareAndSwap(nil, &cause)
		}
	}()
	r.team.work(&r.next, r.tasks, lead, r.do)
}

// wait returns once all have left r, and lets no other join.
func (r *run) wait() {
	if !poll(r.working.TryLock) {
		r.working.Lock()
	}
}
