package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// The columns of a term lie along the eigenvectors of its levels' covariance. The engine
// learns the eigenvalues, and Fisher scoring turns the axes. In units of the prior's standard
// deviations, let a level's posterior have the mean b and the covariance I − M. Then the
// covariance I + Δ gains about ½·trace(SΔ) − ¼·Σ trace(MΔMΔ), with S = Σ(bbᵀ − M).

// NoParams is the number of effective parameters below which an axis counts as having no variance.
const NoParams = 1e-4

// A scoring is one term's step of Fisher scoring. Its matrices are square, and held by rows.
type scoring struct {
	blocks    []int
	variances []float64     // of each axis, over that of the noise
	shrinkage []float64     // M, for each level in turn
	score     []float64     // S
	null      []int         // the axes with no variance
	step      []float64     // Δ
	escape    *mat.SymDense // or nil; see findEscape
	gain      float64       // in log evidence, as predicted
}

// learnAxes returns f with the axes of its covariances learned. A coarse fit takes
// few steps, since more fits will follow.
func (f *Fit) learnAxes(team *parallel.Team) (*Fit, error) {
	if f.IsCoarse() {
		return f.turnAxes(team, coarseFits, f.Config.MaxEvidence(), f.refitter(team))
	}
	return f.LearnAxes(team, f.Config.MaxEvidence(), f.refitter(team))
}

func (f *Fit) refitter(team *parallel.Team) Refitter {
	return func(blocks []terms.Block, start fit.Start) (*Fit, error) {
		next, err := f.plan(team, blocks)
		if err != nil {
			return nil, err
		}
		return next.solveFrom(team, start)
	}
}

// The most fits of one search for the axes.
const coarseFits, mostFits = 2, 60

// A Refitter fits the same rows on other blocks. Its result needs only a design and a posterior.
type Refitter func(blocks []terms.Block, start fit.Start) (*Fit, error)

// LearnAxes learns the axes of the covariances of a fit that has only a design and a posterior.
func (f *Fit) LearnAxes(team *parallel.Team, maxEvidence bool, refit Refitter) (*Fit, error) {
	return f.turnAxes(team, mostFits, maxEvidence, refit)
}

func (f *Fit) turnAxes(team *parallel.Team, fits int, maxEvidence bool, refit Refitter) (*Fit, error) {
	f.AxesUnsettled = false
	if f.Design.Covariances() == nil || f.Exact || f.NoiseVar() == 0 {
		return f, nil
	}
	// The cheaper the fits, the further they go. The loosest gain leaves a seventieth of a standard error.
	const loosest, tightest, loosestRows, shortest = 1e-4, 1e-14, 3e5, 1.0 / 16
	tolerance := max(tightest, loosest*math.Pow(min(1, f.N/loosestRows), 4))
	mayEscape := true
	scorings, gain := f.scorings(team, mayEscape)
	for length := 1.0; fits > 0 && gain > tolerance && length >= shortest; fits-- {
		blocks, start := slices.Clone(f.Design.Blocks), fit.StartOf(f.Posterior)
		for _, s := range scorings {
			s.turn(blocks, start, length)
		}
		if slices.ContainsFunc(scorings, func(s *scoring) bool { return s.null != nil }) {
			start = nil // a search cannot come back from a variance of 0
		}
		next, err := refit(blocks, start)
		if err != nil || next.Exact || next.NoiseVar() == 0 {
			return next, err
		}
		rise := next.LogEvidence() - f.LogEvidence()
		const slack = 1e-6
		if rise < slack && slices.ContainsFunc(scorings, func(s *scoring) bool { return s.escape != nil }) {
			mayEscape = false // what asked for it was rounding
			scorings, gain = f.scorings(team, mayEscape)
			continue
		}
		// The prior on the variances may pay for a fall in the evidence, but then the score shrinks.
		if following, left := next.scorings(team, mayEscape); rise > 0 && maxEvidence || rise > gain/4 && gain > slack ||
			left < gain && (rise > -slack || !maxEvidence) {
			f, scorings, gain, length = next, following, left, min(1, 2*length)
		} else {
			length /= 2
		}
	}
	f.AxesUnsettled = fits == 0 && gain > loosest
	return f, team.Err()
}

// scorings returns the step of each term, and their gain in all.
func (f *Fit) scorings(team *parallel.Team, mayEscape bool) (scorings []*scoring, gain float64) {
	for _, blocks := range f.Design.Covariances() {
		s := f.score(team, blocks)
		if !mayEscape || !s.findEscape() {
			s.solve()
		}
		scorings, gain = append(scorings, s), gain+s.gain
	}
	return scorings, gain
}

func (f *Fit) score(team *parallel.Team, blocks []int) *scoring {
	width, levels := len(blocks), f.Design.Blocks[blocks[0]].Levels-1 // the unseen level says nothing
	s := &scoring{blocks: blocks, shrinkage: make([]float64, levels*width*width), score: make([]float64, width*width)}
	columns, units := make([]int, levels*width), make([]float64, width)
	for j, k := range blocks {
		s.variances = append(s.variances, f.Prior.Variance(f.Design.Start[k])/f.Penalty)
		units[j] = 1 / math.Sqrt(s.variances[j])
		for level := range levels {
			columns[level*width+j] = f.Design.Start[k] + level
		}
	}
	f.Covariances(team, width, columns, func(level int, unscaled []float64) {
		m := s.shrinkage[level*width*width:]
		for i, unit := range units {
			for j, other := range units {
				m[i*width+j] = -unscaled[i*width+j] * unit * other
			}
			m[i*width+i] = max(0, 1+m[i*width+i])
		}
	})
	b, params, noise := make([]float64, width), make([]float64, width), math.Sqrt(f.NoiseVar())
	for level := range levels {
		for j, unit := range units {
			b[j] = f.Slope.Hi[columns[level*width+j]] * unit / noise
		}
		m := s.shrinkage[level*width*width:]
		for i := range b {
			params[i] += m[i*width+i]
			for j := range b {
				s.score[i*width+j] += b[i]*b[j] - m[i*width+j]
			}
		}
	}
	for j, p := range params {
		if p < NoParams {
			s.null = append(s.null, j)
		}
	}
	return s
}

// findEscape reports whether the evidence asks for a variance along some mixture of the
// axes that have none. If so, escape is a matrix whose eigenvectors include that mixture.
func (s *scoring) findEscape() bool {
	if len(s.null) < 2 {
		return false
	}
	width := len(s.blocks)
	slopes := mat.NewSymDense(width, nil)
	for _, i := range s.null {
		for _, j := range s.null {
			slopes.SetSym(i, j, s.score[i*width+j]/math.Sqrt(s.variances[i]*s.variances[j]))
		}
	}
	const rounding = 1e-3 // M has few digits where it is so small
	values, _ := terms.Eigen(slopes)
	size := mat.Norm(slopes, 1)
	if values == nil || !(values[width-1] > rounding*size) {
		return false
	}
	for j := range width {
		if !slices.Contains(s.null, j) { // an eigenvalue of its own holds it still
			slopes.SetSym(j, j, size*float64(2+j))
		}
	}
	s.escape, s.gain = slopes, 1
	return true
}

// solve finds Δ by conjugate gradients, which need no matrix of the fourth order.
func (s *scoring) solve() {
	const mostSteps, enough = 20, 1e-6
	width := len(s.blocks)
	size := width * width
	residual, curvature, diagonal := slices.Clone(s.score), make([]float64, size), make([]float64, size)
	for i := range width {
		residual[i*width+i] = 0 // the engine has balanced it against the prior, or the bound
		for j := range width {
			// What holds the smaller variance up also resists a turn into it.
			smaller := j
			if s.variances[i] < s.variances[j] {
				smaller = i
			}
			at := i*width + j
			curvature[at] = max(0, -s.score[smaller*width+smaller])
			sum := curvature[at]
			for m := range slices.Chunk(s.shrinkage, size) {
				sum += m[i*width+i] * m[j*width+j]
			}
			if sum > 0 && !(slices.Contains(s.null, i) && slices.Contains(s.null, j)) {
				diagonal[at] = 1 / sum
			}
		}
	}
	s.step = make([]float64, size)
	direction, scaled, product := make([]float64, size), make([]float64, size), make([]float64, size)
	for n, before := 0, math.Inf(1); n < mostSteps; n++ {
		now := floats.Dot(residual, floats.MulTo(scaled, diagonal, residual))
		if !(now > enough*s.gain) {
			return
		}
		floats.AddScaledTo(direction, scaled, now/before, direction)
		s.addInformation(floats.MulTo(product, curvature, direction), direction)
		length := now / floats.Dot(direction, product)
		if !(length > 0) || math.IsInf(length, 0) {
			return
		}
		floats.AddScaled(s.step, length, direction)
		floats.AddScaled(residual, -length, product)
		s.gain, before = s.gain+length*now/4, now
	}
}

// addInformation adds Σ MΔM to dst.
func (s *scoring) addInformation(dst, delta []float64) {
	width := len(s.blocks)
	row := make([]float64, width)
	for m := range slices.Chunk(s.shrinkage, width*width) {
		for i := range width {
			for j := range row {
				row[j] = floats.Dot(m[i*width:][:width], delta[j*width:][:width])
			}
			for j := range i + 1 {
				dst[i*width+j] += floats.Dot(row, m[j*width:][:width])
				dst[j*width+i] = dst[i*width+j]
			}
		}
	}
}

// turn puts the term's blocks on the eigenvectors of its covariance after so much of
// the step, and the eigenvalues in start.
func (s *scoring) turn(blocks []terms.Block, start fit.Start, length float64) {
	width, target := len(s.blocks), s.escape
	if target == nil {
		target = mat.NewSymDense(width, nil)
		for i, v := range s.variances {
			for j, other := range s.variances {
				target.SetSym(i, j, length*s.step[i*width+j]*math.Sqrt(v*other))
			}
			target.SetSym(i, i, v+target.At(i, i))
		}
	}
	var old []*terms.CovarianceAxis
	for _, k := range s.blocks {
		old = append(old, blocks[k].Basis.(*terms.CovarianceAxis))
	}
	values, vectors := terms.Eigen(target)
	for j, variance := range values {
		turned, before := &terms.CovarianceAxis{Line: old[0].Line, Weights: make([]float64, len(old[0].Weights))}, 0.0
		for i, m := range old {
			floats.AddScaled(turned.Weights, vectors.At(i, j), m.Weights)
			before += vectors.At(i, j) * vectors.At(i, j) * s.variances[i]
		}
		b := &blocks[s.blocks[j]]
		if b.Basis = turned; start != nil {
			const furthestFall = 100 // a long step can pass 0
			start[b.Group] *= s.variances[j] / max(variance, before/furthestFall)
		}
	}
}
