package main

import (
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

// These limits keep one table that suits blr from hiding losses on the others.
const (
	leastRatio   = 0.8
	greatestLead = 0.05
)

// A serviceFit is the model of a table's first four fifths, with its outcomes of the last.
type serviceFit struct {
	table *tables.Table
	tables.Split
	model    *tabular.Model[tables.Row]
	outcomes []tabular.Outcome
	seconds  float64
}

// serviceFits holds the fits by the names of their tables, so that two tasks share them.
var serviceFits = map[string]*serviceFit{}

func fitService(t *tables.Table) *serviceFit {
	if serviceFits[t.Name] != nil {
		return serviceFits[t.Name]
	}
	s := t.LastFifth()
	runtime.GC()
	start := cpuSeconds()
	model, err := tabular.Fit(s.Train, t.Target(), tabular.Auto(), tabular.AllowMissing())
	seconds := cpuSeconds() - start
	if err != nil {
		log.Fatalf("%s: %v", t.Name, err)
	}
	serviceFits[t.Name] = &serviceFit{t, s, model, must(model.Outcomes(nil, s.Test)), seconds}
	return serviceFits[t.Name]
}

func kindOf(t *tables.Table) string {
	kind, _, _ := strings.Cut(t.Name, "-")
	return kind
}

func isContinuous(t *tables.Table) bool { return kindOf(t) == "number" || kindOf(t) == "amount" }

// startService returns the tables that -tables chooses, and starts the peer unless its figures are to come from a file.
func startService(file string) (chosen []*tables.Table) {
	if *dataDir == "" {
		log.Fatal("service and quantiles need -data or BLR_DATA")
	}
	for name := range strings.SplitSeq(*tableNames, ",") {
		if !strings.Contains(name, "-") {
			name = "*-" + name
		}
		chosen = append(chosen, must(tables.ReadService(*dataDir, name))...)
	}
	if *alone {
		fmt.Println("\npeer: not run; its scores are those of", file)
	} else {
		must(0, servicePeer.start())
		fmt.Println("\npeer:", servicePeer.versions)
	}
	return chosen
}

// scoreService prints the task "service".
func scoreService() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	chosen := startService("catboost.json")
	const line = "%-18s %6v %-8s %10s %10s %10s %8s %9s %9s %9s %9s\n"
	fmt.Println("Auto beside CatBoost at its defaults, on the last fifth; CPU time of the fits, on one thread")
	fmt.Printf(line, "table", "rows", "score", "blr", "peer", "ratio/lead", "coverage", "blr CPU", "peer CPU", "saved", "outcome")
	var ratios, leads, timeRatios []float64
	for _, t := range chosen {
		f := fitService(t)
		scores := must(tabular.Score(f.outcomes, f.Y))
		var theirs float64
		peerTime := "-"
		if *alone {
			theirs = must(recordedScore("service", "catboost.json", t.Name))
		} else {
			answer := must(askServicePeer(t, nil))
			theirs = scoreOfMeans(kindOf(t), answer.Means, f.Y)
			peerTime = duration(answer.Seconds)
			timeRatios = append(timeRatios, f.seconds/answer.Seconds)
		}
		name, ours := "log prob", scores.MeanLogProb
		contrast := fmt.Sprintf("%+.4f", ours-theirs)
		if isContinuous(t) {
			name, ours = "RMSE", scores.RMSE
			contrast = fmt.Sprintf("%.3f", ours/theirs)
			ratios = append(ratios, max(leastRatio, ours/theirs))
		} else {
			leads = append(leads, min(greatestLead, ours-theirs))
		}
		saved := fmt.Sprintf("%.0f kB", float64(len(must(f.model.MarshalBinary())))/1000)
		fmt.Printf(line, t.Name, len(t.Rows), name, fmt.Sprintf("%.5g", ours), fmt.Sprintf("%.5g", theirs), contrast,
			fmt.Sprintf("%.3f", scores.Coverage95), duration(f.seconds), peerTime, saved, duration(f.outcomeSeconds()))
	}
	printGeometricMean(fmt.Sprintf("RMSE, each at least %g", leastRatio), ratios)
	if leads != nil {
		fmt.Printf("mean lead in log probability, each at most %g: %+.4f\n", greatestLead, stat.Mean(leads, nil))
	}
	printGeometricMean("CPU time", timeRatios)
}

func printGeometricMean(name string, ratios []float64) {
	if ratios != nil {
		fmt.Printf("geometric mean of the ratios of %s: %.3f\n", name, stat.GeometricMean(ratios, nil))
	}
}

// outcomeSeconds returns the mean time of one Outcome with its 95% interval.
func (f *serviceFit) outcomeSeconds() float64 {
	rows := f.Test[:min(len(f.Test), 1000)]
	best := math.Inf(1)
	for range 3 {
		start := time.Now()
		for _, row := range rows {
			must(f.model.Outcome(row)).Interval(0.95)
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best / float64(len(rows))
}

// scoreOfMeans returns the mean log probability of binary targets or counts, and otherwise the RMSE.
func scoreOfMeans(kind string, means, y []float64) float64 {
	n := float64(len(y))
	switch kind {
	case "binary":
		var sum float64
		for i, p := range means {
			sum += math.Log(y[i]*p + (1-y[i])*(1-p))
		}
		return sum / n
	case "counts":
		// The peer gives no dispersion, so it is granted the one that suits these rows best.
		var sums []float64
		for _, shape := range floats.LogSpan(make([]float64, 400), 1e-3, 1e5) {
			sums = append(sums, negativeBinomialLogProb(shape, means, y))
		}
		return slices.Max(sums) / n
	}
	return floats.Distance(means, y, 2) / math.Sqrt(n)
}

func negativeBinomialLogProb(shape float64, means, y []float64) (sum float64) {
	logGamma := func(x float64) float64 {
		v, _ := math.Lgamma(x)
		return v
	}
	for i, mean := range means {
		sum += logGamma(y[i]+shape) - logGamma(shape) - logGamma(y[i]+1)
		sum -= shape*math.Log1p(mean/shape) + y[i]*math.Log1p(shape/mean)
	}
	return sum
}
