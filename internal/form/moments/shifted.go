package moments

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// shifted is the columns of W^½([X Y 1] − shift) as a [linalg.Operand].
type shifted struct {
	*Data
	shift []float64
}

func (s *shifted) Dims() (count, length int) { return s.X.Cols + s.Y.Cols + 1, s.X.Rows }

func (s *shifted) Pack(w *parallel.Worker, dst linalg.Panels, first, from int) {
	to, last, d := from+dst.Depth, first+dst.Count, s.X.Cols
	s.X.Announce(w, to, to+dst.Depth, first, min(last, d))
	ones := linalg.Floats(linalg.NoScale[:dst.Depth])
	roots := ones.Hi
	if s.Weights != nil {
		roots = w.Floats(dst.Depth)
		for i, weight := range s.Weights[from:to] {
			roots[i] = math.Sqrt(weight)
		}
	}
	whole := max(0, min(last, d)-first) &^ (kernel.Width - 1)
	if whole > 0 {
		dst.Fill(0, s.X.Block(w, from, to, first, first+whole), s.shift[first:], roots)
	}

	// The last few columns of X share their panels with Y and the ones.
	next := first + whole
	rest := linalg.ScratchMatrix(w, linalg.RoundUp(last-next), dst.Depth, dst.Precision())
	take := func(v *linalg.View, start int) {
		end := min(last, start+v.Cols)
		if next >= end {
			return
		}
		block := v.Block(w, from, to, next-start, end-start)
		for j := range block.Cols {
			column := rest.Row(next - first - whole)
			block.ReadColumn(column.Hi, j)
			column.AddScaled(dd.Of(-s.shift[next]), ones)
			if s.Weights != nil {
				column.ScaleEach(roots)
			}
			next++
		}
	}
	take(&s.X, 0)
	take(&s.Y, d)
	if next < last {
		copy(rest.Row(next-first-whole).Hi, roots)
	}
	dst.FillRows(whole, rest)
}
