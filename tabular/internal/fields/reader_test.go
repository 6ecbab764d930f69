package fields

import (
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/blr/blr/internal/check"
)

var nan = math.NaN()

func wantValues(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if slices.Compare(got, want) != 0 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func learn[T any](t *testing.T, rows []T, inputs []Input) ([]float64, *Reader[T]) {
	t.Helper()
	table, err := Slice(rows).Learn(inputs)
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewReader[T](inputs)
	if err != nil {
		t.Fatal(err)
	}
	return table, r
}

type Site struct{ Height int8 }

type sale struct {
	Price float64
	*Site
	Rooms  *uint16
	Tax    sql.NullFloat64
	Agent  sql.Null[string]
	Sold   time.Time
	Sizes  []float32
	Corner [2]int
	Day    time.Weekday
	ID     int64
	Rate   float32
	New    bool
	Count  json.Number
	Extra  any
}

func saleInputs() []Input {
	return []Input{
		{Field: "Price"}, {Field: "Height"}, {Field: "Rooms"}, {Field: "Tax"}, {Field: "Agent", Role: AsLabel},
		{Field: "Sold"}, {Field: "Sold", Role: AsWallClock}, {Field: "Sold", Role: AsLabel},
		{Field: "Sizes", Role: AsVector}, {Field: "Corner", Role: AsVector}, {Field: "Day", Role: AsLabel},
		{Field: "ID", Role: AsLabel}, {Field: "Rate", Role: AsLabel}, {Field: "New"}, {Field: "Count"}, {Field: "Extra"},
	}
}

func sales() []sale {
	rooms := uint16(4)
	return []sale{{
		1.5, &Site{-3}, &rooms, sql.NullFloat64{Float64: 2, Valid: true}, sql.Null[string]{Valid: true},
		time.Unix(100, 5e8).In(time.FixedZone("", 3600)), []float32{6, 7}, [2]int{-8, 9},
		time.Monday, 1<<62 + 1, 0.1, true, "1e3", 5,
	}, {Price: nan, Sold: time.Unix(0, 0).UTC(), Day: time.Sunday, ID: 1 << 62, Rate: float32(nan)}}
}

func TestStructRows(t *testing.T) {
	want := []float64{
		1.5, -3, 4, 2, 0, 100.5, 3700.5, 1, 6, 7, -8, 9, 0, 1, 0, 1, 1000, 5,
		nan, nan, nan, nan, nan, 0, 0, 0, nan, nan, 0, 0, 1, 0, nan, 0, nan, nan,
	}
	rows := sales()
	table, r := learn(t, rows, saleInputs())
	wantValues(t, table, want...)
	table, _ = learn(t, []*sale{&rows[0], &rows[1]}, saleInputs())
	wantValues(t, table, want...)

	dst := make([]float64, 18)
	rows[0].Day, want[12] = time.Friday, -1
	if err := r.Read(dst, &rows[0]); err != nil {
		t.Fatal(err)
	}
	wantValues(t, dst, want[:18]...)
}

//go:noinline
func readByValue[T any](r *Reader[T], row T) error {
	var dst [18]float64
	return r.Read(dst[:], &row)
}

func wantNoAllocation[T any](t *testing.T, rows []T, inputs []Input) {
	t.Helper()
	_, r := learn(t, rows, inputs)
	for i, row := range rows {
		if n := testing.AllocsPerRun(20, func() {
			if err := readByValue(r, row); err != nil {
				t.Fatal(err)
			}
		}); n != 0 {
			t.Errorf("row %d of %T takes %v allocations", i, rows, n)
		}
	}
}

func TestReadDoesNotAllocate(t *testing.T) {
	rows := sales()
	wantNoAllocation(t, rows, saleInputs())
	wantNoAllocation(t, []*sale{&rows[0], &rows[1]}, saleInputs())
	wantNoAllocation(t, []map[string]any{{"x": 1.5, "g": "a"}, {"g": 3}}, []Input{{Field: "x"}, {Field: "g", Role: AsLabel}})
	wantNoAllocation(t, []map[string]float64{{"x": 1.5}, {}}, []Input{{Field: "x"}})
}

func TestOnly(t *testing.T) {
	rows := sales()
	_, r := learn(t, rows, []Input{{Field: "Corner", Role: AsVector}, {Field: "Price"}, {Field: "Height"}})
	dst := []float64{7, 7, 7, 7}
	r = r.Only(func(i int) bool { return i > 0 }).Only(func(i int) bool { return i != 2 })
	if err := r.Read(dst, &rows[0]); err != nil {
		t.Fatal(err)
	}
	wantValues(t, dst, 7, 7, 1.5, 7)
}

func TestConcurrentReads(t *testing.T) {
	_, r := learn(t, sales(), saleInputs())
	var group sync.WaitGroup
	for day := range time.Weekday(7) {
		group.Add(1)
		go func() {
			defer group.Done()
			dst := make([]float64, 18)
			if err := r.Read(dst, &sale{Day: day, Extra: int8(day)}); err != nil {
				t.Error(err)
			}
			level := slices.Index([]time.Weekday{time.Monday, time.Sunday}, day)
			wantValues(t, []float64{dst[12], dst[17]}, float64(level), float64(day))
		}()
	}
	group.Wait()
}

func TestNewReaderChecksInputs(t *testing.T) {
	for _, in := range []Input{
		{Field: "Price", Role: 9, Width: 1},
		{Field: "Price", Role: -1, Width: 1},
		{Field: "Price"},
		{Field: "Price", Width: 2},
		{Field: "Price", Width: 1, Levels: []string{"a"}},
		{Field: "Day", Role: AsLabel, Width: 1, Levels: []string{"a", "a"}},
		{Field: "Sizes", Role: AsVector, Width: math.MaxInt},
		{Field: "Sizes", Role: AsLabel, Width: 1},
	} {
		_, err := NewReader[sale]([]Input{in})
		wantError(t, err, check.ErrOption, in.Field)
	}
	_, err := NewReader[sale]([]Input{{Field: "Corner", Role: AsVector, Width: 3}})
	wantError(t, err, check.ErrShape, `"Corner" has 2 entries`)
}
