package fields

import (
	"database/sql/driver"
	"testing"
	"time"
)

type nullID struct{}

func (nullID) String() string               { return "none" }
func (nullID) Value() (driver.Value, error) { return nil, nil }

// A saved input without Nulls reads as it did when it was fitted.
func TestOnlyNullsMakesThemMissing(t *testing.T) {
	type row struct {
		At time.Time
		ID nullID
	}
	const yearOne = -62135596800
	for nulls, want := range map[bool][]float64{false: {yearOne, 0}, true: {nan, nan}} {
		r, err := NewReader[row]([]Input{{Field: "At", Width: 1, Nulls: nulls}, {Field: "ID", Role: AsLabel, Width: 1, Levels: []string{"none"}, Nulls: nulls}})
		if err != nil {
			t.Fatal(err)
		}
		got := make([]float64, 2)
		if err := r.Read(got, &row{}); err != nil {
			t.Fatal(err)
		}
		wantValues(t, got, want...)
	}
}
