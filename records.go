package blr

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/record"
)

// Each type turns into its record, and back. What a loader returns is good only
// if it has noted no error.

func (e *Estimate) record() (*record.Estimate, error) {
	if e.slope.Len() == 0 {
		return nil, check.ErrNotFitted
	}
	return &record.Estimate{Intercept: e.intercept, Offset: record.OfNumber(e.offset), Slope: record.OfVector(e.slope), NoiseVar: e.noiseVar}, nil
}

func loadEstimate(l *record.Loader, r *record.Estimate) Estimate {
	l.Require(r.NoiseVar >= 0, "noiseVar")
	l.Require(r.Intercept || r.Offset == record.Number{}, "offset")
	l.Require(len(r.Slope.Hi) > 0, "slope")
	slope := l.Vector("slope", r.Slope, len(r.Slope.Hi), r.Slope.Precision())
	return Estimate{offset: dd.Float(r.Offset), slope: slope, intercept: r.Intercept, noiseVar: r.NoiseVar}
}

func (p *Posterior) modelRecord() record.Model {
	h := p.fit.hyper
	return record.Model{
		Intercept: h.Centered, Penalty: h.Penalty, NoiseVar: p.noise.Var, NoiseA: p.noise.A, NoiseB: p.noise.B,
		PriorMean: record.Floats(nil, h.Prior.Mean.Hi), ShapeDiagonal: h.Prior.Diagonal,
		ShapeRoot: record.OfMatrix(h.Prior.Root, record.Upper), ShapeInverse: record.OfMatrix(h.Prior.Inverse, record.Upper),
		Bound: h.bound, Exact: h.exact, ARD: h.selected,
	}
}

func loadModel(l *record.Loader, m record.Model, features int) (hyper, evidence.Noise) {
	l.Require(m.Penalty >= 0 && m.Bound >= -1 && m.Bound <= 1, "penalty")
	l.Require(min(m.NoiseVar, m.NoiseA, m.NoiseB) >= 0 && check.IsFinite(2*m.NoiseA+2*m.NoiseB), "the noise")
	model := normaleq.Model{Centered: m.Intercept, Prior: l.Prior(m, features), Penalty: m.Penalty}
	return hyper{Model: model, bound: m.Bound, exact: m.Exact, selected: m.ARD}, evidence.Noise{Var: m.NoiseVar, A: m.NoiseA, B: m.NoiseB}
}

func (p *Posterior) record() (*record.Posterior, error) {
	if !p.isFitted() {
		return nil, check.ErrNotFitted
	}
	r := &record.Posterior{
		Model: p.modelRecord(), Offset: record.OfNumber(p.fit.Offset), Slope: record.OfVector(p.fit.Slope),
		Misfit: p.fit.Misfit, PriorPull: p.fit.pull, Total: p.fit.total, LogDet: p.fit.logDet,
		Extended: p.fit.precision == linalg.Extended,
	}
	p.fit.form.save(r)
	return r, nil
}

func (p *primal) save(r *record.Posterior) {
	r.Factor, r.Primal = record.OfMatrix(p.w, record.Lower), record.OfSums(p.sums)
}

func (d *dual) save(r *record.Posterior) {
	r.Factor, r.Dual = record.OfMatrix(d.w, record.Lower), &record.Rows{
		Count: record.OfCount(d.Count), XMean: record.OfVector(d.xMean), YMean: record.OfNumber(d.yMean),
		X: record.OfMatrix(d.z, record.Whole), Y: record.OfVector(d.y),
	}
}

func loadPosterior(l *record.Loader, r *record.Posterior) (p Posterior) {
	p.estimate = loadEstimate(l, &record.Estimate{Intercept: r.Model.Intercept, Offset: r.Offset, Slope: r.Slope})
	features := p.estimate.slope.Len()
	p.fit = solution{logDet: r.LogDet, total: r.Total, pull: r.PriorPull}
	p.fit.Solution = normaleq.Solution{Slope: p.estimate.slope, Offset: p.estimate.offset, Misfit: r.Misfit}
	p.fit.hyper, p.noise = loadModel(l, r.Model, features)
	if !l.Require((r.Primal == nil) != (r.Dual == nil), "the form") {
		return p
	}

	precision := r.Factor.Precision()
	if r.Primal != nil {
		sums := l.Sums(r.Primal)
		l.Require(sums.Features() == features, "primal")
		p.fit.Count = sums.Count
		if p.fit.Centered {
			p.fit.center = sums.XMean
		}
		p.fit.form = &primal{p.fit.Model, l.Matrix("factor", r.Factor, features, features, record.Lower, precision), sums}
	} else {
		n := len(r.Dual.Y.Hi)
		if n == 0 { // no factor to tell by
			precision = r.Slope.Precision()
		}
		rows := loadDualRows(l, r.Dual, p.fit.Centered, features, precision)
		l.Require(p.fit.Penalty > 0, "penalty")
		p.fit.Count, p.fit.center = rows.Count, rows.xMean
		p.fit.form = &dual{p.fit.Model, rows, l.Matrix("factor", r.Factor, n, n, record.Lower, precision)}
	}
	if r.Extended && l.Require(precision == linalg.Extended, "extended") {
		p.fit.precision = linalg.Extended
	}

	p.rows = p.fit.N - flatParams(p.fit.Centered, p.fit.Penalty == 0, features)
	p.estimate.noiseVar = p.noise.Variance(p.rows, r.Misfit)
	l.Require((p.fit.N > 0 || !p.fit.Centered) && (p.DoF() > 0 || !p.noise.IsIntegrated()), "count")
	l.Require(r.Misfit >= 0 && check.IsFinite(p.estimate.noiseVar) && l.Err == nil && check.IsFinite(p.LogEvidence()), "misfit")
	return p
}

func loadDualRows(l *record.Loader, r *record.Rows, centered bool, features int, precision linalg.Precision) dualRows {
	n, means := len(r.Y.Hi), 0
	if centered {
		means = features
	}
	return dualRows{
		Count: l.Count(r.Count), xMean: l.Vector("xMean", r.XMean, means, linalg.Extended), yMean: dd.Float(r.YMean),
		z: l.Matrix("x", r.X, n, features, record.Whole, precision), y: l.Vector("y", r.Y, n, linalg.Extended),
	}
}

func (s *Stats) record() (*record.Stats, error) {
	if s.sums == nil {
		return new(record.Stats), nil
	}
	return &record.Stats{Sums: record.OfSums(s.sums)}, nil
}

func loadStats(l *record.Loader, r *record.Stats) Stats {
	if r.Sums == nil {
		return Stats{}
	}
	return Stats{l.Sums(r.Sums)}
}

func (o *Online) record() (*record.Online, error) {
	s, err := o.write()
	if err != nil {
		return nil, err
	}
	defer s.Unlock()
	r := &record.Online{Model: s.post.modelRecord(), Sums: *record.OfSums(s.sums)}
	if s.current {
		r.Current = &record.Current{
			Slope: record.OfVector(s.post.fit.Slope), Misfit: s.post.fit.Misfit, Factor: record.OfMatrix(s.form.w, record.Lower),
			Variances: record.Floats(nil, s.drift.variances), Loss: s.drift.loss,
			RelativeDrift: s.drift.relative, AbsoluteDrift: s.drift.absolute, Updates: s.drift.updates,
		}
	}
	return r, nil
}

func loadOnline(l *record.Loader, r *record.Online) Online {
	sums := l.Sums(&r.Sums)
	features := sums.Features()
	h, noise := loadModel(l, r.Model, features)
	if !l.Require(h.Penalty > 0, "penalty") {
		return Online{}
	}
	t := newTracker(h, noise, sums, 0)
	if c := r.Current; c != nil {
		t.drift = drift{l.Sizes("variances", c.Variances, features), c.Loss, c.RelativeDrift, c.AbsoluteDrift, c.Updates}
		t.post.fit.Slope.Copy(l.Vector("slope", c.Slope, features, linalg.Extended))
		t.post.fit.Misfit = c.Misfit
		t.use(l.Matrix("factor", c.Factor, features, features, record.Lower, c.Factor.Precision()))
		l.Require(c.Misfit >= 0 && t.checkProper() == nil, "current")
	}
	return *t.online()
}
