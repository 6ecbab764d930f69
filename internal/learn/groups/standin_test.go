package groups_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// nested returns a few curves of one input each, and last a group of bumps in all
// the inputs. The first so many columns are the additive model.
func nested(rng *rand.Rand) (x *mat.Dense, y []float64, of []int, additive int) {
	n, inputs, degree, bumps := 30+rng.IntN(50), 2+rng.IntN(2), 1+rng.IntN(4), 8+rng.IntN(20)
	width, noise, twist := 0.3+1.5*rng.Float64(), math.Pow(10, -2*rng.Float64()), float64(rng.IntN(2))*rng.Float64()
	additive = inputs * degree
	x, y, of = mat.NewDense(n, additive+bumps, nil), make([]float64, n), make([]int, additive+bumps)
	slopes, centers := testkit.Normals(rng, inputs), testkit.Normals(rng, inputs*bumps)
	for j := range of {
		of[j] = min(j/degree, inputs)
	}
	for i := range n {
		u, row := make([]float64, inputs), x.RawRowView(i)
		for k := range u {
			u[k] = 2*rng.Float64() - 1
			y[i] += 2 * slopes[k] * u[k]
			for d := range degree {
				row[k*degree+d] = math.Cos(float64(d+1)*math.Acos(u[k])) / float64((d+1)*(d+1))
			}
		}
		for b := range bumps {
			var square float64
			for k, v := range u {
				square += math.Pow((v-centers[b*inputs+k]/2)/width, 2)
			}
			row[additive+b] = math.Exp(-square / 2)
		}
		y[i] += twist*u[0]*u[1] + noise*rng.NormFloat64()
	}
	return x, y, of, additive
}

// shortfall returns how far the evidence of a model ends under that of the one within it.
func shortfall(seed uint64, options ...blr.Option) float64 {
	x, y, of, additive := nested(rand.New(rand.NewPCG(seed, 1)))
	evidence := func(columns int) float64 {
		return testkit.Must(blr.Fit(x.Slice(0, len(y), 0, columns), y, append(options, blr.Groups(of[:columns]), blr.MaxEvidence())...)).LogEvidence()
	}
	return evidence(additive) - evidence(len(of))
}

func TestRicherModelEndsNoLower(t *testing.T) {
	// From its usual starts alone, the search ends lower on each of these.
	for _, seed := range []uint64{11, 76, 84, 113, 200, 207, 266, 287} {
		for _, form := range []blr.Form{blr.Primal, blr.Dual} {
			if gap := shortfall(seed, blr.Force(form)); gap > 1e-6 {
				t.Errorf("seed %d, form %v: lower by %g", seed, form, gap)
			}
		}
	}
}
