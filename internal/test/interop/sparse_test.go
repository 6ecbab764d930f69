package interop

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/james-bowman/sparse"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// scattered has five entries in nine rows of ten. With repeats, some are given
// twice, which a COO takes as their sum.
func scattered(n, d int, repeats bool) *sparse.COO {
	rng := rand.New(rand.NewPCG(1, 2))
	m := sparse.NewCOO(n, d, nil, nil, nil)
	for _, i := range rng.Perm(n)[n/10:] {
		for k, j := range rng.Perm(d)[:5] {
			m.Set(i, j, rng.NormFloat64())
			if repeats && k == 0 {
				m.Set(i, j, rng.NormFloat64())
			}
		}
	}
	return m
}

// A format makes an n×d matrix and the equal dense one.
type format func(n, d int) (mat.Matrix, *mat.Dense)

func converted[M mat.Matrix](convert func(*sparse.COO) M) format {
	return func(n, d int) (mat.Matrix, *mat.Dense) {
		m := scattered(n, d, false)
		return convert(m), m.ToDense()
	}
}

func repeated(n, d int) (mat.Matrix, *mat.Dense) {
	m, dense := scattered(n, d, true), mat.NewDense(n, d, nil)
	m.DoNonZero(func(i, j int, v float64) { dense.Set(i, j, dense.At(i, j)+v) })
	return m, dense
}

func diagonal(n, d int) (mat.Matrix, *mat.Dense) {
	values := floats.Span(make([]float64, min(n, d)), -1, 3)
	dense := mat.NewDense(n, d, nil)
	for i, v := range values {
		dense.Set(i, i, v)
	}
	return sparse.NewDIA(n, d, values), dense
}

func transposed(f format, transpose func(mat.Matrix) mat.Matrix) format {
	return func(n, d int) (mat.Matrix, *mat.Dense) {
		m, dense := f(d, n)
		return transpose(m), mat.DenseCopyOf(dense.T())
	}
}

// A use passes x to one function of blr, and returns lists of numbers that depend on it.
type use func(x mat.Matrix, dense *mat.Dense, y []float64) ([][]float64, error)

func describe(post *blr.Posterior, err error) ([][]float64, error) {
	if err != nil {
		return nil, err
	}
	var scales []float64
	for _, m := range post.Marginals() {
		scales = append(scales, m.Scale)
	}
	return [][]float64{post.Mean(), scales, {post.NoiseVar()}, {post.LogEvidence()}}, nil
}

var options = []blr.Option{blr.Intercept(), blr.Penalty(0.7)}

func fit(x mat.Matrix, _ *mat.Dense, y []float64) ([][]float64, error) {
	return describe(blr.Fit(x, y, options...))
}

func predictBatch(x mat.Matrix, dense *mat.Dense, y []float64) ([][]float64, error) {
	post, err := blr.Fit(dense, y, options...)
	if err != nil {
		return nil, err
	}
	predictions, err := post.PredictBatch(nil, x)
	var means, scales []float64
	for _, p := range predictions {
		means, scales = append(means, p.Mean), append(scales, p.LatentScale)
	}
	return [][]float64{means, scales}, err
}

func addBatch(x mat.Matrix, _ *mat.Dense, y []float64) ([][]float64, error) {
	var stats blr.Stats
	if err := stats.AddBatch(x, y, nil); err != nil {
		return nil, err
	}
	return describe(stats.Fit(options...))
}

func TestSparseEqualsDense(t *testing.T) {
	formats := map[string]format{}
	for name, f := range map[string]format{
		"CSR":      converted((*sparse.COO).ToCSR),
		"CSC":      converted((*sparse.COO).ToCSC),
		"COO":      converted((*sparse.COO).ToCOO),
		"DOK":      converted((*sparse.COO).ToDOK),
		"DIA":      diagonal,
		"repeated": repeated,
	} {
		formats[name] = f
		formats[name+".T"] = transposed(f, mat.Matrix.T)
		formats[name+".Transpose"] = transposed(f, func(m mat.Matrix) mat.Matrix { return mat.Transpose{Matrix: m} })
	}
	for name, f := range formats {
		for _, shape := range [][2]int{{600, 250}, {80, 800}} {
			x, dense := f(shape[0], shape[1])
			y := make([]float64, shape[0])
			for i := range y {
				y[i] = 2 + floats.Sum(dense.RawRowView(i)) + math.Sin(float64(i))
			}
			for call, u := range map[string]use{"Fit": fit, "PredictBatch": predictBatch, "AddBatch": addBatch} {
				t.Run(fmt.Sprintf("%s/%dx%d/%s", name, shape[0], shape[1], call), func(t *testing.T) {
					checkUse(t, u, x, dense, y, strings.HasPrefix(name, "repeated"))
				})
			}
		}
	}
}

func checkUse(t *testing.T, u use, x mat.Matrix, dense *mat.Dense, y []float64, mayRefuse bool) {
	want, err := u(dense, dense, y)
	if err != nil {
		t.Fatal(err)
	}
	got, err := u(x, dense, y)
	if mayRefuse && errors.Is(err, blr.ErrShape) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	for k := range want {
		if miss := floats.Distance(got[k], want[k], 2) / floats.Norm(want[k], 2); !(miss <= 1e-8) {
			t.Errorf("result %d differs from the dense one by %.2g of its norm", k, miss)
		}
	}
}
