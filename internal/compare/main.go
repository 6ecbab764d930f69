// Compare times blr and its peers in Python and R by turns, on the same shapes
// and cores, and prints the ratios. The task "tables" scores their predictions
// of real data instead. docs/performance.md says how to install the peers.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blr/blr/internal/kernel"
)

var (
	python  = flag.String("python", "python3", "a Python with numpy, scipy and scikit-learn")
	rscript = flag.String("rscript", "Rscript", "an Rscript with lme4, mgcv and MASS")
	only    = flag.String("only", "bare,learned,batch,single,online,ard", "the tasks to run; there are also insteval, crossed, million, tenmillion, smooths and tables")
	alone   = flag.Bool("alone", false, "time blr alone")
	turns   = flag.Int("turns", 4, "turns for each side")
	seconds = flag.Float64("seconds", 0.5, "length of a turn")
)

func main() {
	flag.Parse()
	var chosen []func()
	for name := range strings.SplitSeq(*only, ",") {
		if name == "tables" {
			chosen = append(chosen, scoreTables)
			continue
		}
		i := slices.IndexFunc(tasks, func(t task) bool { return t.name == name })
		if i < 0 {
			log.Fatalf("there is no task %q; see -help", name)
		}
		chosen = append(chosen, func() { compare(tasks[i]) })
	}
	if *turns < 1 || !(*seconds > 0) {
		log.Fatal("-turns and -seconds must be above 0")
	}
	fmt.Printf("%s, %d cores\nblr: %s, %s kernels\n", cpuName(), runtime.GOMAXPROCS(0), runtime.Version(), kernel.Name())
	for _, run := range chosen {
		run()
	}
	must(0, cmp.Or(pythonPeer.stop(), rPeer.stop()))
}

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
	fmt.Printf("%18s %11s %11s %9s\n", "N×D", "blr", "peer", "peer/blr")
	product := 1.0
	for _, shape := range t.shapes {
		resetPeakMemory()
		c := t.setUp(t, shape[0], shape[1])
		ours, theirs := race(c.run, t.peer)
		if t.perRow {
			ours, theirs = ours/float64(shape[0]), theirs/float64(shape[0])
		}
		fmt.Printf("%18s %11s", fmt.Sprintf("%d×%d", shape[0], shape[1]), duration(ours))
		if t.peer != nil {
			fmt.Printf(" %11s %9.2f", duration(theirs), theirs/ours)
			product *= theirs / ours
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
	if t.peer != nil && len(t.shapes) > 1 {
		fmt.Printf("%18s %33.2f\n", "geometric mean", math.Pow(product, 1/float64(len(t.shapes))))
	}
}

// race returns the best time of each side, in seconds. The peer may be nil.
func race(run func(), peer *peer) (ours, theirs float64) {
	const settle = 200 * time.Millisecond // OpenBLAS's threads spin for a while after a call
	ours, theirs = math.Inf(1), math.Inf(1)
	for range *turns {
		runtime.GC()
		time.Sleep(settle)
		for turn := time.Now(); time.Since(turn).Seconds() < *seconds; {
			start := time.Now()
			run()
			ours = min(ours, time.Since(start).Seconds())
		}
		if peer != nil {
			time.Sleep(settle)
			theirs = min(theirs, must(peer.bestTime(*seconds)))
		}
	}
	return ours, theirs
}

func duration(seconds float64) string {
	unit := 0
	for ; seconds < 1 && unit < 3; unit++ {
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g %s", seconds, []string{"s", "ms", "µs", "ns"}[unit])
}
