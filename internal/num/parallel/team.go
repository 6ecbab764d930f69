// Package parallel runs the tasks of one computation on several goroutines,
// reports its progress, and stops it on request.
//
// Callers cut work into tasks by its shape alone and combine results in task
// order, so the number of workers never changes a bit.
package parallel

import (
	"runtime"
	"sync/atomic"
)

// The least work that repays a helper: about 50 µs if it must be woken, and 5 µs
// if it is awake. Each is several times what that costs (BenchmarkRun).
const flopsToWake, flopsToShare = 2e6, 2e5

// Team is the workers of one computation. Its methods are for the goroutine
// that made it, which works too.
type Team struct {
	workers int
	stopped atomic.Bool
	meter   meter
	crew    *crew // while it is kept awake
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
	helpers := int(min(flops/flopsToWake, 1<<16)) - 1
	if t.crew != nil && flops >= 2*flopsToShare {
		helpers = max(helpers, int(t.crew.awake.Load()))
	}
	helpers = min(helpers, tasks-1)
	if helpers > 0 {
		helpers = min(helpers, t.size()-1)
	}
	if helpers <= 0 {
		var next atomic.Int64
		t.work(&next, tasks, true, do)
		return
	}
	defer t.KeepAwake()()
	r := &run{team: t, tasks: tasks, do: do}
	t.crew.announce(r, helpers)
	r.join(true)
	r.wait()
	if cause := r.failure.Load(); cause != nil {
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
