package nested

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Rounding is the relative error that is taken for each sum of squares.
const Rounding = 1e-15

// Penalties are the diagonal of Λ.
type Penalties struct {
	Places []float64 // 0 for y, the ones and a flat column
	Block  []float64 // of each level's columns
}

// rowsPerChunk is about how many columns of levels go into one product.
const rowsPerChunk = 512

// eachChunk shares out the levels. sum, which do returns, is called in their order.
func (s *Sums) eachChunk(team *parallel.Team, do func(w *parallel.Worker, from, to int) (sum func())) {
	var turns parallel.Turns
	size := 1 + rowsPerChunk/max(1, s.Width)
	full := float64(len(s.Shift))
	flops := float64(len(s.Levels)*s.Width) * (2*full*full + 8*float64(s.Width)*(full+float64(s.Width)) + 500)
	team.Split(len(s.Levels), size, flops, func(w *parallel.Worker, from, to int) {
		sum := func() {}
		defer turns.Take(from/size, func() { sum() })
		sum = do(w, from, to)
		w.Tick(flops * float64(to-from) / float64(len(s.Levels)))
	})
}

// whiten sets the rows of full to W·Bₗ for the full columns, and returns the same for each thin one.
func (s *Sums) whiten(w *parallel.Worker, full linalg.Matrix, l *Level, p pivot) (thin []float64) {
	for a := range s.Width {
		for b, v := range p[a*s.Width:][:a+1] {
			axpy(full.HighRow(a), v, s.cross(l, b))
		}
	}
	thin = w.Floats(len(l.Thin))
	copy(thin, l.Thin)
	for k := range l.Places {
		p.forward(thin[k*s.Width:][:s.Width])
	}
	return thin
}

// eliminate returns all of the Schur complement, without Λ. It also returns the log determinant
// of the pivots over Λ, and the most that one magnifies rounding. pivots, unless it is nil, keeps them.
func (s *Sums) eliminate(team *parallel.Team, block, pivots []float64) (schur linalg.Matrix, logDet, loss float64) {
	k := s.Width
	full := len(s.Shift)
	n := len(s.Rest)
	schur = linalg.NewMatrix(n, n, linalg.Float64)
	for place, row := range s.Rest {
		copy(schur.HighRow(place), row)
	}
	var logPenalties float64
	for _, penalty := range block {
		logPenalties += math.Log(penalty)
	}
	s.eachChunk(team, func(w *parallel.Worker, from, to int) func() {
		white := linalg.ScratchMatrix(w, (to-from)*k, full, linalg.Float64)
		gram := linalg.ScratchMatrix(w, full, full, linalg.Float64)
		thins := make([][]float64, to-from)
		p := pivot(w.Floats(k * k))
		var ownLogDet, ownLoss float64
		for l := from; l < to; l++ {
			if pivots != nil {
				p = pivots[l*k*k:][:k*k]
			}
			det, magnifies := s.factorize(p, &s.Levels[l], block)
			ownLogDet = ownLogDet + (det - logPenalties)
			ownLoss = max(ownLoss, magnifies)
			thins[l-from] = s.whiten(w, white.Block((l-from)*k, white.Rows, 0, full), &s.Levels[l], p)
		}
		linalg.Multiply(w, gram, 1, linalg.Columns{Matrix: white}, linalg.Columns{Matrix: white}, linalg.Symmetric)
		return func() {
			logDet, loss = logDet+ownLogDet, max(loss, ownLoss)
			for i := range full {
				for j, v := range gram.HighRow(i)[i:] {
					schur.HighRow(i + j)[i] -= v
				}
			}
			for l, thin := range thins {
				places := s.Levels[from+l].Places
				for t, place := range places {
					row := schur.HighRow(int(place))
					own := thin[t*k:][:k]
					for a, v := range own {
						axpy(row[:full], -v, white.HighRow(l*k+a))
					}
					for u, other := range places[:t+1] {
						row[other] -= dot(own, thin[u*k:])
					}
				}
			}
		}
	})
	for i := range n {
		for j, v := range schur.HighRow(i)[:i] {
			schur.HighRow(j)[i] = v
		}
	}
	return schur, logDet, loss
}

// A Factorization is A with its levels eliminated, and the least of the misfit.
type Factorization struct {
	groups.Point // whose LogDet counts the intercept
	*Sums
	*Layout
	elimination.Complement // with a row and a column of zeros for y

	penalties Penalties
	pivots    []float64
	schur     linalg.Matrix // without Λ
	others    []float64     // the coefficient at each place, and −1 for y
}

// Factorize takes the penalty of each column, which must be alike in all levels. If the
// error passes tolerance, it returns nil and the column at fault, or D for the intercept.
func Factorize(team *parallel.Team, s *Sums, l *Layout, penalty func(j int) float64, tolerance float64) (f *Factorization, bad int) {
	n := len(s.Rest)
	f = &Factorization{Sums: s, Layout: l, pivots: make([]float64, len(s.Levels)*s.Width*s.Width)}
	f.InvFactor = linalg.NewMatrix(n, n, linalg.Float64)
	f.penalties.Places = make([]float64, n)
	f.penalties.Block = make([]float64, s.Width)
	for a, j := range l.Blocks[:s.Width] {
		f.penalties.Block[a] = penalty(j)
	}
	var loss float64
	f.schur, f.LogDet, loss = s.eliminate(team, f.penalties.Block, f.pivots)
	if !(loss*Rounding <= tolerance) {
		return nil, l.Blocks[0]
	}
	whole := f.schur.Clone(linalg.Float64)
	errs := make([]float64, n)
	for place := range n {
		if place >= AtDense {
			f.penalties.Places[place] = penalty(l.Column(place))
		}
		own := f.penalties.Places[place]
		whole.HighRow(place)[place] += own
		errs[place] = Rounding * (s.Rest[place][place] + own)
		f.LogDet = f.LogDet - math.Log(cmp.Or(own, 1))
	}
	factor := whole.Block(AtOnes, n, AtOnes, n)
	inverse := f.InvFactor.Block(AtOnes, n, AtOnes, n)
	done := linalg.Cholesky(team, factor)
	if done == n-AtOnes && team.Err() == nil {
		linalg.Invert(team, inverse, factor)
		f.Error, done = linalg.Sensitivity(inverse, errs[AtOnes:], tolerance)
	}
	if done >= 0 {
		done += AtOnes
		if done < AtDense || done >= n {
			return nil, l.Features()
		}
		return nil, l.Column(done)
	}
	f.others = slices.Clone(f.schur.HighRow(AtY))
	solved := linalg.Floats(f.others[AtOnes:])
	linalg.SolveForward(factor, solved)
	f.Misfit = max(0, f.others[AtY]-solved.Dot(solved).Hi)
	f.others[AtY] = -1
	linalg.SolveBackward(factor, solved)
	for place, v := range f.others {
		f.MisfitError += errs[place] * v * v
	}
	f.Error = max(f.Error, loss*Rounding)
	f.LogDet = f.LogDet + linalg.LogDet(factor)
	return f, -1
}

func (f *Factorization) pivot(l int) pivot { return f.pivots[l*f.Width*f.Width:][:f.Width*f.Width] }

// columnsOf returns the columns of level l.
func (f *Factorization) columnsOf(l int) []int { return f.Blocks[l*f.Width:][:f.Width] }

// given overwrites x with (Aₗ + Λ)⁻¹(x − Bₗv): a level's coefficients, given those of the other columns.
func (f *Factorization) given(x []float64, l int, v, spare []float64) {
	f.times(spare, &f.Levels[l], v)
	axpy(x, -1, spare)
	f.pivot(l).forward(x)
	f.pivot(l).backward(x)
}

// solveLevels sets dst to the coefficients of all the columns, given those at the places and the levels' own right side.
func (f *Factorization) solveLevels(dst, others []float64, side func(x []float64, l int)) {
	x := make([]float64, f.Width)
	spare := make([]float64, f.Width)
	for l := range f.Levels {
		side(x, l)
		f.given(x, l, others, spare)
		for a, j := range f.columnsOf(l) {
			dst[j] = x[a]
		}
	}
	f.Scatter(linalg.Floats(dst), linalg.Floats(others))
}

// Coefficients returns the slopes and the intercept.
func (f *Factorization) Coefficients() (slope linalg.Vector, offset dd.Float) {
	slope = linalg.NewVector(f.Features(), linalg.Extended)
	f.solveLevels(slope.Hi, f.others, func(x []float64, _ int) { clear(x) })
	return slope, f.intercept(f.others)
}

// intercept undoes the shifts, given the coefficient at each place.
func (f *Factorization) intercept(others []float64) dd.Float {
	return dd.Of(others[AtOnes]).Sub(linalg.Floats(f.Shift).DotExtended(linalg.Floats(others)))
}
