package tabular_test

import (
	"fmt"
	"log"

	"github.com/blr/blr/tabular"
)

// Of 200 visitors in each arm, 20 buy in A and 40 in B.
func ExampleBinary() {
	type Visit struct {
		Arm    string
		Bought bool
	}
	var visits []Visit
	for i := range 200 {
		visits = append(visits, Visit{"A", i%10 == 0}, Visit{"B", i%5 == 0})
	}
	model, err := tabular.Fit(visits, "Bought", tabular.Binary(), tabular.Fixed("Arm"))
	if err != nil {
		log.Fatal(err)
	}
	for _, arm := range []string{"A", "B"} {
		rate, _ := model.Outcome(Visit{Arm: arm})
		lo, hi := rate.MeanInterval(0.95)
		fmt.Printf("%s: %.2f, from %.2f to %.2f\n", arm, rate.Mean(), lo, hi)
	}
	// Output:
	// A: 0.10, from 0.06 to 0.15
	// B: 0.20, from 0.15 to 0.26
}

// The old machines have had 30 faults in 1,000 hours, and the new ones 10.
func ExampleCounts() {
	type Machine struct {
		Old    bool
		Hours  float64
		Faults int
	}
	machines := []Machine{
		{true, 100, 2}, {true, 250, 9}, {true, 400, 11}, {true, 250, 8},
		{false, 50, 0}, {false, 300, 4}, {false, 150, 1}, {false, 500, 5},
	}
	model, err := tabular.Fit(machines, "Faults", tabular.Counts(), tabular.Exposure("Hours"), tabular.Fixed("Old"))
	if err != nil {
		log.Fatal(err)
	}
	faults, _ := model.Outcome(Machine{Old: true, Hours: 200})
	lo, hi := faults.Interval(0.9)
	fmt.Printf("An old one, in 200 hours: %.0f faults, from %.0f to %.0f\n", faults.Mean(), lo, hi)
	// Output:
	// An old one, in 200 hours: 6 faults, from 2 to 12
}
