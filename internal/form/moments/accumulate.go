package moments

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Accumulate returns the sums for each target, which share what concerns x
// alone. It reads the data once, and copies none of it whole. NaN and Inf in
// the data, at any weight, show in [Sums.Overflow].
func Accumulate(team *parallel.Team, data *Data, p linalg.Precision) []*Sums {
	d, targets := data.X.Cols, data.Y.Cols
	table := shifted{data, data.roughMeans(p)}
	gram, rounding := table.gram(team, p)

	// The products with the column of ones say how far off the rough means were.
	ones := d + targets
	weight := gram.At(ones, ones)
	means := linalg.NewVector(ones, linalg.Extended)
	for j := range ones {
		means.Set(j, gram.At(j, ones).Div(weight))
	}
	centered := gram.Block(0, ones, 0, ones)
	centered.AddOuterOn(team, weight.Neg(), means)
	means.Add(linalg.Floats(table.shift))

	w := parallel.Borrow()
	defer w.Return()
	all := make([]*Sums, targets)
	for t := range all {
		s := &Sums{
			Count: Count{data.N, weight, data.LogWeight},
			XMean: means.Slice(0, d), YMean: means.At(d + t),
			XX: gram.Block(0, d, 0, d), XY: linalg.NewVector(d, linalg.Extended), YY: gram.At(d+t, d+t),
			Rounding: append(rounding[:d:d], rounding[d+t]), HasTiny: make([]bool, d+1),
		}
		for j := range d {
			s.XY.Set(j, gram.At(j, d+t))
		}
		if t == 0 {
			data.markTiny(w, &data.X, 0, s.HasTiny[:d], func(j int) float64 { return s.Squares(j, false) })
		} else {
			copy(s.HasTiny, all[0].HasTiny[:d])
		}
		data.markTiny(w, &data.Y, t, s.HasTiny[d:], func(int) float64 { return s.Squares(d, false) })
		all[t] = s
	}
	return all
}

// markTiny tells columns of tiny values from columns of zeros, which have the
// same sums. tiny stands for the columns of v from first on.
func (d *Data) markTiny(w *parallel.Worker, v *linalg.View, first int, tiny []bool, squares func(j int) float64) {
	var suspects []int
	for j := range tiny {
		if squares(j) < Tiny && (v.IsScaled == nil || !v.IsScaled(first+j)) {
			suspects = append(suspects, j)
		}
	}
	if suspects == nil {
		return
	}
	v.EachRow(w, 0, v.Rows, func(i int, row []float64) {
		for _, j := range suspects {
			tiny[j] = tiny[j] || row[first+j] != 0 && d.WeightOf(i) > 0
		}
	})
}

// roughMeans estimates the means of x and y from a few rows. Taking them off
// first keeps offsets out of the products. A constant column gets its value exactly.
func (d *Data) roughMeans(p linalg.Precision) []float64 {
	const sample = 32
	width := d.X.Cols + d.Y.Cols
	values := make([]float64, 3*width)
	row, means, gaps := values[:width], values[width:2*width], values[2*width:]
	d.readRow(means, d.Heaviest)
	total := d.WeightOf(d.Heaviest)
	for i, step := 0, max(1, d.X.Rows/sample)|1; i < d.X.Rows; i += step {
		if weight := d.WeightOf(i); weight > 0 {
			d.readRow(row, i)
			total += weight
			kernel.Axpy(row, -1, means)
			kernel.Axpy(means, weight/total, row)
			for j, gap := range row {
				gaps[j] += math.Abs(gap) * weight * (1 - weight/total)
			}
		}
	}
	if p == linalg.Float64 && d.X.Rows >= repeatSample {
		for j, gap := range gaps {
			means[j] = shorten(means[j], gap/total)
		}
	}
	return means
}

// shorten drops the bits of a mean that are small beside the spread about it, so
// that dummies and counts still have exact products once it is taken off.
func shorten(mean, spread float64) float64 {
	if !(spread > 0x1p-52*math.Abs(mean)) {
		return mean
	}
	_, exponent := math.Frexp(spread)
	return math.Ldexp(math.Round(math.Ldexp(mean, 3-exponent)), exponent-3)
}

// shifted is the columns of W^½([X Y 1] − shift) as a [linalg.Operand].
type shifted struct {
	*Data
	shift []float64
}

// gram returns the products of the columns, and the estimated error of each sum of squares.
func (s *shifted) gram(team *parallel.Team, p linalg.Precision) (gram linalg.Matrix, rounding []float64) {
	if p == linalg.Float64 && s.suitsCubics() {
		sums := s.sumCubics(team)
		gram = sums.gram(team)
		return gram, sums.magnify(gram, s.rounding(gram, cubicBias, cubicError))
	}
	if gram = linalg.Gram(team, s, p, linalg.Extended); p == linalg.Extended {
		return gram, make([]float64, gram.Rows) // Sums.Error counts it
	}
	return gram, s.rounding(gram, linalg.GramBias(s.Dims()), p.Epsilon())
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
