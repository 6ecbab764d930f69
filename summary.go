package blr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Summary describes a fit. Its String method prints it as a table.
type Summary struct {
	// Names and Params have an entry for each of the P entries of φ.
	Names  []string
	Params []Dist
	Form   Form
	// N counts the rows of positive weight. DoF is 0 for a normal posterior.
	N, DoF float64
	// EffectiveParams is the trace of the hat matrix: P, less what the prior holds back.
	EffectiveParams   float64
	NoiseVar, Penalty float64
	// R2 is weighted, and about the mean only under [Intercept].
	R2, LogEvidence float64
	// Warnings are reasons to read the rest with care.
	Warnings []string
}

// Summary describes the fit. It takes a name for each of the D columns, or none.
func (p *Posterior) Summary(names ...string) (*Summary, error) {
	if !p.isFitted() {
		return nil, errNotFitted
	}
	features, params := p.Dims()
	if len(names) == 0 {
		names = make([]string, features)
		for j := range names {
			names[j] = "x" + strconv.Itoa(j)
		}
	}
	if err := checkLen("names", len(names), features); err != nil {
		return nil, err
	}
	s := &Summary{
		Names: append([]string{"(Intercept)"}[:params-features], names...), Params: p.Marginals(),
		Form: p.Form(), N: p.fit.N, DoF: p.DoF(), EffectiveParams: float64(params-features) + p.fit.form.effectiveParams(),
		NoiseVar: p.NoiseVar(), Penalty: p.Penalty(), LogEvidence: p.LogEvidence(), Warnings: p.warnings(names),
	}
	if p.fit.total > 0 {
		s.R2 = 1 - max(0, p.fit.Misfit-p.fit.pull)/p.fit.total
	}
	return s, nil
}

func (p *Posterior) warnings(names []string) (warnings []string) {
	if p.fit.Penalty > 0 && p.fit.Prior.Diagonal == nil {
		const veryDifferent = 100
		c, small := p.fit.form.columns(), -1
		for j := range names {
			if c.varies(j) && (small < 0 || c.squares[j] < c.squares[small]) {
				small = j
			}
		}
		if big := largest(c.squares); small >= 0 && c.squares[big] > veryDifferent*veryDifferent*c.squares[small] {
			warnings = append(warnings, fmt.Sprintf("%s is on %.3g times the scale of %s, yet they share one prior variance; consider Standardize",
				printable(names[big]), math.Sqrt(c.squares[big])/math.Sqrt(c.squares[small]), printable(names[small])))
		}
	}
	switch p.fit.bound {
	case -1:
		warnings = append(warnings, "λ is at the lower bound of its search: the intervals may be far too narrow; look for repeated rows or very different units, or give a NoisePrior")
	case +1:
		warnings = append(warnings, "λ is at the upper bound of its search: no effect was found, and the coefficients are held at the prior mean")
	}
	if p.fit.selected {
		warnings = append(warnings, "the intervals do not count the uncertainty of ARD's selection; a pruned coefficient is fixed, not known")
	}
	return warnings
}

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
	if ratio := math.Abs(d.Mean) / d.Scale; ratio > 10 && isFinite(ratio) {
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
