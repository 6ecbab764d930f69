package blrplot

import (
	"fmt"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
)

const maxFieldRows = 20

// PlotImportance plots [tabular.Summary.Importance]: a bar for each field, the greatest
// first, whose length is how far that field typically moves the predictions up or down.
// If the terms multiply, that is a factor. Of more than 20 fields it draws the greatest, and says so.
func PlotImportance[T any](model *tabular.Model[T]) (*plot.Plot, error) {
	summary, err := summaryOf(model)
	if err != nil {
		return nil, err
	}
	all := summary.Importance
	if len(all) == 0 {
		return nil, errorf(blr.ErrNoData, "the model reads no field")
	}
	s := scaleOf(summary)
	sizes := &bars{isLevel: true}
	var names []string
	for _, field := range all[:min(len(all), maxFieldRows)] {
		if !isDrawable(field.StdDev) {
			return nil, errorf(blr.ErrNotFinite, "the importance of %q is %v, which is too far to draw", field.Field, field.StdDev)
		}
		size := "±" + threeDigits(field.StdDev)
		if s.multiplies() {
			size = factorText(field.StdDev)
		}
		sizes.values = append(sizes.values, interval{mean: field.StdDev})
		names = append(names, shortName(field.Field)+"  "+size)
	}
	p := newPlot("", "", sizes)
	s.markEffects(&p.X)
	p.X.Label.Text = "typical " + p.X.Label.Text
	p.X.Min = 0
	if len(all) > maxFieldRows {
		p.Y.Label.Text = fmt.Sprintf("the greatest %d of %d fields", maxFieldRows, len(all))
	}
	nameRows(p, numbered(names))
	return p, nil
}
