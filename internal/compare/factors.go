package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/tabular"
)

// These tasks fit several large factors with package tabular. Each fit is timed once.

var (
	scale     = flag.Float64("scale", 1, "multiplies the rows and levels of shops, shopsbinary, lmer, users and sequence, the rows of flights, tall, growth, wide and times, and the number of origins")
	lmerLimit = flag.Duration("lmerlimit", 10*time.Minute, "when the task lmer stops its peer")
)

// A purchase has two targets with the same linear predictor.
type purchase struct {
	User, Item, Shop int32
	Bought           bool
	X, Y             float64
	truth            float64 // the linear predictor
}

// A market has the sizes of a table of purchases. It may have no shops.
type market struct{ rows, users, items, shops int }

var shopsMarket = market{rows: 1_000_000, users: 100_000, items: 30_000, shops: 2_000}

func (m market) times(factor float64) market {
	of := func(n int) int { return int(math.Ceil(factor * float64(n))) }
	return market{of(m.rows), of(m.users), of(m.items), of(m.shops)}
}

func (m market) String() string {
	text := fmt.Sprintf("%d rows, %d × %d", m.rows, m.users, m.items)
	if m.shops > 0 {
		text += fmt.Sprintf(" × %d", m.shops)
	}
	return text
}

// draw picks each row's levels uniformly. The standard deviations are 1 for users, 0.5 for items, 0.3 for shops and 1 for the noise.
func (m market) draw() []purchase {
	rng := rand.New(rand.NewPCG(1, 1))
	users := normals(rng, m.users)
	items := normals(rng, m.items)
	shops := normals(rng, m.shops)
	rows := make([]purchase, m.rows)
	for i := range rows {
		p := purchase{User: int32(rng.IntN(m.users)), Item: int32(rng.IntN(m.items)), X: rng.NormFloat64()}
		p.truth = -1 + 0.5*p.X + users[p.User] + 0.5*items[p.Item]
		if m.shops > 0 {
			p.Shop = int32(rng.IntN(m.shops))
			p.truth += 0.3 * shops[p.Shop]
		}
		p.Y = p.truth + rng.NormFloat64()
		p.Bought = rng.Float64() < p.rate()
		rows[i] = p
	}
	return rows
}

func (p purchase) rate() float64 { return 1 / (1 + math.Exp(-p.truth)) }

// measure fits a model, prints its time and memory, and returns the seconds that it took.
func measure[T any](name string, rows []T, target string, parts ...tabular.Part) (*tabular.Model[T], float64) {
	resetPeakMemory()
	before := megabytes("VmRSS")
	start := time.Now()
	model := must(tabular.Fit(rows, target, parts...))
	seconds := time.Since(start).Seconds()
	fmt.Printf("%s: %s, peak %s, of which %.0f MB beside the rows\n", name, duration(seconds), peakMemory(), megabytes("VmHWM")-before)
	return model, seconds
}

// fit measures the model of the target Y or Bought, and prints what it learned. It returns the seconds that it took.
func (m market) fit(target string) float64 {
	const mostChecked = 20_000
	parts := []tabular.Part{tabular.Fixed("X"), tabular.Factor("User"), tabular.Factor("Item")}
	if m.shops > 0 {
		parts = append(parts, tabular.Factor("Shop"))
	}
	truth := func(p purchase) float64 { return p.truth }
	if target == "Bought" {
		parts = append(parts, tabular.Binary())
		truth = purchase.rate
	}
	rows := m.draw()
	model, seconds := measure(m.String()+", "+target, rows, target, parts...)
	checked := rows[:min(len(rows), mostChecked)]
	var covered float64
	for i, o := range must(model.Outcomes(nil, checked)) {
		low, high := o.MeanInterval(0.95)
		if low <= truth(checked[i]) && truth(checked[i]) <= high {
			covered++
		}
	}
	fmt.Printf("  95%% intervals cover %.1f%% of the true means", 100*covered/float64(len(checked)))
	for _, term := range must(model.Summary()).Terms {
		fmt.Printf("; SD of %s %.4f", term.Name, term.StdDev)
	}
	fmt.Println()
	return seconds
}

func timeShops() {
	fmt.Println("\nusers × items × shops, beside a tenth of everything")
	tenth := shopsMarket.times(*scale / 10).fit("Y")
	whole := shopsMarket.times(*scale).fit("Y")
	fmt.Printf("whole/tenth: %.1f\n", whole/tenth)
}

func timeBinaryShops() {
	fmt.Println("\nusers × items × shops, Binary beside a number")
	m := shopsMarket.times(*scale)
	number := m.fit("Y")
	binary := m.fit("Bought")
	fmt.Printf("Binary/number: %.1f\n", binary/number)
}

func timeUsers() {
	fmt.Println("\na million users × items")
	market{rows: 10_000_000, users: 1_000_000, items: 100_000}.times(*scale).fit("Y")
}

func timeLmer() {
	fmt.Println("\nusers × items, beside lmer")
	m := market{rows: 200_000, users: 20_000, items: 5_000}.times(*scale)
	ours := m.fit("Y")
	if *alone {
		return
	}
	columns := make(table, 4)
	for _, p := range m.draw() {
		for j, v := range []float64{p.Y, p.X, float64(p.User), float64(p.Item)} {
			columns[j] = append(columns[j], v)
		}
	}
	must(0, rPeer.start())
	fmt.Println("peer:", rPeer.versions)
	must(0, columns.send(rPeer, "crossed"))
	theirs, finished, err := rPeer.timeOnce(*lmerLimit)
	must(0, err)
	if !finished {
		fmt.Printf("lmer: stopped after %v\nlmer/blr: over %.0f\n", *lmerLimit, theirs/ours)
		return
	}
	fmt.Printf("lmer: %s, %s\nlmer/blr: %.1f\n", duration(theirs), must(rPeer.ask("report")), theirs/ours)
}

func timeFlights() {
	if *dataDir == "" {
		log.Fatal("flights needs -data or BLR_DATA")
	}
	fmt.Println("\nnumber-delays under Auto, without and with a factor for the flight")
	t := must(tables.ReadService(*dataDir, "number-delays"))[0]
	t.Rows = t.Rows[:int(min(1, *scale)*float64(len(t.Rows)))]
	split := t.LastFifth()
	run := func(name string, parts ...tabular.Part) float64 {
		model, seconds := measure(fmt.Sprintf("%d rows, %s", len(split.Train), name), split.Train, t.Target(), parts...)
		scores := must(tabular.Score(must(model.Outcomes(nil, split.Test)), split.Y))
		fmt.Printf("  on the last fifth: RMSE %.5g, coverage %.3f\n", scores.RMSE, scores.Coverage95)
		return seconds
	}
	without := run("without", tabular.Auto(), tabular.AllowMissing())
	with := run("with", tabular.Auto(), tabular.AllowMissing(), tabular.Factor("flight"))
	fmt.Printf("with/without: %.2f\n", with/without)
}
