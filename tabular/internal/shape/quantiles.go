package shape

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/tabular/internal/terms"
)

// A table of quantiles has a node at each of these normal scores.
const (
	nodes    = 33
	furthest = 4.0
	spacing  = 2 * furthest / (nodes - 1)
)

// A Bin has the quantiles of the standardised errors of the rows whose means lie about its own.
type Bin struct {
	Mean      float64   `json:"mean"`
	Quantiles []float64 `json:"quantiles"`
}

// at returns the quantile at a normal score. Beyond the table the tails are those of a log-normal.
func (b *Bin) at(z float64) float64 {
	const growth = 0.5
	q := b.Quantiles
	beyond := func() float64 { return math.Expm1(growth*(math.Abs(z)-furthest)) / growth / spacing }
	switch {
	case z <= -furthest:
		return q[0] - (q[1]-q[0])*beyond()
	case z >= furthest:
		return q[nodes-1] + (q[nodes-1]-q[nodes-2])*beyond()
	}
	at := (z + furthest) / spacing
	k := min(int(at), nodes-2)
	return q[k] + (at-float64(k))*(q[k+1]-q[k])
}

// position returns where a mean lies among the bins, as a fractional index.
func position(bins []Bin, mean float64) float64 {
	k := 0
	for k < len(bins) && bins[k].Mean <= mean {
		k++
	}
	if k == 0 || k == len(bins) {
		return float64(max(0, k-1))
	}
	return float64(k-1) + (mean-bins[k-1].Mean)/(bins[k].Mean-bins[k-1].Mean)
}

// quantileAt returns the quantile at a normal score, between the bins on either side of a position.
func quantileAt(bins []Bin, position, z float64) float64 {
	k := int(position)
	q := bins[k].at(z)
	if share := position - float64(k); share > 0 {
		q += share * (bins[k+1].at(z) - q)
	}
	return q
}

// newBins splits some errors by the means of their rows. Each end has a smaller bin, since the shape changes fastest there.
func newBins(means, errors []float64) (bins []Bin) {
	const leastRows, mostBins = 300, 12
	means, errors = slices.Clone(means), slices.Clone(errors)
	stat.SortWeighted(means, errors)
	count := max(1, min(mostBins, len(means)/leastRows))
	ends := floats.Span(make([]float64, count+1), 0, float64(len(means)))
	if width := ends[1]; count > 2 {
		ends = slices.Insert(ends, count, ends[count]-width/3)
		ends = slices.Insert(ends, 1, width/3)
	}
	pooled := quantilesOf(errors)
	for k, end := range ends[1:] {
		from, to := int(math.Round(ends[k])), int(math.Round(end))
		b := Bin{Mean: means[(from+to)/2], Quantiles: towards(quantilesOf(errors[from:to]), pooled, to-from)}
		b.matchTail(errors[from:to])
		if k == 0 || b.Mean > bins[len(bins)-1].Mean {
			bins = append(bins, b)
		}
	}
	return bins
}

// matchTail stretches the upper tail until it has the mean of the rows there. A long one that is
// a little off would otherwise be made up for by moving all the other quantiles.
func (b *Bin) matchTail(errors []float64) {
	const from, mostStretch = nodes/2 + 4, 2
	start := b.Quantiles[from]
	var want, got float64
	for _, e := range errors {
		want += max(0, e-start) / float64(len(errors))
	}
	eachWeight(0, func(k int, weight float64) { got += weight * max(0, b.at(gridStep*float64(k)-gridEdge)-start) })
	stretch := min(mostStretch, max(1.0/mostStretch, want/got))
	for k := from; k < nodes; k++ {
		b.Quantiles[k] = start + stretch*(b.Quantiles[k]-start)
	}
}

// towards shrinks the slopes of a bin's quantiles to those of all the rows, the more so where it has few rows beyond them.
func towards(own, pooled []float64, rows int) []float64 {
	const priorRows, middle = 4, nodes / 2
	shrunk := slices.Clone(own)
	for _, step := range []int{1, -1} {
		ratio := 1.0 // of the bin's slope to the pooled one, as far as it is known
		for k := middle + step; k >= 0 && k < nodes; k += step {
			beyond := float64(rows) * distuv.UnitNormal.Survival(spacing*math.Abs(float64(k-middle)))
			share := beyond / (beyond + priorRows)
			rise := pooled[k] - pooled[k-step]
			expected := math.Sqrt(ratio) * rise
			shrunk[k] = shrunk[k-step] + share*(own[k]-own[k-step]) + (1-share)*expected
			ratio = (shrunk[k] - shrunk[middle]) / (pooled[k] - pooled[middle])
		}
	}
	return shrunk
}

// quantilesOf smooths the plot of some sorted errors against their normal scores, by local lines.
func quantilesOf(errors []float64) []float64 {
	const tailRows, leastSlope = 3, 1e-3
	sorted := terms.Sorted(errors)
	n := float64(len(sorted))
	scores := make([]float64, len(sorted))
	for i := range scores {
		scores[i] = mathext.NormalQuantile((float64(i) + 1) / (n + 1)) // This allows for the error of the quantiles.
	}
	last := -mathext.NormalQuantile(tailRows / (n + 1))
	q := make([]float64, nodes)
	for k := range q {
		z := spacing*float64(k) - furthest
		within := min(last, max(-last, z))
		width := min(0.6, 0.7*math.Pow(n*distuv.UnitNormal.Prob(within), -0.25))
		value, slope := localLine(scores, sorted, within, width)
		// Beyond the rows the tail is exponential, whose slope grows with the score.
		q[k] = value + slope*math.Copysign(z*z-within*within, z)/(2*last)
	}
	least := leastSlope * spacing * cmp.Or(q[nodes-1]-q[0], 1) / (2 * furthest)
	for k := nodes / 2; k < nodes-1; k++ {
		q[k+1] = max(q[k+1], q[k]+least)
		q[nodes-2-k] = min(q[nodes-2-k], q[nodes-1-k]-least)
	}
	return q
}

// localLine returns the line at x through points that are weighted by a normal kernel. The xs rise.
func localLine(xs, ys []float64, x, width float64) (value, slope float64) {
	from, to := sort.SearchFloat64s(xs, x-3*width), sort.SearchFloat64s(xs, x+3*width)
	weights := make([]float64, to-from)
	for i, at := range xs[from:to] {
		// Dividing by the density of the points keeps the kernel centred.
		weights[i] = math.Exp((at*at - x*x - (at-x)*(at-x)/(width*width)) / 2)
	}
	floats.Scale(float64(len(xs))/floats.Sum(weights), weights)
	intercept, slope := stat.LinearRegression(xs[from:to], ys[from:to], weights, false)
	return intercept + slope*x, max(0, slope)
}
