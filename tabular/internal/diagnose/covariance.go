package diagnose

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

// A Covariance describes the random effects of one Correlated term.
type Covariance struct {
	Term         string
	Effects      []string
	StdDevs      []float64
	Correlations [][]float64
}

// Covariances describes each Correlated term, with a prefix to its name.
func (r *Review) Covariances(prefix string) (list []Covariance, warnings []string) {
	d := r.Mean.Design
	for _, axes := range d.Covariances() {
		root, fault := r.covarianceRoot(axes)
		if !check.IsFinite(mat.Sum(root)) { // A posterior from elsewhere may have a flat prior.
			continue
		}
		first := &d.Blocks[axes[0]]
		c := Covariance{Term: prefix + r.Mean.Terms[first.Term].Name, Effects: []string{"(Intercept)"}}
		for _, at := range first.Inputs {
			c.Effects = append(c.Effects, r.Inputs.NameAt(at))
		}
		c.StdDevs, c.Correlations = correlationsOf(root)
		list = append(list, c)
		if fault != "" {
			warnings = append(warnings, fmt.Sprintf("the covariance of %s %s", report.Printable(c.Term), fault))
		}
	}
	return list, warnings
}

// covarianceRoot returns R for the covariance RRᵀ along some axes, and says what is doubtful about it.
func (r *Review) covarianceRoot(axes []int) (root *mat.Dense, fault string) {
	switch {
	case slices.ContainsFunc(axes, func(k int) bool { return r.bound(k) < 0 }):
		// Without noise the variances end at their upper bound, and so say nothing. But then the levels' effects are known.
		return r.sampleRoot(axes), "cannot be learned without noise, so Summary gives that of the fitted levels, and the interval of an unseen one is wrong; give a small NoiseVar"
	case !slices.ContainsFunc(axes, func(k int) bool { return r.uses[k].params < regression.NoParams }):
	case r.Mean.MaxEvidence:
		fault = "is singular, so its levels are taken to be alike in some way that the rows cannot show; leave out a slope, or fit without MaxEvidence"
	default: // The variances have a prior, which keeps them above 0.
		fault = "has a part that the rows cannot show, and which is a guess; leave out a slope, or any Fixed term that tells its levels apart"
	}
	return r.priorRoot(axes), fault
}

// axesOf returns T, whose columns are the intercept and slopes of each axis.
func (r *Review) axesOf(axes []int) *mat.Dense {
	blocks := r.Mean.Design.Blocks
	t := mat.NewDense(1+len(blocks[axes[0]].Inputs), len(axes), nil)
	for j, k := range axes {
		t.SetCol(j, blocks[k].Basis.(*terms.CovarianceAxis).Coefficients())
	}
	return t
}

// priorRoot returns R = T·diag(σ), for the learned covariance RRᵀ.
func (r *Review) priorRoot(axes []int) *mat.Dense {
	root := r.axesOf(axes)
	root.Apply(func(_, j int, v float64) float64 { return v * r.Mean.PriorStdDev(axes[j]) }, root)
	return root
}

// sampleRoot returns R, such that RRᵀ is the sample covariance of the levels' effects about 0.
func (r *Review) sampleRoot(axes []int) *mat.Dense {
	d := r.Mean.Design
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
		stdDevs = append(stdDevs, stdDev)
		if stdDev > 0 {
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
