package tabular

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Correlated gives each level of by an intercept and a slope on each number, with a
// learned covariance: lme4's (1 + fields | by). Add the common slopes too, with [Fixed].
// [Summary] has the standard deviations and correlations. The fit does not depend on the
// fields' origins or units. An unseen level has the prior. With no fields it is [Factor].
func Correlated(by string, fields ...string) Term {
	if len(fields) == 0 {
		return Factor(by)
	}
	return Term{kind: correlated, fields: slices.Clone(fields), by: []string{by}}
}

// mixtures returns the blocks of Correlated, which start with no correlation.
func (t *table) mixtures(term Term) (blocks []terms.Block) {
	var places []int
	for _, name := range term.fields {
		_, more := t.places(term, name)
		places = append(places, more...)
	}
	for group, mixture := range terms.NewMixtures(t.counts(), t.columns(places)) {
		blocks = append(blocks, terms.Block{Inputs: places, Group: group, Basis: mixture})
	}
	return blocks
}

func (t *table) warnOfUnsettledAxes(last *regression.Fit) {
	if last.AxesUnsettled {
		t.warnings = append(t.warnings, "the search for the covariance of Correlated did not settle, so its standard deviations and correlations are approximate; leave out a slope")
	}
}

// covarianceSummary is an entry of [Summary.Covariances].
type covarianceSummary = struct {
	Term         string
	Effects      []string
	StdDevs      []float64
	Correlations [][]float64
}

func (s *Summary) describeCovariances(r *review) {
	d := r.mean.Design
	for _, set := range d.Mixtures() {
		first := &d.Blocks[set[0]]
		c := covarianceSummary{Term: r.mean.Names[first.Term], Effects: []string{"(Intercept)"}}
		for _, at := range first.Inputs {
			c.Effects = append(c.Effects, inputs(r.Inputs).nameAt(at))
		}
		roots, isSingular := make([][]float64, len(c.Effects)), false // the rows of T·diag(σ)
		for _, k := range set {
			for j, v := range d.Blocks[k].Basis.(*terms.Mixture).Coefficients() {
				roots[j] = append(roots[j], v*r.mean.PriorStdDev(d.Start[k]))
			}
			isSingular = isSingular || r.uses[k].params < regression.NoParams
		}
		if !check.IsFinite(floats.Sum(slices.Concat(roots...))) { // WithPosterior may bring a flat prior
			continue
		}
		for _, root := range roots {
			stdDev := floats.Norm(root, 2)
			if c.StdDevs = append(c.StdDevs, stdDev); stdDev > 0 {
				floats.Scale(1/stdDev, root)
			}
		}
		for j, root := range roots {
			row := make([]float64, len(roots))
			for l, other := range roots {
				row[l] = max(-1, min(1, floats.Dot(root, other)))
			}
			row[j] = 1
			c.Correlations = append(c.Correlations, row)
		}
		if s.Covariances = append(s.Covariances, c); isSingular {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the covariance of %s is singular, so its levels are taken to be alike in some way that the rows cannot show; leave out a slope, or fit without MaxEvidence", report.Printable(c.Term)))
		}
	}
}

func (s *Summary) writeCovariances(text *strings.Builder) {
	for _, c := range s.Covariances {
		table := [][]string{{report.Printable(c.Term), "SD"}}
		for j, name := range c.Effects {
			row := []string{report.Printable(name), report.Number(c.StdDevs[j], 4)}
			for _, correlation := range c.Correlations[j][:j] {
				row = append(row, fmt.Sprintf("%.3f", correlation))
			}
			if table = append(table, row); j > 0 {
				table[0] = append(table[0], "Corr. with "+report.Printable(c.Effects[j-1]))
			}
		}
		report.WriteAligned(text, table)
		text.WriteString("\n")
	}
}
