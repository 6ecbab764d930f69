// Package report makes the tables, groups and warnings of summaries.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/blr/blr/internal/check"
)

// A Belief is a distribution for one parameter.
type Belief interface {
	Interval(level float64) (lo, hi float64)
	Survival(x float64) float64
}

// Legend explains the last column of a table of parameters, and ends it.
const Legend = "---\n* the 95% credible interval excludes 0\n\n"

// Header returns the first row of a table of parameters.
func Header() []string { return []string{"", "Mean", "Scale", "2.5%", "97.5%", "P(>0)", ""} }

// Row returns the cells under [Header] for a parameter whose belief has that mean
// and scale. The mean gets enough digits for the ends of its interval to differ.
func Row(name string, mean, scale float64, belief Belief) []string {
	const leastDigits, mostDigits = 4, 15
	digits := leastDigits
	if ratio := math.Abs(mean) / scale; ratio > 10 && check.IsFinite(ratio) {
		digits = min(mostDigits, leastDigits-1+int(math.Log10(ratio)))
	}
	row := []string{Printable(name), Number(mean, digits)}
	if scale == 0 { // pruned, or fitted exactly
		return append(row, "0", "-", "-", "-", "")
	}
	lo, hi := belief.Interval(0.95)
	mark := ""
	if lo > 0 || hi < 0 {
		mark = "*"
	}
	return append(row, Number(scale, leastDigits), Number(lo, digits), Number(hi, digits), fmt.Sprintf("%.3f", belief.Survival(0)), mark)
}

// Number returns v to that many significant digits, trailing zeros included.
func Number(v float64, digits int) string {
	if v == 0 {
		return "0"
	}
	return strings.TrimSuffix(fmt.Sprintf("%#.*g", digits, v), ".")
}

// Printable returns a name as it is shown: escaped, and abridged if it is long.
func Printable(name string) string { return Escaped(check.Abridge(name)) }

// Escaped quotes a text that would otherwise break its line or its column.
func Escaped(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// WriteAligned sets the first column to the left and the others to the right.
func WriteAligned(text *strings.Builder, table [][]string) {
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
