package terms

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
)

// BlockRecord is a saved [Block]. docs/format.md describes the types of this file,
// and has the rules for adding to them.
type BlockRecord struct {
	Term   int   `json:"term"`
	Inputs []int `json:"inputs,omitempty"`
	Group  int   `json:"group"`
	By     int   `json:"by"`
	Levels int   `json:"levels"`

	// A block has one of these, or none for Indicators.
	Line    *lineRecord    `json:"line,omitempty"`
	Dummies *dummiesRecord `json:"dummies,omitempty"`
	Spline  *splineRecord  `json:"spline,omitempty"`
	Walk    *walkRecord    `json:"walk,omitempty"`
	Cycle   *cycleRecord   `json:"cycle,omitempty"`
	Surface *surfaceRecord `json:"surface,omitempty"`

	Means   []float64 `json:"means,omitempty"`
	Shares  []float64 `json:"shares,omitempty"`
	Aliased []int     `json:"aliased,omitempty"`
	Fences  []Fences  `json:"fences,omitzero" since:"4"`

	Interaction *interactionRecord    `json:"interaction,omitzero" since:"4"`
	Mixture     *covarianceAxisRecord `json:"mixture,omitzero" since:"4"`
	Process     *processRecord        `json:"process,omitzero" since:"4"`

	Levelling *Levelling      `json:"levelling,omitzero" since:"5"`
	States    *statesRecord   `json:"states,omitzero" since:"5"`
	Calendar  *calendarRecord `json:"calendar,omitzero" since:"5"`

	// These make another basis of the block's own.
	Onward *onwardRecord `json:"onward,omitzero" since:"5"`
	Ended  bool          `json:"ended,omitzero" since:"5"`
}

// basisRecord is a saved [Basis].
type basisRecord interface {
	// check returns the width on so many inputs, if the sizes agree.
	check(inputs int) (width int, ok bool)
	load() Basis
}

// bases returns the basis records that are set.
func (r *BlockRecord) bases() []basisRecord {
	all := []basisRecord{r.Line, r.Dummies, r.Spline, r.Walk, r.Cycle, r.Surface, r.Interaction, r.Mixture, r.Process, r.States, r.Calendar}
	return slices.DeleteFunc(all, func(b basisRecord) bool { return reflect.ValueOf(b).IsNil() })
}

func (r *BlockRecord) isSparse() bool { return r.Levels != 0 || r.States != nil || r.Onward != nil }

// Records returns the blocks as they are saved.
func (d *Design) Records() []BlockRecord {
	records := make([]BlockRecord, len(d.Blocks))
	for k, b := range d.Blocks {
		records[k] = BlockRecord{Term: b.Term, Inputs: b.Inputs, Group: b.Group, By: b.By, Levels: b.Levels, Means: b.Means, Shares: b.Shares, Aliased: b.Aliased, Fences: b.Fences, Levelling: b.Levelling}
		b.Basis.save(&records[k])
	}
	return records
}

// Load returns the design of saved blocks, which must suit the inputs and make so
// many columns. It builds no basis until all the sizes agree.
func Load(records []BlockRecord, inputs []fields.Input, columns int) (*Design, error) {
	var places []*fields.Input
	for k := range inputs {
		places = append(places, slices.Repeat([]*fields.Input{&inputs[k]}, inputs[k].Width)...)
	}
	total := 0.0
	for k, r := range records {
		width, ok := r.check()
		outOfOrder := k > 0 && !r.isSparse() && records[k-1].isSparse()
		if !ok || outOfOrder || r.Group < Flat || r.Group >= len(records) || !r.suits(places) {
			return nil, fmt.Errorf("block %d: a term does not fit the rest of the model", k)
		}
		total += float64(width) * float64(max(1, r.Levels))
	}
	for k, r := range records {
		if r.Interaction != nil && !r.Interaction.suits(records[k:], places) {
			return nil, fmt.Errorf("block %d: the interaction does not fit the rest of the model", k)
		}
	}
	if total != float64(columns) {
		return nil, fmt.Errorf("the terms have %v columns, and the posterior %d", total, columns)
	}
	blocks := make([]Block, len(records))
	for k, r := range records {
		blocks[k] = Block{Indicators(len(r.Inputs)), r.Term, r.Inputs, r.Group, r.By, r.Levels, r.Means, r.Shares, r.Aliased, r.Fences, r.Levelling}
		if bases := r.bases(); len(bases) > 0 {
			blocks[k].Basis = r.wrap(bases[0].load())
		}
	}
	d, _, err := NewDesign(blocks, len(places))
	return d, err
}

// check returns the width of r, if the sizes of its parts agree.
func (r *BlockRecord) check() (width int, ok bool) {
	bases := r.bases()
	if width, ok = len(r.Inputs), len(bases) == 0; len(bases) == 1 {
		width, ok = bases[0].check(len(r.Inputs))
	}
	width, canWrap := r.checkWrap(width)
	return width, ok && canWrap && r.Levelling.isValid(len(r.Inputs)) && (r.Means == nil || len(r.Means) == width) && (r.Shares == nil || len(r.Shares) == r.Levels) &&
		(r.Fences == nil || len(r.Fences) == len(r.Inputs) && (r.Means != nil || len(bases) == 0 || r.Mixture != nil)) &&
		!slices.ContainsFunc(r.Aliased, func(j int) bool { return j < 0 || j >= width })
}

// suits reports whether r reads labels as labels, with all their levels, and
// numbers as numbers. places has the input at each place of a row.
func (r *BlockRecord) suits(places []*fields.Input) bool {
	exists := func(at int) bool { return at >= 0 && at < len(places) }
	isLabel := func(at int) bool { return places[at].Role == fields.AsLabel }
	switch {
	case slices.ContainsFunc(r.Inputs, func(at int) bool { return !exists(at) }),
		r.Levels != 0 && !(exists(r.By) && isLabel(r.By) && r.Levels == len(places[r.By].Levels)+1),
		r.Group == Flat && (r.Levels != 0 || r.Line == nil && r.Dummies == nil),
		r.Group != Flat && len(r.Aliased) > 0:
		return false
	case r.Interaction != nil:
		return true // Load checks it against the other blocks
	case len(r.bases()) == 0:
		return r.Levels == 0
	case r.Dummies == nil:
		return !slices.ContainsFunc(r.Inputs, isLabel)
	case len(r.Inputs) == 0:
		return *r.Dummies == dummiesRecord{Count: 1}
	}
	levels := len(places[r.Inputs[0]].Levels)
	want := dummiesRecord{Count: levels + 1}
	if r.Group == Flat {
		want = dummiesRecord{First: 1, Count: max(1, levels)}
	}
	return isLabel(r.Inputs[0]) && *r.Dummies == want
}

type (
	lineRecord struct {
		Centers []float64 `json:"centers"`
		Scales  []float64 `json:"scales"`
	}
	dummiesRecord struct {
		First int `json:"first"`
		Count int `json:"count"`
	}
	splineRecord struct {
		Low     float64   `json:"low"`
		High    float64   `json:"high"`
		Knots   []float64 `json:"knots"`
		Offsets []float64 `json:"offsets"`
		Slopes  []float64 `json:"slopes"`
	}
	walkRecord struct {
		Low   float64   `json:"low"`
		High  float64   `json:"high"`
		Knots []float64 `json:"knots"`
	}
	cycleRecord struct {
		Period    float64 `json:"period"`
		Harmonics int     `json:"harmonics"`
	}
	surfaceRecord struct {
		Centers   []float64 `json:"centers"`
		Scales    []float64 `json:"scales"`
		Centres   []float64 `json:"centres"`
		Width     float64   `json:"width"`     // the length scale
		InvFactor []float64 `json:"invFactor"` // the whitener's lower triangle, by rows
	}
)

func (Indicators) save(*BlockRecord)   {}
func (l *Line) save(r *BlockRecord)    { r.Line = (*lineRecord)(l) }
func (d *Dummies) save(r *BlockRecord) { r.Dummies = (*dummiesRecord)(d) }
func (w *Walk) save(r *BlockRecord)    { r.Walk = &walkRecord{w.low, w.high, w.knots} }
func (c *Cycle) save(r *BlockRecord)   { r.Cycle = &cycleRecord{c.period, c.harmonics} }

func (s *Spline) save(r *BlockRecord) {
	r.Spline = &splineRecord{s.low, s.high, s.knots, s.offsets, s.slopes}
}

func (s *Surface) save(r *BlockRecord) {
	r.Surface = &surfaceRecord{s.line.Centers, s.line.Scales, s.centres, s.lengthScale, lowerTriangle(s.whitener)}
}

func lowerTriangle(m linalg.Matrix) (values []float64) {
	for i := range m.Rows {
		values = append(values, m.HighRow(i)[:i+1]...)
	}
	return values
}

func fromTriangle(values []float64, order int) linalg.Matrix {
	m := linalg.NewMatrix(order, order, linalg.Float64)
	for i := range order {
		copy(m.HighRow(i), values[i*(i+1)/2:][:i+1])
	}
	return m
}

func (r *lineRecord) load() Basis    { return (*Line)(r) }
func (r *dummiesRecord) load() Basis { return (*Dummies)(r) }
func (r *walkRecord) load() Basis    { return walkOn(grid{r.Low, r.High, r.Knots}) }
func (r *cycleRecord) load() Basis   { return NewCycle(r.Period, r.Harmonics) }

func (r *splineRecord) load() Basis {
	return (&Spline{grid: grid{r.Low, r.High, r.Knots}, offsets: r.Offsets, slopes: r.Slopes}).compiled()
}

func (r *surfaceRecord) load() Basis {
	return &Surface{Line{r.Centers, r.Scales}, r.Centres, r.Width, fromTriangle(r.InvFactor, len(r.Centres)/len(r.Scales))}
}

func (r *lineRecord) check(inputs int) (int, bool) {
	return inputs, inputs > 0 && len(r.Centers) == inputs && len(r.Scales) == inputs
}

func (r *dummiesRecord) check(inputs int) (int, bool) { return r.Count - r.First, inputs <= 1 }

func (r *walkRecord) check(inputs int) (int, bool) {
	for k := 1; k < len(r.Knots); k++ {
		if !(r.Knots[k] > r.Knots[k-1]) {
			return 0, false
		}
	}
	return len(r.Knots) + 1, inputs == 1 && len(r.Knots) >= 2 && r.High > r.Low
}

func (r *splineRecord) check(inputs int) (int, bool) {
	_, rises := (&walkRecord{r.Low, r.High, r.Knots}).check(inputs)
	knots := len(r.Knots)
	return knots, rises && knots >= leastKnots && knots <= MaxSize && len(r.Offsets) == knots-2 && len(r.Slopes) == knots-2
}

func (r *cycleRecord) check(inputs int) (int, bool) {
	width, err := NewCycle(r.Period, r.Harmonics).fourier.Len(1)
	return width, inputs == 1 && err == nil && r.Harmonics <= MaxSize
}

func (r *surfaceRecord) check(inputs int) (int, bool) {
	_, ok := (&lineRecord{r.Centers, r.Scales}).check(inputs)
	count := len(r.Centres) / max(1, inputs)
	return count, ok && r.Width > 0 && count > 0 && count <= MaxSize && len(r.Centres) == count*inputs && len(r.InvFactor) == count*(count+1)/2
}
