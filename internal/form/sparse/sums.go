package sparse

import (
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// AccumulateDense is [moments.Accumulate], at the cost of the non-zeros if the rows are sparse.
func AccumulateDense(team *parallel.Team, data *moments.Data, p linalg.Precision) []*moments.Sums {
	if data.X.Sparse == nil {
		return moments.Accumulate(team, data, p)
	}
	layout := LayoutOf(&data.X, nil)
	all := make([]*moments.Sums, data.Y.Cols)
	for target := range all {
		all[target] = Accumulate(team, data, target, layout, true, linalg.Vector{}, p).DenseSums(team, linalg.Vector{})
		all[target].XX = all[0].XX
	}
	return all
}

// Moments returns the mean of column j, or of y if j is D, and its sum of
// squares, which is about that mean if centered.
func (b *Sums) Moments(j int, centered bool) (mean dd.Float, squares float64) {
	var shift, sum, square dd.Float
	ones := b.Others()
	switch at := b.placeOf(j); {
	case at < 0:
		sum = b.ByFull.At(^at, len(b.Dense))
		square = b.Squares.At(^at)
	case at >= len(b.Thin):
		shift = b.Shift.At(at - len(b.Thin))
		fallthrough
	default:
		sum = b.Rest.At(min(at, ones), max(at, ones))
		square = b.Rest.At(at, at)
	}
	gap := sum.Div(b.Weight)
	mean = shift.Add(gap)
	square = square.Sub(sum.Mul(gap))
	if !centered {
		square = square.Add(mean.Mul(b.Weight).Mul(mean))
	}
	return mean, square.Hi
}

// placeOf is Place, with y as column D.
func (l *Layout) placeOf(j int) int {
	if j == l.Features() {
		return l.Others() + 1
	}
	return l.Place(j)
}

// DenseSums returns the sums as D×D ones, given the prior mean that was taken off y.
func (b *Sums) DenseSums(team *parallel.Team, priorMean linalg.Vector) *moments.Sums {
	d := b.Features()
	gram := linalg.NewMatrix(d+1, d+1, linalg.Extended)
	totals := linalg.NewVector(d+1, linalg.Extended)
	b.EachProduct(func(i, j int, v dd.Float) {
		i, j = min(i, j), max(i, j)
		if j <= d {
			gram.Set(i, j, v)
		} else if i <= d {
			totals.Set(i, v)
		}
	})
	before := gram.Diagonal()
	totals.Scale(b.Weight.Inv())
	gram.AddOuterOn(team, b.Weight.Neg(), totals)

	s := &moments.Sums{
		Count: b.Count, XMean: linalg.NewVector(d, linalg.Extended), XX: gram.Block(0, d, 0, d), XY: gram.Column(d).Slice(0, d), YY: gram.At(d, d),
		Rounding: make([]float64, d+1), HasTiny: slices.Clone(b.HasTiny),
	}
	s.YMean, _ = b.Moments(d, true)
	const harmlessLoss = 1e4
	for j := range d + 1 {
		if at := b.placeOf(j); at >= 0 {
			s.Rounding[j] = b.Rounding[at]
		}
		if before[j] > harmlessLoss*gram.At(j, j).Hi { // heavy weights or an unshifted offset cost the centring digits
			s.Rounding[j] += linalg.Extended.Epsilon() * before[j]
		}
		if j < d {
			mean, _ := b.Moments(j, true)
			s.XMean.Set(j, mean)
		}
	}
	if priorMean.Len() > 0 {
		w := parallel.Borrow()
		defer w.Return()
		back := priorMean.Clone(linalg.Extended)
		back.Scale(dd.Of(-1))
		s.YY = s.Cross(w, s.XY, true, back)
		s.YMean = s.YMean.Add(s.XMean.Dot(priorMean))
	}
	return s
}

// EachProduct visits each stored product once. y is column D, and the ones are D + 1.
func (b *Sums) EachProduct(visit func(i, j int, v dd.Float)) {
	column := func(place int) int {
		if place < b.Others() {
			return b.Column(place)
		}
		return b.Features() + 1 - (place - b.Others())
	}
	for at := range b.Rest.Rows {
		for i, other := column(at), at; other < b.Rest.Rows; other++ {
			visit(i, column(other), b.Rest.At(at, other))
		}
	}
	for e, j := range b.Levels {
		visit(j, j, b.Squares.At(e))
		columns, values := b.ByThin.Row(e)
		for k, at := range columns {
			visit(j, column(int(at)), values.At(k))
		}
		for k := range b.ByFull.Cols {
			visit(j, column(len(b.Thin)+k), b.ByFull.At(e, k))
		}
	}
}
