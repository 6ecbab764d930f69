package suite

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// partition draws flat columns and up to count groups for p, and uncouples them in a dense shape.
func partition(rng *rand.Rand, p *oracle.Problem, count int) (group []int) {
	for j := range p.X[0] {
		if group = append(group, rng.IntN(count)); rng.IntN(4) == 0 && len(p.Options.Flat) < len(p.X)-4 {
			group[j], p.Options.Flat = -1, append(p.Options.Flat, j)
		}
	}
	for i, row := range p.Options.PriorShape {
		for j := range row {
			if i != j && (group[i] != group[j] || group[i] < 0) {
				row[j] = 0
			}
		}
	}
	return group
}

func relativeVars(post *blr.Posterior) []float64 {
	vars := post.PriorVars()
	floats.Scale(1/post.NoiseVar(), vars)
	return vars
}

// checkPeak holds post to the oracle at its own variances, and checks that no
// step in one group's variance, short or long, raises the objective.
func checkPeak(t *testing.T, name string, p oracle.Problem, group []int, post *blr.Posterior) {
	t.Helper()
	want := testkit.Must(oracle.SolveGroups(p, group, relativeVars(post)))
	if size, where := testkit.WorstError(testkit.AnswerOf(post, p.At), want.Answer); !(size <= 1e-8) {
		t.Errorf("%s: %s: error %.2g", name, where, size)
	}
	for k, g := range want.Ratios {
		for _, step := range []float64{-0.05, -1e-4, 1e-4, 0.05} {
			if moved := g / math.Exp(step); moved < 1e-24 || moved > 1e12 {
				continue
			}
			vars := relativeVars(post)
			for j := range vars {
				if group[j] == k {
					vars[j] *= math.Exp(step)
				}
			}
			if gain := testkit.Must(oracle.SolveGroups(p, group, vars)).Objective - want.Objective; gain > 1e-9+1e-15*math.Abs(want.Objective) {
				t.Errorf("%s: group %d at g = %.3g gains %.2g from a step of %g", name, k, g, gain, step)
				break
			}
		}
	}
}

var groupedProblems = flag.Int("grouped", 60, "number of problems in TestAwkwardFlatColumns and TestAwkwardGroups")

func TestAwkwardFlatColumns(t *testing.T) {
	t.Parallel()
	refused := 0
	for seed := range *groupedProblems {
		rng := testkit.Seeded(seed)
		p := awkwardProblem(rng)
		partition(rng, &p, 1)
		_, r := checkProblem(t, seed, p)
		refused += r
	}
	if t.Logf("%d refused", refused); refused > *groupedProblems/50 {
		t.Error("want at most 1% refused")
	}
}

func TestAwkwardGroups(t *testing.T) {
	t.Parallel()
	seeds := []int{147, 174} // the misfit is far above a given noise variance
	for seed := range *groupedProblems {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		rng := testkit.Seeded(seed)
		p := awkwardProblem(rng)
		p.Options.Penalty, p.Options.PriorVar, p.Options.MaxEvidence = nil, nil, seed%3 == 0
		group := partition(rng, &p, 3)
		for i, start := range []blr.Option{blr.Workers(1), testkit.AsIfLarge()} {
			name := fmt.Sprintf("seed %d, %d×%d, ladder %d", seed, len(p.X), len(group), i)
			post, err := blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, blr.Groups(group), start)...)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			} else {
				checkPeak(t, name, p, group, post)
			}
		}
	}
}

func TestFlatAndGroupsUnderEveryPrior(t *testing.T) {
	t.Parallel()
	for _, size := range [][2]int{{12, 6}, {7, 8}} {
		n, d := size[0], size[1]
		for variances, o := range testkit.VarianceRows {
			for shape, o := range testkit.WithPriors(n, d, o) {
				t.Run(fmt.Sprint(size, variances, ",", shape), func(t *testing.T) {
					p := testkit.RandomProblem(n, n, d, o)
					group := partition(testkit.Seeded(3), &p, 2)
					if p.Options.Flat == nil {
						t.Fatal("no flat column was drawn")
					}
					testkit.CheckAgainstOracle(t, p, 1e-8)
					if o.Penalty == nil && o.PriorVar == nil {
						onEachRung(t, testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, blr.Groups(group)), func(post *blr.Posterior) {
							checkPeak(t, post.Form().String(), p, group, post)
						})
					}
				})
			}
		}
	}
}
