package blr

import (
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
)

// tracker keeps a primal posterior in step with a stream.
//
// The truth is its sums, which hold the rows and not the prior, so decay cannot
// wear the prior away. The posterior follows them by updates of rank one, and
// is worked out afresh before the rounding in those can add up.
type tracker struct {
	sums    *moments.Sums
	post    Posterior // good for Predict and Sample, while current
	current bool
	drift   drift

	form    primal
	factors [2]*normaleq.Factor // by precision, made when first needed
}

// drift bounds the error that updates have added since the last factorisation.
type drift struct {
	variances []float64 // the diagonal of A⁻¹ then, which can only have shrunk
	loss      float64   // Σ Aⱼⱼ·variances[j]; an update errs by ε times its root
	relative  float64   // of variances
	absolute  float64   // of the means, in the units of y
	updates   int
}

// The share of the error that a float64 factor, and the updates after it, may have.
const factorError, driftError = 1e-11, 1e-10

func newTracker(h hyper, noise evidence.Noise, sums *moments.Sums, workers int) *tracker {
	t := &tracker{sums: sums, form: primal{Model: h.Model, sums: sums}}
	t.drift.variances = make([]float64, sums.Features())
	t.post = Posterior{noise: noise, fit: solution{hyper: h, form: &t.form}}
	if h.Centered {
		t.post.fit.center = sums.XMean
	}
	t.post.fit.Slope = linalg.NewVector(sums.Features(), linalg.Extended)
	t.post.estimate = Estimate{slope: t.post.fit.Slope, intercept: h.Centered, workers: workers}
	return t
}

// settle brings what follows from the sums and the solution up to date.
func (t *tracker) settle() {
	p := &t.post
	p.fit.Count, p.rows = t.sums.Count, t.sums.N
	if p.fit.Centered {
		p.fit.Offset, p.rows = t.sums.YMean.Sub(t.sums.XMean.Dot(p.fit.Slope)), p.rows-1
	}
	p.estimate.offset, p.estimate.noiseVar = p.fit.Offset, p.noise.Variance(p.rows, p.fit.Misfit)
}

var (
	errNoLevel = check.Errorf(ErrNoData, "the intercept needs a row; for a cold start, use a column of ones instead")
	errNoNoise = check.Errorf(ErrNoData, "the rows leave no degrees of freedom for the noise; for a cold start, give NoiseVar or NoisePrior")
)

// checkProper settles the posterior, and reports whether it can be read.
func (t *tracker) checkProper() error {
	p, d := &t.post, t.sums.Features()
	t.settle()
	switch {
	case p.fit.Centered && t.sums.N == 0:
		return errNoLevel
	case p.noise.IsIntegrated() && (p.DoF() <= 0 || t.sums.N == 0 && p.noise.B == 0):
		return errNoNoise
	case p.noise.Var < moments.Tiny && t.sums.Underflows(d, p.fit.Centered):
		return check.Underflow(d, d)
	}
	return nil
}

func (t *tracker) factor(p linalg.Precision) *normaleq.Factor {
	if t.factors[p] == nil {
		t.factors[p] = normaleq.NewFactor(t.form.Model, t.sums.Features(), p)
	}
	return t.factors[p]
}

// use makes the posterior current, on a factor that is.
func (t *tracker) use(w linalg.Matrix) {
	t.form.w, t.post.fit.precision, t.current = w, w.Precision(), true
	t.settle()
}

// refresh makes the posterior current, without allocating.
func (t *tracker) refresh() error {
	if t.current {
		return nil
	}
	if err := t.checkProper(); err != nil {
		return err
	}
	if t.solve(linalg.Float64, factorError) == nil {
		return nil
	}
	return t.solve(linalg.Extended, rung{Primal, linalg.Extended}.accuracy(t.post.fit.hyper).tolerance)
}

// solve works the posterior out afresh from the sums.
func (t *tracker) solve(precision linalg.Precision, tolerance float64) error {
	p, f := &t.post, t.factor(precision)
	if bad := f.Factorize(nil, t.sums, tolerance); bad >= 0 {
		if precision == linalg.Float64 {
			return ErrSingular // refresh tries again, so a message would be wasted
		}
		return errDependent(bad, f.Model, t.sums, true)
	}
	w := parallel.Borrow()
	defer w.Return()
	f.Solve(w, &p.fit.Solution, t.sums)
	// A fixed noise makes no use of the misfit, but in float64 its error shows that of the means.
	p.fit.total = t.sums.Squares(t.sums.Features(), f.Centered)
	if (precision == linalg.Float64 || p.noise.IsIntegrated()) && !misfitHolds(&p.fit, p.noise, p.rows, max(tolerance, driftError)) {
		return errCloseFit
	}
	t.drift = drift{variances: f.InvFactor.ColumnSquaresTo(t.drift.variances), loss: f.Loss}
	t.use(f.InvFactor)
	return nil
}

// add takes a row that is in range, at a positive weight.
func (t *tracker) add(w *parallel.Worker, x []float64, y, weight float64) {
	if t.current {
		t.update(w, x, y, weight)
	}
	t.sums.Add(w, x, y, weight)
	t.outgrowSearch()
	t.current = t.current && t.checkProper() == nil
	if !t.current {
		return
	}

	// A double-double factor hardly drifts, but float64 may have come to suffice.
	p, d := &t.post, &t.drift
	noise := math.Sqrt(p.noise.MisfitScale(p.rows, p.fit.Misfit) / max(1, p.rows))
	t.current = d.relative <= driftError && d.absolute <= 10*driftError*noise &&
		(p.fit.precision == linalg.Float64 || d.updates < 64+8*len(x))
}

// outgrowSearch forgets how the search for λ ended, which was true of the rows it saw.
func (t *tracker) outgrowSearch() { t.post.fit.bound, t.post.fit.exact = 0, false }

// update is recursive least squares on the inverse factor. Under Intercept the
// row is measured from the old mean, at the weight that leaves it.
func (t *tracker) update(w *parallel.Worker, x []float64, y, weight float64) {
	defer w.Release(w.Mark())
	fit, n := &t.post.fit, len(x)
	if fit.Centered {
		weight *= fit.Weight.Hi / (fit.Weight.Hi + weight)
	}
	space := linalg.ScratchVector(w, 3*n, fit.precision)
	row, root, gain := space.Slice(0, n), space.Slice(n, 2*n), space.Slice(2*n, 3*n)
	row.SetDifference(x, t.post.fit.center)
	scale := math.Sqrt(weight)
	if scale != 1 {
		row.Scale(dd.Of(scale))
	}
	var growth float64
	for j, variance := range t.drift.variances {
		growth += row.Hi[j] * row.Hi[j] * variance
	}
	t.drift.loss += growth
	surprise := dd.Of(y).Sub(t.post.estimate.mean(x)).Scale(scale)

	t.form.w.LowerMulVec(root, row)
	step := surprise.Div(linalg.UpdateInverse(w, &t.form.w, root, gain))
	fit.Slope.AddScaled(step, gain)
	fit.Misfit += step.Hi * surprise.Hi

	err := fit.precision.Epsilon() * math.Sqrt(t.drift.loss)
	t.drift.relative += err
	t.drift.absolute += err * math.Abs(surprise.Hi)
	t.drift.updates++
}

// addRows takes a few rows one by one, and many at once for the next read to factorise.
func (t *tracker) addRows(r rows) error {
	x, features := &r.data.X, t.sums.Features()
	if x.Rows > 1+features/8 { // where the two cost about the same (BenchmarkOnline)
		err := r.addTo(t.sums, parallel.NewTeam(t.post.estimate.workers, nil))
		if err == nil && r.data.N > 0 {
			t.current = false
			t.outgrowSearch()
		}
		return err
	}
	w := parallel.Borrow()
	defer w.Return()
	block := x.Block(w, 0, x.Rows, 0, features)
	for i, y := range r.ys {
		if j := moments.OutOfRange(block.Row(i).Hi, y, r.data.WeightOf(i)); j >= 0 {
			return r.blame(check.Overflow(j, features))
		}
	}
	for i, y := range r.ys {
		if weight := r.data.WeightOf(i); weight > 0 {
			t.add(w, block.Row(i).Hi, y, weight)
		}
	}
	return nil
}

// snapshot returns the problem that the rows so far pose.
func (t *tracker) snapshot() (*problem, error) {
	if err := t.checkProper(); err != nil {
		return nil, err
	}
	c := &config{workers: t.post.estimate.workers}
	prob := c.problemOfSums(t.sums.Clone())
	prob.team = parallel.NewTeam(c.workers, nil)
	prob.fixTo(&t.post)
	return prob, nil
}
