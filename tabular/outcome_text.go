package tabular

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
)

// String returns one line: the mean, the 95% interval, and any unfamiliar field.
func (o Outcome) String() string {
	if o.outcome.Law == nil {
		return "no outcome"
	}
	lo, hi := o.Interval(0.95)
	digits := digitsFor(o.Mean(), hi-lo)
	text := fmt.Sprintf("%.*g (95%%: %.*g to %.*g)", digits, o.Mean(), digits, lo, digits, hi)
	if field := o.Unfamiliar(); field != "" {
		text += ", unfamiliar " + report.Printable(field)
	}
	return text
}

// digitsFor returns how many digits show a mean in full, and tell apart the ends of an interval around it.
func digitsFor(mean, width float64) int {
	const least, most = 4, 15
	needed := math.Log10(max(math.Abs(mean), width))
	if width > 0 {
		needed = max(needed, math.Log10(math.Abs(mean)/width)+2)
	}
	if !(needed < most) {
		return least
	}
	return int(max(least, needed+1))
}

// reported are the quantiles of a report.
var reported = [...]struct {
	key   string
	level float64
}{{"p05", 0.05}, {"p25", 0.25}, {"p50", 0.5}, {"p75", 0.75}, {"p95", 0.95}}

// MarshalJSON implements [json.Marshaler] with a report, which does not load: an object with
// the keys mean, p05, p25, p50, p75, p95 and unfamiliar. An infinite value is null, and so is the zero Outcome.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o.outcome.Law == nil {
		return []byte("null"), nil
	}
	finite := func(v float64) any {
		if !check.IsFinite(v) {
			return nil
		}
		return v
	}
	object := map[string]any{"mean": finite(o.Mean()), "unfamiliar": o.Unfamiliar()}
	for _, q := range reported {
		object[q.key] = finite(o.Quantile(q.level))
	}
	return json.Marshal(object)
}

// LogValue implements [slog.LogValuer], with the keys of [Outcome.MarshalJSON] as a group.
func (o Outcome) LogValue() slog.Value {
	if o.outcome.Law == nil {
		return slog.StringValue(o.String())
	}
	// A JSON handler would print an error in place of an infinite number.
	number := func(key string, v float64) slog.Attr {
		if !check.IsFinite(v) {
			return slog.String(key, fmt.Sprint(v))
		}
		return slog.Float64(key, v)
	}
	attrs := []slog.Attr{number("mean", o.Mean())}
	for _, q := range reported {
		attrs = append(attrs, number(q.key, o.Quantile(q.level)))
	}
	return slog.GroupValue(append(attrs, slog.String("unfamiliar", o.Unfamiliar()))...)
}
