package crossed

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/parallel"
)

// A Problem says which variances to learn.
type Problem struct {
	// Groups has the group of each column, or −1 if it is flat. A column's λ is its group's, over its entry in Shape.
	Groups []int
	Shape  func(j int) float64
	// Penalties has the λ of each group to start from, or 0 for a usual one. Known is a group whose λ stays 1, or −1.
	Penalties []float64
	Known     int
	// Rivals are the groups that could explain what a chain does, such as a slope. They must be clearly shown beside it.
	Rivals []int
	// TimeConstants has that of each chain to start from, or is nil.
	TimeConstants []float64

	Noise       evidence.Noise
	MaxEvidence bool
	// Observations is the number that the rows stand for, or 0 under normal noise. LinkScale then bounds the scale of the variances' priors.
	Observations, LinkScale float64
	Coarse                  bool
	// Held keeps the variances where they start, and leaves their effective parameters unknown.
	Held bool
}

// A search maximises the evidence, times the priors that the exact forms give the variances: g = λ/ē has the density 1/(√g·(1 + g)).
type search struct {
	Problem
	*sums
	team *parallel.Team

	// The parameters are the variances that the rows can show, and then the time constants.
	count, variances int
	ofGroup, ofChain []int // the parameter of each, or −1
	// lane numbers the parameters that bear on sparse columns, and is −1 for the others.
	lane    []int
	lanes   int
	isState []bool

	// centres has log ē, or the log of a time constant midway between the gaps and the span. Each parameter stays within its reach of that.
	centres, reaches []float64
	freeRows, total  float64
}

func newSearch(team *parallel.Team, sums *sums, problem Problem, means, squares []float64) *search {
	s := &search{Problem: problem, sums: sums, team: team, isState: sums.states(), total: squares[sums.Columns]}
	s.freeRows = sums.count.N - 1 - float64(len(slices.DeleteFunc(slices.Clone(problem.Groups), func(g int) bool { return g >= 0 })))
	units := s.units(means, squares)
	s.ofGroup = slices.Repeat([]int{-1}, len(units))
	for g, unit := range units {
		const reach = 18
		if unit > 0 && g != s.Known {
			s.ofGroup[g] = s.addParameter(math.Log(unit), reach)
		}
	}
	s.variances = s.count
	for _, c := range s.Chains {
		k := -1
		if c.Kind == Passing && s.ofGroup[s.Groups[s.Sparse[c.Starts[0]]]] >= 0 {
			// A time constant far below the gaps is mere noise, and one near the span is a walk.
			low, high := math.Log(c.usualGap()/5), math.Log(c.longestConstant())
			if sharedTimes := 1.2 * float64(len(c.Starts)*len(c.Times)); sums.count.N < sharedTimes { // Only its lasting tells it from the noise.
				low = min(high, math.Log(c.usualGap()))
			}
			k = s.addParameter((low+high)/2, max(0.1, (high-low)/2))
		}
		s.ofChain = append(s.ofChain, k)
	}
	s.lane = slices.Repeat([]int{-1}, s.count)
	enter := func(k int) {
		if k >= 0 && s.lane[k] < 0 {
			s.lane[k] = s.lanes
			s.lanes++
		}
	}
	for _, j := range s.Sparse {
		enter(s.ofGroup[s.Groups[j]])
	}
	for _, k := range s.ofChain {
		enter(k)
	}
	s.lanes = max(1, s.lanes)
	return s
}

func (s *search) addParameter(centre, reach float64) (index int) {
	s.centres, s.reaches = append(s.centres, centre), append(s.reaches, reach)
	s.count++
	return s.count - 1
}

// parameterOf returns the parameter of a place on the dense side, or −1.
func (s *search) parameterOf(l *Layout, place int) int {
	if place == 0 || s.Groups[l.denseColumn(place)] < 0 {
		return -1
	}
	return s.ofGroup[s.Groups[l.denseColumn(place)]]
}

// units returns each group's ē: the mean eigenvalue of its whitened columns, or 0 if none varies.
func (s *search) units(means, squares []float64) []float64 {
	const rounding = 0x1p-100
	// A walk over a unit of time has the mean variance ⅙ about its own mean.
	const ofWalk = 1.0 / 6
	shapes := slices.Repeat([]float64{1}, s.Columns)
	for _, c := range s.Chains {
		if c.Kind == Walk {
			c.eachState(func(i, _ int) { shapes[s.Sparse[i]] = ofWalk * c.span() })
		}
	}
	traces, sizes, meanSquares := make([]float64, len(s.Penalties)), make([]float64, len(s.Penalties)), make([]float64, len(s.Penalties))
	weight := s.sums.count.Weight.Hi
	for j, g := range s.Groups {
		if g < 0 || !(squares[j] > rounding*weight*means[j]*means[j]) {
			continue
		}
		shape := shapes[j] * s.Shape(j)
		traces[g] += shape * squares[j]
		sizes[g]++
		meanSquares[g] += shape * (squares[j]/weight + means[j]*means[j])
	}
	for g, size := range sizes {
		traces[g] /= max(1, min(size, cmp.Or(s.Observations, s.freeRows)))
		if s.Observations > 0 {
			traces[g] = max(traces[g], meanSquares[g]/(s.LinkScale*s.LinkScale))
		}
	}
	return traces
}

func (s *search) start() []float64 {
	const usual, usualGaps, usualSize = -1, 5, 20
	theta := slices.Clone(s.centres)
	for g, k := range s.ofGroup {
		if k >= 0 {
			theta[k] = math.Log(cmp.Or(s.Penalties[g], math.Exp(theta[k]+usual)))
		}
		// A chain can stand in for any term, which could then never leave 0. So those start as large as the noise.
		if k >= 0 && s.Penalties[g] == 0 && s.Chains != nil && s.lane[k] < 0 && !slices.Contains(s.Rivals, g) {
			theta[k] -= math.Log(max(1, s.freeRows/usualSize))
		}
	}
	for c, k := range s.ofChain {
		switch {
		case k < 0:
		case len(s.TimeConstants) == len(s.ofChain):
			theta[k] = math.Log(s.TimeConstants[c])
		case c > 0 && s.Chains[c].Twin && s.Chains[c-1].Kind == Passing && s.ofChain[c-1] >= 0: // A second one is for what passes more slowly.
			theta[k] = (theta[s.ofChain[c-1]] + math.Log(s.Chains[c].span())) / 2
		default:
			theta[k] = math.Log(usualGaps * s.Chains[c].usualGap())
		}
	}
	return s.bounded(theta)
}

func (s *search) bounded(theta []float64) []float64 {
	for k, centre := range s.centres {
		theta[k] = min(centre+s.reaches[k], max(centre-s.reaches[k], theta[k]))
	}
	return theta
}

// penaltiesAt returns the λ of each group.
func (s *search) penaltiesAt(theta []float64) []float64 {
	penalties := slices.Repeat([]float64{1}, len(s.ofGroup))
	for g, k := range s.ofGroup {
		if k >= 0 {
			penalties[g] = math.Exp(theta[k])
		}
	}
	return penalties
}

func (s *search) priorAt(theta []float64) Prior {
	p, penalties := Prior{Penalties: make([]float64, s.Columns)}, s.penaltiesAt(theta)
	for j, g := range s.Groups {
		if g >= 0 {
			p.Penalties[j] = penalties[g] / s.Shape(j)
		}
	}
	for _, k := range s.ofChain {
		constant := 1.0
		if k >= 0 {
			constant = math.Exp(theta[k])
		}
		p.TimeConstants = append(p.TimeConstants, constant)
	}
	return p
}

// misfitAt returns the misfit, but no less than its rounding.
func (s *search) misfitAt(p *point) float64 {
	const rounding, least = 1e-12, 1e-290
	return max(p.misfit, rounding*s.total, least)
}

func (s *search) objective(p *point, theta []float64) float64 {
	logProb, _, _ := s.hyperprior(theta)
	return s.Noise.LogLikelihood(s.freeRows, s.misfitAt(p)) - p.logDet/2 + logProb
}

// derivatives returns the gradient of the objective, and a positive definite matrix for its curvature.
func (s *search) derivatives(p *point, sc *score, theta []float64) (gradient []float64, curvature *mat.SymDense) {
	const ridge, nearPeak = 0.02, 0.3
	noiseVar := s.Noise.Variance(s.freeRows, s.misfitAt(p))
	gradient, curvature = make([]float64, s.count), mat.NewSymDense(s.count, nil)
	curvature.ScaleSym(1/(2*noiseVar), sc.information)
	if s.Noise.IsIntegrated() { // The noise follows the variances.
		pulls := floats.ScaleTo(make([]float64, s.count), 1/noiseVar, sc.pulls)
		curvature.SymRankOne(curvature, -1/(2*s.Noise.DoF(s.freeRows)), mat.NewVecDense(s.count, pulls))
	}
	_, slopes, bends := s.hyperprior(theta)
	for k, bend := range bends {
		ofEvidence := (sc.params[k] - sc.pulls[k]/noiseVar) / 2
		gradient[k] = ofEvidence + slopes[k]
		// The evidence for a variance that only its prior holds up is exponential in θ, and so bends as much as it slopes.
		if math.Abs(gradient[k]) < nearPeak {
			bend += max(0, ofEvidence)
		}
		curvature.SetSym(k, k, max(0, curvature.At(k, k))+bend+ridge)
	}
	return gradient, curvature
}

// newtonStep returns the step of the parameters that are not held by a bound. It is damped until it is short enough.
func (s *search) newtonStep(theta, gradient []float64, curvature *mat.SymDense, longest float64) []float64 {
	const mostTries = 40
	damped, side := mat.NewSymDense(s.count, nil), slices.Clone(gradient)
	damped.CopySym(curvature)
	for k, slope := range gradient {
		if offset := theta[k] - s.centres[k]; math.Abs(offset) >= s.reaches[k]-1e-9 && offset*slope > 0 {
			for m := range s.count {
				damped.SetSym(k, m, 0)
			}
			damped.SetSym(k, k, 1)
			side[k] = 0
		}
	}
	step := mat.NewVecDense(s.count, nil)
	for range mostTries {
		var factor mat.Cholesky
		isSolved := factor.Factorize(damped) && factor.SolveVecTo(step, mat.NewVecDense(s.count, side)) == nil
		if isSolved && mat.Norm(step, math.Inf(1)) <= longest {
			break
		}
		for k := range s.count {
			if !isSolved || math.Abs(step.AtVec(k)) > longest {
				damped.SetSym(k, k, 1.3*damped.At(k, k))
			}
		}
	}
	moves := step.RawVector().Data
	for k, move := range moves {
		moves[k] = min(longest, max(-longest, move))
	}
	return moves
}

// tolerance returns that of G within the search. The Schur complement cancels by as much as the rows of a level outweigh its prior.
func (s *search) tolerance(p Prior) float64 {
	const ofSchur, loosest, tightest = 1e-3, 1e-4, 1e-11
	var rows, prior float64
	for i, j := range s.Sparse {
		rows += s.inside.diagonal(i) / p.Penalties[j]
		prior++
	}
	return min(loosest, max(tightest, ofSchur*prior/max(1, prior+rows)))
}

// polished solves the means at a peak to convergence.
func (s *search) polished(best *peak) (_ *peak, bad int) {
	const further = 1e-5
	if best.draws == nil || best.border != nil || s.Coarse {
		return best, -1
	}
	best.point, bad = best.refined(s.team, max(1e-13, further*s.tolerance(best.prior)))
	if best.point == nil {
		return nil, bad
	}
	return best, -1
}

// A peak is where a search ended.
type peak struct {
	*point
	*score
	theta     []float64
	curvature *mat.SymDense
}

// run returns the peak, or nil and the place on the dense side that has too few digits.
func (s *search) run() (_ *peak, bad int) {
	const mostSteps, longestStep, shortestStep = 50, 2.5, 0.01
	// The search ends when a step would gain less than this.
	enough := 0.003
	if s.Coarse {
		enough = 0.2
	}
	if s.joins.isEmpty() && (len(s.Sparse)+s.Dense()*s.Dense()/20)*s.Dense() < 1e5 && !s.Coarse { // Its steps are cheap.
		enough = 1e-4
	}
	regression := s.newSolution(s.Dense() + 1)
	solveAt := func(theta []float64) (*point, int) {
		prior := s.priorAt(theta)
		return s.solveAt(s.team, prior, regression, s.tolerance(prior))
	}
	theta, longest := s.start(), longestStep
	var last []float64
	var promised float64 // the slope along the last step, where it started
	p, bad := solveAt(theta)
	for step := 1; p != nil; step++ {
		if s.count == 0 || s.Held {
			return s.polished(&peak{point: p, score: &score{params: make([]float64, s.count), pulls: make([]float64, s.count)}, theta: theta})
		}
		best := &peak{point: p, score: s.scoreAt(p), theta: theta}
		var gradient []float64
		gradient, best.curvature = s.derivatives(p, best.score, theta)
		if last != nil && floats.Dot(last, gradient) < -promised/2 { // The last step went too far.
			longest = floats.Norm(last, math.Inf(1)) / 2
		}
		moves := s.newtonStep(theta, gradient, best.curvature, longest)
		s.team.Report(1 - math.Pow(0.8, float64(step)))
		if !(floats.Dot(moves, gradient)/2 > enough) || step == mostSteps || !(s.total > 0) || longest < shortestStep {
			return s.polished(best)
		}
		// The draws leave an error in the log determinant, and so the gradient has the last word.
		slack := 1e-9
		switch {
		case p.draws != nil && p.border == nil:
			slack = 1 + 0.3*math.Sqrt(math.Abs(p.draws.logDet))
		case p.draws != nil || s.isProbed():
			slack = 1
		}
		for before := s.objective(p, theta); ; moves = s.newtonStep(best.theta, gradient, best.curvature, longest) {
			theta = s.bounded(floats.AddTo(make([]float64, s.count), best.theta, moves))
			p, bad = solveAt(theta)
			if p != nil && s.objective(p, theta) > before-slack || s.team.Err() != nil {
				break
			}
			longest = floats.Norm(moves, math.Inf(1)) / 3
			if longest < shortestStep { // G has been overwritten, and is found again.
				theta = best.theta
				p, bad = solveAt(theta)
				break
			}
		}
		last, promised = moves, floats.Dot(moves, gradient)
		if longest >= shortestStep {
			longest = min(longestStep, 1.5*longest)
		}
	}
	return nil, bad
}
