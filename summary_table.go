package blr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/blr/blr/internal/check"
)

// String returns a table of the parameters with their 95% credible intervals,
// and then the figures of the fit and its warnings.
func (s *Summary) String() string {
	if s == nil {
		return "<nil>"
	}
	table := [][]string{{"", "Mean", "Scale", "2.5%", "97.5%", "P(>0)", ""}}
	for i, param := range s.Params {
		name := ""
		if i < len(s.Names) {
			name = printable(s.Names[i])
		}
		table = append(table, append([]string{name}, describe(param)...))
	}
	var text strings.Builder
	writeAligned(&text, table)

	text.WriteString("---\n* the 95% credible interval excludes 0\n\n")
	if s.DoF > 0 {
		fmt.Fprintf(&text, "Noise scale: %.4g on %.10g degrees of freedom\n", math.Sqrt(s.NoiseVar), s.DoF)
	} else {
		fmt.Fprintf(&text, "Noise scale: %.4g, taken as known\n", math.Sqrt(s.NoiseVar))
	}
	fmt.Fprintf(&text, "Rows: %.10g,  effective parameters: %.2f of %d,  form: %v\n", s.N, s.EffectiveParams, len(s.Params), s.Form)
	fmt.Fprintf(&text, "Penalty: %.4g,  R-squared: %.4f,  log evidence: %.2f\n", s.Penalty, s.R2, s.LogEvidence)
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", printable(warning))
	}
	return text.String()
}

// describe gives the mean enough digits for the ends of its interval to differ.
func describe(d Dist) []string {
	digits := 4
	if ratio := math.Abs(d.Mean) / d.Scale; ratio > 10 && check.IsFinite(ratio) {
		digits = min(15, 3+int(math.Log10(ratio)))
	}
	number := func(v float64, digits int) string {
		if v == 0 {
			return "0"
		}
		return strings.TrimSuffix(fmt.Sprintf("%#.*g", digits, v), ".")
	}
	if d.Scale == 0 { // pruned, or fitted exactly
		return []string{number(d.Mean, digits), "0", "-", "-", "-", ""}
	}
	lo, hi := d.Interval(0.95)
	mark := ""
	if lo > 0 || hi < 0 {
		mark = "*"
	}
	return []string{number(d.Mean, digits), number(d.Scale, 4), number(lo, digits), number(hi, digits), fmt.Sprintf("%.3f", d.Survival(0)), mark}
}

// printable quotes a text that would otherwise break its line or its column.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// writeAligned sets the first column to the left and the others to the right.
func writeAligned(text *strings.Builder, table [][]string) {
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for j, cell := range row {
			widths[j] = max(widths[j], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range table {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for j, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[j+1], cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}
