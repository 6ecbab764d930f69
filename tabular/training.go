package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// training is what a model remembers of its rows, to explain itself.
type training struct {
	// The range of each value of a row.
	Lows  []float64 `json:"lows"`
	Highs []float64 `json:"highs"`
	// Autocorrelation is the correlation of each residual with the next, over so many Pairs.
	Autocorrelation float64 `json:"autocorrelation"`
	Pairs           int     `json:"pairs"`
	// Warnings are those that only the rows could show.
	Warnings []string `json:"warnings,omitzero" since:"4"`
	// Missing is nil if every row has the same noise, whatever it lacks.
	Missing *missingNoise `json:"missing,omitzero" since:"4"`
	// AutoFactors lists the terms that are factors of Auto's choice.
	AutoFactors []int `json:"autoFactors,omitzero" since:"4"`
	// Ties is nil unless so many targets are equal that Robust cannot be trusted.
	Ties *ties `json:"ties,omitzero" since:"4"`
	// FarRanges has the whole range of each place with far values, which Lows and Highs leave out.
	FarRanges []farRange `json:"farRanges,omitzero" since:"4"`
	// Zones has an entry for each time that is read by its wall clock.
	Zones []zones `json:"zones,omitzero" since:"4"`
}

type farRange struct {
	Place int     `json:"place"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// zones is the distinct offsets from UTC, in seconds, of the wall clock at a place.
type zones struct {
	Place   int       `json:"place"`
	Offsets []float64 `json:"offsets"`
}

// rangeWithFar returns the least and the greatest training value at a place.
func (t *training) rangeWithFar(place int) (low, high float64) {
	for _, r := range t.FarRanges {
		if r.Place == place {
			return r.Low, r.High
		}
	}
	return t.Lows[place], t.Highs[place]
}

// offsetsOf returns the offsets from UTC of the wall clock at a place, or nil if they are not known.
func (t *training) offsetsOf(place int) []float64 {
	for _, z := range t.Zones {
		if z.Place == place {
			return z.Offsets
		}
	}
	return nil
}

func (t *table) training(last *regression.Fit, list []Term, robust bool) (s training) {
	for k, term := range list {
		if term.auto && term.kind == factor {
			s.AutoFactors = append(s.AutoFactors, k)
		}
	}
	if robust {
		s.Ties = tiesOf(t.y)
	}
	s.Warnings = t.warnings
	fences := fencesOf(last.Design)
	if s.Lows, s.Highs = t.ranges(fences); fences != nil {
		lows, highs := t.ranges(nil)
		for at := range lows {
			if lows[at] != s.Lows[at] || highs[at] != s.Highs[at] {
				s.FarRanges = append(s.FarRanges, farRange{at, lows[at], highs[at]})
			}
		}
	}
	s.Zones = t.zones()
	s.Autocorrelation, s.Pairs = autocorrelation(last)
	return s
}

func (t *table) zones() (all []zones) {
	in := inputs(t.Inputs)
	for k, input := range in {
		if input.Role != fields.AsWallClock {
			continue
		}
		z, utc := zones{Place: in.start(k)}, in.start(in.index(input.Field, fields.AsNumber))
		for i := range t.values.Rows {
			row := t.values.Row(i).Hi
			offset := math.Round(row[z.Place] - row[utc])
			if at, found := slices.BinarySearch(z.Offsets, offset); !found && !math.IsNaN(offset) {
				z.Offsets = slices.Insert(z.Offsets, at, offset)
			}
		}
		if z.Offsets != nil {
			all = append(all, z)
		}
	}
	return all
}

// ranges returns the least and the greatest value at each place, of those neither missing nor far.
func (t *table) ranges(fences []terms.Fences) (lows, highs []float64) {
	lows, highs = slices.Repeat([]float64{math.Inf(1)}, t.values.Cols), slices.Repeat([]float64{math.Inf(-1)}, t.values.Cols)
	for i := range t.values.Rows {
		for at, v := range t.values.HighRow(i) {
			if fences != nil && fences[at].Excludes(v) {
				continue
			}
			if v < lows[at] {
				lows[at] = v
			}
			if v > highs[at] {
				highs[at] = v
			}
		}
	}
	for at, low := range lows {
		if math.IsInf(low, 1) { // never present
			lows[at], highs[at] = 0, 0
		}
	}
	return lows, highs
}

// autocorrelation returns the correlation of each weighted residual with the next, over so many pairs.
func autocorrelation(f *regression.Fit) (correlation float64, pairs int) {
	// A few stretches of the rows show a correlation that matters.
	const stretches, length = 8, 500
	var products, squares float64
	for from := 0; from < len(f.Response); from += max(length, len(f.Response)/stretches) {
		before := 0.0
		f.EachMean(from, min(from+length, len(f.Response)), func(i int, mean float64) {
			residual := f.Response[i] - mean
			if f.Weights != nil {
				residual *= math.Sqrt(f.Weights[i])
			}
			products, squares, before = products+residual*before, squares+residual*residual, residual
			pairs += min(1, i-from)
		})
	}
	if f.Observations != nil { // a stretch without a rare event has small residuals, all alike
		squares = max(squares, float64(pairs))
	}
	if squares > 0 && !f.Exact {
		correlation = products / squares
	}
	return correlation, pairs
}
