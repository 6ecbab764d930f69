package record

import (
	"strconv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/model/stream"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Solutions and trackers turn into their records, and back. What a loader
// returns is good only if it has noted no error.

func ofModel(m form.Model) Model {
	return Model{
		Intercept: m.Centered, Penalty: m.Penalty, NoiseVar: m.Noise.Var, NoiseA: m.Noise.A, NoiseB: m.Noise.B,
		PriorMean: Floats(nil, m.Prior.Mean.Hi), ShapeDiagonal: m.Prior.Diagonal,
		ShapeRoot: OfMatrix(m.Prior.Root, Upper), ShapeInverse: OfMatrix(m.Prior.Inverse, Upper),
		Bound: m.Bound, Exact: m.Exact, ARD: m.Selected, Redundant: m.Redundant,
		Flat: m.Prior.Flat, Groups: ofGroups(m.Groups),
	}
}

func (l *Loader) model(m Model, features int) form.Model {
	l.Require(m.Penalty >= 0 && m.Bound >= -1 && m.Bound <= 1, "penalty")
	l.Require(min(m.NoiseVar, m.NoiseA, m.NoiseB) >= 0 && check.IsFinite(2*m.NoiseA+2*m.NoiseB), "the noise")
	l.Require(m.Redundant >= 0, "redundant")
	shape := l.Prior(m, features)
	return form.Model{
		Model: normaleq.Model{Centered: m.Intercept, Prior: shape, Penalty: m.Penalty},
		Noise: evidence.Noise{Var: m.NoiseVar, A: m.NoiseA, B: m.NoiseB},
		Bound: m.Bound, Exact: m.Exact, Selected: m.ARD, Redundant: m.Redundant, Groups: l.groups(m.Groups, shape, features),
	}
}

func ofGroups(g *form.Groups) *Groups {
	if g == nil {
		return nil
	}
	r := &Groups{Of: g.Of, Penalties: g.Penalties, Bounds: g.Bounds}
	for _, label := range g.Labels {
		r.Labels = append(r.Labels, strconv.Itoa(label))
	}
	return r
}

func (l *Loader) groups(r *Groups, shape *prior.Prior, features int) *form.Groups {
	if r == nil || !l.Require(len(r.Of) == features && len(r.Penalties) == len(r.Labels) && len(r.Bounds) == len(r.Labels), "groups") {
		return nil
	}
	g := &form.Groups{Of: r.Of, Penalties: r.Penalties, Bounds: r.Bounds}
	for k, text := range r.Labels {
		label, err := strconv.Atoi(text)
		l.Require(err == nil && r.Penalties[k] > 0 && r.Bounds[k] >= -1 && r.Bounds[k] <= 1, "groups")
		g.Labels = append(g.Labels, label)
	}
	for j, k := range r.Of {
		l.Require(k >= -1 && k < len(r.Labels) && (k < 0) == shape.IsFlat(j), "groups")
	}
	return g
}

// Coefficients returns the offset and the slope of a model.
func (l *Loader) Coefficients(intercept bool, offset Number, slope Numbers) normaleq.Estimate {
	l.Require(intercept || offset == Number{}, "offset")
	l.Require(len(slope.Hi) > 0, "slope")
	return normaleq.Estimate{Offset: dd.Float(offset), Slope: l.Vector("slope", slope, len(slope.Hi), slope.Precision())}
}

// OfSolution returns a copy of sol.
func OfSolution(sol *form.Solution) *Posterior {
	r := &Posterior{
		Model: ofModel(sol.Model), Offset: OfNumber(sol.Offset), Slope: OfVector(sol.Slope),
		Misfit: sol.Misfit, PriorPull: sol.PriorMisfit, Total: sol.Total, LogDet: sol.LogDet,
		Extended: sol.Precision == linalg.Extended,
	}
	sol.Form.Save(formSaver{r})
	return r
}

// formSaver is the [form.Saver] that completes a record.
type formSaver struct{ to *Posterior }

func (s formSaver) Primal(f *form.Primal) {
	s.to.Factor, s.to.Primal = OfMatrix(f.InvFactor, Lower), OfSums(f.Sums)
}

func (s formSaver) Eliminated(f *form.Eliminated) {
	s.to.Factor, s.to.Levels = OfMatrix(f.InvFactor, Lower), ofLevels(f.Sums)
}

func (s formSaver) Dual(f *form.Dual) {
	s.to.Factor, s.to.FlatFactor, s.to.Dual = OfMatrix(f.InvFactor, Lower), OfMatrix(f.FlatFactor, Lower), ofRows(&f.DualRows)
}

// Solution checks r, and returns the solution that it holds.
func (l *Loader) Solution(r *Posterior) *form.Solution {
	sol := &form.Solution{LogDet: r.LogDet, Total: r.Total, PriorMisfit: r.PriorPull}
	sol.Estimate = l.Coefficients(r.Model.Intercept, r.Offset, r.Slope)
	sol.Model, sol.Misfit = l.model(r.Model, sol.Slope.Len()), r.Misfit
	switch {
	case r.Crossed != nil:
		l.crossed(sol, r)
	case r.Nested != nil:
		l.nested(sol, r)
	case r.Primal != nil && r.Dual == nil && r.Levels == nil:
		l.primal(sol, r)
	case r.Dual != nil && r.Primal == nil && r.Levels == nil:
		l.dual(sol, r)
	case r.Levels != nil && r.Primal == nil && r.Dual == nil:
		l.eliminated(sol, r)
	}
	if !l.Require(sol.Form != nil, "the form") {
		return sol
	}
	if r.Extended && l.Require(sol.Form.Precision() == linalg.Extended, "extended") {
		sol.Precision = linalg.Extended
	}
	l.Require((sol.N > 0 || !sol.Centered) && (sol.DoF() > 0 || !sol.Noise.IsIntegrated()), "count")
	l.Require(r.Misfit >= 0 && check.IsFinite(sol.NoiseVar()) && l.Err == nil && check.IsFinite(sol.LogEvidence()), "misfit")
	return sol
}

func (l *Loader) primal(sol *form.Solution, r *Posterior) {
	sums, d := l.Sums(r.Primal), sol.Slope.Len()
	l.Require(sums.Features() == d, "primal")
	sol.Count = sums.Count
	if sol.Centered {
		sol.Center = sums.XMean
	}
	sol.Form = &form.Primal{Model: sol.Model.Model, InvFactor: l.Matrix("factor", r.Factor, d, d, Lower, r.Factor.Precision()), Sums: sums}
}

func (l *Loader) dual(sol *form.Solution, r *Posterior) {
	n, precision := len(r.Dual.Y.Hi), r.Factor.Precision()
	if n == 0 { // no factor to tell by
		precision = r.Slope.Precision()
	}
	rows := form.DualRows{Count: l.Count(r.Dual.Count), YMean: dd.Float(r.Dual.YMean)}
	rows.Z, rows.XMean = l.dualRows(sol, r.Dual, precision)
	rows.Y = l.Vector("y", r.Dual.Y, n, linalg.Extended)
	l.Require(sol.Penalty > 0, "penalty")
	sol.Count, sol.Center = rows.Count, rows.XMean
	flat := len(sol.Prior.Flat)
	l.Require(flat <= n, "flat")
	sol.Form = &form.Dual{
		Model: sol.Model.Model, DualRows: rows, InvFactor: l.Matrix("factor", r.Factor, n, n, Lower, precision),
		FlatFactor: l.Matrix("flatFactor", r.FlatFactor, flat, flat, Lower, linalg.Extended),
	}
}

// OfStats returns a copy of sums, which may be nil.
func OfStats(sums *moments.Sums) *Stats {
	if sums == nil {
		return new(Stats)
	}
	r := &Stats{Sums: OfSums(sums)}
	if sums.IsFading() {
		for _, p := range sums.Plateaus {
			r.Plateaus = append(r.Plateaus, Plateau{Unsigned(p.Value), p.N, p.Weight})
		}
	}
	return r
}

// Stats returns the sums in r, or nil if it has none.
func (l *Loader) Stats(r *Stats) *moments.Sums {
	if r.Sums == nil {
		l.Require(len(r.Plateaus) == 0, "plateaus")
		return nil
	}
	sums := l.Sums(r.Sums)
	for _, p := range r.Plateaus {
		l.Require(len(r.Plateaus) == sums.Features()+1 && min(p.N, p.Weight) >= 0, "plateaus")
		sums.Plateaus = append(sums.Plateaus, moments.Plateau(p))
	}
	return sums
}

// OfTracker returns a copy of t.
func OfTracker(t *stream.Tracker) *Online {
	r := &Online{Model: ofModel(t.Solution.Model), Sums: *OfSums(t.Sums)}
	if t.Stage == stream.Current {
		r.Current = &Current{
			Slope: OfVector(t.Solution.Slope), Misfit: t.Solution.Misfit, Factor: OfMatrix(t.Primal.InvFactor, Lower),
			Variances: Floats(nil, t.Drift.Variances), Loss: t.Drift.Loss,
			RelativeDrift: t.Drift.Relative, AbsoluteDrift: t.Drift.Absolute, Updates: t.Drift.Updates,
		}
	}
	return r
}

// Tracker checks r, and returns the tracker that it holds.
func (l *Loader) Tracker(r *Online) *stream.Tracker {
	sums := l.Sums(&r.Sums)
	d := sums.Features()
	m := l.model(r.Model, d)
	if !l.Require(m.Penalty > 0, "penalty") || !l.Require(m.Redundant == 0, "redundant") {
		return nil
	}
	t := stream.New(m, sums, 0)
	if c := r.Current; c != nil {
		t.Drift = stream.Drift{Variances: l.Sizes("variances", c.Variances, d), Loss: c.Loss, Relative: c.RelativeDrift, Absolute: c.AbsoluteDrift, Updates: c.Updates}
		t.Solution.Slope.Copy(l.Vector("slope", c.Slope, d, linalg.Extended))
		t.Solution.Misfit = c.Misfit
		t.Use(l.Matrix("factor", c.Factor, d, d, Lower, c.Factor.Precision()))
		l.Require(c.Misfit >= 0 && t.CheckProper() == nil, "current")
	}
	return t
}
