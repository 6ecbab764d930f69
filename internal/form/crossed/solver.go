package crossed

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
)

// A solver multiplies by S⁻¹. With LLᵀ = D, its iterations work on T = I + L⁻¹EL⁻ᵀ, whose eigenvalues are near 1.
type solver struct {
	factor envelope
	joins  *joins
	border *border // or nil
	// tasks has where each worker's share of the units starts, and then where the last one ends.
	tasks  []int
	logDet float64 // of D, less that of the prior
}

// newSolver factorises the sums within the envelope, with their prior. It returns nil if that fails.
func newSolver(team *parallel.Team, l *Layout, inside envelope, e *joins, p Prior) *solver {
	const workPerTask = 8192
	s := &solver{factor: inside.clone(), joins: e, tasks: []int{0}}
	ofPrior := l.addPrior(s.factor, p)
	var units envelope
	if l.Border > 0 && e.joinsOnlyBorder(l.Border) {
		units = s.factor.clone()
	}
	s.logDet = s.factor.factorize() - ofPrior
	if !check.IsFinite(s.logDet) {
		return nil
	}
	work := func(i int) int { return inside.ends[i] + e.starts[i] }
	for _, end := range l.Units[1:] {
		if work(end)-work(s.tasks[len(s.tasks)-1]) >= workPerTask || end == inside.len() {
			s.tasks = append(s.tasks, end)
		}
	}
	if units.values == nil {
		return s
	}
	s.border = s.newBorder(team, l, units)
	if s.border == nil {
		return nil
	}
	return s
}

// each shares out the units, for work on so many columns.
func (s *solver) each(team *parallel.Team, columns int, do func(task, from, to int)) {
	flops := 10 * float64(columns) * float64(len(s.factor.values)+len(s.joins.columns))
	team.Run(len(s.tasks)-1, flops, func(_ *parallel.Worker, task int) { do(task, s.tasks[task], s.tasks[task+1]) })
}

// solveUnits overwrites x with D⁻¹x.
func (s *solver) solveUnits(team *parallel.Team, x block) {
	const columnsPerTask = 64 // One long chain is one unit.
	parts, tasks := (x.cols+columnsPerTask-1)/columnsPerTask, len(s.tasks)-1
	team.Run(parts*tasks, 10*float64(x.cols)*float64(len(s.factor.values)), func(_ *parallel.Worker, k int) {
		own := x.columns(k/tasks*columnsPerTask, min(x.cols, (k/tasks+1)*columnsPerTask))
		s.factor.forward(own, s.tasks[k%tasks], s.tasks[k%tasks+1])
		s.factor.backward(own, s.tasks[k%tasks], s.tasks[k%tasks+1])
	})
}

// lanes has a number for each of the vectors that are solved together.
type lanes = [width]float64

func laneOf(b block, i int) *lanes { return (*lanes)(b.values[i*width:]) }

// addLanes adds to some rows of dst those of x, each lane times its share.
func addLanes[F float32 | float64](dst block, shares *lanes, x []F, from, to int) {
	for i := from; i < to; i++ {
		own := laneOf(dst, i)
		for c, v := range (*[width]F)(x[i*width:]) {
			own[c] += shares[c] * float64(v)
		}
	}
}

// A krylov holds the vectors of an iteration.
type krylov struct {
	*solver
	team                              *parallel.Team
	residual, direction, spare, image block
	kept                              [][]float32 // the residuals of a Lanczos process
	partial                           []lanes
}

func (s *solver) newKrylov(team *parallel.Team) *krylov {
	n := s.factor.len()
	return &krylov{s, team, newBlock(n, width), newBlock(n, width), newBlock(n, width), newBlock(n, width), nil, make([]lanes, len(s.tasks)-1)}
}

// total runs a sum on each share of the units, and adds the results in order.
func (k *krylov) total(sum func(from, to int) lanes) (total lanes) {
	k.each(k.team, width, func(task, from, to int) { k.partial[task] = sum(from, to) })
	for _, part := range k.partial {
		axpy(total[:], 1, part[:])
	}
	return total
}

// apply sets image to T·x, and returns xᵀT·x.
func (k *krylov) apply(x block) lanes {
	k.each(k.team, width, func(_, from, to int) {
		copy(k.spare.values[from*width:to*width], x.values[from*width:])
		k.factor.backward(k.spare, from, to)
	})
	return k.total(func(from, to int) (sum lanes) {
		k.joins.multiply(k.image, k.spare, from, to)
		k.factor.forward(k.image, from, to)
		for i := from; i < to; i++ {
			image := laneOf(k.image, i)
			for c, v := range laneOf(x, i) {
				image[c] += v
				sum[c] += v * image[c]
			}
		}
		return sum
	})
}

func (k *krylov) squares(x block) lanes {
	return k.total(func(from, to int) (sum lanes) {
		for i := from; i < to; i++ {
			for c, v := range laneOf(x, i) {
				sum[c] += v * v
			}
		}
		return sum
	})
}

// An iteration is one step of conjugate gradients.
type iteration struct {
	squares lanes // of the residual before it
	length  lanes
}

// mostIterations is far more than factors of any usual shape need.
const mostIterations = 1000

// iterate runs conjugate gradients from the residual that k holds, until its squares are within some goals, or for so many
// steps. Before each step changes the residual, it calls what visitor returns on each share of the rows.
func (k *krylov) iterate(goals lanes, steps int, visitor func(step int) func(it *iteration, from, to int)) (done []iteration) {
	copy(k.direction.values, k.residual.values)
	squares := k.squares(k.residual)
	isAbove := func(c int) bool { return squares[c] > goals[c] }
	for step := 0; step < steps && k.team.Err() == nil; step++ {
		it, isDone := iteration{squares: squares}, true
		for c := range width {
			isDone = isDone && !isAbove(c)
		}
		if isDone {
			break
		}
		for c, curvature := range k.apply(k.direction) {
			if curvature > 0 {
				it.length[c] = squares[c] / curvature
			}
		}
		visit := visitor(step)
		squares = k.total(func(from, to int) (sum lanes) {
			visit(&it, from, to)
			for i := from; i < to; i++ {
				residual := laneOf(k.residual, i)
				for c, v := range laneOf(k.image, i) {
					residual[c] -= it.length[c] * v
					sum[c] += residual[c] * residual[c]
				}
			}
			return sum
		})
		var carry lanes
		for c, before := range it.squares {
			if before > 0 {
				carry[c] = squares[c] / before
			}
		}
		k.each(k.team, width, func(_, from, to int) {
			for i := from; i < to; i++ {
				direction := laneOf(k.direction, i)
				for c, v := range laneOf(k.residual, i) {
					direction[c] = v + carry[c]*direction[c]
				}
			}
		})
		done = append(done, it)
	}
	return done
}

// solve improves x towards S⁻¹ times some sides, to a relative tolerance. side returns row i of those.
func (s *solver) solve(team *parallel.Team, x block, side func(i int) []float64, tolerance float64) {
	n := s.factor.len()
	if s.joins.isEmpty() {
		s.each(team, x.cols, func(_, from, to int) {
			for i := from; i < to; i++ {
				copy(x.row(i), side(i))
			}
		})
		s.solveUnits(team, x)
		return
	}
	// Many columns keep the workers busy without sharing each product.
	const manyPanels = 4
	panels, outer, inner := (x.cols+width-1)/width, parallel.NewTeam(1, nil), team
	if panels >= manyPanels {
		outer, inner = team, nil
	}
	type workspace struct {
		*krylov
		own block
	}
	spaces := sync.Pool{New: func() any {
		return &workspace{s.newKrylov(cmp.Or(inner, parallel.NewTeam(1, nil))), newBlock(n, width)}
	}}
	outer.Run(panels, 400*float64(x.cols)*float64(n+len(s.joins.columns)), func(_ *parallel.Worker, panel int) {
		w := spaces.Get().(*workspace)
		defer spaces.Put(w)
		first := panel * width
		part := x.columns(first, min(x.cols, first+width))
		clear(w.own.values)
		clear(w.residual.values)
		for i := range n {
			copy(w.own.row(i), part.row(i))
			copy(w.residual.row(i), side(i)[first:first+part.cols])
		}
		w.solvePanel(w.own, tolerance)
		for i := range n {
			copy(part.row(i), w.own.row(i))
		}
	})
}

// solvePanel is solve for the sides that k holds as its residual.
func (k *krylov) solvePanel(x block, tolerance float64) {
	if k.border != nil {
		k.solveDirectly(x)
		return
	}
	k.each(k.team, width, func(_, from, to int) {
		k.factor.forward(k.residual, from, to)
		k.factor.unsolve(x, from, to)
	})
	goals := k.squares(k.residual)
	scale(goals[:], tolerance*tolerance)
	if slices.ContainsFunc(x.values, func(v float64) bool { return v != 0 }) {
		k.apply(x)
		floats.Sub(k.residual.values, k.image.values)
	}
	advance := func(it *iteration, from, to int) { addLanes(x, &it.length, k.direction.values, from, to) }
	k.iterate(goals, mostIterations, func(int) func(*iteration, int, int) { return advance })
	k.each(k.team, width, func(_, from, to int) { k.factor.backward(x, from, to) })
}
