package parallel

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func TestTurnsKeepTaskOrder(t *testing.T) {
	var turns Turns
	var order []int
	NewTeam(7, nil).Run(500, 1e12, func(_ *Worker, task int) {
		turns.Take(task, func() { order = append(order, task) })
	})
	if len(order) != 500 || !slices.IsSorted(order) {
		t.Errorf("tasks took effect in the order %v", order)
	}
}

func TestAnErrorStopsTheTeam(t *testing.T) {
	stop := errors.New("stop")
	team := NewTeam(1, func(float64) error { return stop })
	var started atomic.Int64
	team.Expect(1e12)
	team.Run(100, 1e12, func(w *Worker, _ int) {
		started.Add(1)
		w.Tick(1e10)
	})
	if team.Err() != stop || started.Load() != 1 {
		t.Errorf("error %v after %d tasks, want stop after 1", team.Err(), started.Load())
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "boom" {
			t.Errorf("recovered %v, want boom", cause)
		}
	}()
	NewTeam(4, nil).Run(100, 1e12, func(_ *Worker, task int) {
		if task == 50 {
			panic("boom")
		}
	})
}

func TestHelpersThatAreKeptAwakeDoEachTaskOnceAndThenEnd(t *testing.T) {
	team, done := NewTeam(4, nil), make([]int, 7)
	dismiss := team.KeepAwake()
	crew := team.crew
	for run := 1; run <= 1000; run++ {
		if run%100 == 0 {
			time.Sleep(2 * patience) // so that some helpers give up
		}
		team.Part(0, 1).Run(len(done), 1e12, func(_ *Worker, task int) { done[task]++ })
		if slices.Min(done) != run || slices.Max(done) != run {
			t.Fatalf("after %d runs, the tasks were done %v times", run, done)
		}
	}
	if dismiss(); crew.awake.Load() != 0 {
		t.Errorf("%d helpers remain", crew.awake.Load())
	}
}

// BenchmarkRun measures what it costs to start and join one helper, and to use one that is awake.
func BenchmarkRun(b *testing.B) {
	team := NewTeam(2, nil)
	run := func(b *testing.B) {
		for b.Loop() {
			team.Run(2, 1e12, func(*Worker, int) {})
		}
	}
	b.Run("asleep", run)
	defer team.KeepAwake()()
	b.Run("awake", run)
}
