// Compare times blr and its peers in Python and R by turns, on the same shapes
// and cores, and prints the ratios. The tasks "tables", "boosting" and "streams" score
// their predictions of real data instead. docs/performance.md says how to install
// the peers.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"

	"github.com/blr/blr/internal/num/kernel"
)

var (
	python  = flag.String("python", "python3", "a Python with numpy, scipy and scikit-learn, or with catboost for boosting, or vowpalwabbit for streams")
	rscript = flag.String("rscript", "Rscript", "an Rscript with lme4, mgcv and MASS, and for their tasks glmmTMB and forecast")
	only    = flag.String("only", "bare,learned,learning,dummies,batch,single,online,forgetting,ard", "the tasks to run; there are also insteval, crossed, items, million, tenmillion, correlated, smooths, glmer, glmmtmb, logistic, m3, tables, boosting and streams")
	alone   = flag.Bool("alone", false, "run blr without its peers")
	turns   = flag.Int("turns", 9, "turns for each side")
	seconds = flag.Float64("seconds", 0.5, "length of a turn")
)

func main() {
	flag.Parse()
	var chosen []func()
	for name := range strings.SplitSeq(*only, ",") {
		if score, ok := map[string]func(){"tables": scoreTables, "boosting": scoreBoosting, "streams": scoreStreams}[name]; ok {
			chosen = append(chosen, score)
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
	must(0, cmp.Or(pythonPeer.stop(), rPeer.stop(), boostingPeer.stop(), streamsPeer.stop()))
}
