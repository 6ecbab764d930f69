package tabular

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Correlated gives each level of by an intercept and a slope on each number, with a
// learned covariance: lme4's (1 + fields | by). Add the common slopes too, with [Fixed].
// [Summary] has the standard deviations and correlations. The fit does not depend on the
// fields' origins or units. An unseen level has the prior. With no fields it is [Factor].
// [Model.Effect] leaves it out, as it does a term with [Term.By].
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
	for group, mixture := range terms.NewMixtures(t.frequencies(), t.columns(places)) {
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

// noisePrefix starts the name of a covariance within NoiseBy.
const noisePrefix = "NoiseBy: "

// describeCovariances adds the covariances of the mean or of the noise, with a prefix to their names.
func (s *Summary) describeCovariances(r *review, prefix string) {
	d := r.mean.Design
	for _, axes := range d.Mixtures() {
		first := &d.Blocks[axes[0]]
		c := covarianceSummary{Term: prefix + r.mean.Names[first.Term], Effects: []string{"(Intercept)"}}
		for _, at := range first.Inputs {
			c.Effects = append(c.Effects, inputs(r.Inputs).nameAt(at))
		}
		// Without noise the variances end at their upper bound, and so say nothing. But then the levels' effects are known.
		root, warning := r.priorRoot(axes), ""
		switch {
		case slices.ContainsFunc(axes, func(k int) bool { return r.bound(k) < 0 }):
			root, warning = r.sampleRoot(axes), "cannot be learned without noise, so Summary gives that of the fitted levels, and the interval of an unseen one is wrong; give a small NoiseVar"
		case !slices.ContainsFunc(axes, func(k int) bool { return r.uses[k].params < regression.NoParams }):
		case r.mean.Sensitivities.Rows > 0: // the variances have a prior, which keeps them above 0
			warning = "has a part that the rows cannot show, and which is a guess; leave out a slope, or any Fixed term that tells its levels apart"
		default:
			warning = "is singular, so its levels are taken to be alike in some way that the rows cannot show; leave out a slope, or fit without MaxEvidence"
		}
		if !check.IsFinite(mat.Sum(root)) { // WithPosterior may bring a flat prior
			continue
		}
		c.StdDevs, c.Correlations = correlationsOf(root)
		if s.Covariances = append(s.Covariances, c); warning != "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the covariance of %s %s", report.Printable(c.Term), warning))
		}
	}
}

// axesOf returns T, whose columns are the intercept and slopes of each mixture.
func (r *review) axesOf(axes []int) *mat.Dense {
	blocks := r.mean.Design.Blocks
	t := mat.NewDense(1+len(blocks[axes[0]].Inputs), len(axes), nil)
	for j, k := range axes {
		t.SetCol(j, blocks[k].Basis.(*terms.Mixture).Coefficients())
	}
	return t
}

// priorRoot returns R = T·diag(σ), for the learned covariance RRᵀ.
func (r *review) priorRoot(axes []int) *mat.Dense {
	root := r.axesOf(axes)
	root.Apply(func(_, j int, v float64) float64 { return v * r.mean.PriorStdDev(r.mean.Design.Start[axes[j]]) }, root)
	return root
}

// sampleRoot returns R, such that RRᵀ is the sample covariance of the levels' effects about 0.
func (r *review) sampleRoot(axes []int) *mat.Dense {
	d := r.mean.Design
	columns := d.Blocks[axes[0]].Levels
	scale := 1 / math.Sqrt(float64(max(1, columns-2))) // one is the unseen level, and the common terms take another
	effects := mat.NewDense(len(axes), columns, nil)
	effects.Apply(func(j, level int, _ float64) float64 { return scale * r.slopes[d.Start[axes[j]]+level].Mean }, effects)
	var root mat.Dense
	root.Mul(r.axesOf(axes), effects)
	return &root
}

// correlationsOf describes the covariance RRᵀ. It overwrites R.
func correlationsOf(root *mat.Dense) (stdDevs []float64, correlations [][]float64) {
	size, _ := root.Dims()
	for j := range size {
		stdDev := floats.Norm(root.RawRowView(j), 2)
		if stdDevs = append(stdDevs, stdDev); stdDev > 0 {
			floats.Scale(1/stdDev, root.RawRowView(j))
		}
	}
	for j := range size {
		row := make([]float64, size)
		for l := range row {
			row[l] = max(-1, min(1, floats.Dot(root.RawRowView(j), root.RawRowView(l))))
		}
		row[j] = 1
		correlations = append(correlations, row)
	}
	return stdDevs, correlations
}
