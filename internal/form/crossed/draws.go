package crossed

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A draw from Normal(0, S⁻¹) is L⁻ᵀT^(−½)z for a standard normal z. Conjugate gradients from z are a Lanczos process, whose
// small tridiagonal matrix gives that root of T, and zᵀ·log(T)·z too, whose mean is the log determinant of T.

// The draws of a search, and those of a posterior that predicts.
const searchDraws, finalDraws = width, 4 * width

// draws holds some draws by index of S.
type draws struct {
	values block
	// products is S times the draws.
	products block
	logDet   float64 // of T
}

// draw makes so many draws, of which it may be given the first. A column's normals do not depend on the others.
func (s *solver) draw(team *parallel.Team, count int, keys []uint64, earlier *draws) *draws {
	if earlier != nil && earlier.values.cols == count {
		return earlier
	}
	n := s.factor.len()
	d := &draws{values: newBlock(n, count), products: newBlock(n, count)}
	k, sample := s.newKrylov(team), newBlock(n, width)
	made := 0
	if earlier != nil {
		made = earlier.values.cols
		for i := range n {
			copy(d.values.row(i), earlier.values.row(i))
			copy(d.products.row(i), earlier.products.row(i))
		}
	}
	for first := made; first < count; first += width {
		s.each(team, width, func(_, from, to int) {
			source := new(rand.PCG)
			rng := rand.New(source)
			for i := from; i < to; i++ {
				source.Seed(keys[i], uint64(first))
				linalg.Floats(sample.row(i)).FillNormal(rng)
			}
		})
		logDet := k.sample(sample)
		d.logDet += floats.Sum(logDet[:]) / float64(count-made)
		s.each(team, width, func(_, from, to int) {
			s.joins.multiply(k.image, sample, from, to)
			copy(k.spare.values[from*width:to*width], sample.values[from*width:])
			s.factor.unsolve(k.spare, from, to)
			for i := from; i < to; i++ {
				entries, start := s.factor.row(i)
				for at, v := range entries {
					axpy(k.image.row(i), v, k.spare.row(start+at))
				}
				copy(d.values.row(i)[first:], sample.row(i))
				copy(d.products.row(i)[first:], k.image.row(i))
			}
		})
	}
	return d
}

// sample turns the standard normals in dst into draws, and returns each one's estimate of the log determinant of T.
// It keeps the process's vectors in float32 while they have room, and otherwise runs it a second time.
func (k *krylov) sample(dst block) (logDet lanes) {
	const (
		// The slowest directions are few, and each has a square of about 1 in z.
		goal       = 0.01
		mostValues = 1 << 25
	)
	if k.border != nil {
		k.sampleDirectly(dst)
		floats.AddConst(k.border.logDet, logDet[:])
		return logDet
	}
	var goals lanes
	floats.AddConst(goal, goals[:])
	room := min(mostIterations, mostValues/len(dst.values))
	copy(k.residual.values, dst.values)
	steps := k.iterate(goals, mostIterations/2, func(step int) func(*iteration, int, int) {
		if step < room && step == len(k.kept) {
			k.kept = append(k.kept, make([]float32, len(dst.values)))
		}
		return func(_ *iteration, from, to int) {
			for at := from * width; step < room && at < to*width; at++ {
				k.kept[step][at] = float32(k.residual.values[at])
			}
		}
	})
	shares := make([]lanes, len(steps))
	for c := range width {
		logDet[c] = rootShares(shares, steps, c)
	}
	copy(k.residual.values, dst.values)
	clear(dst.values)
	if len(steps) > room {
		k.iterate(goals, len(steps), func(step int) func(*iteration, int, int) {
			return func(_ *iteration, from, to int) { addLanes(dst, &shares[step], k.residual.values, from, to) }
		})
	}
	k.each(k.team, width, func(_, from, to int) {
		for step := 0; len(steps) <= room && step < len(steps); step++ {
			addLanes(dst, &shares[step], k.kept[step], from, to)
		}
		k.factor.backward(dst, from, to)
	})
	return logDet
}

// rootShares sets lane c of shares to the multiple of each residual in T^(−½)z, and returns zᵀ·(log T − T + I)·z.
// T − I has a trace of 0, and taking it off removes most of the noise.
func rootShares(shares []lanes, steps []iteration, c int) (logDet float64) {
	n := 0
	for n < len(steps) && steps[n].length[c] > 0 && steps[n].squares[c] > 0 {
		n++
	}
	if n == 0 {
		return 0
	}
	diagonal, beside := make([]float64, n), make([]float64, n)
	for k, it := range steps[:n] {
		diagonal[k] += 1 / it.length[c]
		if k+1 < n {
			carry := steps[k+1].squares[c] / it.squares[c]
			diagonal[k+1] = carry / it.length[c]
			beside[k] = -math.Sqrt(carry) / it.length[c]
		}
	}
	size, linear := steps[0].squares[c], diagonal[0]-1
	vectors := make([]float64, n*n)
	gonum.Implementation{}.Dsteqr(lapack.EVTridiag, n, diagonal, beside, vectors, n, make([]float64, 2*n))
	first := slices.Clone(vectors[:n])
	for k, value := range diagonal {
		const least = 1e-14
		logDet += first[k] * first[k] * math.Log(max(least, value))
		first[k] /= math.Sqrt(max(least, value))
	}
	for k, it := range steps[:n] {
		shares[k][c] = floats.Dot(vectors[k*n:][:n], first) * math.Sqrt(size/it.squares[c])
	}
	return size * (logDet - linear)
}

// givenOthers returns, for each draw, the mean of each unit given the others, over the root of their number.
// Its products, added to D⁻¹, estimate S⁻¹ with far less noise than the draws' own would have.
func (s *solver) givenOthers(team *parallel.Team, d *draws) block {
	means := d.products
	means.values = slices.Clone(means.values)
	s.solveUnits(team, means)
	floats.Sub(means.values, d.values.values)
	floats.Scale(1/math.Sqrt(float64(means.cols)), means.values)
	return means
}

// keys returns a seed for each index of S. It is counted from the last column, since new terms go before the others.
func (l *Layout) keys() []uint64 {
	keys := make([]uint64, len(l.Sparse))
	for i, j := range l.Sparse {
		const odd = 0x9e3779b97f4a7c15
		keys[i] = uint64(l.Columns-j) * odd
	}
	return keys
}
