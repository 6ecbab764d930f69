package main

import (
	_ "embed"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

var (
	//go:embed streams.py
	streamsScript string

	streamsPeer = &peer{program: python, script: streamsScript, needs: "vowpalwabbit", threads: 1}
)

// scoreStreams prints the task "streams".
func scoreStreams() {
	if *dataDir == "" {
		log.Fatal("streams needs -data or BLR_DATA")
	}
	if !*alone {
		must(0, streamsPeer.start())
		fmt.Println("peer:", streamsPeer.versions)
	}
	const line = "%-22s %8s %8s %8s\n"
	fmt.Println("\nThe mean log probability of held-out rows, after a batch fit and after one pass")
	fmt.Printf(line, "table", "batch", "online", "peer")
	for _, t := range must(tables.ReadAll(*dataDir, "binary-*")) {
		var y, batch, online []float64
		for _, s := range t.Splits() {
			whole := must(tabular.Fit(s.Train, t.Target(), tabular.Binary(), tabular.AllowMissing()))
			streamed := stream(s.Train, t.Target())
			for _, row := range s.Test {
				batch, online = append(batch, must(whole.Outcome(row)).Mean()), append(online, must(streamed.Outcome(row)).Mean())
			}
			y = append(y, s.Y...)
		}
		theirs := "-"
		if !*alone {
			theirs = meanLogProb(must(boost(streamsPeer, t)).Means, y)
		}
		fmt.Printf(line, t.Name, meanLogProb(batch, y), meanLogProb(online, y), theirs)
	}
}

// stream fits a fifth of the rows, adds the rest, and relearns after each fifth.
func stream(rows []tables.Row, target string) *tabular.Online[tables.Row] {
	fifth := len(rows)/5 + 1
	o := must(must(tabular.Fit(rows[:fifth], target, tabular.Binary(), tabular.AllowMissing())).Online())
	for part := range slices.Chunk(rows[fifth:], fifth) {
		must(0, o.Add(part...))
		must(0, o.Relearn())
	}
	return o
}

func meanLogProb(probabilities, y []float64) string {
	var sum float64
	for i, p := range probabilities {
		sum += math.Log(y[i]*p + (1-y[i])*(1-p))
	}
	return fmt.Sprintf("%.4f", sum/float64(len(y)))
}
