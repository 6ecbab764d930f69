package nested

import (
	"math"

	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An input has the root [Wₗxₗ for each level, W·v], where v is its entries at the other
// columns, less what its levels bring. These methods make a [Factorization] the covariance of the slopes.

// RootLen returns the length of a root.
func (f *Factorization) RootLen() int { return len(f.Blocks) + len(f.Rest) }

// bring overwrites x, the entries of level l, with their root, and takes Bₗᵀ(Aₗ + Λ)⁻¹x from v.
func (f *Factorization) bring(v, x []float64, l int, spare []float64) {
	f.pivot(l).forward(x)
	copy(spare, x)
	f.pivot(l).backward(spare)
	f.subtract(v, &f.Levels[l], spare)
}

// Root sets dst to the root at a centred input.
func (f *Factorization) Root(w *parallel.Worker, dst, x linalg.Vector) {
	defer w.Release(w.Mark())
	v := linalg.ScratchVector(w, len(f.Rest), linalg.Float64)
	spare := w.Floats(f.Width)
	dst.Clear()
	f.Gather(v, x)
	for l := range f.Levels {
		own, isAny := dst.Hi[l*f.Width:][:f.Width], false
		for a, j := range f.columnsOf(l) {
			own[a] = x.Hi[j]
			isAny = isAny || x.Hi[j] != 0
		}
		if isAny {
			f.bring(v.Hi, own, l, spare)
		}
	}
	f.InvFactor.LowerMulVec(linalg.Floats(dst.Hi[len(f.Blocks):]), v)
}

// SparseStdErr returns the standard error over σn of the fit at an input that is not centred.
func (f *Factorization) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	defer w.Release(w.Mark())
	v := linalg.ScratchVector(w, len(f.Rest), linalg.Float64).Hi
	own := w.Floats(f.Width)
	spare := w.Floats(f.Width)
	v[AtOnes] = 1
	f.PlaceEntries(v, columns, values)
	axpy(v[:len(f.Shift)], -1, f.Shift)
	// A row has one level, or a share of each if it is missing.
	var square float64
	for done := -1; ; {
		level := len(f.Levels)
		for _, j := range columns {
			if at := ^f.Place(int(j)); at >= (done+1)*f.Width {
				level = min(level, at/f.Width)
			}
		}
		if level == len(f.Levels) {
			break
		}
		done = level
		clear(own)
		for k, j := range columns {
			if a := ^f.Place(int(j)) - level*f.Width; a >= 0 && a < f.Width {
				own[a] = values[k]
			}
		}
		f.bring(v, own, level, spare)
		square += dot(own, own)
	}
	// Of many thin columns few are touched, so their rows of the inverse are cheaper than the triangle.
	if f.isMostlyThin() {
		var rest, size float64
		for place, value := range v {
			if value != 0 {
				rest += value * dot(v, f.Inverse.HighRow(place))
				size += math.Abs(value) * f.Scales[place]
			}
		}
		if variance := square + max(0, rest); elimination.KeepsDigits(variance, size) {
			return math.Sqrt(variance)
		}
	}
	root := w.Floats(len(v))
	f.rootOfKept(root, v)
	return math.Sqrt(square + dot(root, root))
}

// isMostlyThin reports whether there are so many thin columns that it pays to skip those an input lacks.
func (f *Factorization) isMostlyThin() bool { return len(f.Rest) > 4*len(f.Shift)+64 }

// rootOfKept sets root to W·v.
func (f *Factorization) rootOfKept(root, v []float64) {
	if !f.isMostlyThin() {
		f.InvFactor.LowerMulVec(linalg.Floats(root), linalg.Floats(v))
		return
	}
	full := len(f.Shift)
	ofFull := f.InvFactor.Block(0, len(v), 0, full)
	ofFull.MulVec(linalg.Floats(root), linalg.Floats(v[:full]))
	entries := f.InvFactor.Data.Hi
	stride := f.InvFactor.Stride
	for place := full; place < len(v); place++ {
		if v[place] == 0 {
			continue
		}
		for i := place; i < len(v); i++ {
			root[i] += entries[i*stride+place] * v[place]
		}
	}
}

// A guard says whether [Factorization.eachLevel] checks its sums for cancellation.
type guard bool

const (
	guarded guard = true
	// The log determinant that a search climbs loses as many digits as these sums do, so a search gains nothing by the check.
	unguarded guard = false
)

// eachLevel gives visit, from any goroutine, a level's block of A⁻¹, and minus its covariances with the full columns.
// Each chunk of levels has a visit of its own, whose sum is called in their order.
func (f *Factorization) eachLevel(team *parallel.Team, g guard, chunk func() (visit func(l int, own []float64, withFull linalg.Matrix), sum func())) {
	k, full := f.Width, len(f.Shift)
	f.eachChunk(team, func(w *parallel.Worker, from, to int) func() {
		// With U = (Aₗ + Λ)⁻¹Bₗ and Σ the Schur complement's inverse, the block is (Aₗ + Λ)⁻¹ + UΣUᵀ.
		u := linalg.ScratchMatrix(w, (to-from)*k, full, linalg.Float64)
		y := linalg.ScratchMatrix(w, (to-from)*k, full, linalg.Float64)
		owns := linalg.ScratchMatrix(w, to-from, k*k, linalg.Float64)
		for l := from; l < to; l++ {
			own, p := owns.HighRow(l-from), f.pivot(l)
			for c := range k {
				for a, v := range p[c*k:][:c+1] {
					axpy(own[a*k:][:c+1], v, p[c*k:])
				}
			}
			for a := range k {
				for b, v := range own[a*k:][:k] {
					axpy(u.HighRow((l-from)*k+a), v, f.cross(&f.Levels[l], b))
				}
			}
		}
		linalg.Multiply(w, y, 1, linalg.Rows{Matrix: u}, linalg.Rows{Matrix: f.Inverse.Block(0, full, 0, full)}, linalg.Full)
		visit, sum := chunk()
		for l := from; l < to; l++ {
			first, own := (l-from)*k, owns.HighRow(l-from)
			ownU := u.Block(first, first+k, 0, full)
			ownY := y.Block(first, first+k, 0, full)
			mark := w.Mark()
			thinU := f.solveThin(w, l)
			f.addThinShare(w, own, l, thinU, ownU, ownY)
			for a := range k {
				for b := range a + 1 {
					own[a*k+b] += dot(ownY.HighRow(a), ownU.HighRow(b))
					own[b*k+a] = own[a*k+b]
				}
			}
			if g == guarded && f.cancels(own, l, thinU, ownU) {
				f.blockByRoots(w, own, l)
			}
			w.Release(mark)
			visit(l, own, ownY)
		}
		return sum
	})
}

// solveThin returns the thin columns of a level's U, one after another.
func (f *Factorization) solveThin(w *parallel.Worker, l int) []float64 {
	k, level := f.Width, &f.Levels[l]
	if len(level.Places) == 0 {
		return nil
	}
	thin := w.Floats(len(level.Thin))
	copy(thin, level.Thin)
	for t := range level.Places {
		f.pivot(l).forward(thin[t*k:][:k])
		f.pivot(l).backward(thin[t*k:][:k])
	}
	return thin
}

// cancels reports whether a variance in own, a level's block, is too far below the terms of UΣUᵀ.
// thin and u are the thin and the full columns of U.
func (f *Factorization) cancels(own []float64, l int, thin []float64, u linalg.Matrix) bool {
	k, scales := f.Width, f.Scales[:u.Cols]
	for a := range k {
		var size float64
		for place, value := range u.HighRow(a) {
			size += math.Abs(value) * scales[place]
		}
		for t, place := range f.Levels[l].Places {
			size += math.Abs(thin[t*k+a]) * f.Scales[place]
		}
		if !elimination.KeepsDigits(own[a*k+a], size) {
			return true
		}
	}
	return false
}

// blockByRoots sets own to a level's block of A⁻¹ from the roots of its columns, whose squares cannot cancel.
func (f *Factorization) blockByRoots(w *parallel.Worker, own []float64, l int) {
	defer w.Release(w.Mark())
	k, n := f.Width, len(f.Rest)
	roots := linalg.ScratchMatrix(w, k, k+n, linalg.Float64)
	v, spare := w.Floats(n), w.Floats(k)
	for a := range k {
		root := roots.HighRow(a)
		root[a] = 1
		clear(v)
		f.bring(v, root[:k], l, spare)
		f.rootOfKept(root[k:], v)
		for b := range a + 1 {
			own[a*k+b] = dot(root, roots.HighRow(b))
			own[b*k+a] = own[a*k+b]
		}
	}
}

// addThinShare completes y, the full columns of UΣ, and adds to own what the thin columns of U bring.
func (f *Factorization) addThinShare(w *parallel.Worker, own []float64, l int, thin []float64, u, y linalg.Matrix) {
	k, level := f.Width, &f.Levels[l]
	if len(level.Places) == 0 {
		return
	}
	defer w.Release(w.Mark())
	product := w.Floats(k)
	for t, place := range level.Places {
		row := f.Inverse.HighRow(int(place))
		for a := range k {
			product[a] = dot(u.HighRow(a), row)
			axpy(y.HighRow(a), thin[t*k+a], row)
		}
		for s, other := range level.Places {
			axpy(product, row[other], thin[s*k:])
		}
		for a, v := range product {
			axpy(own[a*k:][:k], v, thin[t*k:])
		}
	}
}

// Variances returns the diagonal of A⁻¹, all of which it is sure of.
func (f *Factorization) Variances(team *parallel.Team) (v []float64, unsure []int) {
	v = make([]float64, f.Features())
	f.eachLevel(team, guarded, func() (func(int, []float64, linalg.Matrix), func()) {
		return func(l int, own []float64, _ linalg.Matrix) {
			for a, j := range f.columnsOf(l) {
				v[j] = own[a*f.Width+a]
			}
		}, func() {}
	})
	f.KeptVariances(v, &f.ColumnMap)
	return v, nil
}

// Covariances calls visit, from any goroutine, with the block of A⁻¹ of each set of width columns.
// It reports false, and does nothing, unless set l lies within level l for each level.
func (f *Factorization) Covariances(team *parallel.Team, width int, columns []int, visit func(set int, block []float64)) bool {
	for k, j := range columns {
		if f.Place(j) >= 0 || ^f.Place(j)/f.Width != k/width {
			return false
		}
	}
	f.eachLevel(team, guarded, func() (func(int, []float64, linalg.Matrix), func()) {
		block := make([]float64, width*width)
		return func(l int, own []float64, _ linalg.Matrix) {
			if (l+1)*width > len(columns) {
				return
			}
			for a, i := range columns[l*width:][:width] {
				for b, j := range columns[l*width:][:width] {
					block[a*width+b] = own[^f.Place(i)%f.Width*f.Width+^f.Place(j)%f.Width]
				}
			}
			visit(l, block)
		}, func() {}
	})
	return true
}

// Solve returns the product of a vector with the slopes' block of A⁻¹.
func (f *Factorization) Solve(x linalg.Vector) linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	root := linalg.NewVector(f.RootLen(), linalg.Float64)
	others := linalg.NewVector(len(f.Rest), linalg.Float64)
	product := linalg.NewVector(x.Len(), linalg.Extended)
	f.Root(w, root, x)
	f.InvFactor.AddRows(others, 1, root.Slice(len(f.Blocks), root.Len()))
	f.solveLevels(product.Hi, others.Hi, func(own []float64, l int) {
		for a, j := range f.columnsOf(l) {
			own[a] = x.Hi[j]
		}
	})
	return product
}
