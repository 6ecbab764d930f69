package regression

import (
	"slices"
	"testing"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/terms"
)

func TestASearchThatRunsOutOfFitsSaysSo(t *testing.T) {
	const levels, each = 30, 8
	rng, team := testkit.Seeded(1), parallel.NewTeam(1, nil)
	var values, x, y []float64
	for level := range levels {
		intercept := rng.NormFloat64()
		slope := intercept + 0.3*rng.NormFloat64()
		for range each {
			v := rng.NormFloat64()
			values, x, y = append(values, v, float64(level)), append(x, v), append(y, intercept+slope*v+0.3*rng.NormFloat64())
		}
	}
	var blocks []terms.Block
	for group, mixture := range terms.NewCovarianceAxes(nil, [][]float64{slices.Clone(x)}) {
		blocks = append(blocks, terms.Block{Basis: mixture, Inputs: []int{0}, Group: group, By: 1, Levels: levels + 1})
	}
	problem := Problem{Config: new(fit.Config), Values: linalg.Floats(values).Matrix(len(y)), Terms: []terms.Term{{Name: "Correlated"}}}
	start := testkit.Must(testkit.Must(Fit{Problem: problem, Response: y}.plan(team, blocks)).solve(team))
	short := testkit.Must(start.turnAxes(team, 1, start.Config.MaxEvidence(), start.refitter(team)))
	if !short.AxesUnsettled {
		t.Error("one fit settled the axes")
	}
	if testkit.Must(short.learnAxes(team)).AxesUnsettled {
		t.Error("the whole search did not settle the axes")
	}
}
