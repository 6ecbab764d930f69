package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

var (
	//go:embed boosting.py
	boostingScript string

	boostingPeer = &peer{program: python, script: boostingScript, needs: "catboost", threads: 1}
	tableNames   = flag.String("tables", "*", "boosting, service and quantiles: the tables to score, such as ozone,meats")
)

// kinds scores the tables of each kind of target, with which their names begin.
var kinds = []struct {
	name  string
	score func(chosen []*tables.Table)
}{{"number", scoreNumbers}}

// scoreBoosting prints the task "boosting".
func scoreBoosting() {
	if *dataDir == "" {
		log.Fatal("boosting needs -data or BLR_DATA")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	chosen := make([][]*tables.Table, len(kinds))
	for name := range strings.SplitSeq(*tableNames, ",") {
		var found bool
		for k, kind := range kinds {
			if pattern := kind.name + "-" + strings.TrimPrefix(name, kind.name+"-"); tables.Exist(*dataDir, pattern) {
				chosen[k], found = append(chosen[k], must(tables.ReadAll(*dataDir, pattern))...), true
			}
		}
		if !found {
			log.Fatalf("%s has no table %q of a kind that is scored", filepath.Join(*dataDir, "tables"), name)
		}
	}
	if *alone {
		fmt.Println("peer: not run; its scores are those of peers.json")
	} else {
		must(0, boostingPeer.start())
		fmt.Println("peer:", boostingPeer.versions)
	}
	for k, kind := range kinds {
		if chosen[k] != nil {
			kind.score(chosen[k])
		}
	}
}

func scoreNumbers(chosen []*tables.Table) {
	const line = "%-18s %6v %10s %10s %6s %8s %9s %9s %6s\n"
	fmt.Println("\nAuto beside CatBoost on held-out rows, pooled over the splits; CPU time of the fits, on one thread")
	fmt.Printf(line, "table", "rows", "blr RMSE", "peer RMSE", "ratio", "coverage", "blr CPU", "peer CPU", "ratio")
	var ratios, timeRatios []float64
	for _, t := range chosen {
		var y []float64
		var outcomes []tabular.Outcome
		var seconds float64
		for _, s := range t.Splits() {
			model, took := fitAuto(t, s)
			y = append(y, s.Y...)
			outcomes = append(outcomes, must(model.Outcomes(nil, s.Test))...)
			seconds += took
		}
		ours := must(tabular.Score(outcomes, y))
		rmse, peerTime, timeRatio := 0.0, "-", "-"
		if *alone {
			rmse = must(recordedScore("tables", "peers.json", t.Name))
		} else {
			theirs := must(boost(boostingPeer, t))
			rmse = floats.Distance(theirs.Means, y, 2) / math.Sqrt(float64(len(y)))
			timeRatios = append(timeRatios, seconds/theirs.Seconds)
			peerTime, timeRatio = duration(theirs.Seconds), fmt.Sprintf("%.2f", seconds/theirs.Seconds)
		}
		ratios = append(ratios, max(leastRatio, ours.RMSE/rmse))
		fmt.Printf(line, t.Name, len(t.Rows), fmt.Sprintf("%.5g", ours.RMSE), fmt.Sprintf("%.5g", rmse),
			fmt.Sprintf("%.3f", ours.RMSE/rmse), fmt.Sprintf("%.3f", ours.Coverage95), duration(seconds), peerTime, timeRatio)
	}
	timeRatio := "-"
	if timeRatios != nil {
		timeRatio = fmt.Sprintf("%.2f", stat.GeometricMean(timeRatios, nil))
	}
	fmt.Printf(line, "geometric mean", "", "", "", fmt.Sprintf("%.3f", stat.GeometricMean(ratios, nil)), "", "", "", timeRatio)
	fmt.Printf("In that mean, a ratio of RMSEs counts as at least %g.\n", leastRatio)
}

// fitAuto returns the model of a split's training rows, and the CPU seconds that it took.
func fitAuto(t *tables.Table, s tables.Split, parts ...tabular.Part) (*tabular.Model[tables.Row], float64) {
	parts = append(parts, tabular.Auto(), tabular.With(blr.Workers(1)))
	if t.HasGaps() {
		parts = append(parts, tabular.AllowMissing())
	}
	runtime.GC()
	start := cpuSeconds()
	model, err := tabular.Fit(s.Train, t.Target(), parts...)
	if err != nil {
		log.Fatalf("%s: %v", t.Name, err)
	}
	return model, cpuSeconds() - start
}

// A boostingSplit is what boosting.py fits and predicts. A missing input is null.
type boostingSplit struct {
	Kind        string
	Train, Test [][]any
	Y           []any // of the training rows
	Labels      []int // the inputs that are not numbers
}

// boosted is the answer of boosting.py.
type boosted struct {
	Seconds float64
	Means   []float64
}

// boost returns a peer's answers for all the splits of a table together.
func boost(p *peer, t *tables.Table) (all boosted, err error) {
	inputs := t.Fields[:len(t.Fields)-1]
	request := boostingSplit{Labels: []int{}}
	request.Kind = kindOf(t)
	for j, field := range inputs {
		if t.IsLabel(field) {
			request.Labels = append(request.Labels, j)
		}
	}
	for _, s := range t.Splits() {
		request.Train, request.Test, request.Y = cells(s.Train, inputs...), cells(s.Test, inputs...), slices.Concat(cells(s.Train, t.Target())...)
		var one boosted
		answer, err := p.ask(string(must(json.Marshal(request))))
		if err := cmp.Or(err, json.Unmarshal([]byte(answer), &one)); err != nil {
			return all, fmt.Errorf("the peer on %s: %w", t.Name, err)
		}
		all = boosted{all.Seconds + one.Seconds, append(all.Means, one.Means...)}
	}
	return all, nil
}

func cells(rows []tables.Row, fields ...string) [][]any {
	all := make([][]any, len(rows))
	for i, row := range rows {
		for _, field := range fields {
			all[i] = append(all[i], row[field])
		}
	}
	return all
}

// recordedScore returns the peer's score on a table, from a file beside the tables.
func recordedScore(folder, file, name string) (float64, error) {
	path := filepath.Join(*dataDir, folder, file)
	var scores map[string]float64
	text, err := os.ReadFile(path)
	if err := cmp.Or(err, json.Unmarshal(text, &scores)); err != nil {
		return 0, fmt.Errorf("the peer's scores: %w", err)
	}
	score, ok := scores[name]
	if !ok {
		return 0, fmt.Errorf("%s has no score for %s; run the peer, without -alone", path, name)
	}
	return score, nil
}
