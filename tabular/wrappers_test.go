package tabular_test

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These types mimic those of pgx's zeronull, and wrappers that users write.
type (
	zeroFloat float64
	zeroInt   int32
	zeroText  string
	zeroUUID  [16]byte
	localTime struct{ at time.Time }
	postcode  struct{ digits int }
	stamp     struct{ *time.Time }
	notedTime struct {
		*time.Time
		Note string
	}
	Decimal struct{ hundredths int }
	Numeric struct {
		Digits int
		Valid  bool
	}
	Buyer  struct{ Age float64 }
	Seller struct{ Age float64 }
)

func (z zeroFloat) Value() (driver.Value, error) { return orNull(float64(z), z != 0) }
func (z zeroInt) Value() (driver.Value, error)   { return orNull(int64(z), z != 0) }
func (z zeroText) Value() (driver.Value, error)  { return orNull(string(z), z != "") }
func (z zeroUUID) Value() (driver.Value, error)  { return orNull(z[:], z != zeroUUID{}) }
func (l localTime) Value() (driver.Value, error) { return orNull(l.at, !l.at.IsZero()) }
func (n Numeric) Value() (driver.Value, error)   { return orNull(fmt.Sprint(n.Digits), n.Valid) }
func (l localTime) String() string               { return l.at.Format(time.DateTime) }
func (p postcode) String() string                { return fmt.Sprintf("%05d", p.digits) }
func (d Decimal) String() string                 { return decimal(d).String() }

func TestNilValueIsMissing(t *testing.T) {
	line := tabular.Fixed("V")
	holdToPlain(t, 50, drawOr(func(k int) (zeroFloat, any) { return zeroFloat(k + 1), k + 1 }), line)
	holdToPlain(t, 50, drawOr(func(k int) (zeroInt, any) { return zeroInt(k + 1), k + 1 }), line)
	holdToPlain(t, 7, drawOr(func(k int) (zeroText, any) { return zeroText(fmt.Sprint("t", k)), fmt.Sprint("t", k) }))
	holdToPlain(t, 7, drawOr(func(k int) (zeroUUID, any) { return zeroUUID{byte(k + 1)}, k }), tabular.Factor("V"))
	holdToPlain(t, 50, func(k int) ([2]zeroFloat, any) {
		if k < 0 {
			return [2]zeroFloat{0, 1}, []any{nil, 1}
		}
		return [2]zeroFloat{zeroFloat(k + 1), zeroFloat(k%3 + 1)}, []any{k + 1, k%3 + 1}
	})
}

func TestEnumWithValueAllocatesNothing(t *testing.T) {
	allocations := func(outcome func()) float64 { return testing.AllocsPerRun(100, outcome) }
	plain := testkit.Must(tabular.Fit(cells(30, func(i int) string { return fmt.Sprint("t", i/10) }), "Y"))
	enum := reloaded[cell[zeroText]](plain)
	if n := allocations(func() { _, _ = enum.Outcome(cell[zeroText]{V: "t1"}) }); n > 0 && allocations(func() { _, _ = plain.Outcome(cell[string]{V: "t1"}) }) == 0 {
		t.Errorf("Outcome allocates %v times", n)
	}
}

func TestWrappedTimesKeepTheirWallClock(t *testing.T) {
	at := func(k int) time.Time { return time.Unix(1e9+600*int64(k), 0).In(time.FixedZone("", 3600*(k%5))) }
	for _, part := range []tabular.Part{tabular.Seasonal("V", 86400).Size(2), tabular.Fixed("V")} {
		holdToPlain(t, 144, drawOr(func(k int) (localTime, any) { return localTime{at(k)}, at(k) }), part)
		holdToPlain(t, 144, drawOr(func(k int) (stamp, any) {
			when := at(k)
			return stamp{&when}, when
		}), part)
	}
}

func TestNilEmbeddedPointerIsMissing(t *testing.T) {
	holdToPlain(t, 7, drawOr(func(k int) (notedTime, any) {
		when := time.Unix(int64(k), 0)
		return notedTime{Time: &when}, k
	}), tabular.Factor("V"))
	holdToPlain(t, 7, drawOr(func(k int) (struct{ fmt.Stringer }, any) { return struct{ fmt.Stringer }{time.Weekday(k)}, k }), tabular.Factor("V"))
	holdToPlain(t, 50, drawOr(func(k int) (struct{ *Decimal }, any) { return struct{ *Decimal }{&Decimal{100 * k}}, k }), tabular.Fixed("V"))
	holdToPlain(t, 50, drawOr(func(k int) (struct{ *sql.NullInt64 }, any) {
		return struct{ *sql.NullInt64 }{&sql.NullInt64{Int64: int64(k), Valid: true}}, k
	}), tabular.Fixed("V"))
}

func TestFixedGivesAnAmountOneSlope(t *testing.T) {
	line := tabular.Fixed("V")
	holdToPlain(t, 5, drawOr(func(k int) (*decimal, any) { return &decimal{k}, float64(k) / 100 }), line)
	holdToPlain(t, 500, drawOr(func(k int) (*cents, any) {
		c := cents(k)
		return &c, k
	}), line)
	holdToPlain(t, 3, drawOr(func(k int) (*postcode, any) { return &postcode{k}, fmt.Sprint("code", k) }), line)
	holdToPlain(t, 3, drawOr(func(k int) (*time.Month, any) {
		month := time.Month(k + 1)
		return &month, month.String()
	}), line)
}

func wantFields[T any](t *testing.T, m *tabular.Model[T], want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(m.Fields())); !slices.Equal(got, want) {
		t.Errorf("the model reads %q, want %q", got, want)
	}
}

func TestAutoReadsAllThatIsEmbedded(t *testing.T) {
	type deal struct {
		Buyer
		*Seller
		Decimal
		Numeric
		Y float64
	}
	rng := testkit.Seeded(1)
	var rows []deal
	for range 100 {
		d := deal{Buyer: Buyer{rng.Float64()}, Seller: &Seller{rng.Float64()}, Decimal: Decimal{rng.IntN(100)}, Numeric: Numeric{rng.IntN(100), true}}
		d.Y = d.Buyer.Age - 2*d.Seller.Age + 0.03*float64(d.hundredths) + 0.04*float64(d.Digits) + 0.01*rng.NormFloat64()
		rows = append(rows, d)
	}
	m := reloaded[deal](testkit.Must(tabular.Fit(rows, "Y")))
	wantFields(t, m, "Buyer.Age", "Decimal", "Numeric", "Seller.Age")
	o := testkit.Must(m.Outcome(deal{Buyer: Buyer{0.8}, Seller: &Seller{0.3}, Decimal: Decimal{20}, Numeric: Numeric{70, true}}))
	if want := 0.8 - 0.6 + 0.6 + 2.8; math.Abs(o.Mean()-want) > 0.03 {
		t.Errorf("got %v, want %v", o.Mean(), want)
	}
	_, err := tabular.Fit(rows, "Y", tabular.Fixed("Age"))
	failsWith(t, err, blr.ErrOption, `"Buyer.Age"`, `"Seller.Age"`)
}

func TestEmbeddedTargetIsNoInput(t *testing.T) {
	type row struct {
		sql.NullFloat64
		X float64
	}
	var rows []row
	for _, c := range cells(40, func(i int) float64 { return float64(i) }) {
		rows = append(rows, row{sql.NullFloat64{Float64: c.Y, Valid: true}, c.V})
	}
	wantFields(t, testkit.Must(tabular.Fit(rows, "NullFloat64")), "X")
	wantFields(t, testkit.Must(tabular.Fit(rows, "Float64")), "X")
	wantFields(t, testkit.Must(tabular.Fit(rows, "X")), "NullFloat64")
	wantFields(t, testkit.Must(tabular.Fit(rows, "X", tabular.Fixed("Float64"), tabular.Auto())), "Float64")
	_, err := tabular.Fit(rows, "NullFloat64", tabular.Fixed("Float64"))
	failsWith(t, err, blr.ErrOption, "cannot predict itself")
}
