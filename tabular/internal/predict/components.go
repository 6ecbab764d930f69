package predict

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Component is the effect of a field, or a part of it, along an axis that suits it.
type Component struct {
	Name     string
	Location *time.Location // It is nil unless the field is a time.
	Points   []Point
}

// A FieldType is what the type of the rows says of a field. A saved model does not record it.
type FieldType struct{ IsTime, IsBool bool }

const secondsPerDay = 24 * 60 * 60

// Components returns the whole effect of a field, and then any trend and cycles within it.
func (m *Model) Components(field string, typ FieldType, points int) ([]Component, error) {
	const mostPoints = 1 << 20
	blocks, err := m.EffectBlocks(field)
	if err != nil {
		return nil, err
	}
	f := m.newFieldAxis(field, typ)
	if f.number < 0 {
		levels, err := m.Profile(field, points)
		return []Component{{Points: levels}}, err
	}
	if points < 2 || points > mostPoints {
		return nil, check.Errorf(blr.ErrOption, "a component has %d points, want from 2 to %d", points, mostPoints)
	}
	var parts []part
	if !f.isFlag(blocks) {
		parts = f.split(blocks)
	}
	whole, err := f.wholeAxis(blocks, points, len(parts) > 0)
	if err != nil {
		return nil, err
	}
	all := []Component{{Location: f.location, Points: whole}}
	if err := f.fill(whole, blocks); err != nil {
		return nil, err
	}
	for _, p := range parts {
		axis := f.partAxis(p, points)
		if err := f.fill(axis, p.blocks); err != nil {
			return nil, err
		}
		all = append(all, Component{p.name, f.location, axis})
	}
	return all, nil
}

// A fieldAxis lays out the values of one field.
type fieldAxis struct {
	*Model
	FieldType
	field                    string
	number, wallClock, label int // places, or −1
	low, high                float64
	offset                   float64 // of the wall clock, as it was at the start
	location                 *time.Location
	levelOf                  map[float64]int // of a number that is also read as a label
}

func (m *Model) newFieldAxis(field string, typ FieldType) *fieldAxis {
	f := &fieldAxis{
		Model: m, FieldType: typ, field: field,
		number:    m.Inputs.Place(field, fields.AsNumber),
		wallClock: m.Inputs.Place(field, fields.AsWallClock),
		label:     m.Inputs.Place(field, fields.AsLabel),
	}
	if f.number < 0 {
		f.number = f.wallClock
	}
	if f.number < 0 {
		return f
	}
	f.low, f.high = m.Training.Lows[f.number], m.Training.Highs[f.number]
	if f.wallClock >= 0 {
		f.IsTime = true
		f.offset = m.Training.Lows[f.wallClock] - f.low
	}
	if f.IsTime {
		f.location = time.FixedZone("", int(math.Round(f.offset)))
	}
	return f
}

// fill sets the effects of some blocks at the points.
func (f *fieldAxis) fill(points []Point, blocks []int) (err error) {
	s := regression.Borrow()
	defer s.Return()
	row := make([]float64, f.Mean.Design.Inputs)
	effectAt := f.Mean.Effects(s, blocks)
	for i, p := range points {
		row[f.number] = p.X
		if f.wallClock >= 0 {
			row[f.wallClock] = p.X + f.offset
		}
		if f.label >= 0 {
			row[f.label] = float64(f.levelOf[p.X])
		}
		points[i].Effect, err = regression.Finite(effectAt(row))
		if err != nil {
			return err
		}
	}
	return nil
}

// wholeAxis returns the points at which to show all the blocks on the field.
func (f *fieldAxis) wholeAxis(blocks []int, points int, hasParts bool) ([]Point, error) {
	switch {
	case f.isFlag(blocks):
		names := [2]string{"0", "1"}
		if f.IsBool {
			names = [2]string{"false", "true"}
		}
		f.levelOf = f.flagLevels()
		return []Point{{X: 0, Level: names[0], IsLevel: true}, {X: 1, Level: names[1], IsLevel: true}}, nil
	case f.label >= 0 && slices.ContainsFunc(blocks, f.readsLabel):
		return f.levelsAsNumbers(points)
	}
	axis := spanOf(points, f.low, f.high)
	// Points in any regular pattern could keep step with a short cycle, and so always meet it at its peak.
	jitter := rand.New(rand.NewPCG(1, 2))
	for i := 1; hasParts && i < points-1; i++ {
		axis[i].X += (jitter.Float64() - 0.5) * (f.high - f.low) / float64(points)
	}
	return axis, nil
}

func (f *fieldAxis) readsLabel(block int) bool {
	return slices.Contains(f.Mean.Design.Blocks[block].Places(), f.label)
}

// isFlag reports whether the field was only ever 0 or 1. A Smooth lacks its spline only if it has two values.
func (f *fieldAxis) isFlag(blocks []int) bool {
	if low, high := f.Training.rangeWithFar(f.number); low != 0 || high != 1 {
		return false
	}
	d := f.Mean.Design
	isSmooth := func(k int) bool { return f.Mean.Terms[d.Blocks[k].Term].Kind == terms.KindSmooth }
	isSpline := func(k int) bool {
		_, ok := d.Blocks[k].Basis.(terms.Knotted)
		return ok
	}
	return f.IsBool || slices.ContainsFunc(blocks, isSmooth) && !slices.ContainsFunc(blocks, isSpline)
}

// flagLevels returns the levels of 0 and 1, if a flag is also read as a label.
func (f *fieldAxis) flagLevels() map[float64]int {
	if f.label < 0 {
		return nil
	}
	isSet := func(level string) bool { return level == "true" || level == "1" }
	set := max(0, slices.IndexFunc(f.Inputs.At(f.label).Levels, isSet))
	return map[float64]int{0: 1 - set, 1: set}
}

// levelsAsNumbers returns the values of a number that has a Factor beside its curve. Each may cost a
// solve of the whole model, so it takes no more than so many, evenly by rank.
func (f *fieldAxis) levelsAsNumbers(points int) (axis []Point, err error) {
	input := f.Inputs.At(f.label)
	f.levelOf = map[float64]int{}
	for k, level := range input.Levels {
		x, err := strconv.ParseFloat(level, 64)
		if err != nil || input.Named {
			return nil, check.Errorf(blr.ErrOption, "field %q is read both as a number and as a label with names, and so has no one axis; use Effect", f.field)
		}
		f.levelOf[x] = k
		axis = append(axis, Point{X: x})
	}
	slices.SortFunc(axis, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	if len(axis) <= points {
		return axis, nil
	}
	for i := range points {
		axis[i] = axis[int64(i)*int64(len(axis)-1)/int64(points-1)]
	}
	return axis[:points], nil
}

// A part is the blocks of a trend, whose period is 0, or of one cycle.
type part struct {
	name   string
	period float64
	blocks []int
}

// The parts that have names of their own.
var (
	trendPart = part{name: "trend"}
	dayPart   = part{name: "day", period: secondsPerDay}
	weekPart  = part{name: "week", period: 7 * secondsPerDay}
	monthPart = part{name: "month", period: 31 * secondsPerDay}
	yearPart  = part{name: "year", period: 365 * secondsPerDay}
)

// split returns the trend and then the cycles, the shortest first, or nil if the blocks are one plain curve.
func (f *fieldAxis) split(blocks []int) (parts []part) {
	for _, k := range blocks {
		p, ok := f.partOf(k)
		if !ok {
			continue
		}
		at := slices.IndexFunc(parts, func(other part) bool { return other.name == p.name })
		if at < 0 {
			at = len(parts)
			parts = append(parts, p)
		}
		parts[at].blocks = append(parts[at].blocks, k)
	}
	// The days of a week may each have their own cycle, so only the sum with the common one is well known.
	day := slices.IndexFunc(parts, func(p part) bool { return p.name == dayPart.name })
	week := slices.IndexFunc(parts, func(p part) bool { return p.name == weekPart.name })
	if day >= 0 && week >= 0 {
		parts[week].blocks = append(parts[week].blocks, parts[day].blocks...)
		parts = slices.Delete(parts, day, day+1)
	}
	if len(parts) == 1 && parts[0].period == 0 && len(parts[0].blocks) == len(blocks) {
		return nil
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.period, b.period) })
	return parts
}

// partOf reports false for a block that is neither trend nor one cycle: a passing deviation, or how the day changes with the seasons.
func (f *fieldAxis) partOf(block int) (p part, ok bool) {
	d := f.Mean.Design
	switch basis := d.Blocks[block].Basis.(type) {
	case *terms.Calendar:
		switch {
		case basis.Days == terms.Solstices:
			return part{}, false
		case basis.Days == terms.Weekend, basis.Days == terms.Weekdays:
			return weekPart, true
		case basis.Days != terms.AllDays:
			return monthPart, true
		}
		return [...]part{terms.Day: dayPart, terms.Week: weekPart, terms.Month: monthPart, terms.Year: yearPart}[basis.Season], true
	case *terms.Cycle:
		days := basis.Period() / secondsPerDay
		switch {
		case f.IsTime && days == 1:
			return dayPart, true
		case f.IsTime && days == 7:
			return weekPart, true
		case f.IsTime && 365 <= days && days <= 366:
			return yearPart, true
		}
		return part{name: f.Mean.Terms[d.Blocks[block].Term].Name, period: basis.Period()}, true
	}
	states := d.States(block)
	return trendPart, (states == nil || states.IsWalk()) && !f.readsLabel(block)
}

// partAxis returns the training range for a trend, and one turn of a cycle.
func (f *fieldAxis) partAxis(p part, points int) []Point {
	const enoughForTrend = 100 // It changes slowly, and each point may cost a solve of the whole model.
	switch {
	case p.period == 0:
		return spanOf(min(points, enoughForTrend), f.low, f.high)
	case !f.IsTime:
		return spanOf(points, 0, p.period)
	}
	first := time.Unix(int64(f.low), 0).In(f.location)
	start := time.Date(first.Year(), time.January, 1, 0, 0, 0, 0, f.location)
	for p.name == weekPart.name && start.Weekday() != time.Monday {
		start = start.AddDate(0, 0, 1)
	}
	from := float64(start.Unix())
	if p.name != monthPart.name && slices.ContainsFunc(p.blocks, f.isSmoothCycle) {
		return spanOf(points, from, from+p.period)
	}
	days := make([]Point, int(p.period/secondsPerDay))
	for i := range days {
		day := start.AddDate(0, 0, i)
		days[i] = Point{X: float64(day.Unix()), Level: strconv.Itoa(day.Day()), IsLevel: true}
		if p.name == weekPart.name {
			days[i].Level = day.Weekday().String()
		}
	}
	return days
}

func (f *fieldAxis) isSmoothCycle(block int) bool {
	calendar, ok := f.Mean.Design.Blocks[block].Basis.(*terms.Calendar)
	return !ok || calendar.Season != terms.NoSeason
}

func spanOf(points int, low, high float64) (axis []Point) {
	for _, x := range floats.Span(make([]float64, points), low, high) {
		axis = append(axis, Point{X: x})
	}
	return axis
}
