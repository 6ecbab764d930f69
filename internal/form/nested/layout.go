package nested

import (
	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// A Layout says where each column of x lies. The first Dense are the dense ones.
type Layout struct {
	Dense  int
	Thin   []int
	Blocks []int // the columns of each level, one level after another

	// The blocks are eliminated. The dense columns have the places from AtDense on, and the thin ones follow.
	elimination.ColumnMap
}

// NewLayout makes thin columns of those that are neither dense nor in a block. It
// returns nil unless those name each column at most once.
func NewLayout(columns, dense int, blocks []int) *Layout {
	m, ok := elimination.NewColumnMap(columns, blocks, AtDense)
	if !ok {
		return nil
	}
	for j := range columns {
		isKept := m.Keep(j)
		if j < dense && !isKept {
			return nil
		}
	}
	return &Layout{Dense: dense, Thin: m.Kept()[dense:], Blocks: blocks, ColumnMap: m}
}

// Places counts y, the ones, and the dense and thin columns.
func (l *Layout) Places() int { return AtDense + l.Dense + len(l.Thin) }

// Moments returns the mean of column j, or of y if j is D, and its sum of squares about that.
func (l *Layout) Moments(s *Sums, j int) (mean dd.Float, squares float64) {
	place := AtY
	if j < l.Features() {
		place = l.Place(j)
	}
	var shift, sum float64
	if place < 0 {
		level := &s.Levels[^place/s.Width]
		a := ^place % s.Width
		sum = s.cross(level, a)[AtOnes]
		squares = level.Products[a*(s.Width+len(s.Shift))+a]
	} else {
		sum = s.Rest[max(place, AtOnes)][min(place, AtOnes)]
		squares = s.Rest[place][place]
		if place < len(s.Shift) {
			shift = s.Shift[place]
		}
	}
	gap := sum / s.Weight.Hi
	return dd.Sum(shift, gap), max(0, squares-sum*gap)
}

// DenseSums returns the sums as D×D ones.
func (l *Layout) DenseSums(s *Sums) *moments.Sums {
	d := l.Features()
	gram := linalg.NewMatrix(d+1, d+1, linalg.Extended)
	totals := linalg.NewVector(d+1, linalg.Extended)
	s.EachProduct(func(a, b int, v float64) {
		i := min(l.ColumnAt(a), l.ColumnAt(b))
		j := max(l.ColumnAt(a), l.ColumnAt(b))
		if j <= d {
			gram.Set(i, j, dd.Of(v))
		} else if i <= d {
			totals.Hi[i] = v
		}
	})
	sums := moments.New(d)
	for j := range d + 1 {
		sums.Rounding[j] = Rounding * gram.At(j, j).Hi
		gram.Upper(j).AddScaled(totals.At(j).Div(s.Weight).Neg(), totals.Slice(j, d+1))
		mean, _ := l.Moments(s, j)
		if j < d {
			sums.XMean.Set(j, mean)
		} else {
			sums.YMean = mean
		}
	}
	sums.Count = s.Count
	sums.XX = gram.Block(0, d, 0, d)
	sums.XY = gram.Column(d).Slice(0, d)
	sums.YY = gram.At(d, d)
	return sums
}
