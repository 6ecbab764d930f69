package record

import (
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Levels is the sums of sparse rows, with the columns that share no row apart.
type Levels struct {
	Count    Count     `json:"count"`
	Levels   []int     `json:"levels,omitempty"`
	Thin     []int     `json:"thin,omitempty"`
	Dense    []int     `json:"dense,omitempty"`
	Shift    Numbers   `json:"shift"`
	Rest     Numbers   `json:"rest"`
	Squares  Numbers   `json:"squares"`
	Start    []int     `json:"start"`
	Places   []int     `json:"places,omitempty"`
	ByThin   Numbers   `json:"byThin"`
	ByFull   Numbers   `json:"byFull"`
	Rounding []float64 `json:"rounding"`
	Faint    []bool    `json:"faint"`
}

func ofLevels(b *sparse.Sums) *Levels {
	r := &Levels{
		Count: OfCount(b.Count), Levels: b.Levels, Thin: b.Thin, Dense: b.Dense, Shift: OfVector(b.Shift), Rest: OfMatrix(b.Rest, Upper),
		Squares: OfVector(b.Squares), Start: b.ByThin.Start, Places: make([]int, len(b.ByThin.Columns)), ByThin: OfVector(b.ByThin.Values),
		ByFull: OfMatrix(b.ByFull, Whole), Rounding: Floats(nil, b.Rounding), Faint: b.HasTiny,
	}
	for k, place := range b.ByThin.Columns {
		r.Places[k] = int(place)
	}
	return r
}

func (l *Loader) eliminated(sol *form.Solution, saved *Posterior) {
	r := saved.Levels
	layout, isLayout := sparse.NewLayout(r.Levels, r.Thin, r.Dense)
	levels := len(r.Levels)
	full := len(r.Dense) + 2
	size := layout.Others() + 2
	l.Require(isLayout && layout.Features() == sol.Slope.Len() && len(r.Faint) == layout.Features()+1 && !sol.Prior.IsDense(), "levels")
	l.Require(len(r.Start) == levels+1 && r.Start[0] == 0 && slices.IsSorted(r.Start) && r.Start[levels] == len(r.Places), "start")
	b := &sparse.Sums{
		Layout: layout, Count: l.Count(r.Count), Shift: l.Vector("shift", r.Shift, full, linalg.Extended),
		Rest: l.Matrix("rest", r.Rest, size, size, Upper, linalg.Extended), Squares: l.Vector("squares", r.Squares, levels, linalg.Extended),
		ByThin:   linalg.SparseRows{Start: r.Start, Values: l.Vector("byThin", r.ByThin, len(r.Places), linalg.Extended)},
		ByFull:   l.Matrix("byFull", r.ByFull, levels, full, Whole, linalg.Extended),
		Rounding: l.Sizes("rounding", r.Rounding, size), HasTiny: r.Faint,
	}
	for _, place := range r.Places {
		l.Require(place >= 0 && place < len(r.Thin), "places")
		b.ByThin.Columns = append(b.ByThin.Columns, int32(place))
	}
	invFactor := l.Matrix("factor", saved.Factor, size-1, size-1, Lower, saved.Factor.Precision())
	if l.Require(b.N > 0, "count") {
		factor := form.NewEliminated(parallel.NewTeam(0, nil), b, sol.Model.Model, invFactor)
		sol.Count = b.Count
		sol.Form = factor
		sol.Center = factor.Center()
	}
}
