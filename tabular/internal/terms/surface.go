package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Surface is Gaussian bumps on standardised inputs, whitened by the centres' own
// kernel matrix. That makes its prior a Gaussian process, up to its rank.
type Surface struct {
	Line
	Centres   []float64 `json:"centres"` // standardised, one after another
	Width     float64   `json:"width"`
	InvFactor []float64 `json:"invFactor"` // the lower triangle, by rows
}

// SurfaceWidths are the widths to choose among, over the root mean square norm of the inputs.
var SurfaceWidths = []float64{0.7, 0.35, 1.4}

// NewSurface places up to count centres among the rows of the columns, each as far
// as can be from those before. It returns nil if no two rows differ.
func NewSurface(columns [][]float64, count int) *Surface {
	const mostRows = 10_000
	s, dim := new(Surface), len(columns)
	for _, column := range columns {
		line := NewLine(column)
		s.Centers, s.Scales = append(s.Centers, line.Centers...), append(s.Scales, line.Scales...)
	}
	var points [][]float64
	for i := 0; i < len(columns[0]); i += 1 + len(columns[0])/mostRows {
		point := make([]float64, dim)
		for j, column := range columns {
			point[j] = column[i]
		}
		if s.Line.fill(point, point); !floats.HasNaN(point) {
			points = append(points, point)
		}
	}
	const tie = 1e-9 // so that rounding, and with it the units, decides none
	nearest, next := slices.Repeat([]float64{math.Inf(1)}, len(points)), 0
	for next >= 0 && next < len(points) && len(s.Centres) < count*dim {
		centre, farthest := points[next], tie
		s.Centres, next = append(s.Centres, centre...), -1
		for i, point := range points {
			if nearest[i] = min(nearest[i], squaredDistance(point, centre)); nearest[i] > farthest*(1+tie) {
				next, farthest = i, nearest[i]
			}
		}
	}
	if len(s.Centres) < 2*dim {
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

// OfWidth returns s with bumps of the given width, as in [SurfaceWidths].
func (s Surface) OfWidth(team *parallel.Team, width float64) *Surface {
	const jitter = 1e-6 // wide bumps are nearly dependent
	dim, varying := len(s.Scales), floats.Count(func(scale float64) bool { return scale != 0 }, s.Scales)
	count := len(s.Centres) / dim
	s.Width, s.InvFactor = width*math.Sqrt(float64(varying)), nil
	gram, inverse := linalg.NewMatrix(count, count, linalg.Float64), linalg.NewMatrix(count, count, linalg.Float64)
	for i := range count {
		s.bumps(gram.Row(i).Hi, s.Centres[i*dim:][:dim])
		gram.Row(i).Hi[i] += jitter
	}
	linalg.Cholesky(team, gram)
	linalg.Invert(team, inverse, gram)
	for i := range count {
		s.InvFactor = append(s.InvFactor, inverse.Row(i).Hi[:i+1]...)
	}
	return &s
}

func (s *Surface) bumps(dst, point []float64) {
	const negligible = 300 * expSteps // a bump of 2⁻³⁰⁰; the square of a far lower one underflows, which is slow
	scale := expSteps / math.Ln2 / (2 * s.Width * s.Width)
	for c := range dst {
		t := scale * squaredDistance(point, s.Centres[c*len(point):])
		if !(t < negligible) {
			t = negligible
		}
		dst[c] = decay(t)
	}
}

func (s *Surface) compile(inputs int) (basis, bool) {
	if _, ok := s.Line.compile(inputs); !ok || !(s.Width > 0) {
		return basis{}, false
	}
	count := len(s.Centres) / inputs
	if count == 0 || count > MaxSize || len(s.Centres) != count*inputs || len(s.InvFactor) != count*(count+1)/2 {
		return basis{}, false
	}
	inverse := linalg.NewMatrix(count, count, linalg.Float64)
	for i := range count {
		copy(inverse.Row(i).Hi, s.InvFactor[i*(i+1)/2:][:i+1])
	}
	return basis{width: count, whitener: inverse, fill: func(dst, in []float64) {
		s.Line.fill(in, in)
		s.bumps(dst, in)
	}}, true
}
