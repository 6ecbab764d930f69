package fields

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr/internal/check"
)

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %s", err, kind, text)
	}
}

func wantList[T any](t *testing.T, rows []T, want ...Field) {
	t.Helper()
	if got, err := Slice(rows).Fields(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func TestList(t *testing.T) {
	type date struct{ time.Time }
	type Reading struct {
		Depth float64
		Valid bool
	}
	type row struct {
		Reading
		*Site
		hidden    int
		City, Zip string
		Day       time.Weekday
		Wait      time.Duration
		On        date
		Sizes     []int
		Names     []string
	}
	wantList(t, []row{{hidden: 1, City: "1", Zip: "150"}, {City: "Oslo", Zip: "2e3"}},
		Field{Name: "Depth", Kind: Number}, Field{Name: "Valid", Kind: Number}, Field{Name: "Height", Kind: Number},
		Field{Name: "City", Kind: Label}, Field{Name: "Zip", Kind: Label}, Field{Name: "Day", Kind: Label}, Field{Name: "Wait", Kind: Number},
		Field{Name: "On", Kind: Time}, Field{Name: "Sizes", Kind: Vector}, Field{Name: "Names", Kind: Unusable})
	wantList(t, []map[string]any{{"b": nan, "mixed": "NA", "none": nil}, {"b": "7", "a": []any{1}, "mixed": 2}},
		Field{Name: "a", Kind: Vector}, Field{Name: "b", Kind: Label}, Field{Name: "mixed", Kind: Number}, Field{Name: "none", Kind: Unusable})
}

type shout string

func (s *shout) String() string { return strings.ToUpper(string(*s)) }

func TestEqualValuesAreOneLevel(t *testing.T) {
	moment := time.Unix(86400, 0)
	for level, values := range map[string][]any{
		"3":                    {3, 3.0, uint8(3), float32(3), json.Number("3.0"), "3", sql.NullInt16{Int16: 3, Valid: true}},
		"1000000":              {1e6, 1000000, json.Number("1e6")},
		"0":                    {0, math.Copysign(0, -1), json.Number("-0")},
		"0.1":                  {0.1, float32(0.1), json.Number("0.10")},
		"9007199254740993":     {int64(1<<53 + 1), json.Number("9007199254740993"), json.Number("9007199254740993.0")},
		"4611686018427387904":  {int64(1 << 62), float64(1 << 62)},
		"18446744073709551615": {uint64(math.MaxUint64)},
		"true":                 {true},
		"":                     {""},
		"HEY":                  {shout("hey"), shout("Hey")},
		"invalid IP":           {netip.Addr{}, &netip.Addr{}},
		"1970-01-02T00:00:00Z": {moment, moment.In(time.FixedZone("", 7200))},
	} {
		var rows []map[string]any
		for _, v := range values {
			rows = append(rows, map[string]any{"g": v})
		}
		inputs := []Input{{Field: "g", Role: AsLabel}}
		learn(t, rows, inputs)
		if !slices.Equal(inputs[0].Levels, []string{level}) {
			t.Errorf("got levels %q, want %q", inputs[0].Levels, level)
		}
	}
}

func TestStringerFields(t *testing.T) {
	type row struct {
		Addr netip.Addr
		Text fmt.Stringer
	}
	table, _ := learn(t, []row{{Text: time.May}, {Addr: netip.IPv4Unspecified()}, {Text: time.April}},
		[]Input{{Field: "Addr", Role: AsLabel}, {Field: "Text", Role: AsLabel}})
	wantValues(t, table, 1, 1, 0, nan, 1, 0)
}

func TestMapRows(t *testing.T) {
	type key string
	table, _ := learn(t, []map[key]int{{"x": 2}, {}}, []Input{{Field: "x"}})
	wantValues(t, table, 2, nan)
	table, _ = learn(t, []map[key]string{{"g": "b"}, {}, {"g": ""}}, []Input{{Field: "g", Role: AsLabel}})
	wantValues(t, table, 1, nan, 0)
	table, _ = learn(t, []map[string]any{{"v": nan}, {"v": []any{1, nil}}, {"v": [2]bool{true}}, {"v": []int(nil)}},
		[]Input{{Field: "v", Role: AsVector}})
	wantValues(t, table, nan, nan, 1, nan, 1, 0, nan, nan)
}

func TestLearnErrors(t *testing.T) {
	var cycle any
	cycle = &cycle
	for _, c := range []struct {
		role        Role
		first, then any
		kind        error
		text        string
	}{
		{AsNumber, 1, math.Inf(1), check.ErrNotFinite, `row 1: field "x" is +Inf`},
		{AsLabel, 1, json.Number("-1e999"), check.ErrNotFinite, `row 1: field "x" is -Inf`},
		{AsNumber, 1, "2", check.ErrOption, `row 1: field "x" is of type string`},
		{AsNumber, 1, json.Number("a\n"), check.ErrOption, `"a\n"`},
		{AsNumber, 1, cycle, check.ErrOption, "row 1"},
		{AsVector, []int{1}, []int{}, check.ErrShape, `row 1: field "x" has 0 entries, want 1`},
		{AsVector, []int{1}, 2.0, check.ErrOption, "row 1"},
		{AsVector, []int{1}, []any{"a"}, check.ErrOption, `row 1: entry 0 of field "x"`},
		{AsVector, nil, nil, check.ErrNoData, `"x"`},
	} {
		_, err := Slice([]map[string]any{{"x": c.first}, {"x": c.then}}).Learn([]Input{{Field: "x", Role: c.role}})
		wantError(t, err, c.kind, c.text)
	}
	price := []Input{{Field: "Price"}}
	_, err := Slice([]sale{{Price: math.Inf(-1)}}).Learn(price)
	wantError(t, err, check.ErrNotFinite, `row 0: field "Price"`)
	_, err = Slice([]*sale{{}, nil}).Learn(price)
	wantError(t, err, check.ErrNotFinite, "row 1: the row is nil")
	_, err = Slice([]Site{{}}).Learn(price)
	wantError(t, err, check.ErrOption, `no field "Price"; the fields are ["Height"]`)
	_, err = Slice([]map[string]int{{"b": 1}, {"a": 1}}).Learn(price)
	wantError(t, err, check.ErrOption, `["a" "b"]`)
	_, err = Slice([]map[int]int{{}}).Learn(price)
	wantError(t, err, check.ErrOption, "map[int]int")
}

func BenchmarkLearn(b *testing.B) {
	rows := make([]struct{ A, B, C, D, E, F, G, H, I float64 }, 1_000_000)
	var inputs []Input
	for _, name := range "ABCDEFGHI" {
		inputs = append(inputs, Input{Field: string(name)})
	}
	for b.Loop() {
		if _, err := Slice(rows).Learn(inputs); err != nil {
			b.Fatal(err)
		}
	}
}
