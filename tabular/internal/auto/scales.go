package auto

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/terms"
)

// The scales of a surface's coordinates are learned by the gradient of the evidence.
// With Φ the bumps at the rows, K those at the centres, WᵀW = K⁻¹, Z = ΦWᵀ and P = I − UUᵀ,
//
//	A = ZᵀPZ + λI      γ = A⁻¹ZᵀPy      r = P(y − Zγ)      τ = 1/σn²
//
//	∂/∂Φ = (τrγᵀ − PZA⁻¹)·W      ∂/∂K = Wᵀ·½(I − λA⁻¹ − τλγγᵀ)·W
//
// and the derivative in log λ is the trace of the matrix between Wᵀ and W.

// A metric is a kernel over some inputs, with the scales of their coordinates.
type metric struct {
	kernel terms.Kernel
	places []int
	axes   []terms.Axis
	points linalg.Matrix // the coordinates of each row of the subsample, before they are scaled

	owner []int     // of each coordinate: the dummies of a label share a scale
	logs  []float64 // of each scale, and then of λ
	gain  float64   // in log evidence over the additive terms
}

func (m *metric) scales() []float64 {
	scales := make([]float64, len(m.owner))
	for j, owner := range m.owner {
		scales[j] = math.Exp(m.logs[owner])
	}
	return scales
}

func (m *metric) penalty() float64 { return math.Exp(m.logs[len(m.logs)-1]) }

// scaled returns the scaled coordinates of the given rows, or of all for nil.
func (m *metric) scaled(rows []int) linalg.Matrix {
	points, scales := m.points.Clone(linalg.Float64), m.scales()
	if rows != nil {
		points = linalg.NewMatrix(len(rows), points.Cols, linalg.Float64)
		for k, i := range rows {
			points.Row(k).Copy(m.points.Row(i))
		}
	}
	for i := range points.Rows {
		floats.Mul(points.HighRow(i), scales)
	}
	return points
}

// chooseCentres draws up to count rows as k-means++ does. Taking the farthest each time would waste them on outliers.
func (m *metric) chooseCentres(count int) (rows []int) {
	const same = 1e-9
	points, rng := m.scaled(nil), rand.New(rand.NewPCG(1, 1))
	all, next := terms.NewCentres(points), 0
	nearest, distances := slices.Repeat([]float64{math.Inf(1)}, points.Rows), make([]float64, points.Rows)
	for next < points.Rows && len(rows) < count {
		rows = append(rows, next)
		all.Distances(distances, points.HighRow(next))
		for i, d := range distances {
			if d < same {
				nearest[i] = 0
			} else if d < nearest[i] {
				nearest[i] = d
			}
		}
		floats.CumSum(distances, nearest)
		drawn := rng.Float64() * distances[len(distances)-1]
		next = sort.Search(len(distances), func(i int) bool { return distances[i] > drawn })
	}
	return rows
}

// bumps returns the kernel between points and centres, and its derivative in their squared distance.
func (s *subsample) bumps(k terms.Kernel, points linalg.Matrix, centres terms.Centres, count int) (values, slopes linalg.Matrix) {
	values, slopes = linalg.NewMatrix(points.Rows, count, linalg.Float64), linalg.NewMatrix(points.Rows, count, linalg.Float64)
	values.SplitRows(s.team, func(from, to int) {
		for i := from; i < to; i++ {
			centres.Distances(values.HighRow(i), points.HighRow(i))
			k.Apply(values.HighRow(i), slopes.HighRow(i))
		}
	})
	return values, slopes
}

// evidence returns the gain of m on some centres, and its gradient in m.logs. The gain is −Inf if it has no digits.
func (s *subsample) evidence(m *metric, centreRows []int) (gain float64, gradient []float64) {
	rows := func(m linalg.Matrix) linalg.Operand { return linalg.Rows{Matrix: m} }
	columns := func(m linalg.Matrix) linalg.Operand { return linalg.Columns{Matrix: m} }
	points, at, count, penalty := m.scaled(nil), m.scaled(centreRows), len(centreRows), m.penalty()
	centres := terms.NewCentres(at)
	phi, phiSlopes := s.bumps(m.kernel, points, centres, count)
	gram, gramSlopes := s.bumps(m.kernel, at, centres, count)
	w := terms.Whitener(s.team, gram)
	s.weigh(phi)
	z := s.product(rows(phi), rows(w), linalg.LowerB)
	pz, r := s.residuals(z), s.left.Clone(linalg.Float64)

	a, inverse := s.product(columns(z), columns(pz), linalg.Upper), linalg.NewMatrix(count, count, linalg.Float64)
	for c := range count {
		a.HighRow(c)[c] += penalty
	}
	if linalg.Cholesky(s.team, a) < count {
		return math.Inf(-1), make([]float64, len(m.logs))
	}
	logDet := linalg.LogDet(a) - float64(count)*math.Log(penalty)
	linalg.Invert(s.team, inverse, a)
	linalg.InverseOf(s.team, a, inverse) // now A⁻¹
	cross, gamma, back := linalg.NewVector(count, linalg.Float64), linalg.NewVector(count, linalg.Float64), linalg.NewVector(count, linalg.Float64)
	z.AddRows(cross, 1, r)
	a.MulVec(gamma, cross)
	before, free := r.Dot(s.y.Data).Hi, max(1, float64(r.Len()-1-len(s.Prior.Flat)))
	misfit := before - gamma.Dot(cross).Hi
	if !(misfit > 0) {
		return math.Inf(-1), make([]float64, len(m.logs))
	}
	gain = s.Noise.LogLikelihood(free, misfit) - s.Noise.LogLikelihood(free, before) - logDet/2
	precision := 1 / s.Noise.Variance(free, misfit)

	w.AddRows(back, precision, gamma)
	byPhi := s.product(rows(pz), rows(s.product(columns(w), rows(a), linalg.Full)), linalg.Full)
	for i, root := range s.roots {
		row := byPhi.HighRow(i)
		floats.AddScaled(row, floats.Dot(pz.HighRow(i), gamma.Hi)-r.Hi[i], back.Hi)
		floats.Scale(-root, row)
	}
	gradient = make([]float64, len(m.logs))
	for c := range count {
		row := a.HighRow(c)
		floats.AddScaled(row, precision*gamma.Hi[c], gamma.Hi)
		floats.Scale(-penalty/2, row)
		row[c] += 0.5
		gradient[len(gradient)-1] += row[c]
	}
	byGram := s.product(rows(s.product(columns(w), rows(a), linalg.Full)), columns(w), linalg.Full)
	s.addScaleGradient(gradient, m.owner, byPhi, phiSlopes, points, at)
	s.addScaleGradient(gradient, m.owner, byGram, gramSlopes, at, at)
	return gain, gradient
}

// addScaleGradient carries the derivative in each bump, which it overwrites, on to the log of each scale.
func (s *subsample) addScaleGradient(gradient []float64, owner []int, byBump, slopes, points, centres linalg.Matrix) {
	floats.Mul(byBump.Data.Hi, slopes.Data.Hi)
	pulls, totals := s.product(linalg.Rows{Matrix: byBump}, linalg.Columns{Matrix: centres}, linalg.Full), make([]float64, centres.Rows)
	for i := range points.Rows {
		total := floats.Sum(byBump.HighRow(i))
		floats.Add(totals, byBump.HighRow(i))
		for j, u := range points.HighRow(i) {
			gradient[owner[j]] += 2 * u * (u*total - 2*pulls.HighRow(i)[j])
		}
	}
	for c, total := range totals {
		for j, u := range centres.HighRow(c) {
			gradient[owner[j]] += 2 * u * u * total
		}
	}
}

// learn maximises the gain of m under a normal prior on each log scale, about where it
// starts. The steps are those of Rprop, which needs no line search, and whose signs rounding seldom decides.
func (s *subsample) learn(m *metric, centres int, report func(done float64) error) {
	const firstStep, longestStep, lastStep, grow, shrink, redraw = 0.4, 1.0, 0.1, 1.2, 0.5, 5
	const steps, priorStdDev = 15, 1.5
	start, best := slices.Clone(m.logs), slices.Clone(m.logs)
	lengths, before := slices.Repeat([]float64{firstStep}, len(start)), make([]float64, len(start))
	var rows []int
	m.gain = math.Inf(-1)
	for step := 0; step < steps && s.team.Err() == nil && slices.Max(lengths) > lastStep; step++ {
		if step == 0 || step == redraw {
			rows = m.chooseCentres(centres)
		}
		gain, gradient := s.evidence(m, rows)
		for k := range len(start) - 1 {
			z := (m.logs[k] - start[k]) / priorStdDev
			gain, gradient[k] = gain-z*z/2, gradient[k]-z/priorStdDev
		}
		if gain > m.gain {
			m.gain = gain
			copy(best, m.logs)
		}
		for k, g := range gradient {
			if g*before[k] < 0 {
				lengths[k] *= shrink
			} else if g*before[k] > 0 {
				lengths[k] = min(longestStep, grow*lengths[k])
			}
			m.logs[k], before[k] = m.logs[k]+math.Copysign(lengths[k], g), g
		}
		if report(float64(step+1)/float64(steps)) != nil {
			break
		}
	}
	m.logs = best
}

// predictsBetter reports whether m lowers the errors of rows that are left out one by one. The evidence
// also rewards a surface that takes up a few outliers, and predicts nothing.
func (s *subsample) predictsBetter(m *metric, count int) bool {
	const leastGain, leastSlack = 0.003, 0.01
	z := s.residuals(s.whitened(m, m.chooseCentres(count)))
	own, _ := s.ridge(z, slices.Repeat([]float64{m.penalty()}, z.Cols))
	along := linalg.NewVector(own.Cols, linalg.Float64)
	own.AddRows(along, 1, s.left)
	var with, without float64
	for i, residual := range s.left.Hi {
		slack := 1 - floats.Dot(s.u.HighRow(i), s.u.HighRow(i))
		without += math.Pow(residual/max(leastSlack, slack), 2)
		row := own.HighRow(i)
		with += math.Pow((residual-floats.Dot(row, along.Hi))/max(leastSlack, slack-floats.Dot(row, row)), 2)
	}
	return with < (1-leastGain)*without
}

// whitened returns Z, for some centres.
func (s *subsample) whitened(m *metric, centreRows []int) linalg.Matrix {
	at := m.scaled(centreRows)
	centres := terms.NewCentres(at)
	bumps, _ := s.bumps(m.kernel, m.scaled(nil), centres, at.Rows)
	gram, _ := s.bumps(m.kernel, at, centres, at.Rows)
	s.weigh(bumps)
	return s.product(linalg.Rows{Matrix: bumps}, linalg.Rows{Matrix: terms.Whitener(s.team, gram)}, linalg.LowerB)
}
