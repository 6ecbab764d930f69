package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
)

var (
	dataDir    = flag.String("data", os.Getenv("BLR_DATA"), "tables, boosting, m3: the folder that holds uci/, tables/ and series/")
	setNames   = flag.String("sets", "uci,small", "tables: uci, small, or any of "+strings.Join(slices.Concat(uciSets, smallSets), ", "))
	modelNames = flag.String("models", "linear,auto,full", "tables: the models to score; there are also mgcv and gp")
	maxSplits  = flag.Int("splits", 20, "tables: the most splits or folds of a set to use")
)

// result scores a model on the test rows of all of a set's splits together.
type result struct {
	blr.Scores
	leastFifth float64 // the least coverage over the fifths of the sorted predictions
	seconds    float64 // the mean time of a fit
}

// scoreTables prints the task "tables".
func scoreTables() {
	chosen, sets := chosenModels(), chosenSets()
	if *maxSplits < 1 {
		log.Fatal("-splits must be above 0")
	}
	workers := make([]*worker, runtime.GOMAXPROCS(0))
	for i := range workers {
		workers[i] = newWorker()
	}
	fmt.Println("\nHeld-out rows, pooled over the splits; each fit has one core")
	fmt.Printf("%-16s %5s %-8s %11s %9s %8s %11s %9s\n", "set", "rows", "model", "log density", "RMSE", "coverage", "least fifth", "fit")
	gains, coverages := map[string][]float64{}, map[string][]float64{}
	for _, name := range sets {
		small, load := slices.Contains(smallSets, name), loadUCI
		if small {
			load = loadSmall
		}
		d := must(load(name))
		baseline := must(score(d, linear, workers))
		for _, m := range chosen {
			fmt.Printf("%-16s %5d %-8s ", name, len(d.Rows), m.name)
			if m.maxRows > 0 && len(d.Rows) > m.maxRows {
				fmt.Println("skipped: over", m.maxRows, "rows")
				continue
			}
			r := must(score(d, m.run, workers))
			fmt.Printf("%11.3f %9.4g %8.3f %11.3f %9s\n", r.MeanLogProb, r.RMSE, r.Coverage95, r.leastFifth, duration(r.seconds))
			if small {
				gains[m.name] = append(gains[m.name], r.MeanLogProb-baseline.MeanLogProb)
				coverages[m.name] = append(coverages[m.name], r.Coverage95)
			}
		}
	}
	for _, m := range chosen {
		if gain := gains[m.name]; len(gain) > 0 {
			fmt.Printf("mean of %d small tables, %-8s log density %+.3f over linear, coverage %.3f\n",
				len(gain), m.name, stat.Mean(gain, nil), stat.Mean(coverages[m.name], nil))
		}
	}
	for _, w := range workers {
		must(0, cmp.Or(w.python.stop(), w.r.stop()))
	}
}

func chosenModels() (chosen []model) {
	for name := range strings.SplitSeq(*modelNames, ",") {
		i := slices.IndexFunc(models, func(m model) bool { return m.name == name })
		if i < 0 {
			log.Fatalf("there is no model %q; see -help", name)
		}
		chosen = append(chosen, models[i])
	}
	return chosen
}

func chosenSets() (chosen []string) {
	for name := range strings.SplitSeq(*setNames, ",") {
		switch {
		case name == "uci":
			chosen = append(chosen, uciSets...)
		case name == "small":
			chosen = append(chosen, smallSets...)
		case slices.Contains(uciSets, name), slices.Contains(smallSets, name):
			chosen = append(chosen, name)
		default:
			log.Fatalf("there is no set %q; see -help", name)
		}
	}
	return chosen
}

func score(d *dataset, run func(*worker, split) (outcome, error), workers []*worker) (result, error) {
	n := min(len(d.tests), *maxSplits)
	outcomes, errs := make([]outcome, n), make([]error, n)
	var wg sync.WaitGroup
	for first, w := range workers {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for k := first; k < n; k += len(workers) {
				var err error
				if outcomes[k], err = run(w, d.split(k)); err != nil {
					errs[k] = fmt.Errorf("split %d: %w", k, err)
					return
				}
			}
		}()
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return result{}, err
	}
	var pred predictions
	var seconds float64
	for _, out := range outcomes {
		pred.add(out.pred)
		seconds += out.seconds / float64(n)
	}
	_, y := d.matrix(slices.Concat(d.tests[:n]...))
	scores, err := pred.score(y)
	if err != nil {
		return result{}, err
	}
	return result{scores, leastFifth(pred, y), seconds}, nil
}

// leastFifth shows up intervals that cover in the mean, but not where the target is high or low.
func leastFifth(pred predictions, y []float64) float64 {
	means, order := make([]float64, len(y)), make([]int, len(y))
	for i := range means {
		means[i] = pred.mean(i)
	}
	floats.ArgsortStable(means, order)
	least := 1.0
	for k := range 5 {
		if fifth := order[k*len(y)/5 : (k+1)*len(y)/5]; len(fifth) > 0 {
			least = min(least, must(pred.pick(fifth).score(pick(y, fifth))).Coverage95)
		}
	}
	return least
}
