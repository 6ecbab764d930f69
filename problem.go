package blr

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
)

// problem is the input of one fit, checked. The values of x are not: the first
// pass over them finds NaN and Inf at no extra cost.
type problem struct {
	*config
	rows               // empty for a fit from sums
	sums *moments.Sums // nil for a fit from rows

	features, targets int
	count             float64      // N
	prior             *prior.Prior // as given
	settled           *hyper       // by an earlier fit, or nil
	team              *parallel.Team
	spareRows         []float64 // see roomForRows
}

// newProblem checks the input of a call that cannot honour the refused options.
func newProblem(x mat.Matrix, y []float64, opts []Option, call string, refused optionSet) (*problem, error) {
	c, err := newConfig(opts, call, refused)
	if err != nil {
		return nil, err
	}
	r, err := newRows(x, y, c.weights)
	if err != nil {
		return nil, err
	}
	return c.problemOf(r)
}

func (c *config) problemOf(r rows) (*problem, error) {
	if r.data.N == 0 {
		return nil, r.blame(check.Errorf(ErrNoData, "every weight is 0"))
	}
	p := &problem{config: c, rows: r, features: r.data.X.Cols, targets: r.data.Y.Cols, count: r.data.N}
	return p, p.start()
}

// start forms the team and factorises the prior.
func (p *problem) start() (err error) {
	p.team = parallel.NewTeam(p.workers, p.progress)
	if err := p.team.Report(0); err != nil {
		return p.finish(err)
	}
	p.prior, err = p.newPrior(p.team, p.features)
	if err != nil || p.team.Err() != nil {
		return p.finish(err)
	}
	return nil
}

// finish ends the reports of progress. Results from a stopped team are junk, so
// its error comes before any other.
func (p *problem) finish(err error) error {
	if err == nil {
		p.team.Report(1)
	}
	if stopped := p.team.Err(); stopped != nil {
		return fmt.Errorf("blr: stopped by Progress: %w", stopped)
	}
	return err
}

// part returns a copy of p whose progress is the given stretch of p's.
func (p *problem) part(from, to float64) *problem {
	part, c := *p, *p.config
	if c.progress != nil {
		c.progress = func(fraction float64) error {
			if fraction == 1 {
				return nil // the next part, or the whole, reports that
			}
			return p.team.Report(from + (to-from)*fraction)
		}
	}
	part.config, part.team = &c, parallel.NewTeam(c.workers, c.progress)
	return &part
}

// fixTo gives p the model of an earlier fit, with nothing left to learn.
func (p *problem) fixTo(post *Posterior) {
	settled := post.fit.hyper
	p.settled, p.prior, p.noise, p.learned, p.penalty = &settled, settled.Prior, post.noise, false, settled.Penalty
	if settled.Centered {
		p.given |= optIntercept
	}
}

// flatParams returns F, the number of parameters with a flat prior.
func flatParams(intercept, flatSlopes bool, features int) (count float64) {
	if intercept {
		count++
	}
	if flatSlopes {
		count += float64(features)
	}
	return count
}

// freeRows returns N − F.
func (p *problem) freeRows() float64 {
	return p.count - flatParams(p.has(optIntercept), p.isFlat(), p.features)
}

func (c *config) problemOfSums(sums *moments.Sums) *problem {
	return &problem{config: c, sums: sums, features: sums.Features(), targets: 1, count: sums.N}
}

// isUnderdetermined reports whether a flat prior has more parameters than rows.
func (p *problem) isUnderdetermined() bool { return p.isFlat() && p.freeRows() < 0 }

// checkDoF refuses to integrate out the noise when no row is left to show it.
// Too few rows even for the coefficients is another error, which solve reports.
func (p *problem) checkDoF() error {
	if p.noise.IsIntegrated() && p.noise.DoF(p.freeRows()) <= 0 && !p.isUnderdetermined() {
		return p.blame(check.Errorf(ErrNoData, "%v rows leave no degrees of freedom for the noise; add rows, or give NoiseVar or NoisePrior", p.count))
	}
	return nil
}
