package moments

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// OutOfRange returns the first column of a row, or len(x) for y, whose value is
// NaN or too large to be added at the given weight. Otherwise it returns −1.
func OutOfRange(x []float64, y, weight float64) int {
	limit := 1e135 / math.Sqrt(max(1, weight)) // 1e20 such rows stay under Largest
	for j, v := range x {
		if !(math.Abs(v) <= limit) {
			return j
		}
	}
	if !(math.Abs(y) <= limit) {
		return len(x)
	}
	return -1
}

// Add adds a row that is in range, at a positive weight.
func (s *Sums) Add(w *parallel.Worker, x []float64, y, weight float64) {
	row := Count{N: 1, Weight: dd.Of(weight)}
	if weight != 1 {
		row.LogWeight = studentt.Log(weight)
	}
	s.addCopies(w, row, x, y)
}

// AddAggregate adds count > 0 rows of weight 1 at x, whose y have the given mean
// and sum of squares about it. All must be in range.
func (s *Sums) AddAggregate(w *parallel.Worker, x []float64, count, mean, squares float64) {
	s.addCopies(w, Count{N: count, Weight: dd.Of(count)}, x, mean)
	if squares == 0 {
		return
	}
	s.YY = s.YY.Add(dd.Of(squares))
	s.HasTiny[len(x)] = s.HasTiny[len(x)] || squares < Tiny
	if s.Plateaus != nil {
		s.Plateaus[len(x)] = Plateau{Value: mean}.beside(s.Count)
	}
}

// addCopies adds rows that are all alike.
func (s *Sums) addCopies(w *parallel.Worker, rows Count, x []float64, y float64) {
	tiny := math.Sqrt(Tiny)
	if rows.Weight.Hi != 1 {
		tiny /= math.Sqrt(rows.Weight.Hi)
	}
	for j, v := range x {
		if math.Abs(v) < tiny && v != 0 {
			s.HasTiny[j] = true
		}
	}
	if math.Abs(y) < tiny && y != 0 {
		s.HasTiny[len(x)] = true
	}
	s.addToPlateaus(x, y)
	s.join(w, rows, linalg.Floats(x), dd.Of(y))
}

// Merge adds the rows of t, which may be s itself. It reports whether the
// result is in range, and otherwise changes nothing.
func (s *Sums) Merge(t *Sums) bool {
	for j := range s.Rounding {
		if !(s.Squares(j, false)+t.Squares(j, false) <= Largest && s.Weight.Hi+t.Weight.Hi+s.N+t.N <= Largest) {
			return false
		}
	}
	if t.N == 0 {
		return true
	}
	s.mergePlateaus(t)
	for i := range s.XX.Rows {
		s.XX.Upper(i).Add(t.XX.Upper(i))
	}
	s.XY.Add(t.XY)
	s.YY = s.YY.Add(t.YY)
	for j := range s.Rounding {
		s.Rounding[j] += t.Rounding[j]
		s.HasTiny[j] = s.HasTiny[j] || t.HasTiny[j]
	}
	w := parallel.Borrow()
	defer w.Return()
	s.join(w, t.Count, t.XMean, t.YMean)
	return true
}

// join moves the means towards those of some more rows, and adds the products
// that come of the gap between the two.
func (s *Sums) join(w *parallel.Worker, more Count, xMean linalg.Vector, yMean dd.Float) {
	defer w.Release(w.Mark())
	xGap, yGap := linalg.RawVector(w, s.Features(), linalg.Extended), yMean.Sub(s.YMean)
	xGap.Copy(xMean)
	xGap.Sub(s.XMean)
	total := s.Weight.Add(more.Weight)
	share := more.Weight.Div(total)
	weight := s.Weight.Mul(share)
	// Start from the heavier mean: the lighter may be so far off that the gap
	// holds no digit of the other.
	if more.Weight.Hi > s.Weight.Hi {
		share = s.Weight.Div(total).Neg()
		s.XMean.Copy(xMean)
		s.YMean = yMean
	}

	s.XX.AddOuter(w, weight, xGap)
	s.XY.AddScaled(weight.Mul(yGap), xGap)
	s.YY = s.YY.Add(weight.Mul(yGap).Mul(yGap))
	s.XMean.AddScaled(share, xGap)
	s.YMean = s.YMean.Add(share.Mul(yGap))
	s.Count = Count{s.N + more.N, total, s.LogWeight + more.LogWeight}
}

// forgotten is the count below which rows are dropped, before their sums underflow.
const forgotten = 1e-100

// Decay raises the likelihood of the rows to the power gamma.
func (s *Sums) Decay(gamma float64) {
	s.keepPlateaus()
	if s.N*gamma < forgotten || s.Weight.Hi*gamma < 1/Largest {
		gamma = 0
		s.XMean.Clear()
		s.YMean = dd.Float{}
		clear(s.HasTiny)
	}
	s.Count = Count{s.N * gamma, s.Weight.Scale(gamma), s.LogWeight * gamma}
	s.XX.ScaleSymmetric(dd.Of(gamma))
	s.XY.Scale(dd.Of(gamma))
	s.YY = s.YY.Scale(gamma)
	for j := range s.Rounding {
		s.Rounding[j] *= gamma
		s.Plateaus[j].N *= gamma
		s.Plateaus[j].Weight *= gamma
	}
	if gamma > 0 {
		s.dropUnderflow()
	}
}
