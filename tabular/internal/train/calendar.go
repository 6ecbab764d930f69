package train

import (
	"math"

	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// calendar returns the blocks of the cycles that the rows can show. Each has a variance of its own.
func (b *builder) calendar(term formula.Term, places []int) (blocks []terms.Block) {
	phases := terms.Shown(terms.Sorted(b.Column(places[0])))
	add := func(days terms.Days, season terms.Season, harmonics int) {
		basis := &terms.Calendar{Days: days, Season: season, Harmonics: min(harmonics, max(1, phases[season]/2))}
		blocks = append(blocks, terms.Block{Inputs: places, Group: len(blocks), Basis: basis})
	}
	size, isCommon := term.SizeOrDefault(), term.By == nil
	if !isCommon && term.Size == nil { // Thousands of levels may have these columns.
		size /= 4
	}
	hasDay := phases[terms.Day] > 0
	if hasDay {
		add(terms.AllDays, terms.Day, size)
	}
	if phases[terms.Week] > 0 {
		add(terms.Weekdays, terms.NoSeason, 0)
	}
	if phases[terms.Week] > 0 && hasDay && isCommon {
		add(terms.Weekend, terms.Day, (size+1)/2)
		add(terms.Weekdays, terms.Day, (size+7)/8)
		add(terms.AllDays, terms.Week, 3)
	}
	if phases[terms.Month] > 0 && isCommon {
		add(terms.TurnOfMonth, terms.NoSeason, 0)
		add(terms.DaysOfMonth, terms.NoSeason, 0)
		add(terms.AllDays, terms.Month, 2)
	}
	if phases[terms.Year] > 0 {
		add(terms.AllDays, terms.Year, (size+1)/2)
	}
	if phases[terms.Year] > 0 && hasDay && isCommon {
		add(terms.Solstices, terms.Day, (size+3)/4)
	}
	return blocks
}

// harmonics returns those of a Seasonal. Each level of a By has no more than its phases can show, as each costs much.
func (b *builder) harmonics(term formula.Term, place, size int) int {
	const resolution = 1e6
	if term.By == nil || term.Size != nil {
		return size
	}
	phases := map[float64]bool{}
	for i := 0; i < len(b.Y) && len(phases) < 2*size; i++ {
		turns := b.Values.HighRow(i)[place] / term.Period
		phases[math.Mod(math.Round((turns-math.Floor(turns))*resolution), resolution)] = true
	}
	return max(1, len(phases)/2)
}
