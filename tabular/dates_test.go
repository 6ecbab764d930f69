package tabular_test

import (
	"database/sql/driver"
	"math"
	"testing"
	"time"

	"github.com/blr/blr/tabular"
)

// A calendarDay has both a String and a time Value, as the date types of SQL drivers do.
type calendarDay struct{ day int }

func (d calendarDay) time() time.Time { return time.Date(2024, 1, d.day, 0, 0, 0, 0, time.UTC) }

func (d calendarDay) String() string { return d.time().Format(time.DateOnly) }

func (d calendarDay) Value() (driver.Value, error) {
	if d.day == 0 {
		return nil, nil
	}
	return d.time(), nil
}

func TestAutoReadsADateTypeAsItsTime(t *testing.T) {
	var dates, times []map[string]any
	for day := range 60 {
		y := float64(day) + 3*math.Sin(float64(day*day))
		dates = append(dates, map[string]any{"On": calendarDay{day}, "Y": y})
		at, _ := calendarDay{day}.Value()
		times = append(times, map[string]any{"On": at, "Y": y})
	}
	got, err := tabular.BacktestOutcomes(dates, "Y", []int{50}, tabular.AllowMissing())
	if err != nil {
		t.Fatal(err)
	}
	want, err := tabular.BacktestOutcomes(times, "Y", []int{50}, tabular.AllowMissing())
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("forecast %d is %v, want %v as from a time.Time", i, got[i], want[i])
		}
	}
}
