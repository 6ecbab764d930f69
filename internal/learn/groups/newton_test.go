package groups

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// A level of a balanced factor adds −(log v + s/v)/2 to the log evidence, where v = 1 + 1/g
// and s is the mean square of the levels' standardised means. So the peak is at v = s.
func TestSkewedStepLandsNearerThePeak(t *testing.T) {
	for _, s := range []float64{3, 10, 1000} {
		for _, away := range []float64{-0.1, 0.1} {
			v := 1 + (s-1)*math.Exp(away)
			w := 1 - 1/v
			slope := w * (1 - s/v) / 2
			bend := w*w*s/v/2 + (1-w)*slope
			q := quadratic{gradient: []float64{slope}, curvature: mat.NewSymDense(1, []float64{bend}), params: []float64{w}, overlap: mat.NewDense(1, 1, []float64{w * w})}
			newton := slope / bend
			step := []float64{newton}
			if q.skew(step); !(math.Abs(step[0]-away) < math.Abs(newton-away)/4) {
				t.Errorf("s = %v: the step is %v and Newton's %v, want %v", s, step[0], newton, away)
			}
		}
	}
}

func TestSkewKeepsToARidge(t *testing.T) {
	const near = 1 - 1e-6
	q := quadratic{
		gradient: []float64{2e-7, -2e-7}, curvature: mat.NewSymDense(2, []float64{1, near, near, 1}),
		params: []float64{1, 1}, overlap: mat.NewDense(2, 2, []float64{1, 0, 0, 1}),
	}
	step := []float64{0.2, -0.2}
	if q.skew(step); !slices.Equal(step, []float64{0.2, -0.2}) {
		t.Errorf("the step left the ridge for %v", step)
	}
}
