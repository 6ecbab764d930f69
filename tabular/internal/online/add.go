package online

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
)

// An Admission checks the rows of one call before any is learned from, and gives their new levels IDs.
type Admission struct {
	undos   []func()
	hasRows bool
}

// Undo takes back the levels that the admission has added.
func (a *Admission) Undo() {
	for _, undo := range slices.Backward(a.undos) {
		undo()
	}
}

// Name replaces the ID of each unseen level of a row, whose name it asks for, by a lasting one.
func (a *Admission) Name(inputs fields.Inputs, labels []*fields.Dictionary, row []float64, nameOf func(input int, id float64) string) {
	place := 0
	for k := range inputs {
		if inputs[k].Role == fields.AsLabel && row[place] < 0 {
			id, undo := labels[place].Try(nameOf(k, row[place]))
			row[place] = float64(id)
			a.undos = append(a.undos, undo)
		}
		place += inputs[k].Width
	}
}

// Admit checks a row and its target. It names its unseen levels.
func (m *Model) Admit(x *Scratch, a *Admission, row []float64, y float64, nameOf func(input int, id float64) string) error {
	defer x.Release(x.Mark())
	f := m.fitted
	if err := f.CheckToLearn(&x.Scratch, row, y); err != nil || f.IsAbsent(row) {
		return err
	}
	if err := m.checkOrder(x, a, row); err != nil {
		return err
	}
	a.Name(f.Inputs, m.state.labels, row, nameOf)
	m.state.expand(&x.Scratch, &x.features, row)
	return cmp.Or(m.checkRoom(x), m.checkSquares(x, row, y, f.WeightOf(row)*f.SizeOf(row)))
}

// checkOrder refuses a row that a trend cannot go on to, after the rows that it has and those that a has passed.
func (m *Model) checkOrder(x *Scratch, a *Admission, row []float64) error {
	// Every later row would be refused after a time that is in the wrong unit.
	const furthest = 1000
	if m.tracker == nil {
		return nil
	}
	d, inputs := m.tracker.design(), m.fitted.Inputs
	for _, k := range m.tracker.moving {
		at, trend := d.Blocks[k].Inputs[0], d.Onward(k)
		ahead, latest := trend.Ahead(row[at]), 0.0
		if a.hasRows {
			latest = trend.Ahead(x.latest[at])
		}
		switch {
		case math.IsNaN(ahead):
			return inputs.ErrorAt(at, blr.ErrNotFinite, "field %q is missing, and a trend needs the time of each new row; fill it in, or drop the row", inputs.NameAt(at))
		case ahead < latest:
			return inputs.ErrorAt(at, blr.ErrOption, "field %q is earlier than in a row before, and a trend takes its rows in time order; sort them, or drop the late one", inputs.NameAt(at))
		case ahead-latest > furthest*(trend.Present()+latest):
			return inputs.ErrorAt(at, blr.ErrOption, "field %q lies over %d times the span of the rows so far beyond them; correct it, or fit again", inputs.NameAt(at), furthest)
		}
	}
	x.latest = append(x.latest[:0], row...)
	a.hasRows = true
	return nil
}

// checkRoom refuses the row whose expansion x holds if there is no room for its level of the main factor.
func (m *Model) checkRoom(x *Scratch) error {
	const mostValues = 1 << 28
	s, inputs := m.state, m.fitted.Inputs
	if float64(x.mainID)*float64(s.run.LevelLen()) > mostValues {
		return inputs.ErrorAt(s.main, blr.ErrTooLarge, "there is no room for another level of field %q; Drop some, or merge rare ones", inputs.NameAt(s.main))
	}
	return nil
}

// checkSquares refuses the row whose expansion x holds if its squares would overflow.
func (m *Model) checkSquares(x *Scratch, row []float64, y, weight float64) error {
	const largest = 1e100
	size := math.Abs(y)
	for _, r := range m.state.dormant {
		if v := row[m.state.fitted.Design.Blocks[r.Block].Inputs[r.Column]]; !math.IsNaN(v) {
			size = max(size, math.Abs(v-r.Center))
		}
	}
	for _, v := range x.Expansion.Values {
		size = max(size, math.Abs(v))
	}
	for k := range x.Effects {
		size = max(size, math.Abs(x.Effects[k].Loading))
	}
	if size*max(1, weight) < largest {
		return nil
	}
	return check.Errorf(blr.ErrNotFinite, "the target %q, an input or the weight is too large to square", m.fitted.Target)
}

// Learn takes in a row that has been admitted, as the normal row that its likelihood is like beside its prediction.
func (m *Model) Learn(x *Scratch, row []float64, y float64) {
	defer x.Release(x.Mark())
	f := m.fitted
	if f.IsAbsent(row) {
		return
	}
	f.Widen(row)
	if !f.Shape.Admits(y) {
		const leastStrays, share = 5, 0.01
		m.state.budget.Strays++
		if m.state.budget.Strays > max(leastStrays, share*m.state.run.N) { // The warm-up gave a false idea of the target.
			f.Shape = nil
		}
	}
	r := family.Row{Noise: f.Noise.Own(&x.Scratch, row), NoiseVar: math.Pow(m.state.unit(), 2)}
	o := f.Observation(y, row)
	if !m.state.isDiscrete {
		o.Size = r.Noise.Variance()
	}
	thin := len(m.state.keys)
	m.posterior().Learn(x, row, o, r, f.Likelihood)
	if len(m.state.keys) > max(thin, mostThin) {
		m.giveWay(f.Mean.Design)
	}
	if m.state.IsTuningDue() && !m.IsLarge() {
		m.posterior().Tune(x)
	}
}
