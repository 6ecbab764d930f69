package train

import (
	"cmp"
	"fmt"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/table"
)

// A Call is one call of the API, which fits a formula to some rows, or to several subsets of them.
type Call struct {
	// Team has the call's workers and its progress.
	Team *parallel.Team

	formula *formula.Formula
	target  string
	chooser *auto.Chooser
	share   float64
}

// Start makes the first report of progress. The call then needs its rows.
func Start(target string, f *formula.Formula) (*Call, error) {
	c := &Call{formula: f, target: target}
	c.Team = parallel.NewTeam(f.Config.Workers, reporter(f))
	if c.Team.Report(0) != nil {
		return nil, c.Finish(nil)
	}
	return c, nil
}

// On gives the call its rows, which are some share of all those of its source.
func (c *Call) On(rows fields.Source, share float64) *Call {
	c.chooser, c.share = auto.NewChooser(rows, share, c.target, c.formula), share
	return c
}

// reporter returns what hears of progress and may stop the call, or nil if nothing does.
func reporter(f *formula.Formula) func(fraction float64) error {
	progress := f.Config.Progress
	if progress == nil && f.Context == nil {
		return nil
	}
	return func(fraction float64) error {
		if progress != nil {
			if err := progress(fraction); err != nil {
				return fmt.Errorf("blr: stopped by Progress: %w", err)
			}
		}
		if f.Context != nil && f.Context.Err() != nil {
			return fmt.Errorf("blr: stopped by Context: %w", f.Context.Err())
		}
		return nil
	}
}

// Finish ends the reports of progress, and returns the call's error. Results
// from a stopped team are junk, so its error comes before any other.
func (c *Call) Finish(err error) error {
	if err == nil {
		c.Team.Report(1)
	}
	return cmp.Or(c.Team.Err(), err)
}

// Check refuses rows that no fit could take.
func (c *Call) Check(rows fields.Source) error {
	j, err := c.read(rows)
	if err != nil {
		return err
	}
	c.formula.Gappy = j.table.Gappy
	c.formula.Targets = j.table.Y
	return (&pipeline{job: j}).start()
}

// Fit returns the model of some of the call's rows. The team is a part of the call's.
func (c *Call) Fit(team *parallel.Team, rows fields.Source) (*predict.Model, error) {
	j, err := c.read(rows)
	if err != nil {
		return nil, err
	}
	return (&pipeline{job: j}).run(team)
}

// read chooses the terms, and reads the fields that they name.
func (c *Call) read(rows fields.Source) (*job, error) {
	if rows.Len() == 0 {
		return nil, check.Errorf(blr.ErrNoData, "there are no rows")
	}
	schema, err := rows.Fields()
	if err != nil {
		return nil, err
	}
	choice, err := c.chooser.Choose(schema)
	if err != nil {
		return nil, err
	}
	t, err := table.Read(rows, schema, c.target, c.formula, choice.All())
	if err != nil {
		return nil, err
	}
	t.IsSample = c.share < 1
	if c.formula.Robust && t.IsZeroOrOne() {
		return nil, check.Errorf(blr.ErrOption, "the target %q is 0 or 1, and Robust would take the rarer value for outliers; use Binary instead", c.target)
	}
	return &job{formula: c.formula, choice: choice, table: t}, nil
}
