package blrbeam

import (
	"encoding/json"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// A Model says what to fit. It stands in for a list of [blr.Option], which
// cannot be sent to workers. Each field but Features is the option of the same
// name, and is not given when zero or nil. Write new(0.0) for a Penalty of 0.
//
// Weights belong to each [Row]. Force and Progress have no counterpart: the
// form is always primal, and the fit runs in another process.
//
// A transform checks and copies its Model when it is added to the pipeline.
type Model struct {
	// Features is D, the length of every row's X. It is required.
	Features int

	Intercept, Standardize, ARD, MaxEvidence bool

	NoiseVar, PriorVar, Penalty *float64
	// NoisePriorA and NoisePriorB are the arguments of [blr.NoisePrior].
	NoisePriorA, NoisePriorB float64

	PriorMean            []float64
	PriorShape, PriorCov mat.Symmetric

	// Workers limits the goroutines that fit the merged sums.
	Workers int

	// Flat lists the columns that have a flat prior. Groups has an entry for
	// every column.
	Flat, Groups []int
}

// maxFeatures is the greatest D for which blr allocates a D×D matrix.
const maxFeatures = 46340

func checkFeatures(features int) error {
	switch {
	case features < 1:
		return fmt.Errorf("%w: Features is %d, want 1 or more", blr.ErrOption, features)
	case features > maxFeatures:
		return fmt.Errorf("%w: Features is %d, want at most %d", blr.ErrTooLarge, features, maxFeatures)
	}
	return nil
}

// check finds every fault of m that does not depend on the rows. The rules are
// blr's, so it asks blr.
func (m Model) check() error {
	if err := checkFeatures(m.Features); err != nil {
		return err
	}
	// Without rows, a fit gets as far as setting the options against each other.
	if _, err := new(blr.Stats).Fit(m.options()...); !errors.Is(err, blr.ErrNoData) {
		return err
	}
	// With a known noise, and a row to determine each flat column, it can fail
	// only on the prior.
	probe := Model{NoiseVar: new(1.0), PriorMean: m.PriorMean, PriorShape: m.PriorShape, PriorCov: m.PriorCov, Flat: m.Flat, Groups: m.Groups}
	if m.PriorCov == nil && m.Groups == nil {
		probe.PriorVar = new(1.0)
	}
	x := mat.NewDense(1+len(m.Flat), m.Features, nil)
	for i, j := range m.Flat {
		if j >= 0 && j < m.Features { // blr reports the others
			x.Set(i, j, 1)
		}
	}
	_, err := blr.Fit(x, make([]float64, 1+len(m.Flat)), probe.options()...)
	return err
}

func (m Model) options() []blr.Option {
	var opts []blr.Option
	give := func(given bool, opt blr.Option) {
		if given {
			opts = append(opts, opt)
		}
	}
	giveNumber := func(v *float64, option func(float64) blr.Option) {
		if v != nil {
			opts = append(opts, option(*v))
		}
	}
	give(m.Intercept, blr.Intercept())
	give(m.Standardize, blr.Standardize())
	give(m.ARD, blr.ARD())
	give(m.MaxEvidence, blr.MaxEvidence())
	giveNumber(m.NoiseVar, blr.NoiseVar)
	giveNumber(m.PriorVar, blr.PriorVar)
	giveNumber(m.Penalty, blr.Penalty)
	give(m.NoisePriorA != 0 || m.NoisePriorB != 0, blr.NoisePrior(m.NoisePriorA, m.NoisePriorB))
	give(m.PriorMean != nil, blr.PriorMean(m.PriorMean))
	give(m.PriorShape != nil, blr.PriorShape(m.PriorShape))
	give(m.PriorCov != nil, blr.PriorCov(m.PriorCov))
	give(m.Flat != nil, blr.Flat(m.Flat...))
	give(m.Groups != nil, blr.Groups(m.Groups))
	give(m.Workers != 0, blr.Workers(m.Workers))
	return opts
}

// packedModel is a Model that JSON can carry: its matrices are slices, which
// hide the fields of the same names.
type packedModel struct {
	Model
	PriorShape, PriorCov []float64
}

// pack encodes a checked Model.
func (m Model) pack() ([]byte, error) {
	return json.Marshal(packedModel{m, packSymmetric(m.PriorShape), packSymmetric(m.PriorCov)})
}

func unpackModel(data []byte) (Model, error) {
	var p packedModel
	if err := json.Unmarshal(data, &p); err != nil {
		return Model{}, fmt.Errorf("%w: the Model: %w", blr.ErrFormat, err)
	}
	m := p.Model
	m.PriorShape, m.PriorCov = unpackSymmetric(p.PriorShape, m.Features), unpackSymmetric(p.PriorCov, m.Features)
	return m, nil
}

// packSymmetric returns the D entries of a diagonal matrix, or all D² of another.
func packSymmetric(s mat.Symmetric) []float64 {
	switch s := s.(type) {
	case nil:
		return nil
	case *mat.DiagDense:
		diagonal := make([]float64, s.Diag())
		for j := range diagonal {
			diagonal[j] = s.At(j, j)
		}
		return diagonal
	}
	dense := mat.NewSymDense(s.SymmetricDim(), nil)
	for i := range s.SymmetricDim() { // CopySym would bypass the At of a type that embeds a matrix
		for j := i; j < s.SymmetricDim(); j++ {
			dense.SetSym(i, j, s.At(i, j))
		}
	}
	return dense.RawSymmetric().Data
}

func unpackSymmetric(values []float64, features int) mat.Symmetric {
	switch len(values) {
	case 0:
		return nil
	case features:
		return mat.NewDiagDense(features, values)
	}
	return mat.NewSymDense(features, values)
}
