package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// compare prints the table of one task.
func compare(t task) {
	if *alone {
		t.peer = nil
	}
	fmt.Printf("\n%s\n", t.title)
	if t.peer != nil {
		must(0, t.peer.start())
		fmt.Println("peer:", t.peer.versions)
	}
	fmt.Printf("%18s %11s %11s %9s  %s\n", "N×D", "blr", "peer", "peer/blr", "over the turns")
	var medians []float64
	for _, shape := range t.shapes {
		resetPeakMemory()
		c := t.setUp(t, shape[0], shape[1])
		ours, theirs := race(c, t.peer)
		if t.perRow {
			floats.Scale(1/float64(shape[0]), ours)
			floats.Scale(1/float64(shape[0]), theirs)
		}
		fmt.Printf("%18s %11s", fmt.Sprintf("%d×%d", shape[0], shape[1]), duration(median(ours)))
		if theirs != nil {
			ratios := floats.DivTo(make([]float64, len(ours)), theirs, ours)
			medians = append(medians, median(ratios))
			fmt.Printf(" %11s %9.2f  %.2f to %.2f", duration(median(theirs)), median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		fmt.Println()
		if c.report != nil {
			fmt.Println("blr's peak memory, with the data:", peakMemory())
			fmt.Println("blr: ", c.report())
			if t.peer != nil {
				fmt.Println("peer:", must(t.peer.ask("report")))
			}
		}
	}
	if len(medians) > 1 {
		fmt.Printf("%18s %33.2f\n", "geometric mean", stat.GeometricMean(medians, nil))
	}
}

// race returns each side's best time in each turn, in seconds. The peer may be nil.
func race(c contest, peer *peer) (ours, theirs []float64) {
	for range *turns {
		ours = append(ours, bestTime(c.run))
		if c.rival != nil {
			theirs = append(theirs, bestTime(c.rival))
		} else if peer != nil {
			time.Sleep(settle)
			theirs = append(theirs, must(peer.bestTime(*seconds)))
		}
	}
	return ours, theirs
}

// settle outlasts OpenBLAS's threads, which spin for a while after a call.
const settle = 200 * time.Millisecond

func bestTime(run func()) float64 {
	runtime.GC()
	time.Sleep(settle)
	best := math.Inf(1)
	for turn := time.Now(); time.Since(turn).Seconds() < *seconds; {
		start := time.Now()
		run()
		best = min(best, time.Since(start).Seconds())
	}
	return best
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

func duration(seconds float64) string {
	unit := 0
	for ; seconds < 1 && unit < 3; unit++ {
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g %s", seconds, []string{"s", "ms", "µs", "ns"}[unit])
}
