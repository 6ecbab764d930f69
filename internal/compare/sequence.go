package main

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/blr/blr/tabular"
)

// An impression is a line of a log that is too long to hold.
type impression struct {
	A, B, C, D, E, F float64
	User, Item       int32
	Bought           bool
}

// impressions draws the same rows each time that it is ranged over, and counts those times.
func (m market) impressions(passes *int) iter.Seq2[impression, error] {
	return func(yield func(impression, error) bool) {
		*passes++
		rng := rand.New(rand.NewPCG(1, 1))
		users, items := normals(rng, m.users), normals(rng, m.items)
		for range m.rows {
			c := impression{A: rng.NormFloat64(), B: rng.NormFloat64(), C: rng.NormFloat64(), D: rng.Float64(), E: rng.Float64(), F: rng.Float64()}
			c.User, c.Item = int32(rng.IntN(m.users)), int32(rng.IntN(m.items))
			curves := 0.5*math.Sin(2*c.A) + 0.3*c.B + 0.4*math.Tanh(c.C) + c.D*c.D - math.Abs(c.E-0.5) + 0.3*math.Cos(6*c.F)
			logOdds := curves - 2 + 0.7*users[c.User] + 0.5*items[c.Item]
			c.Bought = rng.Float64() < 1/(1+math.Exp(-logOdds))
			if !yield(c, nil) {
				return
			}
		}
	}
}

func impressionParts() []tabular.Part {
	parts := []tabular.Part{tabular.Binary(), tabular.Factor("User"), tabular.Factor("Item")}
	for _, field := range []string{"A", "B", "C", "D", "E", "F"} {
		parts = append(parts, tabular.Smooth(field))
	}
	return parts
}

// fitSeq prints the time, the passes and the memory of FitSeq. The time includes that of drawing the rows.
func (m market) fitSeq() (*tabular.Model[impression], float64) {
	resetPeakMemory()
	passes, start := 0, time.Now()
	model := must(tabular.FitSeq(m.impressions(&passes), "Bought", impressionParts()...))
	seconds := time.Since(start).Seconds()
	fmt.Printf("%v, FitSeq: %s, %d passes, peak %s\n", m, duration(seconds), passes, peakMemory())
	return model, seconds
}

// timeSequence keeps no model from one fit to the next, so that each peak is its own.
func timeSequence() {
	const compared = 2000
	fmt.Println("\nBinary, six smooths, users × items, from a sequence")
	whole := market{rows: 20_000_000, users: 100_000}.times(*scale)
	whole.items = 200
	tenth := whole
	tenth.rows /= 10
	_, ofWhole := whole.fitSeq()
	model, ofTenth := tenth.fitSeq()

	rows := make([]impression, 0, tenth.rows)
	for c := range tenth.impressions(new(int)) {
		rows = append(rows, c)
	}
	var means []float64
	for _, c := range rows[:min(len(rows), compared)] {
		means = append(means, must(model.Outcome(c)).Mean())
	}
	fit, ofFit := measure(tenth.String()+", Fit", rows, "Bought", impressionParts()...)
	var most float64
	for i, mean := range means {
		o := must(fit.Outcome(rows[i]))
		low, high := o.MeanInterval(0.6827)
		most = max(most, math.Abs(mean-o.Mean())/((high-low)/2))
	}
	fmt.Printf("whole/tenth: %.1f\nFitSeq/Fit: %.2f; the means differ by at most %.3f standard deviations\n", ofWhole/ofTenth, ofTenth/ofFit, most)
}
