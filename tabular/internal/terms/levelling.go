package terms

import (
	"cmp"
	"math"
	"slices"
)

// A Levelling makes a curve level off beyond the range of its input. The slope at the edge of the data rests on a
// few rows, and a long-tailed input or a log link would carry it to absurd heights.
type Levelling struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Reach is the furthest beyond that range that the curve is read.
	Reach float64 `json:"reach"`
	// LowSlope and HighSlope are the standard deviations of the slopes with which the curve may go on after
	// all, over that of the noise. Only one block of a term has them.
	LowSlope  float64 `json:"lowSlope"`
	HighSlope float64 `json:"highSlope"`
	// MayBeID says that the values are whole numbers with no clear slope. A far ID is no
	// stranger than a near one, so those slopes then end after another Reach.
	MayBeID bool `json:"mayBeID,omitzero"`
}

// NewLevelling returns the levelling of a column, which reaches a quarter of its central 98% beyond it.
// It returns nil if the column is constant.
func NewLevelling(sorted []float64) *Levelling {
	last := len(sorted) - 1
	if last < 1 || sorted[0] == sorted[last] {
		return nil
	}
	central := cmp.Or(sorted[last-last/100]-sorted[last/100], sorted[last]-sorted[0])
	areWhole := !slices.ContainsFunc(sorted, func(v float64) bool { return v != math.Round(v) })
	return &Levelling{Low: sorted[0], High: sorted[last], Reach: central / 4, MayBeID: areWhole}
}

// held returns the value at which the curve is read for x.
func (l *Levelling) held(x float64) float64 {
	edge := min(l.High, max(l.Low, x))
	if edge == x {
		return x
	}
	return edge + l.Reach*math.Tanh((x-edge)/l.Reach)
}

// effect returns what a straight line would add at x, which all the rows on that side share.
func (l *Levelling) effect(key Key, x float64) Effect {
	slope := l.LowSlope
	if x > l.High {
		slope, key.Column = l.HighSlope, 1
	}
	distance := math.Abs(x - l.held(x))
	if l.MayBeID {
		distance = min(distance, l.Reach)
	}
	return Effect{Key: key, Kind: BeyondRange, Loading: slope * distance}
}

func (l *Levelling) isValid(inputs int) bool {
	return l == nil || inputs == 1 && l.Low < l.High && l.Reach > 0 && l.LowSlope >= 0 && l.HighSlope >= 0
}
