package tabular_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These types mimic those of pgx and of packages for money.
type (
	cents    int64
	bedrooms int
	decimal  struct{ hundredths int }
	numeric  struct{ text string }
	float4   struct {
		Float32 float32
		Valid   bool
	}
	timestamptz struct {
		Time     time.Time
		Infinity int8
		Valid    bool
	}
	nullUUID struct {
		Bytes [16]byte
		Valid bool
	}
	town   string
	anyRow = map[string]any
)

func (c cents) String() string    { return fmt.Sprintf("$%.2f", float64(c)/100) }
func (b bedrooms) String() string { return []string{"1", "2", "many"}[b] }
func (d decimal) String() string  { return fmt.Sprint(float64(d.hundredths) / 100) }
func (u nullUUID) String() string { return fmt.Sprintf("id-%x", u.Bytes) }

func orNull(v driver.Value, valid bool) (driver.Value, error) {
	if !valid {
		return nil, nil
	}
	return v, nil
}

func (f float4) Value() (driver.Value, error)       { return orNull(float64(f.Float32), f.Valid) }
func (s *timestamptz) Value() (driver.Value, error) { return orNull(s.Time, s.Valid) }
func (u nullUUID) Value() (driver.Value, error)     { return orNull(u.String(), u.Valid) }
func (n numeric) Value() (driver.Value, error) {
	if n.text == "bad" {
		return nil, errors.New("no digits")
	}
	return orNull(n.text, n.text != "")
}

type cell[V any] struct {
	Y float64
	V V
}

// cells has a target of i, and a little noise.
func cells[V any](n int, value func(i int) V) (rows []cell[V]) {
	rng := rand.New(rand.NewPCG(2, 0))
	for _, i := range rng.Perm(n) {
		rows = append(rows, cell[V]{float64(i) + rng.NormFloat64(), value(i)})
	}
	return rows
}

// wantTerms holds a fit to its terms, and to having a warning with the words, if any.
func wantTerms[T any](t *testing.T, rows []T, terms, words string, parts ...tabular.Part) *tabular.Model[T] {
	t.Helper()
	m := testkit.Must(tabular.Fit(rows, "Y", parts...))
	s := testkit.Must(m.Summary())
	var names []string
	for _, term := range s.Terms {
		names = append(names, term.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != terms || !strings.Contains(strings.Join(s.Warnings, "\n"), words) {
		t.Errorf("%T has %q and %q, want %q and %q", rows, names, s.Warnings, terms, words)
	}
	return m
}

func TestAutoTellsAmountsFromEnums(t *testing.T) {
	money := cells(200, func(i int) cents { return cents(10 * i) })
	p := testkit.Must(wantTerms(t, money, "Smooth(V)", "").Outcome(cell[cents]{V: 1505}))
	if math.Abs(p.Mean()-150.5) > 1 {
		t.Errorf("got %v, want 150.5", p.Mean())
	}
	wantTerms(t, cells(200, func(i int) decimal { return decimal{i} }), "Smooth(V)", "")
	wantTerms(t, cells(70, func(i int) time.Weekday { return time.Weekday(i / 10) }), "Factor(V)", "")
	wantTerms(t, cells(70, func(i int) cents { return cents(i / 10) }), "Factor(V) Smooth(V)", "")
	wantTerms(t, cells(30, func(i int) cents { return cents(min(i, 19)) }), "", "19 of its 20 levels have one row", tabular.Fixed("V"))
}

func TestAutoOnDistinctStrings(t *testing.T) {
	for _, n := range []int{10, 200} {
		rows := cells(n, strconv.Itoa)
		rows[4].V, rows[7].V = "NA", ""
		_, err := tabular.Fit(rows, "Y")
		failsWith(t, err, blr.ErrOption, `"V"`, `"NA"`, "row 4")
	}
	ids := changed(sales(100, 3), func(i int, r *sale) { r.G = fmt.Sprint("id", i) })
	wantTerms(t, ids, "Smooth(X)", "Auto left out G", tabular.Auto("Z", "W"))
	wantTerms(t, ids, "Factor(G)", "Factor(G) has a level for nearly every row", tabular.Factor("G"))
	wantTerms(t, cells(10, func(i int) string { return fmt.Sprint("city", min(i, 7)) }), "Factor(V)", "")

	// Without the first row, the rest are all numbers.
	rows, fold := cells(40, func(i int) string { return strconv.Itoa(i / 10) }), make([]int, 40)
	rows[0].V, fold[0] = "more", 1
	copy(fold[20:], slices.Repeat([]int{1}, 20))
	testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", fold))
}

func TestZeroTimeIsMissing(t *testing.T) {
	rows := cells(30, func(i int) time.Time { return time.Unix(int64(i), 0) })
	m := reloaded[cell[time.Time]](testkit.Must(tabular.Fit(rows, "Y")))
	_, err := m.Outcome(cell[time.Time]{})
	failsWith(t, err, blr.ErrNotFinite, `"V" is missing`)
	rows[3].V = time.Time{}
	_, err = tabular.Fit(rows, "Y", tabular.Trend("V"))
	failsWith(t, err, blr.ErrNotFinite, `"V"`, "row 3")
	testkit.Must(testkit.Must(tabular.Fit(rows, "Y")).Outcome(cell[time.Time]{}))
	m = wantTerms(t, cells(30, func(int) time.Time { return time.Time{} }), "", "constant in training")
	testkit.Must(m.Outcome(cell[time.Time]{}))
}

func TestBytesStayNumbersWhereTheyWere(t *testing.T) {
	rows := cells(40, func(i int) []byte { return []byte{byte(i), byte(i % 3)} })
	m := wantTerms(t, rows, "Linear(V)", "")
	alike(t, "a map", mustStudentT(reloaded[anyRow](m).Outcome(anyRow{"V": rows[0].V})).Dist, mustStudentT(m.Outcome(rows[0])).Dist, 1e-12)
	ids := cells(40, func(i int) [16]byte { return [16]byte{0xff, byte(i / 8)} })
	byID := reloaded[cell[[16]byte]](wantTerms(t, ids, "Factor(V)", "", tabular.Factor("V")))
	if n := testing.AllocsPerRun(100, func() { _, _ = byID.Outcome(ids[0]) }); n > 0 && testing.AllocsPerRun(100, func() { _, _ = m.Outcome(rows[0]) }) == 0 {
		t.Errorf("Outcome allocates %v times", n)
	}
}

func TestFailingValuerNamesItsRow(t *testing.T) {
	rows := cells(30, func(i int) numeric { return numeric{strconv.Itoa(i)} })
	rows[5].V.text = "bad"
	_, err := tabular.Fit(rows, "Y")
	failsWith(t, err, blr.ErrOption, `"V"`, "row 5", "no digits")
}

func reloaded[U, T any](m *tabular.Model[T]) *tabular.Model[U] {
	loaded := new(tabular.Model[U])
	return testkit.Must(loaded, loaded.UnmarshalJSON(testkit.Must(m.MarshalJSON())))
}

func TestLoadingForAnotherTypeIsRightOrRefused(t *testing.T) {
	days := testkit.Must(tabular.Fit(cells(70, func(i int) time.Weekday { return time.Weekday(i / 10) }), "Y"))
	flats := testkit.Must(tabular.Fit(cells(30, func(i int) bedrooms { return bedrooms(i / 10) }), "Y"))
	clock := testkit.Must(tabular.Fit(cells(70, func(i int) time.Time { return time.Unix(int64(i), 0).In(time.FixedZone("", 3600)) }), "Y", tabular.Seasonal("V", 70)))
	for _, data := range [][]byte{testkit.Must(days.MarshalBinary()), testkit.Must(flats.MarshalBinary()), testkit.Must(clock.MarshalBinary())} {
		failsWith(t, new(tabular.Model[cell[int]]).UnmarshalBinary(data), blr.ErrFormat, `"V"`, "training")
		var m tabular.Model[anyRow]
		_, err := testkit.Must(&m, m.UnmarshalBinary(data)).Outcome(anyRow{"V": 1.0})
		failsWith(t, err, blr.ErrOption, `"V"`, "training")
	}
	ints := testkit.Must(tabular.Fit(cells(70, func(i int) int { return i / 10 }), "Y", tabular.Factor("V")))
	got := mustStudentT(reloaded[cell[time.Weekday]](ints).Outcome(cell[time.Weekday]{V: time.Friday}))
	alike(t, "Friday", got.Dist, mustStudentT(ints.Outcome(cell[int]{V: 5})).Dist, 1e-12)
}

func TestExceptionsOfAutoHoldForTheNoise(t *testing.T) {
	rows := sales(100, 3)
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Auto("Z", "W"), tabular.NoiseBy(tabular.Auto())))
	testkit.Must(reloaded[anyRow](m).Outcome(anyRow{"X": 1.0, "G": rows[0].G}))
}

// holdToPlain draws a table whose field V has some Go type, and fits it as structs, as
// maps, and as the plain values that it stands for. Row k of draw is missing if k < 0.
func holdToPlain[V any](t *testing.T, levels int, draw func(k int) (V, any), parts ...tabular.Part) {
	t.Run(fmt.Sprintf("%T", *new(V)), func(t *testing.T) {
		for seed := range uint64(3) {
			rng := rand.New(rand.NewPCG(seed, 20))
			var structs []cell[V]
			var maps, plain []anyRow
			for range 50 + rng.IntN(30) {
				k := rng.IntN(levels)
				y := 5*float64(k)/float64(levels) + rng.NormFloat64()
				if seed > 0 && rng.IntN(8) == 0 {
					k = -1
				}
				v, bare := draw(k)
				structs, maps, plain = append(structs, cell[V]{y, v}), append(maps, anyRow{"Y": y, "V": v}), append(plain, anyRow{"Y": y, "V": bare})
			}
			parts := append([]tabular.Part{tabular.AllowMissing()}, parts...)
			want, got := fitted(plain, parts), fitted(maps, parts)
			if _, isBytes := any(structs[0].V).([]byte); !isBytes || len(parts) > 1 {
				got = append(got, fitted(structs, parts)...)
			}
			for i := range got {
				alike(t, fmt.Sprint("seed ", seed), got[i].Dist, want[i%len(want)].Dist, 1e-6)
			}
		}
	})
}

func fitted[T any](rows []T, parts []tabular.Part) []blr.Prediction {
	model := reloaded[T](testkit.Must(tabular.Fit(rows, "Y", parts...)))
	var dists []blr.Prediction
	for _, o := range testkit.Must(model.Outcomes(nil, rows)) {
		dists = append(dists, tabular.StudentT(o))
	}
	return dists
}

// drawOr gives the zero value for a missing row.
func drawOr[V any](draw func(k int) (V, any)) func(int) (V, any) {
	return func(k int) (zero V, _ any) {
		if k < 0 {
			return zero, nil
		}
		return draw(k)
	}
}

func TestGoTypesFitAsPlainValuesDo(t *testing.T) {
	at := func(k int) time.Time { return time.Unix(1e9+int64(k), 0).UTC() }
	name := func(k int) string { return fmt.Sprint("town", k) }
	holdToPlain(t, 500, drawOr(func(k int) (*cents, any) { c := cents(k); return &c, float64(k) }))
	holdToPlain(t, 500, drawOr(func(k int) (*decimal, any) { return &decimal{k}, float64(k) / 100 }))
	holdToPlain(t, 500, drawOr(func(k int) (*time.Duration, any) { d := time.Duration(k); return &d, float64(k) }))
	holdToPlain(t, 500, drawOr(func(k int) (numeric, any) { return numeric{strconv.Itoa(k)}, float64(k) }))
	holdToPlain(t, 500, drawOr(func(k int) (float4, any) { return float4{float32(k), true}, float64(k) }))

	line := tabular.Smooth("V")
	holdToPlain(t, 500, drawOr(func(k int) (time.Time, any) { return at(k), 1e9 + float64(k) }), line)
	holdToPlain(t, 500, drawOr(func(k int) (timestamptz, any) { return timestamptz{at(k), 0, true}, 1e9 + float64(k) }), tabular.Seasonal("V", 500))
	holdToPlain(t, 500, func(k int) (*sql.NullTime, any) {
		if k < 0 {
			return &sql.NullTime{Valid: true}, nil
		}
		return &sql.NullTime{Time: at(k), Valid: true}, 1e9 + float64(k)
	}, line)

	holdToPlain(t, 7, drawOr(func(k int) (*time.Weekday, any) { d := time.Weekday(k); return &d, d.String() }))
	holdToPlain(t, 7, drawOr(func(k int) (sql.Null[town], any) { return sql.Null[town]{V: town(name(k)), Valid: true}, name(k) }))
	holdToPlain(t, 7, drawOr(func(k int) (nullUUID, any) { return nullUUID{[16]byte{byte(k)}, true}, name(k) }))
	holdToPlain(t, 7, drawOr(func(k int) ([]byte, any) { return []byte(name(k)), name(k) }))
	holdToPlain(t, 7, drawOr(func(k int) (*[16]byte, any) { return &[16]byte{0xff, byte(k)}, name(k) }), tabular.Factor("V"))
}

func TestTargetsAndWeightsOfGoTypes(t *testing.T) {
	var typed, plain []anyRow
	for i, r := range sales(40, 3) {
		y, w := int(100*r.Y), 1+i%3
		typed = append(typed, anyRow{"Y": decimal{y}, "X": r.X, "W": float4{float32(w), true}})
		plain = append(plain, anyRow{"Y": float64(y) / 100, "X": r.X, "W": w})
	}
	parts := []tabular.Part{tabular.Weight("W")}
	alike(t, "the first row", fitted(typed, parts)[0].Dist, fitted(plain, parts)[0].Dist, 1e-12)
}
