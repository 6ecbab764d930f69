package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Group describes the columns that share a learned variance.
type Group struct {
	Label           int
	Columns         []int
	PriorStdDev     float64 // where Sⱼⱼ was 1
	EffectiveParams float64
}

// Groups describes the groups of sol, if it has any. Their effective parameters are
// the diagonal of I − λS⁻¹A⁻¹, which needs nothing from the search that learned them.
func Groups(team *parallel.Team, sol model.Reader) ([]Group, error) {
	if sol.Groups == nil {
		return nil, nil
	}
	shrunk, err := shrinkage(team, sol)
	if err != nil {
		return nil, err
	}
	var groups []Group
	for k, label := range sol.Groups.Labels {
		groups = append(groups, Group{Label: label, PriorStdDev: math.Sqrt(sol.NoiseVar()) / math.Sqrt(sol.Penalty*sol.Groups.Penalties[k])})
	}
	for j, k := range sol.Groups.Of {
		if k >= 0 {
			groups[k].Columns = append(groups[k].Columns, j)
			groups[k].EffectiveParams += 1 - shrunk[j]
		}
	}
	for k := range groups {
		groups[k].EffectiveParams = max(0, groups[k].EffectiveParams)
	}
	return groups, nil
}

// shrinkage returns the diagonal of λS⁻¹A⁻¹, for the columns that are not flat.
func shrinkage(team *parallel.Team, sol model.Reader) ([]float64, error) {
	of, precision := sol.Groups.Of, sol.Form.Precision()
	if !sol.Prior.IsDense() {
		shrunk, unsure := sol.Inverse.Variances(team)
		sol.EachRoot(team, len(unsure), precision, sol.Directions(func(i int) int { return unsure[i] }), func(i int, root linalg.Vector) {
			shrunk[unsure[i]] = root.Dot(root).Hi
		})
		for j := range shrunk {
			shrunk[j] *= sol.Penalty / sol.Prior.Variance(j)
		}
		return shrunk, nil
	}
	inverse, err := sol.ScaleMatrix(team, "the covariance of the groups", len(of), 0, sol.Penalty, precision, sol.Directions(func(j int) int { return j }))
	if err != nil {
		return nil, err
	}
	shrunk := make([]float64, len(of))
	for i := range of {
		for j := range of {
			if of[i] == of[j] {
				shrunk[i] += sol.Prior.Inverse.At(min(i, j), max(i, j)).Hi * inverse.At(i, j)
			}
		}
	}
	return shrunk, nil
}

// mostRows is the most grouped columns, and the most groups, that a summary prints.
const mostRows = 30

// Unlisted returns the columns to leave out of a table of parameters: those of
// the largest groups, until the rest are few enough to read.
func Unlisted(groups []Group) map[int]bool {
	unlisted, rows := map[int]bool{}, 0
	for _, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b Group) int { return cmp.Compare(len(a.Columns), len(b.Columns)) }) {
		if rows += len(g.Columns); rows > mostRows {
			for _, j := range g.Columns {
				unlisted[j] = true
			}
		}
	}
	return unlisted
}

// GroupTable returns the cells of a table of the first groups, which counts the rest.
func GroupTable(groups []Group) [][]string {
	table := [][]string{{"Group", "Columns", "Prior SD", "Effective parameters"}}
	for i, g := range groups {
		if i == mostRows {
			return append(table, []string{fmt.Sprintf("and %d more", len(groups)-i)})
		}
		table = append(table, []string{strconv.Itoa(g.Label), strconv.Itoa(len(g.Columns)), Number(g.PriorStdDev, 4), fmt.Sprintf("%.2f", g.EffectiveParams)})
	}
	return table
}
