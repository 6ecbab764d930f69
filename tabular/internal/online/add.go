package online

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// An Admission checks the rows of one call before any is learned from, and gives their new levels IDs.
type Admission struct {
	unplaced map[terms.Key]bool // the columns that the rows will bring
	undos    []func()
}

// Undo takes back the levels that the admission has added.
func (a *Admission) Undo() {
	for _, undo := range slices.Backward(a.undos) {
		undo()
	}
}

// Admit checks a row and its target. It replaces the ID of each unseen level, whose name it asks for, by a lasting one.
func (m *Model) Admit(x *Scratch, a *Admission, row []float64, y float64, nameOf func(input int, id float64) string) error {
	defer x.Release(x.Mark())
	f := m.fitted
	if err := f.CheckTarget(f.Target, y, row); err != nil {
		return err
	}
	if f.IsAbsent(row) {
		return f.Layout.CheckInputs(row)
	}
	if err := cmp.Or(f.CheckInputs(row), f.CheckEstimable(&x.Scratch, row)); err != nil {
		return err
	}
	if at := f.ExtremePlace(row); at >= 0 && m.state.isDiscrete {
		return f.Inputs.ErrorAt(at, blr.ErrOption, "field %q is %v, which is too far beyond the rows so far to learn a rate from; correct it, or drop the row", f.Inputs.NameAt(at), row[at])
	}
	place := 0
	for k := range f.Inputs {
		if f.Inputs[k].Role == fields.AsLabel && row[place] < 0 {
			id, undo := m.state.labels[place].Try(nameOf(k, row[place]))
			row[place] = float64(id)
			a.undos = append(a.undos, undo)
		}
		place += f.Inputs[k].Width
	}
	m.state.expand(&x.Scratch, &x.features, row)
	return cmp.Or(m.checkRoom(x, a), m.checkSquares(x, row, y, f.WeightOf(row)*f.SizeOf(row)))
}

// checkRoom refuses the row whose expansion x holds if it brings more columns than there is room for.
func (m *Model) checkRoom(x *Scratch, a *Admission) error {
	const mostValues = 1 << 28
	s, inputs := m.state, m.fitted.Inputs
	errFull := func(place int) error {
		return inputs.ErrorAt(place, blr.ErrTooLarge, "there is no room for another level of field %q; Drop some, or merge rare ones", inputs.NameAt(place))
	}
	for k := range x.Effects {
		e := &x.Effects[k]
		if e.Kind != terms.UnseenLevel {
			continue
		}
		if a.unplaced == nil {
			a.unplaced = map[terms.Key]bool{}
		}
		a.unplaced[e.Key] = true
		if len(s.run.Rest)+len(a.unplaced) > fit.MaxDenseColumns {
			return errFull(s.fitted.Design.Blocks[e.Block].By)
		}
	}
	if float64(x.mainID)*float64(s.run.LevelLen()) > mostValues {
		return errFull(s.main)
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
	m.state.Learn(x, row, o, func(mean, variance float64) (response, weight float64) {
		return f.Likelihood.Working(o, r, mean, variance)
	})
	if m.state.IsTuningDue() && !m.IsLarge() {
		m.state.Tune(x)
	}
}
