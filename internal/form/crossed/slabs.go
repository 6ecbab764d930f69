package crossed

import (
	"iter"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A slab is the leading columns and the target of some rows in a run.
type slab struct {
	*moments.Data
	first int // row
	team  *parallel.Team
}

// slabsOf returns all the rows as one slab, unless their columns are costly. Those are computed once, for a few rows at a time.
func slabsOf(team *parallel.Team, data *moments.Data) iter.Seq[slab] {
	const mostRows = 4096
	return func(yield func(slab) bool) {
		all := *data
		all.X = data.Y // Without leading columns y stands in, as there must be one.
		if data.X.Leading != nil {
			all.X = *data.X.Leading
		}
		if !all.X.IsCostly {
			yield(slab{&all, 0, team})
			return
		}
		n := all.X.Rows
		room, y := linalg.NewMatrix(min(n, mostRows), all.X.Cols, linalg.Float64), targetOf(data)
		for from := 0; from < n && team.Err() == nil; from += mostRows {
			to := min(n, from+mostRows)
			own := team.Part(float64(from)/float64(n), float64(to)/float64(n))
			held := room.Block(0, to-from, 0, room.Cols)
			all.X.Hold(own.Part(0, 0.5), held, from)
			x := held.View()
			x.IsScaled = all.X.IsScaled
			var weights []float64
			if all.Weights != nil {
				weights = all.Weights[from:to]
			}
			part, _ := moments.NewData(x, linalg.ColumnView(y[from:to]), weights)
			if part.N > 0 && !yield(slab{part, from, own.Part(0.5, 1)}) {
				return
			}
		}
	}
}

// targetOf returns a copy of the only target.
func targetOf(data *moments.Data) []float64 {
	y := make([]float64, data.Y.Rows)
	data.Y.Read(y, 1, 0, len(y), 0, 1)
	return y
}
