package outcome

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/blr/blr"
)

// A Sum adds up targets of 0 or more whose shapes differ too much for one law to stand for them all.
type Sum struct {
	target, mean curve
	isWhole      bool
}

// SumOf returns the sum of one target.
func SumOf(d Dist) *Sum { return &Sum{curveOf(d.Quantile), meanCurveOf(d), d.Trials > 0} }

func meanCurveOf(d Dist) curve {
	return curveOf(func(p float64) float64 { return d.Law.InverseLink(d, d.Eta.Quantile(p)) })
}

// Plus returns the sum of two, given the correlation of their expected values.
func (s *Sum) Plus(other *Sum, correlation float64) *Sum {
	ofTargets := correlation * s.shareOfMean() * other.shareOfMean()
	return &Sum{s.target.plus(other.target, ofTargets), s.mean.plus(other.mean, correlation), s.isWhole}
}

// shareOfMean returns the correlation of the target with its expected value.
func (s *Sum) shareOfMean() float64 {
	ofMean := s.mean.at(1) - s.mean.at(-1)
	ofTarget := s.target.at(1) - s.target.at(-1)
	if !(ofMean < ofTarget) {
		return 1
	}
	return ofMean / ofTarget
}

// Dist returns the distribution of the sum, with the moments of another.
func (s *Sum) Dist(moments Dist) Dist {
	r := Range{Low: 0, High: moments.Quantile(1)}
	return Dist{Law: &tabulated{*s, r, moments.Mean(), moments.StdDev(), moments}, Eta: blr.Dist{Scale: 1}}
}

// tabulated is the law of a [Sum]. Its η is the normal score of its expected value.
type tabulated struct {
	Sum
	Range
	expected, stdDev float64
	tails            Dist // It stands in beyond the table.
}

func (t *tabulated) Mean(Dist) float64                       { return t.expected }
func (t *tabulated) StdDev(Dist) float64                     { return t.stdDev }
func (t *tabulated) InverseLink(_ Dist, eta float64) float64 { return t.mean.at(eta) }

func (t *tabulated) Interval(d Dist, level float64) (lo, hi float64) {
	return t.Quantile(d, (1-level)/2), t.Quantile(d, (1+level)/2)
}

func (t *tabulated) Quantile(_ Dist, p float64) float64 {
	switch p {
	case 0:
		return t.Low
	case 1:
		return t.High
	}
	y := t.target.at(mathext.NormalQuantile(p))
	if t.isWhole {
		return cmp.Or(math.Ceil(y-0.5), 0)
	}
	return y
}

func (t *tabulated) CDF(_ Dist, y float64) float64 {
	if t.isWhole {
		y = math.Floor(y) + 0.5
	}
	return normalCDF(t.target.score(y))
}

func (t *tabulated) LogProb(_ Dist, y float64) float64 {
	if y < t.Low || y > t.High || t.isWhole && y != math.Floor(y) {
		return math.Inf(-1)
	}
	half := 0.5
	if !t.isWhole {
		half = 1e-6 * min(y-t.Low, max(math.Abs(y-t.expected), t.target.at(1)-t.target.at(-1)))
	}
	if atom := normalCDF(t.target.score(y)); half == 0 && atom > 0 {
		return math.Log(atom)
	}
	low, high := t.target.score(y-half), t.target.score(y+half)
	if low > 0 {
		low, high = -high, -low
	}
	mass := normalCDF(high) - normalCDF(low)
	if !(mass > 0) {
		const farOut = -20 // the log of the mass beyond the table
		return t.tails.LogProb(y) + farOut
	}
	return math.Log(mass / (2 * half))
}
