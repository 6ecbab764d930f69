package terms

import "github.com/blr/blr/internal/model/report"

// A Kind is a way in which a target can depend on some fields. It is spelled as the call that asks for it.
type Kind string

// The kinds of term. Their values are saved.
const (
	KindFixed      Kind = "Fixed"
	KindLinear     Kind = "Linear"
	KindFactor     Kind = "Factor"
	KindCorrelated Kind = "Correlated"
	KindSmooth     Kind = "Smooth"
	KindSurface    Kind = "Surface"
	KindSeasonal   Kind = "Seasonal"
	KindCalendar   Kind = "Calendar"
	KindTrend      Kind = "Trend"
	KindGaps       Kind = "AllowMissing"
)

// A Term is what a fitted model keeps of one of its terms, besides the blocks.
type Term struct {
	Name string // as a summary prints it
	Kind Kind
	Auto bool // Auto chose it
}

// String returns the name, safe to print.
func (t Term) String() string { return report.Printable(t.Name) }

// IsRandom reports whether the term gives each level a few effects, whose standard deviation is what lme4 prints.
func (t Term) IsRandom() bool {
	return t.Kind == KindFactor || t.Kind == KindCorrelated
}

// Extrapolates reports whether the term is meant to go beyond its training range.
func (t Term) Extrapolates() bool {
	return t.Kind == KindTrend || t.Kind == KindSeasonal || t.Kind == KindCalendar
}
