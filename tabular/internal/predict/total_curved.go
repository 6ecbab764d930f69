package predict

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// Under a link, a total is taken for one target with the same mean and variance. That suits rows that are about
// as certain as each other. The long upper tail of a far less certain row would become a long lower tail of all
// the others, so such rows are totalled in tiers, and the tiers are added by their quantiles.

// tierScales are the greatest scales of the linear predictor in each tier but the last.
var tierScales = [...]float64{0.3, 0.9, 2.7}

// A matched total is one target that stands for some rows.
type matched struct {
	Outcome
	variance float64 // of the linearised expected value
	missed   float64 // the variance that this misses
	tiers    [len(tierScales) + 1]tier
}

type tier struct {
	rows   []int
	spread float64 // the standard deviation of its expected value, were its rows to move as one
}

func (m *Model) curvedTotal(rows Rows, curve family.Curved) (Outcome, error) {
	all, err := m.match(rows, curve)
	if err != nil {
		return Outcome{}, err
	}
	tiers := slices.DeleteFunc(all.tiers[:], func(t tier) bool { return t.rows == nil })
	if !all.needsTiers(tiers, curve) {
		return all.Outcome, nil
	}
	before, err := m.match(rows.subset(tiers[0].rows), curve)
	if err != nil {
		return Outcome{}, err
	}
	sum, added := outcome.SumOf(before.Dist), tiers[0].rows
	for _, t := range tiers[1:] {
		added = append(added, t.rows...)
		own, errOwn := m.match(rows.subset(t.rows), curve)
		both, errBoth := m.match(rows.subset(added), curve)
		if err := cmp.Or(errOwn, errBoth); err != nil {
			return Outcome{}, err
		}
		sum = sum.Plus(outcome.SumOf(own.Dist), correlation(before, own, both))
		before = both
	}
	return Outcome{Dist: sum.Dist(all.Dist), Unfamiliar: all.Unfamiliar}, nil
}

// needsTiers reports whether the less certain tiers have a share of the total's spread that matters.
func (t *matched) needsTiers(tiers []tier, curve family.Curved) bool {
	const matters, rules = 0.2, 0.8
	var spread float64
	for _, later := range tiers[1:] {
		spread += later.spread
	}
	// Successes are bounded, and have no long tail unless their rates rule over the luck of their trials.
	isBounded := math.IsInf(curve.MaxVariance(), 1)
	if isBounded && math.Sqrt(t.variance+t.missed) < rules*t.StdDev() {
		return false
	}
	return spread > matters*t.StdDev()
}

// correlation returns that of the expected values of two totals, given the total of both.
func correlation(a, b, both *matched) float64 {
	covariance := (both.variance - a.variance - b.variance) / 2
	r := covariance / math.Sqrt(a.variance+a.missed) / math.Sqrt(b.variance+b.missed)
	if math.IsNaN(r) {
		return 0
	}
	const least = -0.9
	return min(1, max(least, r))
}

func (m *Model) match(rows Rows, curve family.Curved) (*matched, error) {
	t := new(matched)
	total, i := curve.NewTotal(), 0
	linear, missed, err := m.linearisedSum(sumOf(rows), curve, func(row []float64, eta blr.Dist, r family.Row, l family.Linearisation) {
		total.Add(eta, r, l)
		t.Unfamiliar = cmp.Or(t.Unfamiliar, m.unfamiliar(row))
		own := &t.tiers[sort.SearchFloat64s(tierScales[:], eta.Scale)]
		own.rows = append(own.rows, i)
		own.spread += l.Slope * eta.Scale
		i++
	})
	if err != nil {
		return nil, err
	}
	t.Dist = total.Outcome(linear, missed)
	t.variance, t.missed = linear.Scale*linear.Scale, missed*missed
	if lo, _ := t.MeanInterval(0); math.IsNaN(lo) {
		return nil, regression.ErrOverflow
	}
	return t, nil
}

// subset returns some of the rows, which have been read once without an error.
func (r Rows) subset(indices []int) Rows {
	return Rows{Count: len(indices), Read: func(dst []float64, k int) error { return r.Read(dst, indices[k]) }}
}
