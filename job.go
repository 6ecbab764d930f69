package blr

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/parallel"
)

// job is one call that fits: its data, its model and its run, each checked.
type job struct {
	*config
	data *form.Data
	spec *form.Spec
	team *parallel.Team
}

// newJob starts a call that cannot honour the refused options.
func newJob(x mat.Matrix, y []float64, opts []Option, call string, refused optionSet) (*job, error) {
	c, err := newConfig(opts, call, refused)
	if err != nil {
		return nil, err
	}
	data, err := form.OfRows(x, y, c.weights)
	if err != nil {
		return nil, err
	}
	return c.start(data)
}

// start forms the team and factorises the prior.
func (c *config) start(data *form.Data) (j *job, err error) {
	if data.N == 0 {
		return nil, data.Blame(check.Errorf(ErrNoData, "every weight is 0"))
	}
	j = &job{config: c, data: data, team: parallel.NewTeam(c.workers, c.progress)}
	if err = j.team.Report(0); err == nil {
		j.spec, err = c.newSpec(j.team, data.Features)
	}
	if err != nil || j.team.Err() != nil {
		return fit.Finish[*job](j.team, nil, err)
	}
	j.spec.Levels = fit.FindLevels(j.spec, data)
	j.spec.Forms = c.chooseForms(data, j.spec)
	return j, nil
}

// posteriors fits every target of data.
func (c *config) posteriors(team *parallel.Team, data *form.Data, spec *form.Spec) ([]*Posterior, error) {
	if err := form.CheckDoF(data, spec); err != nil {
		return nil, err
	}
	solutions, err := fit.Solve(team, data, spec)
	if err != nil {
		return nil, err
	}
	posts := make([]*Posterior, len(solutions))
	for target, sol := range solutions {
		if posts[target], err = newPosterior(sol, c.workers); err != nil {
			return nil, err
		}
	}
	return posts, nil
}

// posterior fits the only target of data.
func (c *config) posterior(team *parallel.Team, data *form.Data, spec *form.Spec) (*Posterior, error) {
	posts, err := c.posteriors(team, data, spec)
	if err != nil {
		return nil, err
	}
	return posts[0], nil
}
