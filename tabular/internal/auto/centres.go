package auto

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// shuffled returns rows that draw each input apart from the others. A main effect is a mean
// over those; over the training rows it would take in every chance pairing of the inputs.
func (s subsample) shuffled() *subsample {
	const count = 2000
	rng, rows := rand.New(rand.NewPCG(1, 2)), linalg.NewMatrix(count, s.rows.Cols, linalg.Float64)
	for at := range rows.Cols {
		for i, from := range rng.Perm(count) {
			rows.HighRow(i)[at] = s.rows.HighRow(from % s.rows.Rows)[at]
		}
	}
	s.rows, s.roots = rows, slices.Repeat([]float64{floats.Norm(s.roots, 2) / math.Sqrt(float64(len(s.roots)))}, count)
	return &s
}

// informed returns the first of some centres, without those that the rows can tell next to nothing of. A whitened column whose
// squares are d times its penalty takes d²/(1 + d) of the noise's variance from the squared errors of all the rows.
func (s *subsample) informed(m *metric, centres []int) []int {
	const mayLose, fewest = 0.004, 20 // The first is a share of the mean squared error.
	whitened := s.whitened(m, centres)
	squares := whitened.ColumnSquares()
	rows, lost := float64(s.Values.Rows), 0.0
	for count := len(centres); count > fewest; count-- {
		d := squares[count-1] * rows / float64(whitened.Rows) / m.penalty()
		lost += d * d / (1 + d) / rows
		if lost > mayLose {
			return centres[:count]
		}
	}
	return centres[:min(fewest, len(centres))]
}

// surfaceOf returns the block of the surface of m, which is to go before those of the fit.
func (s *subsample) surfaceOf(m *metric, most int) (terms.Block, error) {
	axes, scales := make([]terms.Axis, len(m.axes)), m.scales()
	for j, axis := range m.axes {
		axes[j], scales = axis.Scaled(scales[:axis.Coordinates.Cols]), scales[axis.Coordinates.Cols:]
	}
	if m.kernel == terms.Matern { // whose fine detail the noise would hide
		most = min(most, s.Values.Rows/2)
	}
	centres := s.informed(m, m.chooseCentres(most))
	surface := terms.NewInteraction(s.team, axes, m.kernel, m.scaled(centres))
	block := terms.Block{Basis: surface, Inputs: m.places}
	blocks := slices.Concat([]terms.Block{block}, s.Design.Blocks)
	d, _, err := terms.NewDesign(blocks, s.rows.Cols)
	if err != nil {
		return block, err
	}

	bumps := func(rows linalg.Matrix) linalg.Matrix {
		plain := d.Plain(s.team, rows)
		return plain.Block(0, plain.Rows, 0, len(centres))
	}
	z := bumps(s.rows.Block(0, min(s.rows.Rows, 500), 0, s.rows.Cols))
	for i := range z.Rows {
		surface.Resolved += floats.Dot(z.HighRow(i), z.HighRow(i)) / float64(z.Rows)
	}
	s = s.shuffled()
	z = bumps(s.rows)
	var penalties []float64
	for k := range s.Design.Blocks {
		if at, ok := mainInput(s.Design, k); ok && slices.Contains(m.places, at) {
			surface.Mains = append(surface.Mains, k+1)
			penalties = append(penalties, s.penaltiesOf(k)...)
		}
	}
	floats.Scale(float64(z.Rows)/float64(s.Values.Rows), penalties) // as if there were as many rows as in training
	mains, w := linalg.NewMatrix(z.Rows, len(penalties), linalg.Float64), parallel.Borrow()
	defer w.Return()
	for i := range mains.Rows {
		d.MainColumns(w, mains.HighRow(i), 0, s.rows.HighRow(i))
	}
	s.weigh(mains)
	s.weigh(z)
	u, root := s.ridge(mains, penalties)
	along := s.product(linalg.Columns{Matrix: z}, linalg.Columns{Matrix: u}, linalg.Full)
	surface.Projection = s.product(linalg.Columns{Matrix: root}, linalg.Rows{Matrix: along}, linalg.Full)
	for k, v := range surface.Projection.Data.Hi { // It only shares the fit among the terms, and is saved in half the room.
		surface.Projection.Data.Hi[k] = float64(float32(v))
	}
	return block, s.team.Err()
}
