package online

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/terms"
)

// A number that was constant in the warm-up has a column of zeros. Its first other value gives that column a
// scale. It is measured from the constant, so the rows so far still have 0 in it, and the sums stay true.

// A revival is a line's column j in some block, with its centre and scale.
type revival struct {
	Block  int     `json:"block"`
	Column int     `json:"column"`
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
}

// findDormant lists the columns of lines that are held at 0 and have a constant input, given the range of each place.
func (s *State) findDormant(lows, highs []float64) {
	s.dormant = nil
	for k, b := range s.fitted.Design.Blocks {
		line, ok := b.Basis.(*terms.Line)
		for j := 0; ok && j < len(b.Inputs); j++ {
			if at := b.Inputs[j]; lows[at] == highs[at] && (line.Scales[j] == 0 || slices.Contains(b.Aliased, j)) {
				s.dormant = append(s.dormant, revival{Block: k, Column: j, Center: lows[at]})
			}
		}
	}
}

// wake revives the columns whose input has another value in a row.
func (s *State) wake(row []float64) {
	for k, r := range slices.Backward(s.dormant) {
		b := &s.fitted.Design.Blocks[r.Block]
		r.Scale = 2 / math.Abs(row[b.Inputs[r.Column]]-r.Center) // A 0 or 1 then has about unit variance.
		if !check.IsFinite(r.Scale) {
			continue
		}
		if b.Group == terms.Flat { // Its coefficient is read in the field's own units.
			r.Scale = 1
		}
		s.dormant = slices.Delete(s.dormant, k, k+1)
		s.revive(r)
	}
}

func (s *State) revive(r revival) {
	b := &s.editDesign().Blocks[r.Block]
	old := b.Basis.(*terms.Line)
	line := &terms.Line{Centers: slices.Clone(old.Centers), Scales: slices.Clone(old.Scales)}
	line.Centers[r.Column], line.Scales[r.Column] = r.Center, r.Scale
	b.Basis = line
	b.Aliased = slices.DeleteFunc(slices.Clone(b.Aliased), func(j int) bool { return j == r.Column })
	if len(b.Aliased) == 0 {
		b.Aliased = nil
	}
	s.revivals = append(slices.Clip(s.revivals), r)
	s.isSurprised = true
}

// canRevive checks a saved revival.
func (s *State) canRevive(r revival) bool {
	blocks := s.fitted.Design.Blocks
	if r.Block < 0 || r.Block >= len(blocks) {
		return false
	}
	line, ok := blocks[r.Block].Basis.(*terms.Line)
	return ok && r.Column >= 0 && r.Column < len(line.Scales)
}
