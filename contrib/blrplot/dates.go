package blrplot

import (
	"cmp"
	"math"
	"time"

	"gonum.org/v1/plot"
)

// DateTicks mark an axis of Unix seconds at round years, months, days, hours or minutes.
// Set them as the X.Tick.Marker of a forecast. An axis that spans a few seconds, or that
// leaves the years 1 to 9999, gets plain numbers.
type DateTicks struct {
	// Location is the time zone of the labels. Nil is UTC.
	Location *time.Location
}

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	month  = 30.44 * day
	year   = 12 * month
)

// A dateStep is so many of a unit of the calendar, whose length is in seconds.
type dateStep struct {
	count  int
	unit   float64
	layout string
}

var dateSteps = func() (steps []dateStep) {
	add := func(unit float64, layout string, counts ...int) {
		for _, count := range counts {
			steps = append(steps, dateStep{count, unit, layout})
		}
	}
	add(1, "15:04:05", 1, 5, 15, 30)
	add(minute, "15:04", 1, 5, 15, 30)
	add(hour, "15:04", 1, 3, 6, 12)
	add(day, "2 Jan", 1, 2, 7, 14)
	add(month, "Jan", 1, 2, 3, 6)
	add(year, "2006", 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
	return steps
}()

// Ticks implements [plot.Ticker].
func (d DateTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	const mostSteps, year1, year10000 = 7, -62135596800, 253402300800
	if !(year1 <= lo && lo+2 <= hi && hi < year10000) {
		return roundTicks{}.Ticks(lo, hi)
	}
	var step dateStep
	for _, step = range dateSteps {
		if hi-lo <= mostSteps*float64(step.count)*step.unit {
			break
		}
	}
	start := time.Unix(int64(math.Floor(lo)), 0).In(cmp.Or(d.Location, time.UTC))
	var context string
	for k := 0; ; k++ {
		t := step.after(start, k)
		at := float64(t.Unix())
		if at > hi {
			return ticks
		}
		if at < lo || len(ticks) > 0 && at <= ticks[len(ticks)-1].Value { // A clock that goes forward skips an hour.
			continue
		}
		label := t.Format(step.layout)
		if own := step.context(t); own != context {
			context = own
			label += "\n" + own
		} else if own != "" {
			label += "\n " // Labels line up only if they have as many lines.
		}
		ticks = append(ticks, plot.Tick{Value: at, Label: label})
	}
}

// after returns the k-th round time, counting from the last that is not after t.
func (s dateStep) after(t time.Time, k int) time.Time {
	round := func(n int) int { return (n/s.count + k) * s.count }
	y, m, d := t.Date()
	switch s.unit {
	case year:
		return time.Date(round(y), 1, 1, 0, 0, 0, 0, t.Location())
	case month:
		return time.Date(y, time.Month(1+round(int(m)-1)), 1, 0, 0, 0, 0, t.Location())
	case day:
		if s.count%7 == 0 {
			d -= (int(t.Weekday()) + 6) % 7 // Weeks start on Monday.
		}
		return time.Date(y, m, d+k*s.count, 0, 0, 0, 0, t.Location())
	}
	unit := int(s.unit)
	seconds := t.Hour()*hour + t.Minute()*minute + t.Second()
	return time.Date(y, m, d, 0, 0, round(seconds/unit)*unit, 0, t.Location())
}

// context is what a label leaves out. It goes below the first tick that has it.
func (s dateStep) context(t time.Time) string {
	switch s.unit {
	case year:
		return ""
	case month, day:
		return t.Format("2006")
	}
	return t.Format("2 Jan 2006")
}

// cycleTicks mark one turn of a time's cycle, which starts at start. They are nil for a cycle that is not the calendar's.
func cycleTicks(name string, start time.Time) (ticks plot.ConstantTicks) {
	add := func(t time.Time, label string) {
		ticks = append(ticks, plot.Tick{Value: float64(t.Unix()), Label: label})
	}
	switch name {
	case "day":
		for h := 0; h <= 24; h += 3 {
			t := start.Add(time.Duration(h) * time.Hour)
			add(t, t.Format("15:04"))
		}
	case "week":
		// A day's name stands at its noon, between the unnamed ticks of two midnights.
		for d := range 7 {
			t := start.AddDate(0, 0, d)
			add(t, "")
			add(t.Add(12*time.Hour), t.Format("Mon")+"\nnoon")
		}
		add(start.AddDate(0, 0, 7), "")
	case "year":
		for m := range 12 {
			t := start.AddDate(0, m, 0)
			if m%2 == 0 {
				add(t, t.Format("Jan"))
			} else {
				add(t, "")
			}
		}
	}
	return ticks
}
