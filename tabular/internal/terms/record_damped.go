package terms

import "slices"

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
