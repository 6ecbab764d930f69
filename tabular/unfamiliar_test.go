package tabular

import (
	"math"
	"testing"
)

// That sample was fitted to rows in which only X was ever missing.
func TestEarlierModelsFlagUnfamiliarRows(t *testing.T) {
	var m Model[savedRow]
	if err := m.UnmarshalBinary(readSample("tabular1/missing.bin")); err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*savedRow){
		"":  func(r *savedRow) { r.X = math.NaN() },
		"X": func(r *savedRow) { r.X = 9 },
		"Z": func(r *savedRow) { r.Z = math.NaN() },
		"G": func(r *savedRow) { r.G = "new" },
	} {
		row := savedRows(1)[0]
		change(&row)
		if o, err := m.Outcome(row); err != nil || o.Unfamiliar() != want {
			t.Errorf("got %q, %v, want %q", o.Unfamiliar(), err, want)
		}
	}
}
