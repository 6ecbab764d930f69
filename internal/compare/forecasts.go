package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

type series struct {
	Period       int
	Past, Future []float64
}

// forecast returns the mean of the last forecast of a series, having made them all.
func (s series) forecast() float64 {
	type step struct{ T, Y float64 }
	rows := make([]step, len(s.Past)+len(s.Future))
	for i := range rows {
		if rows[i].T = float64(i); i < len(s.Past) {
			rows[i].Y = s.Past[i]
		}
	}
	parts := []tabular.Part{tabular.Trend("T").Damped(), tabular.With(blr.Workers(1))}
	if s.Period > 1 {
		parts = append(parts, tabular.Seasonal("T", float64(s.Period)))
	}
	model := must(tabular.Fit(rows[:len(s.Past)], "Y", parts...))
	return must(model.Outcomes(nil, rows[len(s.Past):]))[len(s.Future)-1].Mean()
}

// m3 sets up a fit and a forecast of each of n series, on one core. The peer times a sample of them.
func m3(t task, n, _ int) contest {
	var all []series
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(*dataDir, "series", "m3.json"))), &all))
	all = all[:min(n, len(all))]
	if t.peer != nil {
		c := make(table, 4)
		for k, s := range all {
			for _, y := range s.Past {
				for j, v := range []float64{y, float64(k), float64(s.Period), float64(len(s.Future))} {
					c[j] = append(c[j], v)
				}
			}
		}
		must(0, c.send(t.peer, t.name))
	}
	ends := make([]float64, len(all))
	return contest{
		run: func() {
			for k, s := range all {
				ends[k] = s.forecast()
			}
		},
		report: func() string { return fmt.Sprintf("the first series ends at %.0f", ends[0]) },
	}
}
