package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

// scoreOrigins forecasts a week of half-hourly load from each of ten origins, given the 56 days before it.
func scoreOrigins() {
	const day, week, window = 48, 7 * 48, 56 * 48
	const first, last, origins = 30_000, 52_000, 10
	if *dataDir == "" {
		log.Fatal("origins needs -data or BLR_DATA")
	}
	t := must(tables.ReadService(*dataDir, "number-demand"))[0]
	y, count := t.Targets(t.Rows), int(math.Ceil(min(1, *scale)*origins))
	fmt.Printf("\nnumber-demand under Auto, from %d origins\n", count)
	var ofStep, ofDay, ofWeek []float64
	var half, most float64
	start := cpuSeconds()
	for k := range count {
		origin := first + k*(last-first)/(origins-1)
		model := must(tabular.Fit(t.Rows[origin-window:origin], t.Target()))
		var misses []float64
		for h, o := range must(model.Outcomes(nil, t.Rows[origin:origin+week])) {
			misses = append(misses, math.Abs(o.Mean()-y[origin+h]))
			level := 2 * math.Abs(o.CDF(y[origin+h])-0.5)
			if level < 0.5 {
				half++
			}
			if level < 0.95 {
				most++
			}
		}
		ofStep = append(ofStep, misses[0])
		ofDay = append(ofDay, misses[:day]...)
		ofWeek = append(ofWeek, misses...)
	}
	n := float64(len(ofWeek))
	fmt.Printf("mean absolute error: %.0f at one step, %.0f over a day, %.0f over a week\n", stat.Mean(ofStep, nil), stat.Mean(ofDay, nil), stat.Mean(ofWeek, nil))
	fmt.Printf("the 50%% and 95%% intervals cover %.2f and %.2f; %s of CPU for each origin\n", half/n, most/n, duration((cpuSeconds()-start)/float64(count)))
}

type reading struct{ T, Y float64 }

// fitReadings measures a damped trend on a random walk, an AR(1) process and noise, at so many irregular times.
func fitReadings(n int) float64 {
	const timeConstant = 20
	rng, rows := rand.New(rand.NewPCG(1, 1)), make([]reading, n)
	var t, walk, passing float64
	for i := range rows {
		gap := 0.5 + rng.Float64()
		keep := math.Exp(-gap / timeConstant)
		t += gap
		walk += 0.02 * math.Sqrt(gap) * rng.NormFloat64()
		passing = keep*passing + math.Sqrt(1-keep*keep)*rng.NormFloat64()
		rows[i] = reading{t, walk + passing + 0.5*rng.NormFloat64()}
	}
	model, seconds := measure(fmt.Sprintf("%d times", n), rows, "Y", tabular.Trend("T").Damped())
	fmt.Printf("  noise scale %.3f, where the truth is 0.5\n", must(model.Summary()).NoiseScale)
	return seconds
}

func timeTimes() {
	fmt.Println("\na damped trend over distinct times, beside a tenth of them")
	tenth := fitReadings(int(math.Ceil(*scale * 100_000)))
	whole := fitReadings(int(math.Ceil(*scale * 1_000_000)))
	fmt.Printf("whole/tenth: %.1f\n", whole/tenth)
}
