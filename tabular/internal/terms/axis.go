package terms

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/linalg"
)

// An Axis maps one input to some coordinates of an [Interaction].
type Axis struct {
	// Knots are the rising values of a number, between which its one coordinate is
	// a line, and beyond which it is constant. A label has none.
	Knots []float64
	// Coordinates has a row for each knot or level. A last one is their training
	// mean, for an input that is missing or unseen.
	Coordinates linalg.Matrix
	// Season, if it is set, says that the input is a wall clock. The coordinates are then the sine and the cosine of
	// its phase, or for the week whether it is the weekend, each times its entry in the first row.
	Season Season
}

// IsLabel reports whether the input is a label.
func (a *Axis) IsLabel() bool { return a.Knots == nil && a.Season == NoSeason }

// SeasonAxis maps a wall clock to its place in a season.
func SeasonAxis(s Season) Axis {
	rows := []float64{1, 1, 0, 0}
	if s == Week {
		rows = []float64{2, 0}
	}
	return Axis{Coordinates: linalg.Floats(rows).Matrix(2), Season: s}
}

// RankAxis maps a number to its standardised mid-rank, which makes far values harmless.
// It reports false if the values do not vary.
func RankAxis(column []float64) (a Axis, ok bool) {
	const mostKnots = 65
	sorted := Sorted(column)
	var ranks []float64
	for k := 0; k < mostKnots && len(sorted) > 0; k++ {
		if v := sorted[k*(len(sorted)-1)/(mostKnots-1)]; k == 0 || v > a.Knots[len(a.Knots)-1] {
			below := sort.SearchFloat64s(sorted, v)
			a.Knots, ranks = append(a.Knots, v), append(ranks, float64(below+sort.SearchFloat64s(sorted, math.Nextafter(v, math.Inf(1)))))
		}
	}
	return a.standardized(ranks, sorted)
}

// LinearAxis is [RankAxis] for the standardised number itself, within its fences.
func LinearAxis(column []float64) (a Axis, ok bool) {
	bulk := slices.DeleteFunc(withoutMissing(column), FencesOf(column).Excludes)
	if len(bulk) > 0 {
		a.Knots = slices.Compact([]float64{slices.Min(bulk), slices.Max(bulk)})
	}
	return a.standardized([]float64{0, 1}, bulk)
}

func (a Axis) standardized(coordinates, values []float64) (Axis, bool) {
	if len(a.Knots) < 2 {
		return a, false
	}
	a.Coordinates = linalg.Floats(append(coordinates, 0)).Matrix(len(a.Knots) + 1)
	for i, v := range values {
		values[i] = a.number(v)
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	for k := range a.Knots {
		a.Coordinates.Data.Hi[k] = (coordinates[k] - mean) / deviation
	}
	return a, a.Coordinates.Data.IsFinite()
}

// LabelAxis maps a label to the dummies of its commonest levels, which together have
// unit variance. Unless effects is nil, those of the levels come first, standardised.
func LabelAxis(counts, effects []float64) (a Axis, ok bool) {
	const mostDummies = 8
	order := make([]int, len(counts))
	floats.ArgsortStable(floats.ScaleTo(make([]float64, len(counts)), -1, counts), order)
	order = order[:min(len(order), mostDummies)]
	first, total, variance := 0, floats.Sum(counts), 0.0
	for _, level := range order {
		variance += counts[level] / total * (1 - counts[level]/total)
	}
	mean, deviation := 0.0, 0.0
	if effects != nil {
		if mean, deviation = stat.PopMeanStdDev(effects, counts); deviation > 0 {
			first = 1
		}
	}
	a.Coordinates = linalg.NewMatrix(len(counts)+1, first+len(order), linalg.Float64)
	for j, level := range order {
		a.Coordinates.HighRow(level)[first+j] = 1 / math.Sqrt(variance)
		a.Coordinates.HighRow(len(counts))[first+j] = counts[level] / total / math.Sqrt(variance)
	}
	for level := 0; level < len(counts) && first > 0; level++ {
		a.Coordinates.HighRow(level)[0] = (effects[level] - mean) / deviation
	}
	return a, variance > 0
}

// Scaled returns a with each coordinate times its scale.
func (a Axis) Scaled(scales []float64) Axis {
	a.Coordinates = a.Coordinates.Clone(linalg.Float64)
	for i := range a.Coordinates.Rows {
		floats.Mul(a.Coordinates.HighRow(i), scales)
	}
	return a
}

// At returns the coordinates of an input, which the caller must not change. room may hold them.
func (a *Axis) At(room *[2]float64, v float64) []float64 {
	last := a.Coordinates.Rows - 1
	switch {
	case math.IsNaN(v), a.IsLabel() && v < 0:
		return a.Coordinates.HighRow(last)
	case a.Season != NoSeason:
		return a.season(room, MomentOf(v))
	case a.Knots == nil:
		return a.Coordinates.HighRow(min(int(v), last)) // a level that came later is as one unseen
	}
	room[0] = a.number(v)
	return room[:1]
}

func (a *Axis) season(room *[2]float64, m Moment) []float64 {
	const ofWeekend = 2.0 / 7
	scales := a.Coordinates.HighRow(0)
	if a.Season == Week {
		room[0] = scales[0] * (float64(m.weekday/saturday) - ofWeekend)
		return room[:1]
	}
	sin, cos := math.Sincos(2 * math.Pi * m.phases[a.Season])
	room[0], room[1] = scales[0]*sin, scales[1]*cos
	return room[:]
}

func (a *Axis) number(v float64) float64 {
	k, at := countUpTo(a.Knots, v), a.Coordinates.Data.Hi
	if k == 0 || k == len(a.Knots) {
		return at[max(0, k-1)]
	}
	return at[k-1] + (at[k]-at[k-1])*((v-a.Knots[k-1])/(a.Knots[k]-a.Knots[k-1]))
}
