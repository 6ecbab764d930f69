// Compare times blr and its peers in Python and R by turns, on the same shapes
// and cores, and prints the ratios. The tasks "tables", "boosting", "service",
// "quantiles" and "streams" score their predictions of real data instead.
// docs/performance.md says how to install the peers.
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
	python  = flag.String("python", "python3", "a Python with numpy, scipy and scikit-learn, or with catboost for boosting, catboost and lightgbm for service, quantiles, tall and wide, or vowpalwabbit for streams")
	rscript = flag.String("rscript", "Rscript", "an Rscript with lme4, mgcv and MASS, and for their tasks glmmTMB and forecast")
	only    = flag.String("only", "bare,learned,learning,dummies,batch,single,online,forgetting,ard", "the tasks to run; there are also insteval, crossed, items, million, tenmillion, correlated, smooths, glmer, glmmtmb, logistic, m3, tables, boosting, service, quantiles and streams; for several large factors shops, shopsbinary, lmer, flights and users; for FitSeq sequence; for Auto tall, growth and wide; and for trends origins and times")
	alone   = flag.Bool("alone", false, "run blr without its peers; boosting, service and quantiles then print their recorded scores")
	turns   = flag.Int("turns", 9, "turns for each side")
	seconds = flag.Float64("seconds", 0.5, "length of a turn")
)

// scoredTasks print figures of their own, in place of a race by turns.
var scoredTasks = map[string]func(){
	"tables":    scoreTables,
	"boosting":  scoreBoosting,
	"service":   scoreService,
	"quantiles": scoreQuantiles,
	"streams":   scoreStreams,

	"shops":       timeShops,
	"shopsbinary": timeBinaryShops,
	"lmer":        timeLmer,
	"flights":     timeFlights,
	"users":       timeUsers,

	"sequence": timeSequence,
	"tall":     timeTallAuto,
	"growth":   timeAutoGrowth,
	"wide":     timeWideAuto,
	"origins":  scoreOrigins,
	"times":    timeTimes,
}

func main() {
	flag.Parse()
	var chosen []func()
	for name := range strings.SplitSeq(*only, ",") {
		if scoredTasks[name] != nil {
			chosen = append(chosen, scoredTasks[name])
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
	if !(*scale > 0) {
		log.Fatal("-scale must be above 0")
	}
	fmt.Printf("%s, %d cores\nblr: %s, %s kernels\n", cpuName(), runtime.GOMAXPROCS(0), runtime.Version(), kernel.Name())
	for _, run := range chosen {
		run()
	}
	must(0, cmp.Or(pythonPeer.stop(), rPeer.stop(), boostingPeer.stop(), servicePeer.stop(), streamsPeer.stop()))
}
