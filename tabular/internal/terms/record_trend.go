package terms

import (
	"slices"

	"github.com/blr/blr/internal/form/crossed"
)

// processRecord is a saved [Level], [Slope] or [Shock].
type processRecord struct {
	Kind     string    `json:"kind"`
	Low      float64   `json:"low"`
	High     float64   `json:"high"`
	Knots    []float64 `json:"knots"`
	Complete bool      `json:"complete"`
	Scales   []float64 `json:"scales,omitempty"`
}

func (l *Level) save(r *BlockRecord) {
	r.Process = &processRecord{"level", l.low, l.high, l.knots, l.complete, nil}
}

func (s *Slope) save(r *BlockRecord) {
	r.Process = &processRecord{"slope", s.low, s.high, s.knots, false, nil}
}

func (s *Shock) save(r *BlockRecord) {
	r.Process = &processRecord{"shock", s.low, s.high, s.knots, s.complete, s.scales}
}

func (r *processRecord) load() Basis {
	g := grid{r.Low, r.High, r.Knots}
	switch r.Kind {
	case "level":
		return levelOn(g, r.Complete)
	case "slope":
		return slopeOn(g)
	}
	return &Shock{g, r.Complete, r.Scales}
}

func (r *processRecord) check(inputs int) (width int, ok bool) {
	_, ok = (&walkRecord{r.Low, r.High, r.Knots}).check(inputs)
	width = len(r.Knots)
	ok = ok && r.Knots[0] == 0 && r.Knots[width-1] == 1
	switch r.Kind {
	case "level":
		return width - 1, ok
	case "shock":
		return width, ok && len(r.Scales) == width && slices.Min(r.Scales) > 0
	}
	return width, ok && r.Kind == "slope"
}

// statesRecord is a saved [States].
type statesRecord struct {
	Low     float64   `json:"low"`
	High    float64   `json:"high"`
	Knots   []float64 `json:"knots"`
	Covered []int     `json:"covered,omitempty"`
	// TimeConstant is 0 for a walk.
	TimeConstant float64   `json:"timeConstant"`
	StandsIn     bool      `json:"standsIn"`
	Growth       []float64 `json:"growth,omitempty"`
}

func (s *States) save(r *BlockRecord) {
	r.States = &statesRecord{s.low, s.high, s.knots, s.covered, s.timeConstant, s.standsIn, s.growth}
	if s.IsWalk() {
		r.States.TimeConstant = 0
	}
}

func (r *statesRecord) load() Basis {
	s := &States{grid{r.Low, r.High, r.Knots}, crossed.Passing, r.Covered, r.StandsIn, r.TimeConstant, r.Growth}
	if r.TimeConstant == 0 {
		s.kind = crossed.Walk
	}
	return s
}

func (r *statesRecord) check(inputs int) (width int, ok bool) {
	_, ok = (&walkRecord{r.Low, r.High, r.Knots}).check(inputs)
	return len(r.Knots), ok && r.Knots[0] == 0 && r.TimeConstant >= 0 && slices.IsSorted(r.Covered) && (len(r.Growth) == 0 || len(r.Growth) == len(horizons))
}
