package tabular

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
)

// total returns the distribution of the sum of the expected targets of rows, each
// times its sign. It takes the checked values of each row from read, and names a bad one.
func (m *Model[T]) total(rows []T, sign func(i int) float64, name func(i int) any, read func(s *regression.Scratch, i int) ([]float64, error)) (blr.Dist, error) {
	s, p := regression.Borrow(), m.core.mean
	defer s.Return()
	features, intercepts := linalg.NewVector(p.Design.Columns(), linalg.Extended), 0.0
	// The levels that were never seen share their columns, but not their effects.
	type effect struct{ column, level int }
	unseen, labels := map[effect]float64{}, map[int][]float64{}
	balance, unresolved := p.NewBalance(s), 0.0
	mark := s.Mark()
	for i := range rows {
		values, err := read(s, i)
		if err != nil {
			return blr.Dist{}, fmt.Errorf("%w (row %v)", err, name(i))
		}
		p.Expand(s, values)
		for k, column := range s.Columns {
			j, v := int(column), sign(i)*s.Values[k]
			b := &p.Design.Blocks[p.Design.BlockOf(j)]
			if b.Levels == 0 || !(values[b.By] < 0) || p.Groups == nil || !isPrior(p, j) {
				features.AddAt(j, v)
				continue
			}
			if labels[b.By] == nil {
				in, _ := inputs(m.core.Inputs).at(b.By)
				if labels[b.By], err = fields.Learn(rows, []fields.Input{{Field: in.Field, Role: fields.AsLabel}}); err != nil {
					return blr.Dist{}, err
				}
			}
			unseen[effect{j, int(labels[b.By][i])}] += v
		}
		intercepts, unresolved = intercepts+sign(i), model.Hypot(unresolved, p.Unresolved(s))
		p.Weigh(s, balance, sign(i), values)
		s.Release(mark)
	}
	if err := m.core.checkEstimable(balance); err != nil {
		return blr.Dist{}, err
	}
	d := p.Contrast(s, intercepts, features)
	if intercepts != 0 { // in a difference, what a surface misses at two nearby rows mostly cancels
		d.Scale = model.Hypot(d.Scale, unresolved)
	}
	order := func(a, b effect) int { return cmp.Or(a.column-b.column, a.level-b.level) }
	for _, key := range slices.SortedFunc(maps.Keys(unseen), order) { // so that the bits are the same each time
		d.Scale = model.Hypot(d.Scale, unseen[key]*p.PriorStdDev(key.column))
	}
	return finite(d)
}

// isPrior reports whether no row has taught column j, as one may after WithPosterior.
func isPrior(p *regression.Predictor, j int) bool { return p.Slope.Hi[j] == 0 && p.Center.Hi[j] == 0 }

// PredictSum returns the distribution of the total of the targets of new rows,
// which share the uncertainty of the model.
func (m *Model[T]) PredictSum(rows []T) (blr.Prediction, error) {
	if !m.isFitted() {
		return blr.Prediction{}, check.ErrNotFitted
	}
	if len(rows) == 0 {
		return blr.Prediction{}, check.Errorf(blr.ErrNoData, "there are no rows to sum")
	}
	var all likelihood.Noise
	latent, err := m.total(rows, func(int) float64 { return 1 }, func(i int) any { return i }, func(s *regression.Scratch, i int) ([]float64, error) {
		row, err := m.read(s, m.reader, &rows[i])
		if err == nil {
			all = all.Plus(m.core.noiseAt(s, row))
		}
		return row, err
	})
	if err != nil {
		return blr.Prediction{}, err
	}
	return m.core.observe(latent, all)
}

// Difference returns the distribution of the expected target at a, less that at b.
// A field that is equal in both and cancels may be missing or unseen. If the training
// rows cannot tell the effect of the [Fixed] fields that differ, it is [blr.ErrSingular].
func (m *Model[T]) Difference(a, b T) (blr.Dist, error) {
	if !m.isFitted() {
		return blr.Dist{}, check.ErrNotFitted
	}
	signs, names := [...]float64{1, -1}, [...]string{"a", "b"}
	rows, both := []T{a, b}, make([][]float64, 2)
	for i := range rows {
		both[i] = make([]float64, m.core.mean.Design.Inputs)
		if err := m.reader.Read(both[i], &rows[i]); err != nil {
			return blr.Dist{}, fmt.Errorf("%w (row %v)", err, names[i])
		}
	}
	if err := m.cancel(rows, both[0], both[1]); err != nil {
		return blr.Dist{}, err
	}
	d, err := m.total(rows, func(i int) float64 { return signs[i] }, func(i int) any { return names[i] }, func(_ *regression.Scratch, i int) ([]float64, error) {
		return both[i], m.core.checkNew(both[i])
	})
	if err != nil || d.Scale != 0 {
		return d, err
	}
	for _, block := range m.core.mean.Design.Blocks {
		for _, at := range block.Inputs {
			if block.Aliased != nil && cmp.Compare(both[0][at], both[1][at]) != 0 {
				return blr.Dist{}, m.core.errAliased(at)
			}
		}
	}
	return d, nil
}

func (c *core) errAliased(place int) error {
	return check.Errorf(blr.ErrSingular, "the training rows cannot tell the effect of %q from those of other fixed fields and the intercept", inputs(c.Inputs).nameAt(place))
}
