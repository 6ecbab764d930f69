package tabular

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
)

// learnMean sets what a model with a log link needs for its means, given its last fit.
func (t *table) learnMean(team *parallel.Team, c *core, last *regression.Fit) error {
	f, n, noiseVar := &c.Family, len(t.y), last.NoiseVar()
	if f.Kind != likelihood.Positive && f.Kind != likelihood.Counts {
		return nil
	}
	residuals, variances := make([]float64, n), make([]float64, n)
	if err := last.EachResidual(team, func(i int, residual, variance float64) { residuals[i], variances[i] = residual, variance*noiseVar }); err != nil {
		return err
	}
	// A full prediction also counts the uncertainty of the learned variances, and unseen levels.
	const mostRows = 100
	s, row := regression.Borrow(), make([]float64, t.values.Cols)
	defer s.Return()
	for _, i := range append(regression.SubsampleRows(n, mostRows), floats.MaxIdx(variances)) {
		copy(row, t.values.HighRow(i))
		for unseen := range 2 {
			for _, b := range last.Design.Blocks {
				if b.Levels > 0 && unseen > 0 && !last.Design.IsFlatInput(b.By) {
					row[b.By] = -1
				}
			}
			scale := c.mean.At(s, row).Scale
			f.MaxVariance = max(f.MaxVariance, scale*scale)
		}
	}
	if f.Kind != likelihood.Positive {
		return nil
	}

	// Duan's smearing: the residuals show how far the noise is from log-normal. A Student-t's
	// own mean would be infinite. A fit takes up some of each row's noise, which is given back.
	ratios, weights := make([]float64, n), make([]float64, n)
	for i := range ratios {
		noise := c.noiseAt(s, t.values.HighRow(i)).AddTo(blr.Dist{}, noiseVar).Scale
		f.MaxNoise, weights[i] = max(f.MaxNoise, noise*noise), t.weightOf(t.values.HighRow(i))
		ratios[i] = residuals[i] - max(0, noise*noise-variances[i])/2
		s.Release(0)
	}
	top := floats.Max(ratios)
	for i, r := range ratios {
		ratios[i] = math.Exp(r - top)
	}
	mean := stat.Mean(ratios, weights)
	for i, r := range ratios { // the intercept already has the part that is linear in the residual
		ratios[i] = r/mean - residuals[i]
	}
	f.LogSmearing, f.SmearingStdDev = top+math.Log(mean), stat.PopStdDev(ratios, weights)/math.Sqrt(float64(n))
	f.EvidenceOffset = -floats.Sum(t.y)
	return nil
}

// drift returns what is taken off the linear predictor of the row whose features s holds, and for which term.
// Under a log link a level's own walk multiplies its future by a factor whose mean is 1.
// If instead its log had the mean 0, the total of many levels would be sure to grow.
func (c *core) drift(s *regression.Scratch, scale float64) (drift float64, term int) {
	own, term := c.mean.OwnFuture(s)
	if own == 0 || c.Family.MaxVariance == 0 {
		return 0, 0
	}
	return c.Family.Drift(scale, own), term
}

// driftAt is drift for a row whose prediction is not at hand.
func (c *core) driftAt(s *regression.Scratch, row []float64) (drift float64, term int) {
	if c.Family.MaxVariance == 0 {
		return 0, 0
	}
	return c.drift(s, c.mean.At(s, row).Scale)
}
