package online

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

var errTooFewDigits = check.Errorf(check.ErrSingular, "the trend fits its rows so closely that a filter has too few digits to start from; give NoiseVar at the size of the noise")

func hasTrend(p *regression.Predictor) bool {
	return slices.ContainsFunc(p.Terms, func(term terms.Term) bool { return term.Kind == terms.KindTrend })
}

// checkTrends refuses a trend that has no states.
func checkTrends(p *regression.Predictor) error {
	for k, term := range p.Terms {
		if term.Kind == terms.KindTrend && (p.Crossed() == nil || !p.Design.CanContinue(k)) {
			return check.Errorf(check.ErrOption, "%v cannot go online, as it was fitted to too few distinct times or saved by an earlier release; fit it again, to rows of several times", term)
		}
	}
	return nil
}

func canTrack(p *regression.Predictor) bool { return hasTrend(p) && checkTrends(p) == nil }

// continued returns p with the design in which its trends go on, and with the prior of that design. Its coefficients are still those of p.
func continued(p regression.Predictor) (*regression.Predictor, []terms.Origin, error) {
	d, origins, err := p.Design.Continued(p.Terms)
	if err != nil {
		return nil, nil, errTooLarge
	}
	sol, groups := *p.Solution, *p.Groups
	groups.Of = make([]int, d.Columns())
	variances := slices.Repeat([]float64{1}, d.Columns())
	for k, b := range d.Blocks {
		for j := d.Start[k]; j < d.Start[k+1]; j++ {
			like := j
			if b.IsSparse() {
				like = p.Design.Start[origins[k].Block]
			}
			groups.Of[j] = p.Groups.Of[like]
			if !p.Prior.IsFlat(like) {
				variances[j] = p.Prior.Variance(like)
			}
		}
	}
	sol.Groups = &groups
	sol.Prior = new(prior.Prior).WithFlat(p.Prior.Flat, d.Columns()).WithDiagonal(variances)
	p.Design = d
	p.Posterior = &model.Posterior{Reader: model.NewReader(&sol), Workers: p.Workers}
	return &p, origins, nil
}

// A seed is a column of a tracker, and what the fit knows of it.
type seed struct {
	key     terms.Key
	fitted  int     // its column in the fit, or −1 if no row has had it
	scale   float64 // of that column's coefficient, for a coefficient of 1 here
	mean    float64
	moments nested.Moments
}

// A seeding starts a tracker from a fit.
type seeding struct {
	*Tracker
	p      *regression.Predictor
	places []int32 // of the fit's columns

	shared []seed // y, the ones, the other places, and then the hub
	own    []seed // of the units
	// order has the index among the shared seeds of each column of the split's dense side.
	order []int
	split *crossed.Split
}

// trackerOf returns the tracker of a predictor with trends, whose levels the labels have.
func trackerOf(p *regression.Predictor, labels []*fields.Dictionary, target family.Result) (*Tracker, error) {
	c := p.Crossed()
	if c.Leading != p.Design.PlainColumns() || p.Prior.IsDense() || p.Prior.Mean.Len() > 0 {
		return nil, errForeign
	}
	onward, origins, err := continued(*p)
	if err != nil {
		return nil, err
	}
	s, _, err := newState(onward, labels, target, false)
	if err != nil {
		return nil, err
	}
	g := &seeding{Tracker: newTracker(s), p: p, places: c.Places()}
	g.sort(g.sparseSeeds(origins))
	if !g.splitFit() || !g.startShared() {
		return nil, errTooFewDigits
	}
	g.startUnits()
	g.logDet = p.LogDet + math.Log(p.Weight.Hi)
	s.setFloors(p.Weight.Hi)
	return g.Tracker, nil
}

// seedOf returns the seed of a column that the fit has a place for.
func (g *seeding) seedOf(j int, scale, shift float64) seed {
	c := g.p.Crossed()
	return seed{fitted: j, scale: scale, mean: g.p.Slope.Hi[j] / scale, moments: momentsOf(g.p.Weight.Hi, c.Means[j]-shift, c.Squares[j])}
}

// sparseSeeds returns the columns of the sparse blocks at each fitted level, without the cells that no row had.
func (g *seeding) sparseSeeds(origins []terms.Origin) (seeds []seed) {
	d := g.design()
	for k, b := range d.Blocks {
		from := origins[k]
		for j := 0; b.IsSparse() && j < d.Width(k)*max(1, b.Levels-1); j++ {
			key := terms.Key{Block: k, Level: j / d.Width(k), Column: j % d.Width(k)}
			at := g.p.Design.Start[from.Block] + key.Level*g.p.Design.Width(from.Block) + from.First + key.Column
			s := seed{fitted: -1, scale: 1}
			if from.First >= 0 && g.places[at] != crossed.Nowhere {
				s = g.seedOf(at, from.Scale, 0)
			}
			s.key = key
			if s.fitted >= 0 || !d.HasCells(k) {
				seeds = append(seeds, s)
			}
		}
	}
	return seeds
}

// sort shares the seeds among the places, the hub and the units. Small labels have no units, and so are exact.
func (g *seeding) sort(seeds []seed) {
	const mostShared = 150
	d, c := g.design(), g.p.Crossed()
	sizes, isShared := map[int]int{}, map[level]bool{}
	for _, s := range seeds {
		if d.Blocks[s.key.Block].Levels > 0 {
			sizes[g.levelOf(s.key).label]++
			isShared[g.levelOf(s.key)] = isShared[g.levelOf(s.key)] || s.fitted >= 0 && g.places[s.fitted] >= 0
		}
	}
	isSmall, total := map[int]bool{}, 0
	for _, label := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(sizes))), func(a, b int) int { return sizes[a] - sizes[b] }) {
		total += sizes[label]
		isSmall[label] = total <= mostShared
	}

	weight := g.p.Weight.Hi
	g.shared = []seed{{moments: momentsOf(weight, 0, g.p.Total)}, {scale: 1, moments: momentsOf(weight, 1, 0)}}
	for j := range c.Leading {
		g.shared = append(g.shared, g.seedOf(j, 1, c.Shift[1+j]))
	}
	var hub []seed
	for _, s := range seeds {
		switch own := g.levelOf(s.key); {
		case d.Blocks[s.key.Block].Levels > 0 && !isSmall[own.label] && !isShared[own]:
			g.own = append(g.own, s)
		case d.Onward(s.key.Block) != nil:
			hub = append(hub, s)
		default:
			g.shared = append(g.shared, s)
			g.dense.keys = append(g.dense.keys, s.key)
		}
	}
	g.shared = append(g.shared, hub...)
}

// splitFit makes the dense side of the fit that of all the shared seeds which it knows. It reports false if it cannot.
func (g *seeding) splitFit() bool {
	var moved, asked []int
	g.order = slices.Repeat([]int{nested.AtY}, g.p.Crossed().Dense())
	g.order[0] = nested.AtOnes
	for at := nested.AtDense; at < len(g.shared); at++ {
		switch j := g.shared[at].fitted; {
		case j < 0:
		case g.places[j] >= 0:
			g.order[g.places[j]] = at
		default:
			moved, g.order = append(moved, j), append(g.order, at)
		}
	}
	for _, s := range g.own {
		if s.fitted >= 0 {
			asked = append(asked, s.fitted)
		}
	}
	g.split = g.p.Crossed().Split(g.p.Team(), moved, asked)
	return g.split != nil
}

// spread sets dst to a row of the split, with the value of y that the means give it.
func (g *seeding) spread(dst, row []float64) {
	var y float64
	for k, at := range g.order {
		dst[at] = row[k] * g.shared[at].scale
		y += dst[at] * g.shared[at].mean
	}
	dst[nested.AtY] = y
}

// startShared sets the dense side and the hub. It reports false if too few digits are left.
func (g *seeding) startShared() bool {
	p, s := g.p, g.dense
	shift := append([]float64{p.Offset.Add(p.Slope.DotExtended(p.Center)).Hi}, p.Crossed().Shift[:1+p.Crossed().Leading]...)
	g.shared[nested.AtOnes].mean = shiftedIntercept(p, shift[nested.AtY])

	n, places := len(g.shared), len(shift)+len(s.keys)
	root := g.split.Root()
	rows := mat.NewDense(len(g.order), n, nil)
	for a := range g.order {
		g.spread(rows.RawRowView(a), root.RawRowView(a))
	}
	var precision mat.SymDense
	precision.SymOuterK(1, rows.T())
	for at, own := range g.shared {
		if own.fitted < 0 {
			precision.SetSym(at, at, s.blockPenalty(own.key.Block))
		}
		if at < places {
			g.run.Moments = append(g.run.Moments, own.moments)
		} else {
			g.place(g.hub(), own.key, places)
		}
	}
	schur := g.eliminateHub(&precision, places)
	if schur == nil {
		return false
	}
	s.run = &nested.Running{Sums: nested.NewSums(0, 0, shift, places)}
	s.run.Count = p.Count
	s.run.N -= p.Redundant
	s.adoptVariances(p)
	s.penalties = slices.Clone(p.Groups.Penalties) // Those of an exact fit too, as the covariances are theirs.
	s.setSchur(schur)
	g.run.Dense = s.run
	return true
}

// eliminateHub sets the hub given the places, and returns the precision of those, or nil.
func (g *seeding) eliminateHub(precision *mat.SymDense, places int) mat.Matrix {
	hub, n := g.hub(), len(g.shared)
	if hub.Len() == 0 {
		return precision
	}
	var factor mat.Cholesky
	if !factor.Factorize(precision.SliceSym(places, n)) {
		return nil
	}
	whole := mat.DenseCopyOf(precision)
	joint := whole.Slice(places, n, 0, places)
	var covariance mat.SymDense
	var cross, schur mat.Dense
	// These report only a large condition number.
	_ = factor.InverseTo(&covariance)
	_ = factor.SolveTo(&cross, joint)
	for a := range hub.keys {
		mat.Row(hub.Covariance[a], a, &covariance)
		mat.Row(hub.Cross[a], a, &cross)
	}
	schur.Mul(joint.T(), &cross)
	schur.Sub(whole.Slice(0, places, 0, places), &schur)
	return &schur
}

// startUnits gives each other seed its distribution given the shared ones.
func (g *seeding) startUnits() {
	known := map[*unit][]seed{}
	for _, s := range g.own {
		u := g.unitFor(s.key)
		g.place(u, s.key, g.run.Shared())
		if s.fitted >= 0 {
			known[u] = append(known[u], s)
		}
	}
	for _, u := range g.units[1:] {
		var columns []int
		for _, s := range known[u] {
			columns = append(columns, s.fitted)
		}
		covariance, regression := g.split.Given(columns)
		for a, s := range known[u] {
			at := g.slots[s.key].column
			g.spread(u.Cross[at], regression[a])
			floats.Scale(1/s.scale, u.Cross[at])
			u.Cross[at][nested.AtY] += s.mean
			u.Moments[at] = s.moments
			for b, other := range known[u] {
				u.Covariance[at][g.slots[other.key].column] = covariance[a][b] / (s.scale * other.scale)
			}
		}
		g.run.Adopt(&u.Unit)
	}
}
