package crossed

import (
	"github.com/blr/blr/internal/num/parallel"
)

// GivenBlock is [Posterior.Given] for all the pairs of some sparse columns of one level, also those outside the envelope.
// It sets dst row after row. The function must not be called concurrently.
func (p *Posterior) GivenBlock(team *parallel.Team) func(dst []float64, columns []int) {
	others := p.others(team)
	var room []float64
	return func(dst []float64, columns []int) {
		n := len(columns)
		index := func(a int) int { return int(^p.places[columns[a]]) }
		if n == 1 {
			dst[0] = p.inverse.diagonal(index(0)) + dot(others.row(index(0)), others.row(index(0)))
			return
		}
		from, to := p.unitOf(index(0))
		room = append(room[:0], make([]float64, (to-from)*n)...)
		solved := block{values: room, cols: n, stride: n, first: from}
		for a := range n {
			solved.row(index(a))[a] = 1
		}
		p.factor.forward(solved, from, to)
		p.factor.backward(solved, from, to)
		for a := range n {
			for b := range n {
				dst[a*n+b] = solved.row(index(a))[b] + dot(others.row(index(a)), others.row(index(b)))
			}
		}
	}
}
