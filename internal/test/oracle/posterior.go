package oracle

import (
	"fmt"
	"math"
)

// A posterior is the primal solution at one λ, whatever the shape of X:
//
//	A = ΦᵀWΦ + λS⁻¹,  δ = A⁻¹ΦᵀWr,  scale matrix = σn²A⁻¹,
//
// where S⁻¹ is zero for the intercept and the flat columns.
type posterior struct {
	*model
	lambda  number
	inverse matrix // A⁻¹
	det     number // det A / det(λS⁻¹), or det A under a flat prior
	coef    vector // φ
	rss     number // Σwᵢ(yᵢ − xᵢᵀφ)²
	q       number // rss + λδᵀS⁻¹δ
	noise   number // σn² or s²
}

func (m *model) fit(lambda number) (*posterior, error) {
	shapeInverse, shapeDet := invert(m.shapeLow)
	low, err := cholesky(newSymmetric(len(m.free), func(i, j int) number {
		if i < m.flat {
			return m.gram[i][j]
		}
		return add(m.gram[i][j], mul(lambda, shapeInverse[i-m.flat][j-m.flat]))
	}))
	if err != nil {
		return nil, fmt.Errorf("%w of the posterior precision", err)
	}
	p := &posterior{model: m, lambda: lambda}
	p.inverse, p.det = invert(low)
	if !isZero(lambda) {
		p.det = quo(mul(p.det, shapeDet), repeat(lambda, m.features()).product())
	}

	delta := p.inverse.apply(m.moment)
	p.coef = append(vector{}, m.mean...)
	for i, j := range m.free {
		p.coef[j] = add(m.mean[j], delta[i])
	}

	p.rss = m.sumSquares(m.target.minus(m.design.apply(delta)))
	if isZero(lambda) && !exceeds(sqrt(p.rss), mul(negligible, sqrt(m.sumSquares(m.target)))) {
		p.rss = zero // a perfect fit, but for rounding
	}
	slopes := delta[m.flat:]
	p.q = add(p.rss, mul(lambda, dot(slopes, shapeInverse.apply(slopes))))
	p.noise = m.noiseVar(lambda, p.q)
	return p, nil
}

// describe returns all of an Answer but its predictions.
func (p *posterior) describe() Answer {
	ans := Answer{
		Dual:            p.n < p.d && !isZero(p.lambda),
		Penalty:         round(p.lambda),
		NoiseVar:        round(p.noise),
		LogEvidence:     p.logEvidence(p.lambda, p.q, p.det),
		Mean:            p.coef.round(),
		PriorVars:       p.priorVars(),
		EffectiveParams: round(traceProduct(p.inverse, p.gram)),
	}
	if p.opts.integratesNoise() {
		ans.DoF = round(p.dof(p.lambda))
	}
	if total := p.sumSquares(p.centre(p.y)); !isZero(total) {
		ans.R2 = round(sub(one, quo(p.rss, total)))
	}
	scale := diagonal(repeat(zero, len(p.coef)))
	for i, row := range p.free {
		for j, col := range p.free {
			scale[row][col] = mul(p.noise, p.inverse[i][j])
		}
	}
	ans.ScaleMatrix, ans.Scale = scale.round(), rootDiagonal(scale, zero)
	return ans
}

func (p *posterior) priorVars() []float64 {
	vars := make([]float64, p.d)
	for _, j := range p.free[p.offset:] {
		vars[j-p.offset] = math.Inf(1)
	}
	if !isZero(p.lambda) {
		for j := range p.features() {
			vars[p.column(j)] = round(mul(quo(p.noise, p.lambda), p.shape[j][j]))
		}
	}
	return vars
}

func (p *posterior) predict(ans *Answer, at [][]float64) {
	rows := make(matrix, len(at))
	for i, x := range at {
		rows[i] = p.expand(x)
	}
	unscaled := p.freeColumns(rows).sandwich(p.inverse)
	latent := newSymmetric(len(at), func(i, j int) number { return mul(p.noise, unscaled[i][j]) })
	ans.PredMean = rows.apply(p.coef).round()
	ans.JointLatent = latent.round()
	ans.LatentScale = rootDiagonal(latent, zero)
	ans.PredScale = rootDiagonal(latent, p.noise)
}

// rootDiagonal returns √(Aᵢᵢ + extra) for each i.
func rootDiagonal(a matrix, extra number) []float64 {
	return newVector(len(a), func(i int) number { return sqrt(add(a[i][i], extra)) }).round()
}
