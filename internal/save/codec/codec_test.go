package codec

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const typeName = "tabular.Model"

// The same records, as an earlier and a later release declare them.
type (
	oldTerm struct {
		Name string `json:"name"`
	}
	oldModel struct {
		Counts []int     `json:"counts,omitempty"`
		Terms  []oldTerm `json:"terms,omitempty"`
		Last   *oldTerm  `json:"last,omitempty"`
	}

	term struct {
		Levels []string `json:"levels,omitzero" since:"2"`
		Name   string   `json:"name"`
	}
	curve struct {
		Knots []float64 `json:"knots"`
		Open  []bool    `json:"open"`
	}
	model struct {
		Counts []int   `json:"counts,omitempty"`
		Scale  float64 `json:"scale,omitempty" since:"2"`
		Terms  []term  `json:"terms,omitempty"`
		Last   *term   `json:"last,omitempty"`
		Curve  curve   `json:"curve,omitzero" since:"2"`
		Extra  *curve  `json:"extra,omitempty" since:"3"`
	}
)

var encodings = map[string]struct {
	write func(string, any) ([]byte, error)
	read  func(string, []byte, any) error
}{"binary": {Binary, FromBinary}, "JSON": {JSON, FromJSON}}

func must(data []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return data
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// sealed adds the checksum to bytes given in hex.
func sealed(text string) []byte {
	data := must(hex.DecodeString(strings.ReplaceAll(text, " ", "")))
	return order.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func TestDocumentedBytes(t *testing.T) {
	m := &model{Counts: []int{-2}, Terms: []term{{Name: "é"}}}
	want := sealed("626c7274 01000000 0100000000000000 feffffffffffffff 0100000000000000 0200000000000000 c3a9 00")
	if got := must(Binary(typeName, m)); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	text := fmt.Sprintf(`{"type":"blr.tabular.Model","version":1,"checksum":"%08x","model":{"counts":[-2],"terms":[{"name":"é"}]}}`, order.Uint32(want[len(want)-4:]))
	if got := must(JSON(typeName, m)); string(got) != text {
		t.Errorf("got %s, want %s", got, text)
	}
}

func TestNothingNewIsFormat1(t *testing.T) {
	old := &oldModel{[]int{3}, []oldTerm{{"a"}}, &oldTerm{"b"}}
	plain := &model{Counts: []int{3}, Terms: []term{{Name: "a"}}, Last: &term{Name: "b"}}
	empty := &model{
		Counts: []int{3}, Scale: math.Copysign(0, -1), Terms: []term{{[]string{}, "a"}},
		Last: &term{[]string{}, "b"}, Curve: curve{Knots: []float64{}},
	}
	for name, e := range encodings {
		want := must(e.write(typeName, old))
		for _, m := range []*model{plain, empty} {
			if got := must(e.write(typeName, m)); !bytes.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
		got := &model{Scale: 7}
		if err := e.read(typeName, want, got); err != nil || !reflect.DeepEqual(got, plain) {
			t.Errorf("%s: read %+v, %v", name, got, err)
		}
	}
	if empty.Last.Levels == nil || empty.Terms[0].Levels == nil {
		t.Error("writing changed the record")
	}
}

func TestLaterFieldsRaiseTheVersion(t *testing.T) {
	for _, c := range []struct {
		version int
		model   model
	}{
		{2, model{Scale: 0.1, Counts: []int{math.MinInt32, math.MaxInt32}}},
		{2, model{Terms: []term{{Name: "a"}, {Levels: []string{"", "<\x00\"\u2028\ufffd"}}}}},
		{2, model{Last: &term{Levels: []string{""}}}},
		{2, model{Curve: curve{[]float64{0}, []bool{false, true}}}},
		{3, model{Extra: &curve{}}},
	} {
		for name, e := range encodings {
			data := must(e.write(typeName, &c.model))
			var got model
			if err := e.read(typeName, data, &got); err != nil || !reflect.DeepEqual(got, c.model) {
				t.Errorf("%s: read %+v, %v, want %+v", name, got, err, c.model)
			}
			wantError(t, e.read(typeName, data, new(oldModel)), fmt.Sprintf("version %d, and this release reads 1 to 1", c.version))
			wantError(t, e.read("Stats", data, new(oldModel)), "type")
			for n := range data {
				if e.read(typeName, data[:n], new(model)) == nil {
					t.Errorf("%s: read the first %d bytes of %q", name, n, data)
				}
			}
		}
	}
}

func TestJSONKeepsToItsVersion(t *testing.T) {
	text := string(must(JSON(typeName, &model{Terms: []term{{Name: "a"}}, Last: &term{Name: "b"}})))
	for _, c := range [][3]string{
		{`"terms"`, `"scale":1,"terms"`, "belongs to version 2"},
		{`"terms"`, `"SCALE":0,"terms"`, "belongs to version 2"},
		{`"terms"`, `"extra":null,"terms"`, "belongs to version 3"},
		{`"a"`, `"a","levels":[]`, "belongs to version 2"},
		{`"b"`, `"b","levels":["x"]`, "belongs to version 2"},
		{`"last"`, `"last":{"levels":["x"]},"last"`, "altered"},
		{`"version":1`, `"version":2`, "altered"},
		{`"version":1`, `"version":4`, "reads 1 to 3"},
	} {
		wantError(t, FromJSON(typeName, []byte(strings.Replace(text, c[0], c[1], 1)), new(model)), c[2])
	}
}

func TestTextThatIsNotUTF8(t *testing.T) {
	m, got := &model{Terms: []term{{Levels: []string{"a\xff"}}}}, new(model)
	_, err := JSON(typeName, m)
	wantError(t, err, `"a\xff" is not valid UTF-8`)
	if err := FromBinary(typeName, must(Binary(typeName, m)), got); err != nil || !reflect.DeepEqual(got, m) {
		t.Errorf("read %+v, %v", got, err)
	}
}

func TestIntegerOutOfRange(t *testing.T) {
	data := sealed("626c7274 01000000 0100000000000000 0000008000000000 0000000000000000 00")
	wantError(t, FromBinary(typeName, data, new(model)), "out of range")
}

// Whichever length is false, reading allocates in proportion to its input.
func TestFalseLengths(t *testing.T) {
	good := must(Binary(typeName, &model{Counts: []int{1}, Terms: []term{{[]string{"x"}, "a"}}, Curve: curve{[]float64{1}, []bool{true}}}))
	const padding = 1 << 16
	for at := headerSize; at+8 <= len(good)-checksumSize; at++ {
		for _, n := range []uint64{padding / 16, padding / 8, padding, 1 << 31, math.MaxUint64} {
			data := slices.Concat(good[:len(good)-checksumSize], make([]byte, padding))
			order.PutUint64(data[at:], n)
			data = order.AppendUint32(data, crc32.Checksum(data, castagnoli))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_ = FromBinary(typeName, data, new(model)) // a few of these are valid
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 4*padding {
				t.Errorf("length %d at byte %d allocated %d bytes", n, at, used)
			}
		}
	}
}

func TestBadRecords(t *testing.T) {
	type tree struct{ Children []tree }
	type later struct {
		A int `json:"a,omitzero" since:"2"`
	}
	for want, record := range map[string]any{
		"contains itself":   new(tree),
		"take no bytes":     new(struct{ List []later }),
		"cannot hold uint8": new(struct{ Raw []byte }),
		"want a version": new(struct {
			A int `json:"a,omitzero" since:"two"`
		}),
		"omitzero": new(struct {
			A curve `json:"a,omitempty" since:"2"`
		}),
	} {
		for _, e := range encodings {
			_, err := e.write(typeName, record)
			wantError(t, err, want)
		}
	}
}
