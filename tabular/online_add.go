package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/online"
)

// Add learns from all of the rows, or from none. A new level gets effects of its own, unless its label
// is [Fixed], which is [blr.ErrNoData]. A row costs about what [Online.Outcome] does, and for
// a struct whose levels are known it does not allocate.
func (o *Online[T]) Add(rows ...T) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.mu.Unlock()
	if o.target == nil {
		return o.reason
	}
	x, width := online.Borrow(), o.fitted.core.mean.Design.Inputs+1
	defer x.Return()
	table := x.Floats(len(rows) * width) // the inputs of each row, and then its target
	var admission online.Admission
	var undos []func()
	for i := range rows {
		if err := o.admit(x, &admission, table[i*width:][:width], &rows[i], &undos); err != nil {
			for _, undo := range slices.Backward(undos) {
				undo()
			}
			return atRow(err, i)
		}
	}
	for i := range rows {
		o.learn(x, table[i*width:][:width-1], table[(i+1)*width-1])
	}
	return nil
}

// admit reads and checks a row, and names its new levels.
func (s *stream[T]) admit(x *online.Scratch, admission *online.Admission, dst []float64, row *T, undos *[]func()) error {
	defer x.Release(x.Mark())
	c, values, target := s.fitted.core, dst[:len(dst)-1], dst[len(dst)-1:]
	if err := s.fitted.reader.Read(values, row); err != nil {
		return err
	}
	if err := s.target.Read(target, row); err != nil {
		return err
	}
	if math.IsNaN(target[0]) {
		return check.Errorf(blr.ErrNotFinite, "the target %q is missing; fill it in, or drop the row", c.target)
	}
	if c.weightOf(values) != 0 {
		if err := c.checkTarget(c.target, target[0], values); err != nil {
			return err
		}
	}
	if c.isAbsent(values) {
		return c.check(values)
	}
	if err := c.checkNew(values); err != nil {
		return err
	}
	if err := c.checkRowEstimable(&x.Scratch, values); err != nil {
		return err
	}
	if at := c.extremePlace(values); at >= 0 && c.Family.IsDiscrete() {
		return check.Errorf(blr.ErrOption, "field %q is %v, which is too far beyond the rows so far to learn a rate from; correct it, or drop the row", inputs(c.Inputs).nameAt(at), values[at])
	}
	for k, place := 0, 0; k < len(c.Inputs); k, place = k+1, place+c.Inputs[k].Width {
		if c.Inputs[k].Role == fields.AsLabel && values[place] < 0 {
			id, undo, err := s.nameLevel(c.Inputs[k].Field, place, *row)
			if err != nil {
				return err
			}
			values[place], *undos = float64(id), append(*undos, undo)
		}
	}
	switch place, err := admission.Check(s.state, x, values, target[0], c.weightOf(values)*c.Family.SizeOf(values)); err {
	case nil:
		return nil
	case check.ErrTooLarge:
		return check.Errorf(err, "there is no room for another level of field %q; Drop some, or merge rare ones", inputs(c.Inputs).nameAt(place))
	}
	return check.Errorf(blr.ErrNotFinite, "the target %q, an input or the weight is too large to square", c.target)
}

// nameLevel gives an ID to the new level that a row has in a field.
func (s *stream[T]) nameLevel(field string, place int, row T) (id int, undo func(), err error) {
	label := []fields.Input{{Field: field, Role: fields.AsLabel}}
	if _, err := fields.Learn([]T{row}, label); err != nil {
		return 0, nil, err
	}
	if len(label[0].Levels) == 0 {
		return 0, nil, check.Errorf(blr.ErrNotFinite, "field %q is missing; fill it in", field)
	}
	name, reader := label[0].Levels[0], s.fitted.reader
	id, remove := s.state.AddLevel(place, name)
	reader.SetLevel(place, name, id)
	return id, func() {
		reader.SetLevel(place, name, -1)
		remove()
	}, nil
}

// learn takes in a row that has been admitted, as the normal row that its likelihood is like beside its prediction.
func (s *stream[T]) learn(x *online.Scratch, row []float64, y float64) {
	defer x.Release(x.Mark())
	c := s.fitted.core
	if c.isAbsent(row) {
		return
	}
	c.widen(row)
	mean, variance, _ := s.state.Moments(x, row)
	var weight float64
	if c.Family.Kind == likelihood.Positive {
		y = math.Log(y)
	}
	if c.Family.IsDiscrete() {
		y, weight = c.Family.Absorb(likelihood.Observation{Y: y, Size: c.Family.SizeOf(row), Weight: c.weightOf(row)}, mean, variance)
	} else {
		// After a long spell of equal targets the noise is next to 0, and Robust would take every later row for an outlier.
		const leastShare = 1e-4
		weight = c.ownNoise(&x.Scratch, row).Weight(y-mean, variance, max(s.state.NoiseVar(), leastShare*c.mean.NoiseVar()))
	}
	s.state.Add(x, y, weight)
}
