package sparse

import (
	"math"

	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// SparseStdErr returns the standard error over σn of the fit at an input that is not centred.
func (f *Schur) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	if square, ok := f.shortSquare(columns, values); ok {
		return math.Sqrt(square)
	}
	defer w.Release(w.Mark())
	v := linalg.ScratchVector(w, f.InvFactor.Rows, linalg.Extended)
	own := 0.0
	v.Hi[f.Others()] = 1
	v.Slice(len(f.Thin), f.Others()).Sub(f.Shift)
	for k, j := range columns {
		if at := f.Place(int(j)); at >= 0 {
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
	f.PlaceEntries(v, columns, values)
	v[f.Others()] = 1
	dense := v[len(f.Thin):f.Others()]
	kernel.Difference(dense, dense, f.Shift.Hi, f.Shift.Lo)
	for k, j := range columns {
		if at := f.Place(int(j)); at < 0 {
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
	first := len(f.Thin)
	n := len(f.Dense) + 1
	size := 0.0
	if n+len(columns) > room {
		return 0, false
	}
	full := v[:n]
	level := -1
	atLevel := 0.0
	for k, j := range columns {
		switch at := f.Place(int(j)); {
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
		places[k] = int32(first + k)
		if k < len(f.Dense) {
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
			size += math.Abs(share*sum) * f.Scales[first+k]
		}
		for k, at := range thin {
			places[n], v[n] = at, -share*sums.Hi[k]
			n++
		}
		square = share * atLevel
	}
	inverse := f.Inverse.Data.Hi
	stride := f.Inverse.Stride
	for k, at := range places[:n] {
		row := inverse[int(at)*stride:]
		earlier := row[at] * v[k] / 2
		for l, other := range places[:k] {
			earlier += row[other] * v[l]
		}
		square = square + 2*earlier*v[k]
		size = size + math.Abs(v[k])*f.Scales[at]
	}
	return square, elimination.KeepsDigits(square, size)
}

// mostEntries is the most entries of v for which reading the inverse can be the faster.
const mostEntries = 192

// quadratic returns ‖W·v‖², given the places where v is not 0. If the places are
// few it reads their entries of the inverse, unless that sum would cancel.
func (f *Schur) quadratic(w *parallel.Worker, v linalg.Vector, places []int32) float64 {
	if len(places) <= min(mostEntries, v.Len()/4) {
		var sum, size float64
		var values [mostEntries]float64
		for k, at := range places {
			row := f.Inverse.Data.Hi[int(at)*f.Inverse.Stride:]
			value := v.Hi[at]
			earlier := row[at] * value / 2
			for l, other := range places[:k] {
				earlier += row[other] * values[l]
			}
			values[k] = value
			sum = sum + 2*earlier*value
			size = size + math.Abs(value)*f.Scales[at]
		}
		if elimination.KeepsDigits(sum, size) {
			return sum
		}
	}
	defer w.Release(w.Mark())
	root := linalg.ScratchVector(w, v.Len(), f.InvFactor.Precision())
	f.InvFactor.LowerMulVec(root, v)
	return kernel.Dot(root.Hi, root.Hi)
}
