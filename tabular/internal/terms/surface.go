package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Surface is Gaussian bumps on standardised inputs, whitened by the centres' own
// kernel matrix. That makes its prior a Gaussian process, up to its rank: the centres
// are inducing points, and the columns are Nyström features.
type Surface struct {
	line        Line
	centres     []float64 // standardised, one after another
	lengthScale float64
	whitener    linalg.Matrix
}

// lengthScales are those to choose among, over the root mean square norm of the inputs.
var lengthScales = []float64{0.7, 0.35, 1.4}

// NewSurface places up to count centres among the rows of the columns, each as far
// as can be from those before. It returns nil if no two rows differ.
func NewSurface(columns [][]float64, count int) *Surface {
	const mostRows = 10_000
	s, dim := new(Surface), len(columns)
	for _, column := range columns {
		line := NewLine(nil, column)
		s.line.Centers, s.line.Scales = append(s.line.Centers, line.Centers...), append(s.line.Scales, line.Scales...)
	}
	var points [][]float64
	for i := 0; i < len(columns[0]); i += 1 + len(columns[0])/mostRows {
		point := make([]float64, dim)
		for j, column := range columns {
			point[j] = column[i]
		}
		if s.line.Fill(point, point); !floats.HasNaN(point) {
			points = append(points, point)
		}
	}
	const tie = 1e-9 // so that rounding, and with it the units, decides none
	nearest, next := slices.Repeat([]float64{math.Inf(1)}, len(points)), 0
	for next >= 0 && next < len(points) && len(s.centres) < count*dim {
		centre, farthest := points[next], tie
		s.centres, next = append(s.centres, centre...), -1
		for i, point := range points {
			if nearest[i] = min(nearest[i], squaredDistance(point, centre)); nearest[i] > farthest*(1+tie) {
				next, farthest = i, nearest[i]
			}
		}
	}
	if len(s.centres) < 2*dim {
		return nil
	}
	return s
}

func squaredDistance(a, b []float64) (sum float64) {
	for j, v := range b[:len(a)] {
		sum += (a[j] - v) * (a[j] - v)
	}
	return sum
}

func (s *Surface) Traits() Traits {
	return Traits{Width: len(s.centres) / len(s.line.Scales), Whitener: s.whitener}
}

func (*Surface) CanRefine(_, _ float64) bool { return true }

func (*Surface) Candidates() int { return len(lengthScales) }

func (s Surface) Candidate(team *parallel.Team, k int) Tunable {
	dim, varying := len(s.line.Scales), floats.Count(func(scale float64) bool { return scale != 0 }, s.line.Scales)
	count := len(s.centres) / dim
	s.lengthScale = lengthScales[k] * math.Sqrt(float64(varying))
	gram := linalg.NewMatrix(count, count, linalg.Float64)
	for i := range count {
		s.bumps(gram.Row(i).Hi, s.centres[i*dim:][:dim])
	}
	s.whitener = Whitener(team, gram)
	return &s
}

func (s *Surface) bumps(dst, point []float64) {
	scale := 1 / (s.lengthScale * s.lengthScale)
	for c := range dst {
		dst[c] = scale * squaredDistance(point, s.centres[c*len(point):])
	}
	Gaussian.Apply(dst, nil)
}

func (s *Surface) Fill(dst, in []float64) {
	s.line.Fill(in, in)
	s.bumps(dst, in)
}
