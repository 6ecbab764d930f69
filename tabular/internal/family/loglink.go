package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// logLink is what the likelihoods with a log link share.
type logLink struct {
	// maxVariance is the most variance of the linear predictor that a mean counts. Beyond
	// it, a mean would be ruled by a normal tail that no row has shown.
	maxVariance float64
	// maxRate is a few times the greatest training target for each unit of size, or 0 if that is not
	// known. The fit may go above it, but mere uncertainty lifts no mean there.
	maxRate float64
}

// newLogLink takes the rows, the last fit, its predictor, and the variance of each row's fit. A mean counts the
// variance of any training row, with unseen levels too, but never much more than that of a typical one.
func newLogLink(d *Data, last *regression.Fit, p *regression.Predictor, variances []float64) logLink {
	const (
		mostRows = 100
		headroom = 3
		beyond   = 1.5 // A level with a single event has about this much.
		most     = 12  // This keeps a mean within its own 95% interval.
	)
	s := regression.Borrow()
	defer s.Return()
	var seen, unseen []float64
	rows := append(regression.SubsampleRows(len(variances), mostRows), floats.MaxIdx(variances))
	if last.Design.HasStates() { // The doubt of a long stretch without events says nothing of the future.
		rows = append(slices.DeleteFunc(rows, func(i int) bool { return d.Y[i] == 0 }), floats.MaxIdx(d.Y))
	}
	for _, i := range rows {
		// A full prediction also counts the uncertainty of the learned variances.
		row := slices.Clone(last.Values.HighRow(i))
		seen = append(seen, math.Pow(p.At(s, row).Scale, 2))
		for _, b := range last.Design.Blocks {
			if b.Levels > 0 && !last.Design.IsFlatInput(b.By) {
				row[b.By] = fields.Unseen
			}
		}
		unseen = append(unseen, math.Pow(p.At(s, row).Scale, 2))
	}
	slices.Sort(unseen)
	greatest := max(slices.Max(seen), slices.Max(unseen))
	l := logLink{maxVariance: min(greatest, unseen[len(unseen)/2]+beyond, most)}
	for i, y := range d.Y {
		l.maxRate = min(math.MaxFloat64, max(l.maxRate, headroom*y/d.observation(i).Size))
	}
	return l
}

// capped returns the variance that a mean counts, of a linear predictor with the given scale.
func (l logLink) capped(scale float64) float64 { return min(scale*scale, l.maxVariance) }

// spread returns the variance that a standard deviation counts.
func (l logLink) spread(scale float64) float64 { return outcome.SpreadVariance(scale, l.capped(scale)) }

// at returns the link for one row, whose linear predictor has the given mean.
func (l logLink) at(mean float64) logLink {
	if l.maxRate > 0 {
		l.maxVariance = min(l.maxVariance, max(0, 2*(math.Log(l.maxRate)-mean)))
	}
	return l
}

// counted returns the scale that the mean at a linear predictor counts.
func (l logLink) counted(eta blr.Dist) float64 { return math.Sqrt(l.at(eta.Mean).capped(eta.Scale)) }

func (l logLink) Lift(eta blr.Dist) float64 { return l.at(eta.Mean).capped(eta.Scale) / 2 }

func (l logLink) Drift(scale, part float64) float64 {
	return (l.capped(scale) - min(scale*scale-part, l.maxVariance)) / 2
}

func (l logLink) MaxVariance() float64 { return l.maxVariance }

func (logLink) Remainder(v float64) float64 { return max(0, math.Expm1(v)-v) }

// linearise is that of [Curved], when the log of the mean is the linear predictor plus an offset.
func (l logLink) linearise(eta blr.Dist, offset float64) Linearisation {
	mean := finiteExp(eta.Mean + offset + l.Lift(eta))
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
