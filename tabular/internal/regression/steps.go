package regression

import (
	"github.com/blr/blr/internal/num/parallel"
)

// Steps shares out the progress of a team among steps whose number is only a guess.
type Steps struct {
	team *parallel.Team
	done float64
	left float64 // the steps that are likely to remain
}

// NewSteps starts with no step done.
func NewSteps(team *parallel.Team, likely float64) *Steps { return &Steps{team: team, left: likely} }

// Next returns the team of the next step. Steps are equal at first, and shrink once they outlast the guess.
func (s *Steps) Next() *parallel.Team {
	const fewest = 8
	part := s.Take(1 / s.left)
	s.left = max(s.left-1, min(s.left, fewest))
	return part
}

// Take returns the team of a step that has a share of what remains.
func (s *Steps) Take(share float64) *parallel.Team {
	from := s.done
	s.team.Report(from) // A short step makes no report of its own.
	s.done += (1 - s.done) * share
	return s.team.Part(from, s.done)
}

// Rest returns the team of the last step.
func (s *Steps) Rest() *parallel.Team { return s.Take(1) }
