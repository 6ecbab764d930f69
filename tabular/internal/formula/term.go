package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Term is one way in which the target depends on some fields, as it was asked for.
type Term struct {
	Kind   terms.Kind
	Fields []string
	Period float64
	Size   *int // or nil for the default
	By     []string
	Damped bool
	Auto   bool // Auto chose it
	// Why says in plain words why Auto added or changed the term, if the residuals asked for that.
	Why string
	// States is the most states of a trend, or 0 for one at every time.
	States int
	// Amounts are the fields of a Fixed term that are numbers, though they print as labels do.
	Amounts []string
}

// Name returns the term as it was written, but for its size.
func (t Term) Name() string {
	arguments, by := t.Fields, t.By
	switch t.Kind {
	case terms.KindCorrelated: // Its first argument is held as a By.
		arguments = slices.Concat(by[:1], arguments)
		by = by[1:]
	case terms.KindSeasonal:
		arguments = append(slices.Clip(arguments), fmt.Sprint(t.Period))
	}
	name := fmt.Sprintf("%s(%s)", t.Kind, strings.Join(arguments, ", "))
	if t.Damped {
		name += ".Damped()"
	}
	for _, field := range by {
		name += ".By(" + field + ")"
	}
	return name
}

// String returns the name, safe to print.
func (t Term) String() string { return report.Printable(t.Name()) }

// Fitted returns what a fitted model keeps of the term.
func (t Term) Fitted() terms.Term { return terms.Term{Name: t.Name(), Kind: t.Kind, Auto: t.Auto} }

// Reads returns all the fields that the term reads.
func (t Term) Reads() []string { return slices.Concat(t.Fields, t.By) }

// Is reports whether the term is of one of some kinds.
func (t Term) Is(kinds ...terms.Kind) bool { return slices.Contains(kinds, t.Kind) }

// IsStraight reports whether the term is a line in each of its numbers.
func (t Term) IsStraight() bool { return t.Is(terms.KindFixed, terms.KindLinear, terms.KindCorrelated) }

// SetsFarAside reports whether the term may take far values for missing.
func (t Term) SetsFarAside() bool { return t.IsStraight() || t.Is(terms.KindSmooth, terms.KindSurface) }

// sizes has an entry for each kind that takes a Size.
var sizes = map[terms.Kind]struct{ byDefault, least int }{
	terms.KindSmooth:   {20, 3},
	terms.KindTrend:    {20, 3},
	terms.KindSurface:  {300, 2},
	terms.KindSeasonal: {10, 1},
	terms.KindCalendar: {24, 1},
}

// SizeOrDefault returns the knots, centres or harmonics of the term, or 0 if it has none.
func (t Term) SizeOrDefault() int {
	if t.Size != nil {
		return *t.Size
	}
	return sizes[t.Kind].byDefault
}

// LikelyColumns returns about how many dense columns the term has for one level.
func (t Term) LikelyColumns() int {
	switch t.Kind {
	case terms.KindSeasonal:
		return 2 * t.SizeOrDefault()
	case terms.KindCalendar:
		return 8 * t.SizeOrDefault()
	}
	return t.SizeOrDefault() + len(t.Fields)
}

// Role returns how the term reads one of its fields.
func (t Term) Role(schema fields.Schema, name string) fields.Role {
	field, _ := schema.Find(name) // Reading it will say if it is unknown.
	switch {
	case slices.Contains(t.Amounts, name):
		return fields.AsNumber
	case t.Is(terms.KindFactor), t.Is(terms.KindFixed) && field.Kind == fields.Label, slices.Contains(t.By, name):
		return fields.AsLabel
	case t.Is(terms.KindFixed, terms.KindLinear, terms.KindCorrelated) && field.Kind == fields.Vector:
		return fields.AsVector
	case t.Is(terms.KindSeasonal, terms.KindCalendar) && field.Kind == fields.Time:
		return fields.AsWallClock
	}
	return fields.AsNumber
}

// fault says what is wrong with the term, or returns "".
func (t Term) fault() string {
	limits, isSized := sizes[t.Kind]
	distinct := slices.Compact(slices.Sorted(slices.Values(t.Reads())))
	switch {
	case len(t.Fields) == 0:
		return "names no field"
	case len(distinct) < len(t.Reads()):
		return "names a field twice"
	case len(t.By) > 1 && t.Is(terms.KindCorrelated):
		return "takes no By; join the two fields in one"
	case len(t.By) > 1:
		return "has By twice; join the two fields in one"
	case t.Damped && !t.Is(terms.KindTrend):
		return "is no Trend, and so cannot be Damped"
	case t.Size != nil && !isSized:
		return "takes no Size"
	case t.SizeOrDefault() < limits.least:
		return fmt.Sprintf("has Size %d, want at least %d", *t.Size, limits.least)
	case t.Is(terms.KindSeasonal) && !(t.Period > 0 && check.IsFinite(t.Period)):
		return "needs a finite period above 0"
	}
	return ""
}
