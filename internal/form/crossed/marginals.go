package crossed

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// others returns what the draws add to D⁻¹, as [solver.givenOthers] does. It has no column if there are none.
func (p *Posterior) others(team *parallel.Team) block {
	if p.draws == nil {
		return block{}
	}
	return p.givenOthers(team, p.draws)
}

// Variances returns the diagonal of A⁻¹, all of which it is sure of.
func (p *Posterior) Variances(team *parallel.Team) (v []float64, unsure []int) {
	v = make([]float64, p.Columns)
	dense := p.Whitener.ColumnSquares()
	sparse := p.bandOf(team, p.inverse, p.others(team), p.Whitener, p.RegressionAt).own
	for j, place := range p.places {
		switch {
		case place >= 0:
			v[j] = dense[place]
		case place == Nowhere:
			v[j] = 1 / p.penalties[j]
		default:
			v[j] = sparse[^place]
		}
	}
	return v, nil
}

// Covariances visits the block of A⁻¹ of each set of so many columns, which are those of one level.
func (p *Posterior) Covariances(team *parallel.Team, size int, columns []int, visit func(set int, block []float64)) (ok bool) {
	const setsPerTask = 64
	given := p.Given(team)
	team.Split(len(columns)/size, setsPerTask, float64(len(columns))*float64(p.Dense()*p.Dense()+100), func(w *parallel.Worker, from, to int) {
		for set := from; set < to; set++ {
			own := columns[set*size:][:size]
			roots, block := linalg.ScratchMatrix(w, size, p.Dense(), linalg.Float64), w.Floats(size*size)
			for a, j := range own {
				v := linalg.ScratchVector(w, p.Dense(), linalg.Float64)
				p.Dependence(v.Hi, j)
				p.Whitener.LowerMulVec(roots.Row(a), v)
			}
			for k := range block {
				a, b := k/size, k%size
				block[k] = given(own[a], own[b]) + dot(roots.HighRow(a), roots.HighRow(b))
			}
			visit(set, block)
			w.Release(0)
		}
	})
	return true
}

// Dependence sets dst, which is zero, to how the mean of a coefficient moves with each place of the dense side.
func (p *Posterior) Dependence(dst []float64, j int) {
	switch place := p.places[j]; {
	case place >= 0:
		dst[place] = 1
	case place != Nowhere:
		axpy(dst, -1, p.RegressionAt(int(^place)))
	}
}

// Given returns the covariance of two coefficients of one level, given the dense side. Those of different levels,
// and states that are not neighbours, are taken to have none.
func (p *Posterior) Given(team *parallel.Team) func(j, k int) float64 {
	others := p.others(team)
	return func(j, k int) float64 {
		a, b := p.places[j], p.places[k]
		switch {
		case a == Nowhere && j == k:
			return 1 / p.penalties[j]
		case a >= 0 || b >= 0 || a == Nowhere || b == Nowhere:
			return 0
		}
		entry := p.inverse.at(int(^a), int(^b))
		if entry == nil {
			return 0
		}
		return *entry + dot(others.row(int(^a)), others.row(int(^b)))
	}
}

// LazyDraw returns one sample of the coefficients about their mean, over σn. With one factor it draws a level only when
// slope is asked for it. With several it draws them all, which costs a few dozen products with S.
func (p *Posterior) LazyDraw(rng *rand.Rand) (intercept dd.Float, slope func(j int) dd.Float) {
	normals, dense := linalg.NewVector(p.Dense(), linalg.Float64), linalg.NewVector(p.Dense(), linalg.Float64)
	normals.FillNormal(rng)
	p.Whitener.AddRows(dense, 1, normals)
	ownOf := p.drawUnits(rng)
	unplaced := map[int]float64{}
	return dd.Of(dense.Hi[0] - dot(dense.Hi, p.Shift)), func(j int) dd.Float {
		switch place := p.places[j]; {
		case place >= 0:
			return dd.Of(dense.Hi[place])
		case place != Nowhere:
			return dd.Of(ownOf(int(^place)) - dot(dense.Hi, p.RegressionAt(int(^place))))
		}
		if _, ok := unplaced[j]; !ok {
			unplaced[j] = rng.NormFloat64() / math.Sqrt(p.penalties[j])
		}
		return dd.Of(unplaced[j])
	}
}

// drawUnits returns one sample of Normal(0, S⁻¹), by index.
func (p *Posterior) drawUnits(rng *rand.Rand) func(i int) float64 {
	if p.draws != nil {
		sample := newBlock(len(p.Sparse), width)
		for i := range p.Sparse {
			sample.row(i)[0] = rng.NormFloat64()
		}
		p.newKrylov(parallel.NewTeam(1, nil)).sample(sample)
		return func(i int) float64 { return sample.row(i)[0] }
	}
	drawn := map[int]block{}
	return func(i int) float64 {
		from, to := p.unitOf(i)
		unit, ok := drawn[from]
		if !ok {
			unit = newBlock(to-from, 1)
			unit.first = from
			linalg.Floats(unit.values).FillNormal(rng)
			p.factor.backward(unit, from, to)
			drawn[from] = unit
		}
		return unit.row(i)[0]
	}
}
