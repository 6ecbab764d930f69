package terms

import (
	"math"
	"slices"
	"time"
)

// A Season is a stretch of the calendar that repeats. Its values are saved.
type Season int

// The seasons. Months and years differ in length, so a phase in them is a share of each one's own.
const (
	NoSeason Season = iota
	Day
	Week
	Month
	Year
)

// Days is a way to sort the days into kinds. Its values are saved.
type Days int

// The ways.
const (
	AllDays     Days = iota // one kind
	Weekend                 // Saturday and Sunday are one kind, and no other day has any
	Weekdays                // one kind for each day of the week
	TurnOfMonth             // the first and the last day of a month
	DaysOfMonth             // one kind for each day's number
	Solstices               // every day has the sine and the cosine of the year's phase
)

var kindsOfDays = [...]int{AllDays: 1, Weekend: 1, Weekdays: 7, TurnOfMonth: 2, DaysOfMonth: 31, Solstices: 2}

// A Calendar reads a wall clock in seconds. It gives each kind of day a smooth cycle over a season,
// whose k-th harmonic is over k^1.5, or with no season a constant.
type Calendar struct {
	Days      Days   `json:"days"`
	Season    Season `json:"season"`
	Harmonics int    `json:"harmonics"`
}

const (
	secondsPerDay = 24 * 60 * 60
	saturday      = 5
)

// A Moment is a wall clock, taken apart.
type Moment struct {
	phases           [Year + 1]float64
	weekday          int // from 0 for Monday
	day, daysInMonth int
}

// MomentOf takes a wall clock in seconds.
func MomentOf(seconds float64) (m Moment) {
	const furthest = 1e13 // days, which an int64 of seconds can hold
	days := math.Floor(seconds / secondsPerDay)
	t := time.Unix(int64(min(furthest, max(-furthest, days)))*secondsPerDay, 0).UTC()
	year, month, day := t.Date()
	m.weekday = (int(t.Weekday()) + 6) % 7
	m.day, m.daysInMonth = day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	m.phases[Day] = min(1, max(0, (seconds-days*secondsPerDay)/secondsPerDay))
	m.phases[Week] = (float64(m.weekday) + m.phases[Day]) / 7
	m.phases[Month] = (float64(day-1) + m.phases[Day]) / float64(m.daysInMonth)
	m.phases[Year] = (float64(month-1) + m.phases[Month]) / 12
	return m
}

// Phase returns how far through a season the moment is, from 0 to 1.
func (m *Moment) Phase(s Season) float64 { return m.phases[s] }

func (c *Calendar) perKind() int { return max(1, 2*c.Harmonics) }

func (c *Calendar) Traits() Traits { return Traits{Width: kindsOfDays[c.Days] * c.perKind()} }

func (c *Calendar) Fill(dst, in []float64) {
	clear(dst)
	m := MomentOf(in[0])
	switch c.Days {
	case AllDays:
		c.fillKind(dst, &m, 0, 1)
	case Weekend:
		if m.weekday >= saturday {
			c.fillKind(dst, &m, 0, 1)
		}
	case Weekdays:
		c.fillKind(dst, &m, m.weekday, 1)
	case TurnOfMonth:
		if m.day == 1 || m.day == m.daysInMonth {
			c.fillKind(dst, &m, min(1, m.day-1), 1)
		}
	case DaysOfMonth:
		c.fillKind(dst, &m, m.day-1, 1)
	case Solstices:
		sin, cos := math.Sincos(2 * math.Pi * m.phases[Year])
		c.fillKind(dst, &m, 0, sin)
		c.fillKind(dst, &m, 1, cos)
	}
}

func (c *Calendar) fillKind(dst []float64, m *Moment, kind int, scale float64) {
	dst = dst[kind*c.perKind():]
	dst[0] = scale
	stepSin, stepCos := math.Sincos(2 * math.Pi * m.phases[c.Season])
	sin, cos := 0.0, scale
	for k := range c.Harmonics {
		sin, cos = sin*stepCos+cos*stepSin, cos*stepCos-sin*stepSin
		decay := 1 / (float64(k+1) * math.Sqrt(float64(k+1)))
		dst[2*k], dst[2*k+1] = sin*decay, cos*decay
	}
}

// Shown returns how many distinct phases of each season some wall clocks have, up to a limit. That is 0 for a season that they cannot show.
func Shown(sorted []float64) (phases [Year + 1]int) {
	const leastCycles, mostRows, mostPhases = 1.5, 20_000, 400
	if len(sorted) == 0 {
		return phases
	}
	lengths := [...]float64{Day: 1, Week: 7, Month: 30.4, Year: 365.2}
	var seen [Year + 1]map[float64]bool
	for s := range seen {
		seen[s] = map[float64]bool{}
	}
	isMonthly, days := true, []int{}
	for i := range min(len(sorted), mostRows) {
		if len(sorted) > mostRows {
			i = int(math.Mod(float64(i)*math.Phi, 1) * float64(len(sorted)))
		}
		m := MomentOf(sorted[i])
		seen[Day][math.Round(m.phases[Day]*mostPhases)] = true
		seen[Week][float64(m.weekday)] = true
		seen[Month][float64(m.day)] = true
		seen[Year][math.Floor(m.phases[Year]*12*31)] = true
		isMonthly = isMonthly && m.day == m.daysInMonth
		days = append(days, int(m.phases[Year]*12))
	}
	isMonthly = isMonthly || len(seen[Month]) == 1
	for s := Day; s <= Year; s++ {
		if len(seen[s]) > 1 && sorted[len(sorted)-1]-sorted[0] >= leastCycles*lengths[s]*secondsPerDay {
			phases[s] = len(seen[s])
		}
	}
	if isMonthly { // The weekday on which a month starts says little.
		phases[Week], phases[Month] = 0, 0
		slices.Sort(days)
		phases[Year] = min(phases[Year], len(slices.Compact(days)))
	}
	return phases
}

type calendarRecord Calendar

func (c *Calendar) save(r *BlockRecord) { r.Calendar = (*calendarRecord)(c) }
func (r *calendarRecord) load() Basis   { return (*Calendar)(r) }

func (r *calendarRecord) check(inputs int) (width int, ok bool) {
	if inputs != 1 || r.Days < 0 || int(r.Days) >= len(kindsOfDays) || r.Season < NoSeason || r.Season > Year || r.Harmonics < 0 || r.Harmonics > MaxSize {
		return 0, false
	}
	return r.load().Traits().Width, true
}

// ClockBits returns a bit for the day of the week, and one for the hour.
func ClockBits(seconds float64) int {
	m := MomentOf(seconds)
	return 1<<m.weekday | 1<<(7+min(23, int(24*m.phases[Day])))
}

// UnseenBits returns the [ClockBits] that none of some sorted wall clocks has, within the cycles that they show.
func UnseenBits(sorted []float64) (bits int) {
	const weekdays, hours, rowsForEach = 1<<7 - 1, 1<<31 - 1<<7, 7 // With fewer rows, chance leaves gaps.
	phases := Shown(sorted)
	if phases[Week] > 0 && len(sorted) >= rowsForEach*7 {
		bits |= weekdays
	}
	if phases[Day] > 0 && len(sorted) >= rowsForEach*24 {
		bits |= hours
	}
	for _, seconds := range sorted {
		bits &^= ClockBits(seconds)
	}
	return bits
}
