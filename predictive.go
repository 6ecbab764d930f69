package blr

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// chooseForm picks the smaller matrix to factorise: D×D or N×N. The N×N form
// needs the rows themselves, and a proper prior.
func (p *problem) chooseForm() Form {
	switch {
	case p.form != Auto:
		return p.form
	case p.count < float64(p.features) && !p.isFlat() && p.data != nil:
		return Dual
	}
	return Primal
}

// A Prediction is the distribution of a new observation of weight 1.
type Prediction struct {
	Dist
	// LatentScale is the scale of x·φ, which leaves out the noise.
	LatentScale float64
}

// Latent returns the distribution of x·φ, the value without the noise.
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
	prob, err := newProblem(x, y, opts, "Predict", noOptions)
	if err != nil {
		return nil, err
	}
	if err := check.Columns("at", at, prob.features); err != nil {
		return nil, err
	}
	var preds []Prediction
	post, err := prob.part(0, 0.8).posterior()
	if err == nil {
		preds, err = post.predictBatch(prob.part(0.8, 1).team, nil, "at", at)
	}
	if err = prob.finish(err); err != nil {
		return nil, err
	}
	return preds, nil
}

// Predict returns the distribution of y at x. It does not allocate.
func (p *Posterior) Predict(x []float64) (Prediction, error) {
	if err := p.point().checkInput(len(x)); err != nil {
		return Prediction{}, err
	}
	w := parallel.Borrow()
	defer w.Return()
	pred := p.prediction(p.estimate.mean(x).Hi, p.rootAt(w, x))
	if !pred.isFinite() {
		return Prediction{}, check.Prediction(x)
	}
	return pred, nil
}

// spread returns the scale of x·φ over σn, given the root at x.
func (p *Posterior) spread(root linalg.Vector) float64 {
	return hypot(root.Norm(), p.levelScale())
}

func (p *Posterior) prediction(mean float64, root linalg.Vector) Prediction {
	sigma, spread := math.Sqrt(p.estimate.noiseVar), p.spread(root)
	return Prediction{Dist{mean, sigma * hypot(spread, 1), p.noise.DoF(p.rows)}, sigma * spread}
}

// hypot is math.Hypot without its division, for all but extreme arguments.
func hypot(a, b float64) float64 {
	if square := a*a + b*b; square > 1e-290 && square < 1e290 {
		return math.Sqrt(square)
	}
	return math.Hypot(a, b)
}

func (p Prediction) isFinite() bool { return check.IsFinite(p.Mean) && check.IsFinite(p.Scale) }

// PredictBatch returns the distribution of y at each row of x, in dst if it has room.
func (p *Posterior) PredictBatch(dst []Prediction, x mat.Matrix) ([]Prediction, error) {
	return p.predictBatch(p.point().team(), dst, "x", x)
}

func (p *Posterior) predictBatch(team *parallel.Team, dst []Prediction, name string, x mat.Matrix) ([]Prediction, error) {
	view, err := p.point().checkInputs(name, x)
	if err != nil {
		return nil, err
	}
	dst = resize(dst, view.Rows)
	p.eachRoot(team, view.Rows, p.fit.precision,
		p.inputs(view, func(i int, mean dd.Float) { dst[i].Mean = mean.Hi }),
		func(i int, root linalg.Vector) { dst[i] = p.prediction(dst[i].Mean, root) })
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
	view, err := p.point().checkInputs("x", x)
	if err != nil {
		return nil, err
	}
	if err := check.Size("the joint scale matrix", view.Rows, view.Rows); err != nil {
		return nil, err
	}
	joint := &Joint{Mean: make([]float64, view.Rows), NoiseVar: p.NoiseVar(), DoF: p.DoF()}
	joint.Latent, err = p.scaleMatrix("the joint scale matrix", view.Rows, view.Rows, p.NoiseVar(), p.fit.precision,
		p.inputs(view, func(i int, mean dd.Float) { joint.Mean[i] = mean.Hi }))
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
