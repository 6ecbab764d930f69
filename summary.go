package blr

import (
	"fmt"
	"math"
	"strconv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
)

// A Summary describes a fit. Its String method prints it as a table.
type Summary struct {
	// Names and Params have an entry for each of the P entries of φ.
	Names  []string
	Params []Dist
	Form   Form
	// N counts the rows of positive weight. DoF is 0 for a normal posterior.
	N, DoF float64
	// EffectiveParams is the trace of the hat matrix: P, less what the prior holds back.
	EffectiveParams   float64
	NoiseVar, Penalty float64
	// R2 is weighted, and about the mean only under [Intercept].
	R2, LogEvidence float64
	// Warnings are reasons to read the rest with care.
	Warnings []string
}

// Summary describes the fit. It takes a name for each of the D columns, or none.
func (p *Posterior) Summary(names ...string) (*Summary, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	features, params := p.Dims()
	if len(names) == 0 {
		names = make([]string, features)
		for j := range names {
			names[j] = "x" + strconv.Itoa(j)
		}
	}
	if err := check.Len("names", len(names), features); err != nil {
		return nil, err
	}
	s := &Summary{
		Params:          p.Marginals(),
		Form:            p.Form(),
		N:               p.fit.N,
		DoF:             p.DoF(),
		EffectiveParams: float64(params-features) + p.fit.Factor.EffectiveParams(),
		NoiseVar:        p.NoiseVar(),
		Penalty:         p.Penalty(),
		LogEvidence:     p.LogEvidence(),
		Warnings:        p.warnings(names),
	}
	if p.fit.Centered {
		s.Names = []string{"(Intercept)"}
	}
	s.Names = append(s.Names, names...)
	if p.fit.Total > 0 {
		s.R2 = 1 - max(0, p.fit.Misfit-p.fit.PriorMisfit)/p.fit.Total
	}
	return s, nil
}

func (p *Posterior) warnings(names []string) (warnings []string) {
	if p.fit.Penalty > 0 && p.fit.Prior.Diagonal == nil {
		const veryDifferent = 100
		c, small := p.fit.Factor.Columns(), -1
		for j := range names {
			if c.Varies(j) && (small < 0 || c.Squares[j] < c.Squares[small]) {
				small = j
			}
		}
		if big := fit.Largest(c.Squares); small >= 0 && c.Squares[big] > veryDifferent*veryDifferent*c.Squares[small] {
			warnings = append(warnings, fmt.Sprintf("%s is on %.3g times the scale of %s, yet they share one prior variance; consider Standardize",
				printable(names[big]), math.Sqrt(c.Squares[big])/math.Sqrt(c.Squares[small]), printable(names[small])))
		}
	}
	switch p.fit.Bound {
	case -1:
		warnings = append(warnings, "λ is at the lower bound of its search: the intervals may be far too narrow; look for repeated rows or very different units, or give a NoisePrior")
	case +1:
		warnings = append(warnings, "λ is at the upper bound of its search: no effect was found, and the coefficients are held at the prior mean")
	}
	if p.fit.Selected {
		warnings = append(warnings, "the intervals do not count the uncertainty of ARD's selection; a pruned coefficient is fixed, not known")
	}
	return warnings
}
