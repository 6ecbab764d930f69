package nested

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/parallel"
)

// A Split is running sums as a filter holds them: the posterior of some places, and that of every other column given those.
type Split struct {
	// Schur is the precision of the kept places, with their prior. Its first row and column are the side of y.
	Schur *mat.Dense

	from       *Running
	kept       []int
	index      []int        // of each other place among those
	covariance mat.SymDense // of the other places, given the kept ones
	regression mat.Dense    // of the other places on the kept ones
}

// Split keeps some rising places, which are all the full ones and not all the thin ones. It returns nil if the sums have too few digits.
func (f *Running) Split(kept []int) *Split {
	n := len(f.Rest)
	s := &Split{from: f, kept: kept, index: slices.Repeat([]int{-1}, n)}
	order := slices.Clone(kept)
	for place := range n {
		if _, ok := slices.BinarySearch(kept, place); !ok {
			s.index[place] = len(order) - len(kept)
			order = append(order, place)
		}
	}
	root := mat.NewDense(n, n, nil) // Rᵀ and the side of y, with the kept places first
	for place := AtOnes; place < n; place++ {
		for k, other := range order {
			if other >= place {
				root.Set(k, place, f.Factor[place][other-place])
			}
		}
		root.Set(AtY, place, f.sides(place)[0])
	}
	var precision mat.SymDense
	var factor mat.Cholesky
	precision.SymOuterK(1, root)
	if !factor.Factorize(precision.SliceSym(len(kept), n)) {
		return nil
	}
	all := mat.DenseCopyOf(&precision)
	between := all.Slice(len(kept), n, 0, len(kept))
	// These report only a large condition number, and the columns' unequal scales make one.
	_ = factor.InverseTo(&s.covariance)
	_ = factor.SolveTo(&s.regression, between)
	s.Schur = new(mat.Dense)
	s.Schur.Mul(between.T(), &s.regression)
	s.Schur.Sub(all.Slice(0, len(kept), 0, len(kept)), s.Schur)
	return s
}

// Given sets the covariance of some columns that were not kept given the kept places, and their regression on those,
// both row after row. The columns are given as for [Sums.AddProduct].
func (s *Split) Given(w *parallel.Worker, columns []int, covariance, regression []float64) {
	defer w.Release(w.Mark())
	f, n := s.from, len(columns)
	// Each column is a mix of the places, and of the normals behind its level.
	mixes, roots, others := make([][]float64, n), make([][]float64, n), make([][]int, n)
	for a, at := range columns {
		r := Row{Level: -1, Joined: zeros(w, f.Width+len(f.Rest))}
		if at < 0 {
			r.Level = ^at / f.Width
			r.Joined[^at%f.Width] = 1
		} else {
			r.Joined[f.Width+at] = 1
		}
		mixes[a], _, roots[a] = f.reduce(w, &r)
		own := regression[a*len(s.kept):][:len(s.kept)]
		for k, place := range s.kept {
			own[k] = -mixes[a][place]
		}
		for place, v := range mixes[a] {
			if v != 0 && s.index[place] >= 0 {
				others[a] = append(others[a], place)
				axpy(own, v, s.regression.RawRowView(s.index[place]))
			}
		}
		for b := range a + 1 {
			var sum float64
			if at < 0 && columns[b] < 0 && ^at/f.Width == ^columns[b]/f.Width {
				sum = dot(roots[a], roots[b])
			}
			for _, i := range others[a] {
				for _, j := range others[b] {
					sum += mixes[a][i] * mixes[b][j] * s.covariance.At(s.index[i], s.index[j])
				}
			}
			covariance[a*n+b], covariance[b*n+a] = sum, sum
		}
	}
}

// Joins returns a way to visit the products of a column with those of other levels, among the columns that were not kept.
func (s *Split) Joins() func(at int, visit func(other int, product float64)) {
	type join struct {
		other   int
		product float64
	}
	f, joins := s.from, map[int][]join{}
	add := func(i, j int, product float64) {
		if product != 0 {
			joins[i] = append(joins[i], join{j, product})
			joins[j] = append(joins[j], join{i, product})
		}
	}
	for place, row := range f.Rest {
		for other, product := range row[:place] {
			if s.index[place] >= 0 && s.index[other] >= 0 {
				add(place, other, product)
			}
		}
	}
	for l, level := range f.Levels {
		for k, product := range level.Thin {
			if place := int(level.Places[k/f.Width]); s.index[place] >= 0 {
				add(place, ^(l*f.Width + k%f.Width), product)
			}
		}
	}
	return func(at int, visit func(other int, product float64)) {
		for _, j := range joins[at] {
			visit(j.other, j.product)
		}
	}
}

// Moments are the weighted sums of a column and of its squares, less any shift.
type Moments struct {
	Sum     float64 `json:"sum"`
	Squares float64 `json:"squares"`
}

// MomentsAt returns those of a column, which is given as for [Sums.AddProduct].
func (s *Sums) MomentsAt(at int) Moments {
	if at >= 0 {
		return Moments{s.Rest[max(at, AtOnes)][min(at, AtOnes)], max(0, s.Rest[at][at])}
	}
	level, a := &s.Levels[^at/s.Width], ^at%s.Width
	return Moments{s.cross(level, a)[AtOnes], max(0, level.Products[a*(s.Width+len(s.Shift))+a])}
}
