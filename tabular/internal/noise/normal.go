package noise

import (
	"slices"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Learner learns noise by the rounds of [regression.IRLS].
type Learner interface {
	regression.Learner
	// Finish puts what the rounds have learned in p.
	Finish(team *parallel.Team, p *Parameters)
}

// A Scalable learner is one whose variance [Heteroscedastic] can scale.
type Scalable interface {
	Learner
	// precisions returns the weight of each row before any discount, for the caller to change.
	precisions() []float64
	// squares is Update. It also returns each row's expected squared error, over
	// its variance and times its discount.
	squares(team *parallel.Team, latest *regression.Fit) (squares []float64, settled bool, err error)
}

// Normal returns the learner of normal noise. Nil weights are all ones.
func Normal(y, weights []float64) Scalable { return newNormalLearner(y, weights) }

// changeOf is the change of a learner that has its own test of having settled.
func changeOf(settled bool) float64 {
	if settled {
		return 0
	}
	return 1
}

type normalLearner struct{ y, weights []float64 }

func newNormalLearner(y, weights []float64) *normalLearner {
	if weights == nil {
		return &normalLearner{y, slices.Repeat([]float64{1}, len(y))}
	}
	return &normalLearner{y, slices.Clone(weights)}
}

func (n *normalLearner) Working(i int) (response, weight float64)              { return n.y[i], n.weights[i] }
func (*normalLearner) Update(*parallel.Team, *regression.Fit) (float64, error) { return 0, nil }
func (*normalLearner) Finish(*parallel.Team, *Parameters)                      {}
func (n *normalLearner) precisions() []float64                                 { return n.weights }

// An expected squared error counts the variance of the fit. Leaving that out, or
// scaling the residual up by its leverage instead, would let the noise chase the fit.
func (n *normalLearner) squares(team *parallel.Team, latest *regression.Fit) ([]float64, bool, error) {
	squares, noiseVar := make([]float64, len(n.y)), latest.NoiseVar()
	return squares, true, latest.EachResidual(team, func(i int, residual, variance float64) {
		squares[i] = n.weights[i] * (residual*residual/noiseVar + variance)
	})
}
