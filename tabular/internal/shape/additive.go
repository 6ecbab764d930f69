package shape

import (
	"math"
	"slices"
	"strings"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
)

// An Additive function is a sum of simple effects of some values of a row, and of the fitted mean there.
type Additive struct {
	Base    float64  `json:"base"`
	Effects []Effect `json:"effects,omitempty"`
}

// An Effect has a value for each level of a label, or is a broken line that is constant beyond its knots.
type Effect struct {
	Place  int       `json:"place"` // or ofMean
	Knots  []float64 `json:"knots,omitempty"`
	Values []float64 `json:"values"`
	// Power carries the effect of the mean on beyond its last knot, as a power of the mean.
	Power float64 `json:"power"`
}

// ofMean is the place of the effect of the fitted mean.
const ofMean = -1

// At returns the function at a row.
func (a *Additive) At(row []float64, mean float64) float64 {
	sum := a.Base
	for k := range a.Effects {
		e := &a.Effects[k]
		sum += e.at(e.input(row, mean))
	}
	return sum
}

func (a *Additive) ofLabels(row []float64) (sum float64) {
	for k := range a.Effects {
		if e := &a.Effects[k]; len(e.Knots) == 0 {
			sum += e.at(e.input(row, 0))
		}
	}
	return sum
}

func (e *Effect) input(row []float64, mean float64) float64 {
	if e.Place == ofMean {
		return mean
	}
	return row[e.Place]
}

func (e *Effect) at(x float64) float64 {
	k, share, ok := e.locate(x)
	switch {
	case !ok:
		return 0
	case share == 0:
		return e.Values[k]
	case e.Power > 0 && x > e.Knots[len(e.Knots)-1]:
		return e.Values[k+1] + e.Power*math.Log(x/e.Knots[k+1])
	}
	return e.Values[k] + share*(e.Values[k+1]-e.Values[k])
}

// locate returns the value at or before x, and the share of the next one. It reports false for a gap or an unknown level.
func (e *Effect) locate(x float64) (k int, share float64, ok bool) {
	if len(e.Knots) == 0 {
		return int(x), 0, x >= 0 && x < float64(len(e.Values))
	}
	for k < len(e.Knots)-2 && x > e.Knots[k+1] {
		k++
	}
	return k, min(1, max(0, (x-e.Knots[k])/(e.Knots[k+1]-e.Knots[k]))), !math.IsNaN(x)
}

func (a *Additive) relabeled(from func(place int) []int) *Additive {
	if a == nil {
		return nil
	}
	other := &Additive{a.Base, slices.Clone(a.Effects)}
	for k, e := range a.Effects {
		if len(e.Knots) > 0 {
			continue
		}
		other.Effects[k].Values = []float64{}
		for _, id := range from(e.Place) {
			other.Effects[k].Values = append(other.Effects[k].Values, e.at(float64(id)))
		}
	}
	return other
}

func (a *Additive) suits(length int) bool {
	return a == nil || !slices.ContainsFunc(a.Effects, func(e Effect) bool {
		if len(e.Knots) == 0 {
			return e.Place < 0 || e.Place >= length || e.Power != 0
		}
		rises := slices.IsSorted(e.Knots) && len(slices.Compact(slices.Clone(e.Knots))) == len(e.Values)
		return e.Place < ofMean || e.Place >= length || !rises || len(e.Knots) != len(e.Values) || len(e.Knots) < 2 ||
			e.Power > 0 && !(e.Knots[len(e.Knots)-1] > 0)
	})
}

// names lists what the function depends on.
func (a *Additive) names(inputs fields.Inputs) string {
	const most = 6
	var names []string
	for _, e := range a.Effects {
		name := "its mean"
		if e.Place != ofMean {
			name = report.Printable(inputs.NameAt(e.Place))
		}
		names = append(names, name)
	}
	return strings.Join(fields.Abridged(names, most), ", ")
}
