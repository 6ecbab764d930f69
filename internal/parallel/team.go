// Package parallel runs the tasks of one computation on several goroutines,
// reports its progress, and stops it on request.
//
// Callers cut work into tasks by its shape alone and combine results in task
// order, so the number of workers never changes a bit.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// flopsPerGoroutine is the least work that repays starting a goroutine: about
// 50 µs, several times what a wake-up costs (BenchmarkRun).
const flopsPerGoroutine = 2e6

// Team is the workers of one computation. Its methods are for the goroutine
// that made it, which works too.
type Team struct {
	workers int
	stopped atomic.Bool
	meter   meter
}

// NewTeam returns a team of at most the given size, or GOMAXPROCS if that is 0.
// report, if not nil, is told the fraction done, and stops the team by
// returning an error.
func NewTeam(workers int, report func(fraction float64) error) *Team {
	return &Team{workers: workers, meter: meter{report: report}}
}

// Run calls do for each task, starting them in order, and returns when all have
// ended. flops is their total cost. A stopped team starts no task, so results
// are good only while [Team.Err] is nil.
func (t *Team) Run(tasks int, flops float64, do func(w *Worker, task int)) {
	helpers := min(tasks, int(min(flops/flopsPerGoroutine, 1<<16))) - 1
	if helpers > 0 {
		helpers = min(helpers, t.size()-1)
	}
	if helpers <= 0 {
		var next atomic.Int64
		t.work(&next, tasks, true, do)
		return
	}

	var (
		next    atomic.Int64
		group   sync.WaitGroup
		failure atomic.Pointer[any]
	)
	// A panic in the caller's own code, such as its matrix's At, must reach
	// the caller's goroutine and leave no other running.
	guarded := func(lead bool) {
		defer group.Done()
		defer func() {
			if cause := recover(); cause != nil {
				t.stopped.Store(true)
				failure.CompareAndSwap(nil, &cause)
			}
		}()
		t.work(&next, tasks, lead, do)
	}
	group.Add(helpers + 1)
	for range helpers {
		go guarded(false)
	}
	guarded(true)
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Split runs do over consecutive ranges of n items, size at a time.
func (t *Team) Split(n, size int, flops float64, do func(w *Worker, from, to int)) {
	t.Run((n+size-1)/size, flops, func(w *Worker, task int) {
		do(w, task*size, min(n, (task+1)*size))
	})
}

func (t *Team) size() int {
	if t.workers == 0 {
		return runtime.GOMAXPROCS(0)
	}
	return t.workers
}

func (t *Team) work(next *atomic.Int64, tasks int, lead bool, do func(*Worker, int)) {
	w := Borrow()
	defer w.Return()
	w.team, w.lead = t, lead
	for !t.stopped.Load() {
		task := int(next.Add(1) - 1)
		if task >= tasks {
			return
		}
		do(w, task)
		w.Release(0)
	}
}

// Turns lets tasks that end in any order take effect in their own. The zero
// value is ready, and it is turn 0.
type Turns struct {
	mu      sync.Mutex
	changed sync.Cond
	next    int
}

// Take waits for the earlier turns, then calls do. Tasks should defer it, so
// that none waits for a task that panicked.
func (t *Turns) Take(turn int, do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed.L == nil {
		t.changed.L = &t.mu
	}
	for t.next != turn {
		t.changed.Wait()
	}
	t.next++
	t.changed.Broadcast()
	do()
}
