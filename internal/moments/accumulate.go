package moments

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/kernel"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// Accumulate returns the sums for each target, which share what concerns x
// alone. It reads the data once, and copies none of it whole. NaN and Inf in
// the data, at any weight, show in [Sums.Overflow].
func Accumulate(team *parallel.Team, data *Data, p linalg.Precision) []*Sums {
	d, targets := data.X.Cols, data.Y.Cols
	table := shifted{data, data.roughMeans()}
	gram := linalg.Gram(team, &table, p, linalg.Extended)

	// The products with the column of ones say how far off the rough means were.
	ones := d + targets
	weight, rounding := gram.At(ones, ones), gram.Diagonal()
	means := linalg.NewVector(ones, linalg.Extended)
	for j := range ones {
		means.Set(j, gram.At(j, ones).Div(weight))
		rounding[j] *= p.Epsilon()
	}
	if p == linalg.Extended {
		clear(rounding) // Sums.Error counts it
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
			Rounding: append(rounding[:d:d], rounding[d+t]), IsFaint: make([]bool, d+1),
		}
		for j := range d {
			s.XY.Set(j, gram.At(j, d+t))
		}
		if t == 0 {
			data.markFaint(w, &data.X, 0, s.IsFaint[:d], func(j int) float64 { return s.Squares(j, false) })
		} else {
			copy(s.IsFaint, all[0].IsFaint[:d])
		}
		data.markFaint(w, &data.Y, t, s.IsFaint[d:], func(int) float64 { return s.Squares(d, false) })
		all[t] = s
	}
	return all
}

// markFaint tells columns of tiny values from columns of zeros, which have the
// same sums. faint stands for the columns of v from first on.
func (d *Data) markFaint(w *parallel.Worker, v *linalg.View, first int, faint []bool, squares func(j int) float64) {
	var suspects []int
	for j := range faint {
		if squares(j) < Faint {
			suspects = append(suspects, j)
		}
	}
	if suspects == nil {
		return
	}
	v.EachRow(w, 0, v.Rows, func(i int, row []float64) {
		for _, j := range suspects {
			faint[j] = faint[j] || row[first+j] != 0 && d.WeightOf(i) > 0
		}
	})
}

// roughMeans estimates the means of x and y from a few rows. Taking them off
// first keeps offsets out of the products. A constant column gets its value exactly.
func (d *Data) roughMeans() []float64 {
	const sample = 32
	width := d.X.Cols + d.Y.Cols
	values := make([]float64, 2*width+2*kernel.Width)
	row, means := values[:width], values[width:] // with zeros for the ones and the padding
	read := func(dst []float64, i int) {
		d.X.Read(dst, width, i, i+1, 0, d.X.Cols)
		d.Y.Read(dst[d.X.Cols:], width, i, i+1, 0, d.Y.Cols)
	}
	read(means, d.Heaviest)
	total := d.WeightOf(d.Heaviest)
	for i, step := 0, max(1, d.X.Rows/sample)|1; i < d.X.Rows; i += step {
		if weight := d.WeightOf(i); weight > 0 {
			read(row, i)
			total += weight
			kernel.Axpy(row, -1, means)
			kernel.Axpy(means[:width], weight/total, row)
		}
	}
	return slices.Clip(means)
}

// shifted is the columns of W^½([X Y 1] − shift) as a [linalg.Operand].
type shifted struct {
	*Data
	shift []float64
}

func (s *shifted) Dims() (count, length int) { return s.X.Cols + s.Y.Cols + 1, s.X.Rows }

func (s *shifted) Pack(w *parallel.Worker, dst linalg.Panels, first, from int) {
	to, last, d := from+dst.Depth, first+dst.Count, s.X.Cols
	s.X.Announce(w, to, to+dst.Depth, first, min(last, d))
	roots := linalg.NoScale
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
	if first += whole; first == last {
		return
	}

	// The last few columns of X share their panels with Y and the ones.
	rest := linalg.ScratchMatrix(w, dst.Depth, linalg.RoundUp(last-first), linalg.Float64)
	values, ones := rest.Data.Hi, d+s.Y.Cols
	if first < d {
		s.X.Read(values, rest.Stride, from, to, first, min(last, d))
	}
	if j0, j1 := max(first, d), min(last, ones); j0 < j1 {
		s.Y.Read(values[j0-first:], rest.Stride, from, to, j0-d, j1-d)
	}
	for i := ones - first; last > ones && i < len(values); i += rest.Stride {
		values[i] = 1
	}
	dst.Fill(whole, rest, s.shift[first:], roots)
}

// Residuals returns rᵀWr and sets cross to XᵀWr, for r = y − X·slope, in
// double-double. If centered, both are about the means, and r's is also returned.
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
