package crossed

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/linalg"
)

// The search moves θ: the log λ of each group, and the log of each time constant. With Q the prior's
// precision, Σ = A⁻¹, and the force f = ∂Q·β of each parameter,
//
//	2·∂evidence = ∂log det Q − trace(Σ·∂Q) − βᵀf/σ²
//	2σ²·AI = fᵀ(Q⁻¹ − Σ)f
//
// AI, the average of the observed and the expected information, stands in for the curvature.

// A score is the derivatives at a point, without the noise's part in them.
type score struct {
	params []float64 // ∂log det Q − trace(Σ·∂Q), which for a λ is the effective parameters
	pulls  []float64 // βᵀf
	// information is fᵀ(Q⁻¹ − Σ)f.
	information *mat.SymDense
	// dense has W(f − Gᵀf) for each parameter.
	dense linalg.Matrix
	// solved has S⁻¹f in the column that lane gives, for each parameter whose force has a sparse part.
	solved block
	lane   []int
}

func (s *search) scoreAt(p *point) *score {
	n, count := len(p.Sparse), s.count
	sc := &score{params: make([]float64, count), pulls: make([]float64, count), information: mat.NewSymDense(count, nil), lane: s.lane}
	forces, onDense := newBlock(n, s.lanes), linalg.NewMatrix(count, p.Dense(), linalg.Float64)
	add := func(k int, penalty, mean, variance float64) {
		sc.params[k] += 1 - penalty*variance
		sc.pulls[k] += penalty * mean * mean
	}
	for place, variance := range p.whitener.ColumnSquares() {
		if k := s.parameterOf(p.Layout, place); k >= 0 {
			penalty := p.prior.Penalties[p.denseColumn(place)]
			add(k, penalty, p.ofDense[place], variance)
			onDense.HighRow(k)[place] = penalty * p.ofDense[place]
		}
	}
	var others block
	if p.draws != nil {
		others = p.givenOthers(s.team, p.draws)
	}
	inverse := p.factor.inverse(s.team, p.tasks)
	if p.border != nil {
		p.border.setExact(s.team, inverse, others)
	}
	b := p.bandOf(s.team, inverse, others, s.rootOf(p.whitener), p.regression.row)
	for i, j := range p.Sparse {
		if k := s.ofGroup[s.Groups[j]]; k >= 0 && !s.isState[i] {
			add(k, p.prior.Penalties[j], p.ofSparse[i], b.own[i])
			forces.row(i)[s.lane[k]] = p.prior.Penalties[j] * p.ofSparse[i]
		}
	}
	for c := range p.Chains {
		s.scoreChain(sc, p, c, b, forces)
	}
	for k, pull := range sc.pulls[:s.variances] {
		sc.information.SetSym(k, k, pull)
	}
	s.subtractPosterior(sc, p, forces, onDense)
	return sc
}

// scoreChain adds the parts of one chain, in terms of its innovations.
func (s *search) scoreChain(sc *score, p *point, index int, b band, forces block) {
	c, x := &p.Chains[index], p.ofSparse
	column := p.Sparse[c.Starts[0]]
	scale, constant := s.ofGroup[s.Groups[column]], s.ofChain[index]
	if scale < 0 {
		return
	}
	penalty, steps := p.prior.Penalties[column], c.steps(p.prior.TimeConstants[index])
	innovations := make([]float64, len(steps))
	for _, start := range c.Starts {
		for t, step := range steps {
			i := start + t*c.Stride
			j := max(start, i-c.Stride) // The first state has no weight on one before it.
			own, before := step.weights()
			innovations[t] = own*x[i] + before*x[j]
			withOwn, withBefore := own*b.own[i]+before*b.before[i], own*b.before[i]+before*b.own[j]
			sc.params[scale] += 1 - penalty*(own*withOwn+before*withBefore)
			sc.pulls[scale] += penalty * innovations[t] * innovations[t]
			forces.row(i)[s.lane[scale]] += penalty * own * innovations[t]
			forces.row(j)[s.lane[scale]] += penalty * before * innovations[t]
			if constant < 0 {
				continue
			}
			byOwn, byBefore := step.slopes()
			moved := byOwn*x[i] + byBefore*x[j]
			sc.params[constant] -= 2 * (step.byStdDev/step.stdDev + penalty*(byOwn*withOwn+byBefore*withBefore))
			sc.pulls[constant] += 2 * penalty * innovations[t] * moved
			forces.row(i)[s.lane[constant]] += penalty * (own*moved + byOwn*innovations[t])
			forces.row(j)[s.lane[constant]] += penalty * (before*moved + byBefore*innovations[t])
		}
		// With Q = λRᵀR, the products under Q⁻¹ are those of R⁻ᵀf, over λ.
		var carried float64
		for t := len(steps) - 1; t >= 0 && constant >= 0; t-- {
			own, before := steps[t].weights()
			white := (forces.row(start + t*c.Stride)[s.lane[constant]] - carried) / own
			carried = before * white
			sc.information.SetSym(constant, constant, sc.information.At(constant, constant)+white*white/penalty)
			sc.information.SetSym(scale, constant, sc.information.At(scale, constant)+white*innovations[t])
		}
	}
}

// subtractPosterior takes fᵀΣf from the information. It overwrites the forces on the dense side.
func (s *search) subtractPosterior(sc *score, p *point, forces block, onDense linalg.Matrix) {
	const tolerance = 1e-3
	n, dense := len(p.Sparse), p.Dense()
	sc.solved = s.newSolution(s.lanes)
	p.solve(s.team, sc.solved, forces.row, tolerance)
	brought, within := linalg.NewMatrix(s.lanes, dense, linalg.Float64), linalg.NewMatrix(s.lanes, s.lanes, linalg.Float64)
	if n > 0 {
		byLane := linalg.Columns{Matrix: forces.matrix(0, n)}
		linalg.MultiplyOn(s.team, brought, 1, byLane, linalg.Columns{Matrix: p.regression.columns(0, dense).matrix(0, n)}, linalg.Full)
		linalg.MultiplyOn(s.team, within, 1, byLane, linalg.Columns{Matrix: sc.solved.matrix(0, n)}, linalg.Full)
	}
	for k, lane := range s.lane {
		if lane >= 0 {
			floats.Sub(onDense.HighRow(k), brought.HighRow(lane))
		}
	}
	sc.dense = linalg.NewMatrix(s.count, dense, linalg.Float64)
	linalg.MultiplyOn(s.team, sc.dense, 1, linalg.Rows{Matrix: onDense}, linalg.Rows{Matrix: p.whitener}, linalg.LowerB)
	for k, lane := range s.lane {
		for m, other := range s.lane[:k+1] {
			product := dot(sc.dense.HighRow(k), sc.dense.HighRow(m))
			if lane >= 0 && other >= 0 {
				product += within.HighRow(lane)[other]
			}
			sc.information.SetSym(k, m, sc.information.At(k, m)-product)
		}
	}
}

// response returns Σf by column, for the force along some direction of θ.
func (sc *score) response(p *point, direction []float64) []float64 {
	white, dense := make([]float64, p.Dense()), linalg.NewVector(p.Dense(), linalg.Float64)
	ofLanes := make([]float64, sc.solved.cols)
	for k, share := range direction {
		axpy(white, share, sc.dense.HighRow(k))
		if sc.lane[k] >= 0 {
			ofLanes[sc.lane[k]] = share
		}
	}
	p.whitener.AddRows(dense, 1, linalg.Floats(white))
	response := make([]float64, p.Columns)
	for place := 1; place < p.Dense(); place++ {
		response[p.denseColumn(place)] = dense.Hi[place]
	}
	for i, j := range p.Sparse {
		response[j] = dot(ofLanes, sc.solved.row(i)) - dot(dense.Hi, p.regression.row(i))
	}
	return response
}

// probes is the number of random mixtures that stand in for the rows of a large whitener.
const probes = 16

// isProbed reports whether the dense side's part in the sparse variances is estimated. Its sum is
// at most the effective parameters of the dense side, so the error is small beside a large factor's own.
func (s *search) isProbed() bool {
	const mostFlops = 2e8
	return s.Dense() > 3*probes && float64(len(s.Sparse))*float64(s.Dense()*s.Dense()) > mostFlops
}

// rootOf returns a matrix R for which RᵀR is WᵀW, or has that as its mean.
func (s *search) rootOf(whitener linalg.Matrix) linalg.Matrix {
	if !s.isProbed() {
		return whitener
	}
	root, signs := linalg.NewMatrix(probes, whitener.Cols, linalg.Float64), linalg.NewVector(whitener.Rows, linalg.Float64)
	rng := rand.New(rand.NewPCG(1, 1))
	for k := range probes {
		for i := range signs.Hi {
			signs.Hi[i] = float64(2*rng.IntN(2) - 1)
		}
		whitener.AddRows(root.Row(k), 1/math.Sqrt(probes), signs)
	}
	return root
}
