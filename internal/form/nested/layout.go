package nested

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// A Layout says where each column of x lies. The first Dense are the dense ones.
type Layout struct {
	Dense  int
	Thin   []int
	Blocks []int // the columns of each level, one level after another

	place []int32 // for each column, as [Layout.Place] returns it
}

// NewLayout makes thin columns of those that are neither dense nor in a block. It
// returns nil unless those name each column at most once.
func NewLayout(columns, dense int, blocks []int) *Layout {
	l := &Layout{Dense: dense, Blocks: blocks, place: make([]int32, columns)}
	for k, j := range blocks {
		if j < dense || j >= columns || l.place[j] != 0 {
			return nil
		}
		l.place[j] = ^int32(k)
	}
	for j, place := range l.place {
		if j < dense {
			l.place[j] = int32(AtDense + j)
		} else if place == 0 {
			l.place[j], l.Thin = int32(l.Places()), append(l.Thin, j)
		}
	}
	return l
}

// Features returns D.
func (l *Layout) Features() int { return len(l.place) }

// Places counts y, the ones, and the dense and thin columns.
func (l *Layout) Places() int { return AtDense + l.Dense + len(l.Thin) }

// Column returns the column at a place from AtDense on.
func (l *Layout) Column(place int) int {
	if place < AtDense+l.Dense {
		return place - AtDense
	}
	return l.Thin[place-AtDense-l.Dense]
}

// Place returns the place of a column, or the complement of its index in Blocks.
func (l *Layout) Place(j int) int { return int(l.place[j]) }

// Moments returns the mean of column j, or of y if j is D, and its sum of squares about that.
func (l *Layout) Moments(s *Sums, j int) (mean dd.Float, squares float64) {
	place, shift, sum := AtY, 0.0, 0.0
	if j < len(l.place) {
		place = int(l.place[j])
	}
	if place < 0 {
		level, a := &s.Levels[^place/s.Width], ^place%s.Width
		sum, squares = s.cross(level, a)[AtOnes], level.Products[a*(s.Width+len(s.Shift))+a]
	} else if sum, squares = s.Rest[max(place, AtOnes)][min(place, AtOnes)], s.Rest[place][place]; place < len(s.Shift) {
		shift = s.Shift[place]
	}
	gap := sum / s.Weight.Hi
	return dd.Sum(shift, gap), max(0, squares-sum*gap)
}

// DenseSums returns the sums as D×D ones.
func (l *Layout) DenseSums(s *Sums) *moments.Sums {
	d := l.Features()
	gram, totals := linalg.NewMatrix(d+1, d+1, linalg.Extended), linalg.NewVector(d+1, linalg.Extended)
	s.EachProduct(func(a, b int, v float64) {
		if i, j := min(l.ColumnAt(a), l.ColumnAt(b)), max(l.ColumnAt(a), l.ColumnAt(b)); j <= d {
			gram.Set(i, j, dd.Of(v))
		} else if i <= d {
			totals.Hi[i] = v
		}
	})
	sums := moments.New(d)
	for j := range d + 1 {
		sums.Rounding[j] = Rounding * gram.At(j, j).Hi
		gram.Upper(j).AddScaled(totals.At(j).Div(s.Weight).Neg(), totals.Slice(j, d+1))
		if mean, _ := l.Moments(s, j); j < d {
			sums.XMean.Set(j, mean)
		} else {
			sums.YMean = mean
		}
	}
	sums.Count, sums.XX, sums.XY, sums.YY = s.Count, gram.Block(0, d, 0, d), gram.Column(d).Slice(0, d), gram.At(d, d)
	return sums
}
