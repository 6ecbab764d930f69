package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
)

// A CovarianceAxis is one axis of the covariance of some random effects. Its one column is a weighted sum of 1 and of the standardised inputs. With
// their weights as the columns of T, axes that have the variances σ² give an
// intercept and slopes the covariance T·diag(σ²)·Tᵀ. A missing input is at its centre.
type CovarianceAxis struct {
	Line    Line
	Weights []float64 // of 1, and then of each input
}

// NewCovarianceAxes returns the column of ones, and the principal components of the inputs, each
// with variance 1. Any rotation of these has columns of the same size, so a prior on their
// variances does not depend on how the inputs were coded. It overwrites the columns. The
// counts are those of [NewLine].
func NewCovarianceAxes(counts []float64, columns [][]float64) []*CovarianceAxis {
	var line Line
	products, total := mat.NewSymDense(len(columns), nil), float64(len(columns[0]))
	if counts != nil {
		total = floats.Sum(counts)
	}
	for j, column := range columns {
		own := NewLine(counts, column)
		line.Centers, line.Scales = append(line.Centers, own.Centers...), append(line.Scales, own.Scales...)
		for i, v := range column {
			if column[i] = (v - own.Centers[0]) * own.Scales[0]; math.IsNaN(v) {
				column[i] = 0
			} else if counts != nil {
				column[i] *= math.Sqrt(counts[i])
			}
		}
		for l := range j + 1 {
			products.SetSym(l, j, floats.Dot(columns[l], column)/total)
		}
	}
	all := []*CovarianceAxis{{line, append([]float64{1}, make([]float64, len(columns))...)}}
	variances, axes := Eigen(products)
	for j, variance := range variances {
		const rounding = 1e-12 // the inputs do not vary along such an axis
		if variance > rounding {
			weights := make([]float64, 1+len(columns))
			floats.Scale(1/math.Sqrt(variance), mat.Col(weights[1:], j, axes))
			all = append(all, &CovarianceAxis{line, weights})
		}
	}
	return all
}

// Eigen returns the eigenvalues of a in rising order, with their vectors as columns. It returns none if a is not finite.
func Eigen(a *mat.SymDense) (values []float64, vectors *mat.Dense) {
	var e mat.EigenSym
	if !check.IsFinite(mat.Sum(a)) || !e.Factorize(a, true) {
		return nil, nil
	}
	vectors = new(mat.Dense)
	e.VectorsTo(vectors)
	return e.Values(nil), vectors
}

func (m *CovarianceAxis) Traits() Traits { return Traits{Width: 1, Imputes: true} }

func (m *CovarianceAxis) Fill(dst, in []float64) {
	sum := m.Weights[0]
	for j, v := range in {
		if !math.IsNaN(v) {
			sum += (v - m.Line.Centers[j]) * m.Line.Scales[j] * m.Weights[1+j]
		}
	}
	dst[0] = sum
}

// Coefficients returns the column's intercept and slopes in the inputs' own origins and units.
func (m *CovarianceAxis) Coefficients() []float64 {
	own := []float64{m.Weights[0]}
	for j, scale := range m.Line.Scales {
		own = append(own, m.Weights[1+j]*scale)
		own[0] -= own[1+j] * m.Line.Centers[j]
	}
	return own
}

// IsCovarianceAxis reports whether block k is an axis of a covariance.
func (d *Design) IsCovarianceAxis(k int) bool {
	_, ok := d.Blocks[k].Basis.(*CovarianceAxis)
	return ok
}

// Covariances returns the blocks of each term that is made of such axes.
func (d *Design) Covariances() (sets [][]int) {
	var last Block
	for k, b := range d.Blocks {
		if !d.IsCovarianceAxis(k) {
			continue
		}
		if sets == nil || b.Term != last.Term || !slices.Equal(b.Inputs, last.Inputs) {
			sets, last = append(sets, nil), b
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], k)
	}
	return sets
}

type covarianceAxisRecord struct {
	Centers []float64 `json:"centers"`
	Scales  []float64 `json:"scales"`
	Weights []float64 `json:"weights"`
}

func (m *CovarianceAxis) save(r *BlockRecord) {
	r.Mixture = &covarianceAxisRecord{m.Line.Centers, m.Line.Scales, m.Weights}
}

func (r *covarianceAxisRecord) load() Basis {
	return &CovarianceAxis{Line{r.Centers, r.Scales}, r.Weights}
}

func (r *covarianceAxisRecord) check(inputs int) (int, bool) {
	_, ok := (&lineRecord{r.Centers, r.Scales}).check(inputs)
	return 1, ok && len(r.Weights) == 1+inputs
}
