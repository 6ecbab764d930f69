package codec

import (
	"bytes"
	"math"
	"reflect"
	"testing"
)

// A compact record is of version 5 if IsNew is set, and otherwise of version 1.
type compact struct {
	Counts []int     `json:"counts,omitempty"`
	Values []float64 `json:"values,omitempty"`
	IsNew  bool      `json:"isNew,omitzero" since:"5"`
}

func TestCompactBytes(t *testing.T) {
	for _, c := range []struct {
		record compact
		hex    string
	}{
		{compact{[]int{-2}, []float64{1.5}, false}, "01000000 0100000000000000 feffffffffffffff 0100000000000000 000000000000f83f"},
		{compact{[]int{-2}, []float64{1.5}, true}, "05000000 0100000000000000 feffffff 0100000000000000 01 0000c03f 01"},
		{compact{nil, []float64{1.5, 0.1}, true}, "05000000 0000000000000000 0200000000000000 00 000000000000f83f 9a9999999999b93f 01"},
		{compact{nil, []float64{math.Copysign(0, -1)}, true}, "05000000 0000000000000000 0100000000000000 01 00000000 01"},
		{compact{nil, nil, true}, "05000000 0000000000000000 0000000000000000 01"},
	} {
		if got, want := must(Binary(typeName, &c.record)), sealed("626c7274"+c.hex); !bytes.Equal(got, want) {
			t.Errorf("%+v: got %x, want %x", c.record, got, want)
		}
	}
}

func TestCompactRecordsKeepEveryBit(t *testing.T) {
	for _, values := range [][]float64{
		{math.MaxFloat32, -math.SmallestNonzeroFloat32, float64(float32(0.1))},
		{1, 2 * math.MaxFloat32},
		{1, math.SmallestNonzeroFloat32 / 2},
		{1, 1<<24 + 1},
	} {
		want := compact{[]int{math.MinInt32, -1, math.MaxInt32}, values, true}
		for name, e := range encodings {
			data := must(e.write(typeName, &want))
			var got compact
			if err := e.read(typeName, data, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: read %+v, %v, want %+v", name, got, err, want)
			}
		}
	}
}

func TestCompactRecordsRefuseWhatTheyCannotHold(t *testing.T) {
	for _, e := range encodings {
		for _, v := range []float64{math.NaN(), math.Inf(-1)} {
			_, err := e.write(typeName, &compact{Values: []float64{1, v}, IsNew: true})
			wantError(t, err, "NaN or Inf")
		}
		if math.MaxInt > math.MaxInt32 {
			_, err := e.write(typeName, &compact{Counts: []int{math.MaxInt}, IsNew: true})
			wantError(t, err, "out of range")
		}
	}
}

func TestBadCompactLists(t *testing.T) {
	for list, want := range map[string]string{
		"0100000000000000 02 0000c03f":          "out of range",
		"0100000000000000 01 0000807f":          "NaN or Inf",
		"0100000000000000 01 0000c07f":          "NaN or Inf",
		"0100000000000000 00 0000c03f":          "longer than its bytes",
		"0000000001000000 01 0000c03f":          "longer than its bytes",
		"0100000000000000 01 0000c03f 01000000": "bytes follow",
	} {
		wantError(t, FromBinary(typeName, sealed("626c7274 05000000 0000000000000000"+list+"01"), new(compact)), want)
	}
}
