package blr

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
)

// job is one call that fits: its data, its model and its run, each checked.
type job struct {
	*fit.Config
	data *form.Data
	spec *form.Spec
	team *parallel.Team
}

// newJob starts a call that cannot honour the refused options.
func newJob(x mat.Matrix, y []float64, opts []Option, call string, refused fit.OptionSet) (*job, error) {
	c, err := fit.NewConfig(opts, call, refused)
	if err != nil {
		return nil, err
	}
	data, err := form.OfRows(x, y, c.Weights)
	if err != nil {
		return nil, err
	}
	return start(c, data)
}

// start forms the team, factorises the prior and plans the fit.
func start(c *fit.Config, data *form.Data) (j *job, err error) {
	if data.N == 0 {
		return nil, data.Blame(check.Errorf(ErrNoData, "every weight is 0"))
	}
	j = &job{Config: c, data: data}
	if j.team, err = c.NewTeam(); err != nil {
		return nil, err
	}
	if j.spec, err = c.NewSpec(j.team, data.Features); err != nil || j.team.Err() != nil {
		return fit.Finish[*job](j.team, nil, err)
	}
	c.Plan(j.spec, data, chooseForm(c, data), nil)
	return j, nil
}

// posterior fits the only target of data.
func (j *job) posterior(team *parallel.Team, data *form.Data, spec *form.Spec) (*Posterior, error) {
	states, err := j.Posteriors(team, data, spec)
	if err != nil {
		return nil, err
	}
	return model.Wrap[Posterior](states[0]), nil
}
