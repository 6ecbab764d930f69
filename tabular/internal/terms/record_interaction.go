package terms

import (
	"slices"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
)

// interactionRecord is a saved [Interaction].
type interactionRecord struct {
	Axes       []axisRecord `json:"axes"`
	Kernel     int          `json:"kernel"`
	Centres    []float64    `json:"centres"`
	InvFactor  []float64    `json:"invFactor"`
	Mains      []int        `json:"mains,omitempty"`
	Projection []float64    `json:"projection,omitempty"`
	Resolved   float64      `json:"resolved"`
}

// mostRecomputed is the most centres of a record without its whitener.
const mostRecomputed = 1000

type axisRecord struct {
	Knots       []float64 `json:"knots,omitempty"`
	Width       int       `json:"width"`
	Coordinates []float64 `json:"coordinates"`
	Season      Season    `json:"season,omitzero" since:"5"`
}

func (s *Interaction) save(r *BlockRecord) {
	centres := s.centres.byAxis.Transposed()
	r.Interaction = &interactionRecord{nil, int(s.kernel), centres.Data.Hi, nil, s.Mains, s.Projection.Data.Hi, s.Resolved}
	// A Matérn's matrix is well conditioned, so loading can factorise it again.
	if s.isStored || s.kernel != Matern {
		r.Interaction.InvFactor = lowerTriangle(s.whitener)
	}
	for _, a := range s.axes {
		r.Interaction.Axes = append(r.Interaction.Axes, axisRecord{a.Knots, a.Coordinates.Cols, a.Coordinates.Data.Hi, a.Season})
	}
}

func (r *interactionRecord) count() (count int) {
	dim := 0
	for _, a := range r.Axes {
		if a.Width < 1 || len(a.Coordinates) == 0 || len(a.Coordinates)%a.Width != 0 {
			return 0
		}
		dim += a.Width
	}
	if dim == 0 || len(r.Centres)%dim != 0 {
		return 0
	}
	return len(r.Centres) / dim
}

func (r *interactionRecord) check(inputs int) (int, bool) {
	count := r.count()
	return count, len(r.Axes) == inputs && count > 0 && count <= MaxSize && (len(r.InvFactor) == count*(count+1)/2 || len(r.InvFactor) == 0 && count <= mostRecomputed) && (r.Kernel == int(Matern) || r.Kernel == int(Gaussian))
}

func (a *axisRecord) suits(in *fields.Input) bool {
	rows := len(a.Coordinates)/a.Width - 1
	switch {
	case in.Role == fields.AsLabel:
		return len(a.Knots) == 0 && a.Season == NoSeason && rows <= len(in.Levels)
	case a.Season != NoSeason:
		return a.Season > NoSeason && a.Season <= Year && len(a.Knots) == 0 && rows == 1 && a.Width == SeasonAxis(a.Season).Coordinates.Cols
	}
	return a.Width == 1 && rows == len(a.Knots) && rows > 0 && slices.IsSorted(a.Knots)
}

// suits reports whether r, the first of some checked blocks, fits the others and its inputs.
func (r *interactionRecord) suits(blocks []BlockRecord, places []*fields.Input) bool {
	for j, a := range r.Axes {
		if !a.suits(places[blocks[0].Inputs[j]]) {
			return false
		}
	}
	columns := 0
	for _, k := range r.Mains {
		if k < 1 || k >= len(blocks) || blocks[k].Interaction != nil || blocks[k].States != nil {
			return false
		}
		width, _ := blocks[k].check()
		if columns += width * max(1, blocks[k].Levels); blocks[k].Levels > 0 && width != 1 {
			return false
		}
	}
	return blocks[0].Levels == 0 && blocks[0].Group != Flat && blocks[0].Fences == nil && len(r.Projection) == columns*r.count()
}

func (r *interactionRecord) load() Basis {
	count := r.count()
	centres := linalg.Floats(r.Centres).Matrix(count)
	s := &Interaction{kernel: Kernel(r.Kernel), centres: NewCentres(centres), isStored: len(r.InvFactor) > 0, Mains: r.Mains, Resolved: r.Resolved}
	if s.isStored {
		s.whitener = fromTriangle(r.InvFactor, count)
	} else {
		s.whitener = s.newWhitener(parallel.NewTeam(1, nil), centres)
	}
	if len(r.Projection) > 0 {
		s.Projection = linalg.Floats(r.Projection).Matrix(len(r.Projection) / count)
	}
	for _, a := range r.Axes {
		axis := Axis{Coordinates: linalg.Floats(a.Coordinates).Matrix(len(a.Coordinates) / a.Width), Season: a.Season}
		if len(a.Knots) > 0 {
			axis.Knots = a.Knots
		}
		s.axes = append(s.axes, axis)
	}
	s.unseen = unseenDistances(s.axes)
	return s
}
