package blr

import (
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/normaleq"
)

type learner struct{ *problem }

func newLearner(p *problem, _ system, _ linalg.Precision) *learner { return &learner{p} }

func (l *learner) learn(int) (hyper, error) {
	if l.learned || l.has(optARD|optStandardize) {
		return hyper{}, errorf(ErrOption, "variances cannot be learned yet; give two of NoiseVar, PriorVar and Penalty")
	}
	return hyper{Model: normaleq.Model{Centered: l.has(optIntercept), Prior: l.prior, Penalty: l.penalty}}, nil
}
