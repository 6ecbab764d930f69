package moments

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Residuals returns rᵀWr and sets cross to XᵀWr, for r = y − X·slope, in
// double-double. If centered, both are about the means, and mean is that of r.
func Residuals(team *parallel.Team, data *Data, target int, s *Sums, centered bool, slope, cross linalg.Vector) (square, mean dd.Float) {
	d := data.X.Cols
	if centered {
		mean = s.YMean.Sub(s.XMean.Dot(slope))
	}
	var turns parallel.Turns
	var sum dd.Float
	cross.Clear()
	span, rowFlops := max(16, 1<<17/d), 8*float64(d+16)*linalg.Extended.Cost()
	team.Split(data.X.Rows, span, rowFlops*float64(data.X.Rows), func(w *parallel.Worker, from, to int) {
		var partSum, partSquare dd.Float
		partCross := linalg.ScratchVector(w, d, linalg.Extended)
		defer turns.Take(from/span, func() {
			sum, square = sum.Add(partSum), square.Add(partSquare)
			cross.Add(partCross)
		})
		y := data.Y.Block(w, from, to, target, target+1)
		data.X.EachRow(w, from, to, func(i int, row []float64) {
			if weight := data.WeightOf(i); weight > 0 {
				r := y.At(i-from, 0).Sub(mean).Sub(slope.DotExtended(linalg.Floats(row)))
				weighted := r.Scale(weight)
				partSum, partSquare = partSum.Add(weighted), partSquare.Add(weighted.Mul(r))
				partCross.AddScaled(weighted, linalg.Floats(row))
			}
		})
		w.Tick(rowFlops * float64(to-from))
	})
	if !centered {
		return square, mean
	}
	cross.AddScaled(sum.Neg(), s.XMean)
	drift := sum.Div(s.Weight)
	return square.Sub(sum.Mul(drift)), mean.Add(drift)
}
