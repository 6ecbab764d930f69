package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

// These tasks time Auto on generated tables, beside CatBoost at its defaults. Both have one thread, and the times are of the CPU.

// A generated table has numbers, of which the first six matter, and then two labels of 8 and 200 levels.
type generated struct {
	rows, fields int
	kind         string // "number" or "binary"
}

func (g generated) String() string {
	return fmt.Sprintf("%d rows of %d fields, %s", g.rows, g.fields, g.kind)
}

func (g generated) names() (names []string) {
	for j := range g.fields - 2 {
		names = append(names, fmt.Sprintf("X%03d", j))
	}
	return append(names, "Plan", "Shop")
}

// draw returns so many rows, and their targets.
func (g generated) draw(seed uint64, n int) (rows []tables.Row, y []float64) {
	rng, names := rand.New(rand.NewPCG(seed, 1)), g.names()
	for range n {
		x, plan, shop := normals(rng, g.fields-2), rng.IntN(8), rng.IntN(200)
		row := tables.Row{"Plan": fmt.Sprint("p", plan), "Shop": fmt.Sprint("s", shop)}
		for j, v := range x {
			row[names[j]] = v
		}
		mean := math.Sin(2*x[0]) + 0.5*x[1]*x[2] + 0.5*math.Abs(x[3]) + 0.3*x[4] + math.Tanh(x[5]) + 0.1*float64(plan) + 0.5*math.Sin(float64(shop)) - 1
		target := mean + rng.NormFloat64()
		if g.kind == "binary" {
			target = math.Floor(rng.Float64() + 1/(1+math.Exp(-mean)))
		}
		row["Y"] = target
		rows, y = append(rows, row), append(y, target)
	}
	return rows, y
}

// race prints the fit of blr, and that of the peer if asked. It returns blr's seconds.
func (g generated) race(withPeer bool) float64 {
	const heldOut = 10_000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	g.rows = int(math.Ceil(*scale * float64(g.rows)))
	train, _ := g.draw(1, g.rows)
	parts := []tabular.Part{tabular.Auto()}
	score := "RMSE"
	if g.kind == "binary" {
		parts, score = append(parts, tabular.Binary()), "log probability"
	}
	start := cpuSeconds()
	model, _ := measure(g.String(), train, "Y", parts...)
	seconds := cpuSeconds() - start

	test, y := g.draw(2, min(g.rows, heldOut))
	var means []float64
	for _, o := range must(model.Outcomes(nil, test)) {
		means = append(means, o.Mean())
	}
	fmt.Printf("  blr: %s of CPU, held-out %s %.4f\n", duration(seconds), score, scoreOfMeans(g.kind, means, y))
	if withPeer && !*alone {
		theirs := must(g.askPeer(train, test))
		fmt.Printf("  %s: %s of CPU, held-out %s %.4f\n", servicePeer.versions, duration(theirs.Seconds), score, scoreOfMeans(g.kind, theirs.Means, y))
		fmt.Printf("  CatBoost/blr: %.2f\n", theirs.Seconds/seconds)
	}
	return seconds
}

func (g generated) askPeer(train, test []tables.Row) (answer boosted, err error) {
	if err := servicePeer.start(); err != nil {
		return answer, err
	}
	split := boostingSplit{Kind: g.kind, Train: cells(train, g.names()...), Test: cells(test, g.names()...), Labels: []int{g.fields - 2, g.fields - 1}}
	for _, row := range train {
		split.Y = append(split.Y, row["Y"])
	}
	line, err := servicePeer.ask(string(must(json.Marshal(serviceSplit{boostingSplit: split}))))
	err = cmp.Or(err, json.Unmarshal([]byte(line), &answer))
	return answer, err
}

func timeTallAuto() {
	fmt.Println("\nAuto on many rows, beside CatBoost")
	generated{1_000_000, 10, "number"}.race(true)
	generated{1_000_000, 10, "binary"}.race(true)
}

func timeAutoGrowth() {
	fmt.Println("\nAuto and Binary, beside a tenth of the rows")
	tenth := generated{10_000, 10, "binary"}.race(false)
	whole := generated{100_000, 10, "binary"}.race(false)
	fmt.Printf("whole/tenth: %.1f\n", whole/tenth)
}

func timeWideAuto() {
	fmt.Println("\nAuto on many fields, beside CatBoost")
	generated{5000, 200, "number"}.race(true)
}
