package regression

import (
	"math"

	"github.com/blr/blr/tabular/internal/terms"
)

// mayBeIdentifier reports whether the line of a levelled curve is Auto's guess at a field, and
// the curve shows no clear slope from the middle of its range to either edge.
func (p *Predictor) mayBeIdentifier(line *terms.Block) bool {
	const clearly = 3.5 // standard deviations
	if !p.Terms[line.Term].Auto || line.Levels > 0 {
		return false
	}
	for _, edge := range []float64{line.Levelling.Low, line.Levelling.High} {
		chord := p.slopeBetween(line, line.Basis.(*terms.Line).Centers[0], edge)
		if math.Abs(chord.Mean) > clearly*chord.Scale {
			return false
		}
	}
	return true
}
