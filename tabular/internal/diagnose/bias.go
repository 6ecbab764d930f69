package diagnose

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// bias names a fixed field that is sometimes missing, and another that is correlated
// with it. Where the one is missing, the other takes up some of its effect.
func (t trainingRows) bias(d *terms.Design) []string {
	const mostRows, matters, standardErrors = 2000, 0.1, 3
	type column struct {
		place  int
		values []float64
	}
	if !t.AllowMissing {
		return nil
	}
	var columns []column
	s, rows := regression.Borrow(), regression.SubsampleRows(len(t.Y), mostRows)
	defer s.Return()
	for k, b := range d.Blocks {
		if b.Group != terms.Flat || b.Inputs == nil {
			continue
		}
		first, values := len(columns), make([]float64, d.Width(k))
		for j := range values {
			columns = append(columns, column{place: b.Inputs[min(j, len(b.Inputs)-1)]})
		}
		for _, i := range rows {
			d.Fill(&s.Worker, values, k, t.Values.HighRow(i))
			for j, v := range values {
				columns[first+j].values = append(columns[first+j].values, v)
			}
		}
	}
	for _, lacking := range columns {
		present, count := make([]float64, len(rows)), 0.0
		for k, i := range rows {
			if !math.IsNaN(t.Values.HighRow(i)[lacking.place]) {
				present[k], count = 1, count+1
			}
		}
		for k := 0; int(count) < len(rows) && k < len(columns); k++ {
			if columns[k].place == lacking.place {
				continue
			}
			if r := math.Abs(stat.Correlation(lacking.values, columns[k].values, present)); r > matters && r*math.Sqrt(count) > standardErrors {
				return []string{fmt.Sprintf("fixed effects are biased: where %q is missing, fields that are correlated with it, such as %q, take up its effect; predictions hold, but to read the effects, fit the complete rows or impute it",
					t.Inputs.NameAt(lacking.place), t.Inputs.NameAt(columns[k].place))}
			}
		}
	}
	return nil
}
