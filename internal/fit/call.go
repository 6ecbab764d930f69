package fit

import (
	"fmt"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
)

// NewTeam starts a call, with its first report of progress.
func (c *Config) NewTeam() (*parallel.Team, error) {
	team := parallel.NewTeam(c.Workers, c.Progress)
	if err := team.Report(0); err != nil {
		return Finish(team, team, err)
	}
	return team, nil
}

// Posteriors fits every target of data.
func (c *Config) Posteriors(team *parallel.Team, data *form.Data, spec *form.Spec) ([]*model.Posterior, error) {
	if err := form.CheckDoF(data, spec); err != nil {
		return nil, err
	}
	solutions, err := Solve(team, data, spec)
	if err != nil {
		return nil, err
	}
	posteriors := make([]*model.Posterior, len(solutions))
	for target, sol := range solutions {
		if posteriors[target], err = model.New(sol, c.Workers); err != nil {
			return nil, err
		}
	}
	return posteriors, nil
}

// Finish ends the reports of progress. Results from a stopped team are junk, so
// its error comes before any other.
func Finish[T any](team *parallel.Team, result T, err error) (none T, _ error) {
	if err == nil {
		team.Report(1)
	}
	if stopped := team.Err(); stopped != nil {
		return none, fmt.Errorf("blr: stopped by Progress: %w", stopped)
	}
	if err != nil {
		return none, err
	}
	return result, nil
}
