package tabular_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/blr/blr/tabular"
)

// A price rises with area along a curve that is learned, and differs by city. A
// city that the model has never seen gets a wider interval.
func Example_price() {
	type House struct {
		Price, Area float64
		City        string
	}
	rng := rand.New(rand.NewPCG(1, 2))
	cities := []string{"Bodø", "Bergen", "Tromsø", "Stavanger", "Oslo"}
	houses := make([]House, 500)
	for i := range houses {
		area, city := 30+150*rng.Float64(), rng.IntN(len(cities))
		houses[i] = House{40*math.Sqrt(area) + 30*float64(city) + 15*rng.NormFloat64(), area, cities[city]}
	}

	model, err := tabular.Fit(houses, "Price", tabular.Smooth("Area"), tabular.Factor("City"))
	if err != nil {
		log.Fatal(err)
	}
	for _, city := range []string{"Oslo", "Bodø", "Molde"} {
		price, err := model.Outcome(House{Area: 100, City: city})
		if err != nil {
			log.Fatal(err)
		}
		lo, hi := price.Interval(0.95)
		fmt.Printf("100 m² in %s: %.0f (%.0f to %.0f)\n", city, price.Mean(), lo, hi)
	}
	// Output:
	// 100 m² in Oslo: 519 (490 to 549)
	// 100 m² in Bodø: 397 (367 to 426)
	// 100 m² in Molde: 459 (360 to 557)
}

// An A/B test whose true lift is 2. What each customer spent before the test
// explains much of the noise, so adjusting for it narrows the interval.
func ExampleModel_Difference() {
	type Customer struct {
		Spend, Before float64
		Arm           string
	}
	rng := rand.New(rand.NewPCG(3, 4))
	customers := make([]Customer, 1000)
	for i := range customers {
		c := Customer{Before: 100 * rng.Float64(), Arm: "A"}
		c.Spend = 10 + 0.8*c.Before + 5*rng.NormFloat64()
		if rng.IntN(2) == 1 {
			c.Arm, c.Spend = "B", c.Spend+2
		}
		customers[i] = c
	}

	for _, fields := range [][]string{{"Arm"}, {"Arm", "Before"}} {
		model, err := tabular.Fit(customers, "Spend", tabular.Fixed(fields...))
		if err != nil {
			log.Fatal(err)
		}
		lift, err := model.Difference(Customer{Arm: "B"}, Customer{Arm: "A"})
		if err != nil {
			log.Fatal(err)
		}
		lo, hi := lift.Interval(0.95)
		fmt.Printf("%v: lift %.1f (%.1f to %.1f), P(B is better) = %.2f\n", fields, lift.Mean, lo, hi, lift.Survival(0))
	}
	// Output:
	// [Arm]: lift 0.3 (-2.5 to 3.1), P(B is better) = 0.58
	// [Arm Before]: lift 1.8 (1.2 to 2.4), P(B is better) = 1.00
}

// Daily orders have a weekly cycle about a level that wanders, so the interval
// widens with the horizon.
func Example_forecast() {
	type Day struct {
		Date   time.Time
		Orders float64
	}
	rng := rand.New(rand.NewPCG(5, 6))
	start, level := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), 200.0
	days := make([]Day, 26*7)
	for i := range days {
		level += 0.5 + 2*rng.NormFloat64()
		days[i] = Day{start.AddDate(0, 0, i), level + 30*math.Sin(2*math.Pi*float64(i)/7) + 4*rng.NormFloat64()}
	}

	const week = 7 * 24 * time.Hour
	model, err := tabular.Fit(days, "Orders", tabular.Trend("Date"), tabular.Seasonal("Date", week.Seconds()))
	if err != nil {
		log.Fatal(err)
	}
	for _, ahead := range []int{1, 3, 6, 29} {
		date := days[len(days)-1].Date.AddDate(0, 0, ahead)
		orders, err := model.Outcome(Day{Date: date})
		if err != nil {
			log.Fatal(err)
		}
		_, hi := orders.Interval(0.95)
		fmt.Printf("%s: %.0f ± %.0f\n", date.Format("Mon 2 Jan"), orders.Mean(), hi-orders.Mean())
	}
	// Output:
	// Mon 1 Jul: 325 ± 11
	// Wed 3 Jul: 352 ± 13
	// Sat 6 Jul: 298 ± 17
	// Mon 29 Jul: 345 ± 41
}
