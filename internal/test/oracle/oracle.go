// Package oracle evaluates blr's model by the textbook formulas in 448-bit
// arithmetic, so that tests have answers that owe nothing to the library.
// It is for tests only, and imports nothing else from this module.
//
// The model is
//
//	yᵢ = xᵢᵀφ + εᵢ,  εᵢ ~ Normal(0, σn²/wᵢ),  φ ~ Normal(m, σp²·S),  λ = σn²/σp².
package oracle

import "errors"

// Solve wraps one of these when a problem has no answer.
var (
	ErrInput    = errors.New("oracle: bad input")
	ErrSingular = errors.New("oracle: singular to 90 digits")
	ErrNoData   = errors.New("oracle: not enough data")
)

// Options mirrors blr's options by name. A nil field is an option not given.
type Options struct {
	NoiseVar   *float64  `json:"noiseVar,omitempty"`
	PriorVar   *float64  `json:"priorVar,omitempty"`
	Penalty    *float64  `json:"penalty,omitempty"`
	NoisePrior []float64 `json:"noisePrior,omitempty"` // a, b
	PriorMean  []float64 `json:"priorMean,omitempty"`
	// PriorShapeDiag is a diagonal S. A zero pins its coefficient at the prior mean.
	PriorShapeDiag []float64   `json:"priorShapeDiag,omitempty"`
	Weights        []float64   `json:"weights,omitempty"`
	PriorShape     [][]float64 `json:"priorShape,omitempty"` // read from its upper triangle
	Flat           []int       `json:"flat,omitempty"`
	Intercept      bool        `json:"intercept,omitempty"`
	Standardize    bool        `json:"standardize,omitempty"`
	MaxEvidence    bool        `json:"maxEvidence,omitempty"`
}

// A Problem is N rows of D features to fit, and the rows At which to predict.
type Problem struct {
	X       [][]float64 `json:"x"`
	Y       []float64   `json:"y"`
	Options Options     `json:"options"`
	At      [][]float64 `json:"at"`
}

// An Answer is the posterior and its predictions, each rounded once to float64.
// φ has P entries: the intercept, if there is one, then the D coefficients.
type Answer struct {
	Dual        bool    `json:"dual"` // N < D and λ > 0; rows of weight 0 are not counted
	Penalty     float64 `json:"penalty"`
	NoiseVar    float64 `json:"noiseVar"`    // σn², or s² when it is integrated out
	DoF         float64 `json:"dof"`         // 0 when normal
	LogEvidence float64 `json:"logEvidence"` // +Inf when s² is 0

	Mean        []float64   `json:"mean"`
	Scale       []float64   `json:"scale"`
	ScaleMatrix [][]float64 `json:"scaleMatrix,omitempty"` // of φ, P×P

	PredMean    []float64   `json:"predMean"`
	PredScale   []float64   `json:"predScale"`
	LatentScale []float64   `json:"latentScale"`
	JointLatent [][]float64 `json:"jointLatent,omitempty"` // scale matrix of At·φ

	PriorVars       []float64 `json:"priorVars,omitempty"`       // diagonal of σp²·S; +Inf under a flat prior
	EffectiveParams float64   `json:"effectiveParams,omitempty"` // trace of the hat matrix, intercept included
	R2              float64   `json:"r2,omitempty"`              // 0 when y has nothing to explain
}

// Solve fits p and predicts at p.At. It is safe for concurrent use.
func Solve(p Problem) (Answer, error) {
	if err := p.check(); err != nil {
		return Answer{}, err
	}
	m, err := newModel(p)
	if err != nil {
		return Answer{}, err
	}
	lambda := m.givenPenalty()
	if err := m.checkDoF(lambda); err != nil {
		return Answer{}, err
	}
	if lambda == nil {
		r, err := m.newRidge()
		if err != nil {
			return Answer{}, err
		}
		lambda = m.learnPenalty(r)
	}
	post, err := m.fit(lambda)
	if err != nil {
		return Answer{}, err
	}
	ans := post.describe()
	post.predict(&ans, p.At)
	return ans, nil
}
