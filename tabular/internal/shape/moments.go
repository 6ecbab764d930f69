package shape

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/tabular/internal/outcome"
)

// The moments of a row are sums over a grid of normal scores.
const (
	gridNodes = 45
	gridEdge  = 5.5
	gridStep  = 2 * gridEdge / (gridNodes - 1)
)

// A tabulation is a row's targets above the point mass, at each score of the grid.
type tabulation [gridNodes]float64

func (s *Shape) tabulate(t *tabulation, p outcome.Placement) {
	transform := s.transformAt(p)
	for k := range t {
		t[k] = transform.value(gridStep*float64(k) - gridEdge)
	}
	const fine = 20 // A spread of so many steps hides them.
	if !s.Support.Whole || p.Spread > fine {
		return
	}
	// Each node takes the mean of the rounded targets around it.
	from := t[0]
	for k, y := range *t {
		to := (y + t[min(k+1, gridNodes-1)]) / 2
		t[k] = s.Bounded(meanRounded(from, to))
		from = to
	}
}

// meanRounded returns the mean of the nearest whole number over a range.
func meanRounded(from, to float64) float64 {
	first := math.Round(from)
	last := math.Round(to - first)
	if last == 0 || !(to > from) {
		return first
	}
	return first + last*(to-first-last/2)/(to-from)
}

// eachWeight visits the weight of each node under a normal about some shift. A recurrence spares their exponentials.
func eachWeight(shift float64, visit func(k int, weight float64)) {
	z := -gridEdge - shift
	weight := gridStep * distuv.UnitNormal.Prob(z)
	growth, decay := math.Exp(-z*gridStep-gridStep*gridStep/2), math.Exp(-gridStep*gridStep)
	for k := range gridNodes {
		visit(k, weight)
		weight *= growth
		growth *= decay
	}
}

// match returns the shift of the scores that gives a row some mean, and the mean that it then has.
func (s *Shape) match(p outcome.Placement, mean float64) (shift, matched float64) {
	const mostSteps, longestStep, furthest, tolerance = 12, 0.7, 2, 1e-4
	var t tabulation
	s.tabulate(&t, p)
	for step := 0; ; step++ {
		var excess, slope, total float64
		eachWeight(shift, func(k int, weight float64) {
			total += weight
			excess += weight * (t[k] - mean)
			slope += weight * (t[k] - mean) * (gridStep*float64(k) - gridEdge - shift)
		})
		excess /= total
		if s.Top != nil {
			top, gap := normalCDF(p.Top+shift), s.Support.High-mean-excess
			excess += top * gap
			slope = (1-top)*slope + gap*distuv.UnitNormal.Prob(p.Top+shift)
		}
		if s.Atom != nil {
			atom, gap := normalCDF(p.Atom-shift), s.Support.Low-mean-excess
			excess += atom * gap
			slope = (1-atom)*slope - gap*distuv.UnitNormal.Prob(p.Atom-shift)
		}
		move := -excess / slope
		if !(math.Abs(move) > tolerance) {
			return shift, mean
		}
		if step == mostSteps || math.Abs(shift) == furthest && shift*move > 0 {
			return shift, s.Bounded(mean + excess)
		}
		shift = min(furthest, max(-furthest, shift+min(longestStep, max(-longestStep, move))))
	}
}

// Moments returns the standard deviation and the skewness of a distribution that s has made.
func (s *Shape) Moments(d outcome.Dist) (stdDev, skewness float64) {
	p := d.Placement
	if s.Log {
		p.Counted = math.Sqrt(outcome.SpreadVariance(p.Excess, p.Counted*p.Counted))
		p = counted(p)
	}
	var t tabulation
	s.tabulate(&t, p)
	unit := p.Spread + math.Abs(t[gridNodes-1]-t[0])/gridEdge
	var sums [3]float64
	add := func(y, weight float64) {
		u := (y - d.Expected) / unit
		sums[0] += weight * u
		sums[1] += weight * u * u
		sums[2] += weight * u * u * u
	}
	atom, between := masses(p)
	if s.Top != nil {
		add(s.Support.High, 1-atom-between)
	}
	if atom > 0 {
		add(s.Support.Low, atom)
	}
	eachWeight(p.Shift, func(k int, weight float64) { add(t[k], between*weight) })
	variance := max(0, sums[1]-sums[0]*sums[0])
	if variance == 0 {
		return 0, 0
	}
	third := sums[2] - 3*sums[0]*sums[1] + 2*math.Pow(sums[0], 3)
	return unit * math.Sqrt(variance), third / math.Pow(variance, 1.5)
}
