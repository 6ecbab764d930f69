package form

import (
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Aliased returns the columns of sums that the intercept and earlier ones span.
func Aliased(team *parallel.Team, sums *moments.Sums) (aliased []int) {
	kept := slices.Repeat([]float64{1}, sums.Features())
	for team.Err() == nil {
		f := normaleq.NewCholesky(normaleq.Model{Centered: true, Prior: prior.Prior{}.WithDiagonal(kept)}, len(kept), linalg.Extended)
		bad := f.Factorize(team, sums, RefuseError)
		if bad < 0 || kept[bad] == 0 {
			break
		}
		aliased, kept[bad] = append(aliased, bad), 0
	}
	return aliased
}

// RegressAliased returns the slopes of each aliased column on the others, which are
// 0 on the aliased ones.
func RegressAliased(team *parallel.Team, sums *moments.Sums, aliased []int) [][]float64 {
	var kept []int
	for j := range sums.Features() {
		if !slices.Contains(aliased, j) {
			kept = append(kept, j)
		}
	}
	slopes := make([][]float64, len(aliased))
	if len(aliased) == 0 || len(kept) == 0 {
		return slopes
	}
	invFactor, err := factorizeFlat(team, sums.Select(kept), kept, true)
	if err != nil { // the fit that follows meets the same fault, and reports it
		return slopes
	}
	row := linalg.NewVector(sums.Features(), linalg.Extended)
	cross, half := linalg.NewVector(len(kept), linalg.Extended), linalg.NewVector(len(kept), linalg.Extended)
	for i, j := range aliased {
		sums.GramRow(row, j, true)
		cross.Gather(row, kept)
		invFactor.LowerMulVec(half, cross)
		cross.Clear()
		invFactor.AddRows(cross, 1, half)
		row.Clear()
		row.Scatter(kept, cross)
		slopes[i] = slices.Clone(row.Hi)
	}
	return slopes
}
