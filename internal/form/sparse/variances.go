package sparse

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An input x has the root [xₑ/√(Nₑ + Λₑ), W·v], where v is its entries at the
// other columns, less what its levels bring. These methods make a [Schur] the
// covariance of the slopes.

// RootLen returns the length of a root.
func (f *Schur) RootLen() int { return f.Features() + 1 }

// Root sets dst to the root at a centred input.
func (f *Schur) Root(w *parallel.Worker, dst, x linalg.Vector) {
	defer w.Release(w.Mark())
	v := linalg.ScratchVector(w, f.InvFactor.Rows, linalg.Extended)
	for at := range f.Others() {
		v.Set(at, x.At(f.Column(at)))
	}
	for e, j := range f.Levels {
		if x.Hi[j] == 0 { // as most are, and a square root is slow
			dst.Set(e, dd.Of(0))
			continue
		}
		dst.Set(e, x.At(j).Mul(f.invPivots.At(e).Sqrt()))
		f.eliminate(v, e, x.At(j))
	}
	f.InvFactor.LowerMulVec(dst.Slice(len(f.Levels), dst.Len()), v)
}

// SparseStdErr returns the standard error over σn of the fit at an input that is not centred.
func (f *Schur) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	if square, ok := f.shortSquare(columns, values); ok {
		return math.Sqrt(square)
	}
	defer w.Release(w.Mark())
	v, own := linalg.ScratchVector(w, f.InvFactor.Rows, linalg.Extended), 0.0
	v.Hi[f.Others()] = 1
	v.Slice(len(f.Thin), f.Others()).Sub(f.Shift)
	for k, j := range columns {
		if at := int(f.place[j]); at >= 0 {
			v.Set(at, v.At(at).Add(dd.Of(values[k])))
		} else {
			own += values[k] * f.invPivots.Hi[^at] * values[k]
			f.eliminate(v, ^at, dd.Of(values[k]))
		}
	}
	var room [mostEntries + 1]int32
	places := room[:0]
	for at := 0; at < v.Len() && len(places) <= mostEntries; at++ {
		if v.Hi[at] != 0 {
			places = append(places, int32(at))
		}
	}
	return math.Sqrt(own + f.quadratic(w, v, places))
}

// Reduced returns W.
func (f *Schur) Reduced() linalg.Matrix { return f.InvFactor }

// Reduce is SparseStdErr in float64, up to the product with W.
func (f *Schur) Reduce(v []float64, columns []int32, values []float64) (own float64) {
	for k, j := range columns {
		if at := f.place[j]; at >= 0 {
			v[at] = values[k]
		}
	}
	v[f.Others()] = 1
	dense := v[len(f.Thin):f.Others()]
	kernel.Difference(dense, dense, f.Shift.Hi, f.Shift.Lo)
	for k, j := range columns {
		if at := int(f.place[j]); at < 0 {
			own += values[k] * f.invPivots.Hi[^at] * values[k]
			f.eliminate(linalg.Floats(v), ^at, dd.Of(values[k]))
		}
	}
	return own
}

// shortSquare returns the square of SparseStdErr in float64 and on the stack. It
// fails if v has many entries, or if their sum would cancel.
func (f *Schur) shortSquare(columns []int32, values []float64) (square float64, ok bool) {
	const room = 48
	// The full columns come first. A thin one may then be listed twice, which the sum allows.
	var places [room]int32
	var v [room]float64
	first, n, size := len(f.Thin), len(f.Dense)+1, 0.0
	if n+len(columns) > room {
		return 0, false
	}
	full, level, atLevel := v[:n], -1, 0.0
	for k, j := range columns {
		switch at := int(f.place[j]); {
		case at >= first:
			full[at-first] = values[k]
		case at >= 0:
			places[n], v[n] = int32(at), values[k]
			n++
		case level >= 0: // a new input may have two levels
			return 0, false
		default:
			level, atLevel = ^at, values[k]
		}
	}
	for k := range full {
		if places[k] = int32(first + k); k < len(f.Dense) {
			shift := f.Shift.At(k)
			full[k] = full[k] - shift.Hi - shift.Lo
		} else {
			full[k] = 1
		}
	}
	if level >= 0 {
		share := atLevel * f.invPivots.Hi[level]
		thin, sums := f.ByThin.Row(level)
		if n+len(thin) > room {
			return 0, false
		}
		for k, sum := range f.ByFull.Row(level).Hi[:len(full)] {
			full[k] -= share * sum
			size += math.Abs(share*sum) * f.scales[first+k]
		}
		for k, at := range thin {
			places[n], v[n] = at, -share*sums.Hi[k]
			n++
		}
		square = share * atLevel
	}
	inverse, stride := f.inverse.Data.Hi, f.inverse.Stride
	for k, at := range places[:n] {
		row := inverse[int(at)*stride:]
		earlier := row[at] * v[k] / 2
		for l, other := range places[:k] {
			earlier += row[other] * v[l]
		}
		square, size = square+2*earlier*v[k], size+math.Abs(v[k])*f.scales[at]
	}
	return square, size*size <= mostLoss*square
}

// mostLoss is the most by which a sum over the inverse may be smaller than its terms.
const mostLoss = 1e4

// mostEntries is the most entries of v for which reading the inverse can be the faster.
const mostEntries = 192

// quadratic returns ‖W·v‖², given the places where v is not 0. If the places are
// few it reads their entries of the inverse, unless that sum would cancel.
func (f *Schur) quadratic(w *parallel.Worker, v linalg.Vector, places []int32) float64 {
	if len(places) <= min(mostEntries, v.Len()/4) {
		var sum, size float64
		var values [mostEntries]float64
		for k, at := range places {
			row, value := f.inverse.Data.Hi[int(at)*f.inverse.Stride:], v.Hi[at]
			earlier := row[at] * value / 2
			for l, other := range places[:k] {
				earlier += row[other] * values[l]
			}
			values[k] = value
			sum, size = sum+2*earlier*value, size+math.Abs(value)*f.scales[at]
		}
		if size*size <= mostLoss*sum {
			return sum
		}
	}
	defer w.Release(w.Mark())
	root := linalg.ScratchVector(w, v.Len(), f.InvFactor.Precision())
	f.InvFactor.LowerMulVec(root, v)
	return kernel.Dot(root.Hi, root.Hi)
}

// borrowed returns, for each level, the variance that its coefficient has from
// those of the other columns.
func (f *Schur) borrowed(team *parallel.Team) []float64 {
	variances := make([]float64, len(f.Levels))
	team.Split(len(variances), rowsPerTick/4, f.pairFlops(), func(w *parallel.Worker, from, to int) {
		v, places := linalg.ScratchVector(w, f.InvFactor.Rows, f.InvFactor.Precision()), []int32(nil)
		for at := len(f.Thin); at < v.Len(); at++ {
			places = append(places, int32(at))
		}
		for e := from; e < to; e++ {
			f.eliminate(v, e, dd.Of(1))
			columns, _ := f.ByThin.Row(e)
			places = append(places[:len(f.Dense)+1], columns...)
			variances[e] = f.quadratic(w, v, places)
			for _, at := range places {
				v.Set(int(at), dd.Float{})
			}
		}
		w.Tick(f.pairsOf(from, to))
	})
	return variances
}

// Variances returns the diagonal of A⁻¹, no entry of which needs Root.
func (f *Schur) Variances(team *parallel.Team) (v []float64, unsure []int) {
	v = make([]float64, f.Features())
	for e, borrowed := range f.borrowed(team) {
		v[f.Levels[e]] = f.invPivots.Hi[e] + borrowed
	}
	for at := range f.Others() {
		v[f.Column(at)] = f.inverse.At(at, at).Hi
	}
	return v, nil
}

// Draw sets dst to a sample of the slopes about their mean: first of the other
// columns, and then of each level given those.
func (f *Schur) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	normal, others := linalg.ScratchVector(w, f.InvFactor.Rows, linalg.Float64), linalg.ScratchVector(w, f.InvFactor.Rows, dst.Precision())
	normal.FillNormal(rng)
	f.InvFactor.AddRows(others, 1, normal)
	for at := range f.Others() {
		dst.Set(f.Column(at), others.At(at))
	}
	for e, j := range f.Levels {
		dst.Set(j, f.drawLevel(e, others, rng))
	}
}

// Solve returns the product of a vector with the slopes' block of A⁻¹.
func (f *Schur) Solve(x linalg.Vector) linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	root, others, product := linalg.NewVector(f.RootLen(), linalg.Extended), linalg.NewVector(f.InvFactor.Rows, linalg.Extended), linalg.NewVector(x.Len(), linalg.Extended)
	f.Root(w, root, x)
	f.InvFactor.AddRows(others, 1, root.Slice(len(f.Levels), root.Len()))
	for at := range f.Others() {
		product.Set(f.Column(at), others.At(at))
	}
	for e, j := range f.Levels {
		product.Set(j, x.At(j).Sub(f.levelDot(e, others)).Mul(f.invPivots.At(e)))
	}
	return product
}
