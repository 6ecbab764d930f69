package oracle

import (
	"fmt"
	"maps"
	"slices"
)

// A GroupAnswer is the posterior at given variances of the groups.
type GroupAnswer struct {
	Answer
	// Objective is the log evidence, plus Σₖ (½·log gₖ − log(1 + gₖ)) unless MaxEvidence is set.
	Objective float64
	// Ratios has gₖ = λₖ/ēₖ for each group in which a column varies.
	Ratios map[int]float64
}

// SolveGroups fits p with column j in group[j], and searches for nothing. Each
// λₖ is read from relativeVars[j] = Sⱼⱼ/λₖ at the first column of its group.
func SolveGroups(p Problem, group []int, relativeVars []float64) (GroupAnswer, error) {
	if err := p.check(); err != nil {
		return GroupAnswer{}, err
	}
	m, err := newModel(p)
	if err != nil {
		return GroupAnswer{}, err
	}
	members := map[int][]int{}
	for j := range m.features() {
		k := group[m.column(j)]
		members[k] = append(members[k], j)
	}
	ans, logPrior, lambdas := GroupAnswer{Ratios: map[int]float64{}}, zero, map[int]number{}
	for _, k := range slices.Sorted(maps.Keys(members)) {
		first := members[k][0]
		lambdas[k] = quo(m.shape[first][first], num(relativeVars[m.column(first)]))
		if unit := m.groupEigenvalue(members[k]); unit != nil {
			g := quo(lambdas[k], unit)
			ans.Ratios[k], logPrior = round(g), add(logPrior, log(quo(sqrt(g), add(one, g))))
		}
	}
	m.shape = newSymmetric(m.features(), func(i, j int) number { return quo(m.shape[i][j], lambdas[group[m.column(i)]]) })
	if m.shapeLow, err = cholesky(m.shape); err != nil {
		return ans, fmt.Errorf("%w of the prior shape", err)
	}
	if err := m.checkDoF(one); err != nil {
		return ans, err
	}
	post, err := m.fit(one)
	if err != nil {
		return ans, err
	}
	ans.Answer = post.describe()
	post.predict(&ans.Answer, p.At)
	if ans.Objective = ans.LogEvidence; !m.opts.MaxEvidence {
		ans.Objective += round(logPrior)
	}
	return ans, nil
}

// groupEigenvalue returns ēₖ = trace(SₖGₖ)/min(N − F, Dₖ), or nil if none of the features varies.
func (m *model) groupEigenvalue(features []int) number {
	trace, varying := zero, 0
	for _, i := range features {
		if exceeds(m.centredGram(i, i), mul(negligible, m.gram[m.flat+i][m.flat+i])) {
			varying++
		}
		for _, j := range features {
			trace = add(trace, mul(m.shape[i][j], m.centredGram(i, j)))
		}
	}
	if varying == 0 {
		return nil
	}
	return quo(trace, count(max(1, min(m.n-m.flat, varying))))
}
