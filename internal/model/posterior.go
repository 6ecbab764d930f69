package model

import (
	"cmp"
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/parallel"
)

// Posterior is the state that blr.Posterior and tabular.Model share. It never changes.
type Posterior struct {
	Reader
	Workers int
}

// New returns the posterior of a solution whose figures are all finite.
func New(sol *form.Solution, workers int) (*Posterior, error) {
	if err := CheckCoefficients(sol, sol.NoiseVar()); err != nil {
		return nil, err
	}
	if !check.IsFinite(sol.LogEvidence()) {
		return nil, check.Errorf(check.ErrNotFinite, "the residuals overflow when measured against the noise; rescale y or the variances")
	}
	return &Posterior{NewReader(sol), workers}, nil
}

// Loaded is [New] for a solution that a loader has checked.
func Loaded(sol *form.Solution) *Posterior { return &Posterior{Reader: NewReader(sol)} }

// CheckCoefficients refuses a solution that overflowed. It also takes the sign off
// each zero, which has none in a saved model.
func CheckCoefficients(sol *form.Solution, noiseVar float64) error {
	for j, v := range sol.Slope.Hi {
		sol.Slope.Hi[j] = cmp.Or(v, 0)
	}
	sol.Offset.Hi = cmp.Or(sol.Offset.Hi, 0)
	if !check.IsFinite(sol.Offset.Hi) || !check.IsFinite(noiseVar) || !sol.Slope.IsFinite() {
		return check.Errorf(check.ErrNotFinite, "the coefficients or the residuals overflow; rescale x or y")
	}
	return nil
}

// Team returns the workers for one call on p.
func (p *Posterior) Team() *parallel.Team { return parallel.NewTeam(p.Workers, nil) }

// RSquared returns the weighted share of the squares of y that the fit explains.
func (p *Posterior) RSquared() float64 {
	if !(p.Total > 0) {
		return 0
	}
	return 1 - max(0, p.Misfit-p.PriorMisfit)/p.Total
}

// AddNoise returns the scale of a new observation of the given weight, from that of its expected value.
func AddNoise(latentScale, noiseVar, weight float64) float64 {
	if weight == 0 {
		return math.Inf(1)
	}
	return Hypot(latentScale, math.Sqrt(noiseVar)/math.Sqrt(weight))
}

// Columns describes the columns of the training rows.
type Columns = form.Columns

// A Handle is what blr.Posterior embeds. It has no exported field or method, so it
// adds nothing to the API, and yet both doors can reach the state behind it.
type Handle struct {
	_     [0]func() // blr.Posterior is not comparable
	state *Posterior
}

func (h Handle) unwrap() *Posterior     { return h.state }
func (h *Handle) wrap(state *Posterior) { h.state = state }

// Unwrap returns the state of a value that embeds a [Handle], or nil if it was never fitted.
func Unwrap[H interface{ unwrap() *Posterior }](h H) *Posterior { return h.unwrap() }

// Wrap returns a new H that embeds a [Handle] on state.
func Wrap[H any, P interface {
	*H
	wrap(*Posterior)
}](state *Posterior) *H {
	h := new(H)
	P(h).wrap(state)
	return h
}

// Crossed returns the form of p if that is the crossed one, and otherwise nil.
func (p *Posterior) Crossed() *form.Crossed {
	c, _ := p.Form.(*form.Crossed)
	return c
}

// Light returns p without what only its own fit needs.
func (p *Posterior) Light() *Posterior {
	c := p.Crossed()
	if c == nil {
		return p
	}
	sol := *p.Solution
	sol.Form = form.NewCrossed(c.Light())
	return &Posterior{NewReader(&sol), p.Workers}
}
