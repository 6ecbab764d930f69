package fields

import (
	"database/sql/driver"
	"testing"
	"time"
)

type zeroNull float64

func (z zeroNull) Value() (driver.Value, error) {
	if z == 0 {
		return nil, nil
	}
	return float64(z), nil
}

// A saved input without Wrappers reads as it did when it was fitted, but for not panicking.
func TestOnlyWrappersChangesTheReading(t *testing.T) {
	type row struct {
		X, Y     zeroNull
		At, None struct{ *time.Time }
	}
	epoch := time.Unix(0, 0).UTC()
	levels := []string{epoch.String(), epoch.Format(time.RFC3339)}
	for wrappers, want := range map[bool][]float64{false: {0, 0, nan, 0}, true: {nan, 1, nan, nan}} {
		inputs := Inputs{
			{Field: "X", Width: 1, Nulls: true, Wrappers: wrappers},
			{Field: "At", Role: AsLabel, Width: 1, Levels: levels, Wrappers: wrappers},
			{Field: "None", Role: AsLabel, Width: 1, Levels: levels, Wrappers: wrappers},
		}
		r, err := NewReader[row](append(inputs, inputs.Target("Y")...))
		if err != nil {
			t.Fatal(err)
		}
		got := make([]float64, len(want))
		if err := r.Read(got, &row{At: struct{ *time.Time }{&epoch}}); err != nil {
			t.Fatal(err)
		}
		wantValues(t, got, want...)
	}
}
