// Compare times blr and its Python peers by turns, on the same shapes and
// cores, and prints the ratios. docs/performance.md says how to install the peers.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/blr/blr/internal/kernel"
)

var (
	python  = flag.String("python", "python3", "a Python with numpy, scipy and scikit-learn")
	only    = flag.String("only", "", "run only this task: bare, learned, batch, single, online or ard")
	turns   = flag.Int("turns", 4, "turns for each side")
	seconds = flag.Float64("seconds", 0.5, "length of a turn")
)

func main() {
	flag.Parse()
	if *only != "" && !slices.ContainsFunc(tasks, func(t task) bool { return t.name == *only }) {
		log.Fatalf("there is no task %q; see -help", *only)
	}
	if *turns < 1 || !(*seconds > 0) {
		log.Fatal("-turns and -seconds must be above 0")
	}
	peer := must(startPeer(*python))
	fmt.Printf("%s, %d cores\nblr: %s, %s kernels\npeers: %s\n", cpuName(), runtime.GOMAXPROCS(0), runtime.Version(), kernel.Name(), peer.versions)
	for _, t := range tasks {
		if *only != "" && *only != t.name {
			continue
		}
		fmt.Printf("\n%s\n%14s %11s %11s %9s\n", t.title, "N×D", "blr", "peer", "peer/blr")
		product := 1.0
		for _, shape := range t.shapes {
			ours, theirs := race(peer, t, shape[0], shape[1])
			fmt.Printf("%14s %11s %11s %9.2f\n", fmt.Sprintf("%d×%d", shape[0], shape[1]), duration(ours), duration(theirs), theirs/ours)
			product *= theirs / ours
		}
		if len(t.shapes) > 1 {
			fmt.Printf("%14s %33.2f\n", "geometric mean", math.Pow(product, 1/float64(len(t.shapes))))
		}
	}
	must(0, peer.stop())
}

// race returns the best time of each side, in seconds.
func race(peer *peer, t task, n, d int) (ours, theirs float64) {
	const settle = 200 * time.Millisecond // OpenBLAS's threads spin for a while after a call
	run := t.setUp(t.data(n, d))
	must(peer.ask(t.name, n, d))
	ours, theirs = math.Inf(1), math.Inf(1)
	for range *turns {
		time.Sleep(settle)
		for turn := time.Now(); time.Since(turn).Seconds() < *seconds; {
			start := time.Now()
			run()
			ours = min(ours, time.Since(start).Seconds())
		}
		time.Sleep(settle)
		theirs = min(theirs, must(peer.bestTime(*seconds)))
	}
	if t.perRow {
		return ours / float64(n), theirs / float64(n)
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

func cpuName() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // absent outside Linux
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
