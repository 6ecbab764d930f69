package fit

import (
	"fmt"

	"github.com/blr/blr/internal/num/parallel"
)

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
