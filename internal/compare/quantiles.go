package main

import (
	"fmt"
	"runtime"
)

var quantileLevels = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// scoreQuantiles prints the task "quantiles", for the chosen tables of numbers and amounts.
func scoreQuantiles() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	chosen := startService("pinball.json")
	const line = "%-18s %6v %11s %12s %6s %8s %8s %9s %9s\n"
	fmt.Println("Auto beside a LightGBM model for each of the quantiles", quantileLevels, "on the last fifth; CPU time of the fits, on one thread")
	fmt.Printf(line, "table", "rows", "blr pinball", "peer pinball", "ratio", "blr gap", "peer gap", "blr CPU", "peer CPU")
	var ratios, timeRatios []float64
	for _, t := range chosen {
		if !isContinuous(t) {
			continue
		}
		f := fitService(t)
		quantiles := make([][]float64, len(quantileLevels))
		for k, level := range quantileLevels {
			for _, o := range f.outcomes {
				quantiles[k] = append(quantiles[k], o.Quantile(level))
			}
		}
		ours := pinball(quantiles, f.Y)
		var theirs float64
		peerGap, peerTime := "-", "-"
		if *alone {
			theirs = must(recordedScore("service", "pinball.json", t.Name))
		} else {
			answer := must(askServicePeer(t, quantileLevels))
			theirs = pinball(answer.Quantiles, f.Y)
			peerGap = fmt.Sprintf("%.3f", widestGap(answer.Quantiles, f.Y))
			peerTime = duration(answer.Seconds)
			timeRatios = append(timeRatios, f.seconds/answer.Seconds)
		}
		ratios = append(ratios, max(leastRatio, ours/theirs))
		fmt.Printf(line, t.Name, len(t.Rows), fmt.Sprintf("%.5g", ours), fmt.Sprintf("%.5g", theirs), fmt.Sprintf("%.3f", ours/theirs),
			fmt.Sprintf("%.3f", widestGap(quantiles, f.Y)), peerGap, duration(f.seconds), peerTime)
	}
	printGeometricMean(fmt.Sprintf("pinball loss, each at least %g", leastRatio), ratios)
	printGeometricMean("CPU time", timeRatios)
}

// pinball returns the mean pinball loss over the levels and the rows.
func pinball(quantiles [][]float64, y []float64) float64 {
	var sum float64
	for k, level := range quantileLevels {
		for i, q := range quantiles[k] {
			sum += max(level*(y[i]-q), (1-level)*(q-y[i]))
		}
	}
	return sum / float64(len(quantileLevels)*len(y))
}

// widestGap returns the greatest distance of a level from the share of targets under its quantiles.
// A target that equals its quantile, as a zero often does, may count on either side.
func widestGap(quantiles [][]float64, y []float64) (gap float64) {
	n := float64(len(y))
	for k, level := range quantileLevels {
		var below, atMost float64
		for i, q := range quantiles[k] {
			if y[i] < q {
				below++
			}
			if y[i] <= q {
				atMost++
			}
		}
		gap = max(gap, below/n-level, level-atMost/n)
	}
	return gap
}
