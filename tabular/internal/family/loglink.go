package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// logLink is what the likelihoods with a log link share.
type logLink struct {
	// maxVariance is the greatest variance of the linear predictor at a training row, with
	// unseen levels too. A mean counts no more, and so stays finite.
	maxVariance float64
}

// newLogLink takes the last fit, its predictor, and the variance of each row's fit.
func newLogLink(last *regression.Fit, p *regression.Predictor, variances []float64) (l logLink) {
	// A full prediction also counts the uncertainty of the learned variances, and unseen levels.
	const mostRows = 100
	s := regression.Borrow()
	defer s.Return()
	count := func(row []float64) {
		scale := p.At(s, row).Scale
		l.maxVariance = max(l.maxVariance, scale*scale)
	}
	for _, i := range append(regression.SubsampleRows(len(variances), mostRows), floats.MaxIdx(variances)) {
		row := slices.Clone(last.Values.HighRow(i))
		count(row)
		for _, b := range last.Design.Blocks {
			if b.Levels > 0 && !last.Design.IsFlatInput(b.By) {
				row[b.By] = fields.Unseen
			}
		}
		count(row)
	}
	return l
}

// capped returns the variance that a mean counts, of a linear predictor with the given scale.
func (l logLink) capped(scale float64) float64 { return min(scale*scale, l.maxVariance) }

func (l logLink) Drift(scale, part float64) float64 {
	return (l.capped(scale) - min(scale*scale-part, l.maxVariance)) / 2
}

func (l logLink) MaxVariance() float64 { return l.maxVariance }

func (logLink) Remainder(v float64) float64 { return max(0, math.Expm1(v)-v) }

// linearise is that of [Curved], when the log of the mean is the linear predictor plus an offset.
func (l logLink) linearise(eta blr.Dist, offset float64) Linearisation {
	mean := finiteExp(eta.Mean + offset + l.capped(eta.Scale)/2)
	return Linearisation{mean, mean, mean}
}

func finiteExp(x float64) float64 { return min(math.Exp(x), math.MaxFloat64) }

// A logTotal is what the totals under a log link share.
type logTotal struct {
	logLink
	// noiseStdDev is the root of the sum of each expected target's mean square, times its noise's relative variance.
	noiseStdDev float64
}

func (t *logTotal) add(eta blr.Dist, mean, relative float64) {
	t.noiseStdDev = model.Hypot(t.noiseStdDev, mean*math.Sqrt(relative*math.Exp(t.capped(eta.Scale))))
}

// match returns the log of the expected total, and the relative variance of the total about that.
func (t *logTotal) match(linear blr.Dist, remainder float64) (eta blr.Dist, relative float64) {
	// What all the rows share is normal on the link's scale as it stands; what they do not needs its variance matched.
	mean := linear.Mean
	whole := model.Hypot(linear.Scale, remainder)
	scale := max(linear.Scale/mean, math.Sqrt(math.Log1p(whole/mean*whole/mean)))
	eta = blr.Dist{Mean: math.Log(mean) - t.capped(scale)/2, Scale: scale}
	return eta, t.noiseStdDev / mean * t.noiseStdDev / mean / math.Exp(t.capped(scale))
}
