package outcome

import (
	"math"

	"github.com/blr/blr"
)

// Overdispersed is [Binomial] for a row whose log odds have a normal effect of their own, with the given variance.
func Overdispersed(eta blr.Dist, trials, dispersion float64) Dist {
	d := Binomial(eta, trials)
	if dispersion > 0 && d.Law != nil {
		d.Law, d.Dispersion = overdispersed{}, dispersion
	}
	return d
}

type overdispersed struct{}

// marginal returns the same distribution of the target, with the row's effect counted in its log odds.
func (overdispersed) marginal(d Dist) Dist {
	d.Eta.Scale = math.Hypot(d.Eta.Scale, math.Sqrt(d.Dispersion))
	return Binomial(d.Eta, d.Trials)
}

func (l overdispersed) Mean(d Dist) float64                { return l.marginal(d).Mean() }
func (l overdispersed) StdDev(d Dist) float64              { return l.marginal(d).StdDev() }
func (l overdispersed) Quantile(d Dist, p float64) float64 { return l.marginal(d).Quantile(p) }
func (l overdispersed) CDF(d Dist, y float64) float64      { return l.marginal(d).CDF(y) }
func (l overdispersed) LogProb(d Dist, y float64) float64  { return l.marginal(d).LogProb(y) }

func (l overdispersed) Interval(d Dist, level float64) (lo, hi float64) {
	return l.marginal(d).Interval(level)
}

func (l overdispersed) InverseLink(d Dist, eta float64) float64 {
	d.Eta = blr.Dist{Mean: min(math.MaxFloat64, max(-math.MaxFloat64, eta))}
	return l.Mean(d)
}
