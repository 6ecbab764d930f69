package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// A serial number, such as the key of an order, rises with the time. A curve in it would take the trend from
// the time, and every new row would lie beyond its range.

// timesWithTrends returns the times that have a common trend, whether from Auto or by name.
func timesWithTrends(schema fields.Schema, named []formula.Term, taken []string) (times []string) {
	for _, field := range schema {
		isItsTrend := func(t formula.Term) bool { return t.Is(terms.KindTrend) && t.By == nil && t.Fields[0] == field.Name }
		if field.Kind == fields.Time && (!slices.Contains(taken, field.Name) || slices.ContainsFunc(named, isItsTrend)) {
			times = append(times, field.Name)
		}
	}
	return times
}

// whySerial says why a field is left out as a serial number, or is empty.
func (c *Chooser) whySerial(field fields.Field, times []string) string {
	why, ok := c.serials[field.Name]
	if ok || field.Kind != fields.Number || field.Declared {
		return why
	}
	k := slices.IndexFunc(times, func(time string) bool { return c.risesWith(field.Name, time) })
	if k >= 0 {
		why = fmt.Sprintf("%s is left out, since it numbers the rows in the order of %s; name it in Smooth to keep it", report.Printable(field.Name), report.Printable(times[k]))
	}
	c.serials[field.Name] = why
	return why
}

// risesWith reports whether a field has another whole number in each row, and they put the rows in the order of a time.
func (c *Chooser) risesWith(number, time string) bool {
	const fewestRows, fewestTimes, risesPerFall = 30, 10, 20
	values, err := c.rows.Learn(fields.Inputs{{Field: number, Role: fields.AsNumber}, {Field: time, Role: fields.AsNumber}})
	if err != nil {
		return false // Reading the table will say why.
	}
	var rows [][]float64
	for row := range slices.Chunk(values, 2) {
		if math.Abs(row[0]-math.Round(row[0])) > 0 {
			return false
		}
		if !math.IsNaN(row[0] + row[1]) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	var rises, falls int
	for i := 1; i < len(rows); i++ {
		switch before, row := rows[i-1], rows[i]; {
		case row[0] == before[0]:
			return false
		case row[1] > before[1]:
			rises++
		case row[1] < before[1]:
			falls++
		}
	}
	return len(rows) >= fewestRows && rises >= max(fewestTimes, risesPerFall*falls)
}
