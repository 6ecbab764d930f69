package blr_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"sync"

	"github.com/blr/blr"
)

// Each goroutine sums its own shard, and the merged sums are fitted once.
func ExampleStats() {
	shards := make([]blr.Stats, 4)
	var group sync.WaitGroup
	for i := range shards {
		group.Add(1)
		go func() {
			defer group.Done()
			rng := rand.New(rand.NewPCG(uint64(i), 0))
			for range 10_000 {
				x := []float64{rng.NormFloat64(), rng.NormFloat64()}
				if err := shards[i].Add(x, 5+2*x[0]-x[1]+rng.NormFloat64()); err != nil {
					log.Fatal(err)
				}
			}
		}()
	}
	group.Wait()

	var total blr.Stats
	for i := range shards {
		if err := total.Merge(&shards[i]); err != nil {
			log.Fatal(err)
		}
	}
	post, err := total.Fit(blr.Intercept(), blr.Standardize())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v rows: %.1f\n", total.Count(), post.Mean())
	// Output:
	// 40000 rows: [5.0 2.0 -1.0]
}

// Thompson sampling plays the arm that looks best in one draw from each arm's
// posterior. Decay lets it notice when the best arm changes.
func ExampleOnline_bandit() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	arms := make([]*blr.Online, 3)
	for i := range arms {
		var err error
		arms[i], err = blr.NewOnline(2, blr.NoiseVar(0.1), blr.PriorVar(1))
		check(err)
	}

	for _, bestArm := range []int{0, 2, 1} {
		plays := make([]int, len(arms))
		for range 1000 {
			context := []float64{1, rng.Float64()}
			chosen, bestDraw := 0, 0.0
			for i, arm := range arms {
				check(arm.Decay(0.98)) // every arm, played or not
				coef, err := arm.Sample(nil, rng)
				check(err)
				if draw := coef[0] + coef[1]*context[1]; i == 0 || draw > bestDraw {
					chosen, bestDraw = i, draw
				}
			}
			reward := 0.5*context[1] + 0.3*rng.NormFloat64()
			if chosen == bestArm {
				reward++
			}
			check(arms[chosen].Add(context, reward))
			plays[chosen]++
		}
		fmt.Printf("arm %d is best, and got over 85%% of the plays: %v\n", bestArm, plays[bestArm] > 850)

		// The process restarts.
		for i, arm := range arms {
			saved, err := arm.MarshalBinary()
			check(err)
			arms[i] = new(blr.Online)
			check(arms[i].UnmarshalBinary(saved))
		}
	}
	// Output:
	// arm 0 is best, and got over 85% of the plays: true
	// arm 2 is best, and got over 85% of the plays: true
	// arm 1 is best, and got over 85% of the plays: true
}
