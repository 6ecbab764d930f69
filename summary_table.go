package blr

import (
	"fmt"
	"math"
	"strings"

	"github.com/blr/blr/internal/report"
)

// String returns a table of the parameters with their 95% credible intervals,
// and then the figures of the fit and its warnings.
func (s *Summary) String() string {
	if s == nil {
		return "<nil>"
	}
	table := [][]string{report.Header()}
	for i, param := range s.Params {
		name := ""
		if i < len(s.Names) {
			name = s.Names[i]
		}
		table = append(table, report.Row(name, param.Mean, param.Scale, param))
	}
	var text strings.Builder
	report.WriteAligned(&text, table)
	text.WriteString(report.Legend)
	if s.DoF > 0 {
		fmt.Fprintf(&text, "Noise scale: %.4g on %.10g degrees of freedom\n", math.Sqrt(s.NoiseVar), s.DoF)
	} else {
		fmt.Fprintf(&text, "Noise scale: %.4g, taken as known\n", math.Sqrt(s.NoiseVar))
	}
	fmt.Fprintf(&text, "Rows: %.10g,  effective parameters: %.2f of %d,  form: %v\n", s.N, s.EffectiveParams, len(s.Params), s.Form)
	fmt.Fprintf(&text, "Penalty: %.4g,  R-squared: %.4f,  log evidence: %.2f\n", s.Penalty, s.R2, s.LogEvidence)
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", report.Printable(warning))
	}
	return text.String()
}

func printable(text string) string { return report.Printable(text) }
