package terms

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
)

// horizons are distances beyond the last training time, in spans of the training rows.
var horizons = []float64{0, 0.02, 0.06, 0.15, 0.35, 0.7, 1.5, 4}

// Ahead returns the time that lies so many spans beyond the last.
func (s *States) Ahead(spans float64) float64 {
	return s.low + (1+spans)*s.knots[len(s.knots)-1]*(s.high-s.low)
}

// SetGrowth keeps a function of future times, unless it is not finite.
func (s *States) SetGrowth(at func(time float64) float64) {
	growth := make([]float64, len(horizons))
	for k := 1; k < len(growth); k++ {
		growth[k] = at(s.Ahead(horizons[k]))
	}
	if check.IsFinite(floats.Sum(growth)) {
		s.growth = growth
	}
}

// GrowthAt returns that function at a distance along the future of a walk.
func (s *States) GrowthAt(distance float64) float64 {
	if len(s.growth) == 0 {
		return 0
	}
	g := grid{knots: horizons}
	k, share := g.gapAt(min(distance/s.knots[len(s.knots)-1], horizons[len(horizons)-1]))
	return s.growth[k] + share*(s.growth[k+1]-s.growth[k])
}
