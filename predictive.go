package blr

// The predictive distribution of y at a new x, for w = 1, m = 0 and S = I, in the
// D×D form and in the N×N form (which textbooks write I×I):
//
//	           A = XᵀX + λI             B = XXᵀ + λI,  k = Xx
//	mean       xᵀA⁻¹Xᵀy                 kᵀB⁻¹y                       predict
//	variance   σn²·xᵀA⁻¹x + σn²         σp²(xᵀx − kᵀB⁻¹k) + σn²      prediction, Reader.At
//
// The two are equal, by the identities of woodbury.go, and chooseForm takes the
// cheaper. Either gives xᵀA⁻¹x as the squared length of a root.

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// chooseForm picks the smaller matrix to factorise, D×D or N×N. The N×N form
// needs the rows themselves, and a proper prior.
func chooseForm(c *fit.Config, data *form.Data) form.Kind {
	if data.N < float64(data.Features) && data.Rows != nil && !c.IsFlat() {
		return form.DualForm
	}
	return form.PrimalForm
}

// A Prediction is the distribution of a new observation, whose weight is 1
// unless the call that made it says otherwise.
type Prediction struct {
	Dist
	// LatentScale is the scale of x·φ, which leaves out the noise.
	LatentScale float64
}

// Latent returns the distribution of x·φ, the value without the noise. It includes
// the intercept: to compare coefficients, use [Posterior.Contrast].
func (p Prediction) Latent() Dist { return Dist{p.Mean, p.LatentScale, p.DoF} }

// A Joint is the distribution of x·φ at several rows together. Add NoiseVar to
// the diagonal of Latent for that of new observations.
type Joint struct {
	// Mean has an entry for each row.
	Mean []float64
	// Latent is the scale matrix, which is the covariance if DoF is 0. It may be singular.
	Latent *mat.SymDense
	// NoiseVar and DoF are those of the posterior.
	NoiseVar, DoF float64
}

// Predict fits x and y, and returns the prediction at each row of at. It is
// [Fit] followed by [Posterior.PredictBatch].
func Predict(x mat.Matrix, y []float64, at mat.Matrix, opts ...Option) ([]Prediction, error) {
	j, err := newJob(x, y, opts, "Predict", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	if err := check.Columns("at", at, j.data.Features); err != nil {
		return nil, err
	}
	var preds []Prediction
	post, err := j.posterior(j.team.Part(0, 0.8), j.data, j.spec)
	if err == nil {
		preds, err = post.predictBatch(j.team.Part(0.8, 1), nil, "at", at)
	}
	return fit.Finish(j.team, preds, err)
}

// Predict returns the distribution of y at x. It does not allocate.
func (p *Posterior) Predict(x []float64) (Prediction, error) {
	if !p.isFitted() {
		return Prediction{}, check.ErrNotFitted
	}
	return predict(p.state().Reader, x)
}

// PredictWeighted is [Posterior.Predict] for a new observation of weight w, whose
// noise variance is σn²/w as under [Weights]. At w = 0 its Scale is +Inf.
func (p *Posterior) PredictWeighted(x []float64, w float64) (Prediction, error) {
	pred, err := p.Predict(x)
	if err := cmp.Or(err, check.NonNegative("w", w)); err != nil {
		return Prediction{}, err
	}
	if pred.Scale = model.AddNoise(pred.LatentScale, p.NoiseVar(), w); w > 0 && !pred.isFinite() {
		return Prediction{}, check.Errorf(ErrNotFinite, "the noise at weight %v overflows", w)
	}
	return pred, nil
}

// PredictSum returns the distribution of the total of a new observation at each
// row of x. The rows share the uncertainty of φ, so adding up the variances of
// their own predictions would be wrong. It reads x once, and its memory does not
// grow with the number of rows.
func (p *Posterior) PredictSum(x mat.Matrix) (Prediction, error) {
	view, err := p.MAP().checkInputs("x", x)
	if err != nil {
		return Prediction{}, err
	}
	w := parallel.Borrow()
	defer w.Return()
	total, rows := linalg.ScratchVector(w, view.Cols, linalg.Extended), float64(view.Rows)
	view.AddRowsTo(w, total)
	mean, stdErr := p.state().Combination(w, rows, total)
	sigma := math.Sqrt(p.NoiseVar())
	pred := Prediction{Dist{mean, sigma * model.Hypot(stdErr, math.Sqrt(rows)), p.DoF()}, sigma * stdErr}
	if !pred.isFinite() {
		return Prediction{}, cmp.Or(check.FiniteMatrix("x", x), check.Errorf(ErrNotFinite, "the total over the rows of x overflows"))
	}
	return pred, nil
}

func predict(r model.Reader, x []float64) (Prediction, error) {
	if err := check.Len("x", len(x), r.Slope.Len()); err != nil {
		return Prediction{}, err
	}
	mean, stdErr := r.At(x)
	pred := prediction(r, mean.Hi, stdErr)
	if !pred.isFinite() {
		return Prediction{}, check.Prediction(x)
	}
	return pred, nil
}

// prediction adds the noise to the standard error of x·φ, which is given over σn.
func prediction(r model.Reader, mean, stdErr float64) Prediction {
	freeRows := r.FreeRows()
	sigma := math.Sqrt(r.Noise.Variance(freeRows, r.Misfit))
	return Prediction{Dist{mean, sigma * model.Hypot(stdErr, 1), r.Noise.DoF(freeRows)}, sigma * stdErr}
}

func (p Prediction) isFinite() bool { return check.IsFinite(p.Mean) && check.IsFinite(p.Scale) }

// PredictBatch returns the distribution of y at each row of x, in dst if it has room.
func (p *Posterior) PredictBatch(dst []Prediction, x mat.Matrix) ([]Prediction, error) {
	return p.predictBatch(p.MAP().team(), dst, "x", x)
}

func (p *Posterior) predictBatch(team *parallel.Team, dst []Prediction, name string, x mat.Matrix) ([]Prediction, error) {
	view, err := p.MAP().checkInputs(name, x)
	if err != nil {
		return nil, err
	}
	dst = resize(dst, view.Rows)
	state := p.state()
	state.StdErrs(team, view, nil, state.Precision, func(i int, mean dd.Float, stdErr float64) {
		dst[i] = prediction(state.Reader, mean.Hi, stdErr)
	})
	for i := range dst {
		if !dst[i].isFinite() {
			return nil, check.PredictionAt(name, x, i)
		}
	}
	return dst, nil
}

// PredictJoint returns the joint distribution of x·φ at the rows of x. Its memory
// grows with the square of their number.
func (p *Posterior) PredictJoint(x mat.Matrix) (*Joint, error) {
	view, err := p.MAP().checkInputs("x", x)
	if err != nil {
		return nil, err
	}
	if err := check.Size("the joint scale matrix", view.Rows, view.Rows); err != nil {
		return nil, err
	}
	state := p.state()
	joint := &Joint{Mean: make([]float64, view.Rows), NoiseVar: p.NoiseVar(), DoF: p.DoF()}
	joint.Latent, err = state.ScaleMatrix(state.Team(), "the joint scale matrix", view.Rows, view.Rows, p.NoiseVar(), state.Precision,
		state.RowsOf(view, func(i int, mean dd.Float) { joint.Mean[i] = mean.Hi }))
	for i, mean := range joint.Mean {
		if !check.IsFinite(mean) {
			return nil, check.PredictionAt("x", x, i)
		}
	}
	if err != nil {
		return nil, err
	}
	return joint, nil
}
