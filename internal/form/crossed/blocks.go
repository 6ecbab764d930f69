package crossed

import "github.com/blr/blr/internal/num/parallel"

// EachJoin visits the products of a sparse column with those that lie outside its envelope.
func (p *Posterior) EachJoin(column int, visit func(other int, product float64)) {
	if p.joins.isEmpty() {
		return
	}
	i := int(^p.places[column])
	for k := p.joins.starts[i]; k < p.joins.starts[i+1]; k++ {
		visit(p.Sparse[p.joins.columns[k]], p.joins.values[k])
	}
}

// GivenBlock sets dst, row after row, to the covariance of a few sparse columns given the dense side. They may be of any levels.
func (p *Posterior) GivenBlock(dst []float64, columns []int) {
	indices := make([]int, len(columns))
	for a, j := range columns {
		indices[a] = int(^p.places[j])
	}
	if p.draws != nil {
		p.drawnBlock(dst, indices)
		return
	}
	for a, i := range indices {
		p.exactCovariances(dst[a*len(indices):][:len(indices)], i, indices)
	}
}

// exactCovariances sets dst to some entries of row i of D⁻¹. It solves only for those outside the envelope.
func (p *Posterior) exactCovariances(dst []float64, i int, indices []int) {
	from, to := p.unitOf(i)
	var solved block
	for b, j := range indices {
		switch entry := p.inverse.at(i, j); {
		case entry != nil:
			dst[b] = *entry
		case j < from || j >= to:
			dst[b] = 0
		default:
			if solved.values == nil {
				solved = newBlock(to-from, 1)
				solved.first = from
				solved.row(i)[0] = 1
				p.factor.forward(solved, from, to)
				p.factor.backward(solved, from, to)
			}
			dst[b] = solved.row(j)[0]
		}
	}
}

// drawnBlock is [Posterior.drawnVariance] for a whole block. The draws move its columns together, so the
// variance of one given the others is accurate even where it is a small part of its own.
func (p *Posterior) drawnBlock(dst []float64, indices []int) {
	n, count := len(indices), p.draws.values.cols
	precision := newEnvelope(triangular(n))
	for a, i := range indices {
		for b, j := range indices[:a+1] {
			if entry := p.prior.at(i, j); entry != nil {
				*precision.at(a, b) = *entry
			} else {
				*precision.at(a, b) = p.joins.at(i, j)
			}
		}
	}
	precision.factorize()
	inverse := precision.inverse(parallel.NewTeam(1, nil), []int{0, precision.len()})

	means := newBlock(n, count) // of the block given the rest, in each draw
	for a, i := range indices {
		copy(means.row(a), p.draws.values.row(i))
		for b, j := range indices {
			axpy(means.row(a), -*inverse.at(a, b), p.draws.products.row(j))
		}
	}
	for k := range dst {
		a, b := k/n, k%n
		dst[k] = *inverse.at(a, b) + dot(means.row(a), means.row(b))/float64(count)
	}
}

// triangular returns the reach of each row of a full triangle.
func triangular(n int) []int {
	reach := make([]int, n)
	for a := range reach {
		reach[a] = a
	}
	return reach
}
