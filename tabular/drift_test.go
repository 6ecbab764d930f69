package tabular_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// Each part's rate wanders widely, but the rates have the same sum in every month.
func TestPartsThatWanderKeepTheirTotal(t *testing.T) {
	const parts, months, ahead, total = 60, 12, 8, 1200
	rng, logs := testkit.Seeded(1), make([]float64, parts)
	var past, future []period
	for month := range months {
		for part := range logs {
			logs[part] += 0.3 * rng.NormFloat64()
		}
		for part, v := range logs {
			rate := total * math.Exp(v-floats.LogSumExp(logs))
			past = append(past, period{part, float64(month), distuv.Poisson{Lambda: rate, Src: rng}.Rand()})
		}
	}
	for part := range parts {
		future = append(future, period{Part: part, T: months + ahead})
	}
	model := fitPeriods(t, past, tabular.Counts(), tabular.Trend("T").Damped().By("Part"))
	sum := testkit.Must(model.Total(future))
	testkit.CheckNear(t, "the total over the true one", sum.Mean()/total, 1, 0.1)

	const draws = 400
	var drawn float64
	for k := range uint64(draws) {
		drawn += floats.Sum(testkit.Must(model.Sample(nil, future, rand.NewPCG(k, 1)))) / draws
	}
	testkit.CheckNear(t, "the mean of the samples over the total", drawn/sum.Mean(), 1, 0.05)

	var explained float64
	for _, c := range testkit.Must(model.Explain(future[0])) {
		explained += c.Effect.Mean
	}
	median, _ := testkit.Must(model.Outcome(future[0])).MeanInterval(0)
	testkit.CheckNear(t, "the sum of the contributions", explained, math.Log(median), 1e-9)
}
