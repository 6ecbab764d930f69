package tabular

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
)

// String returns a table of the first 50 fixed effects with their 95% credible
// intervals, one of the other terms, the same for [NoiseBy], and then the figures
// of the fit and its warnings.
func (s *Summary) String() string {
	if s == nil {
		return "<nil>"
	}
	var text strings.Builder
	scale, ratio := "", ""
	switch {
	case s.Link == "logit":
		scale, ratio = ", with effects on its log odds", "Odds ratio"
	case s.Dispersion > 0:
		scale, ratio = ", with effects on the log of its rate", "Rate ratio"
	case s.Link == "log":
		scale, ratio = ", with effects and noise on its log", "Ratio"
	}
	fmt.Fprintf(&text, "Target: %s%s\n\n", report.Printable(s.Target), scale)
	writeFixed(&text, s.Fixed, "Fixed", ratio)
	text.WriteString(report.Legend)
	writeTerms(&text, s.Terms)
	s.writeCovariances(&text, false)
	s.writeImportance(&text)
	variesBy := len(s.NoiseFixed)+len(s.NoiseTerms) > 0
	if variesBy {
		text.WriteString("Log of the noise variance:\n\n")
		if len(s.NoiseFixed) > 0 {
			writeFixed(&text, s.NoiseFixed, "NoiseFixed", "")
			text.WriteString("\n")
		}
		writeTerms(&text, s.NoiseTerms)
		s.writeCovariances(&text, true)
	}
	switch {
	case s.Link == "logit" && s.Dispersion > 0:
		fmt.Fprintf(&text, "The log odds vary from row to row, with a standard deviation of %.4g\n", math.Sqrt(s.Dispersion))
	case s.Link == "logit":
	case s.Dispersion > 0:
		fmt.Fprintf(&text, "Dispersion: %.4g, for a variance of μ + %.4[1]gμ²\n", s.Dispersion)
	case s.DoF > 0:
		fmt.Fprintf(&text, "Noise scale: %.4g on %.1f degrees of freedom\n", s.NoiseScale, s.DoF)
	default:
		fmt.Fprintf(&text, "Noise scale: %.4g, taken as known\n", s.NoiseScale)
	}
	if variesBy {
		fmt.Fprintf(&text, "Noise scale over the rows: %.4g to %.4g\n", s.NoiseLow, s.NoiseHigh)
	}
	if s.Nu > 0 {
		fmt.Fprintf(&text, "Noise tails: Student-t with ν = %.1f,  rows discounted: %d\n", s.Nu, s.Discounted)
	}
	fmt.Fprintf(&text, "Rows: %.10g,  R-squared: %.4f,  log evidence: %.2f\n", s.N, s.R2, s.LogEvidence)
	for _, line := range s.Inferred {
		fmt.Fprintf(&text, "Inferred: %s\n", report.Escaped(line))
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", report.Escaped(warning))
	}
	return text.String()
}

// writeFixed adds the exponential of each slope under the heading ratio, unless that is "".
func writeFixed(text *strings.Builder, list []Coefficient, field, ratio string) {
	const most = 50
	table := [][]string{report.Header()}
	for _, c := range list[:min(len(list), most)] {
		table = append(table, report.Row(c.Name, c.Dist.Mean, c.Dist.Scale, c.Dist))
	}
	for k := 0; k < len(table) && ratio != ""; k++ {
		cells := []string{ratio, "2.5%", "97.5%"}
		if k > 0 {
			d := list[k-1].Dist
			lo, hi := d.Interval(0.95)
			if cells = make([]string, 3); k > 1 {
				cells = []string{report.Number(math.Exp(d.Mean), 4), report.Number(math.Exp(lo), 4), report.Number(math.Exp(hi), 4)}
			}
		}
		table[k] = append(table[k], cells...)
	}
	report.WriteAligned(text, table)
	if len(list) > most {
		fmt.Fprintf(text, "and %d more, which are in %s\n", len(list)-most, field)
	}
}

func writeTerms(text *strings.Builder, list []TermSummary) {
	if len(list) == 0 {
		return
	}
	table := [][]string{{"Term", "Size", "Effective parameters", "SD"}}
	for _, t := range list {
		table = append(table, []string{report.Printable(t.Name), strconv.Itoa(t.Size), fmt.Sprintf("%.2f", t.EffectiveParams), report.Number(t.StdDev, 4)})
	}
	report.WriteAligned(text, table)
	text.WriteString("\n")
}

// writeImportance adds a line of the first few fields, if there are several and not all are fixed.
func (s *Summary) writeImportance(text *strings.Builder) {
	const most = 8
	if len(s.Importance) < 2 || len(s.Terms) == 0 {
		return
	}
	var entries []string
	for _, i := range s.Importance {
		entries = append(entries, report.Printable(i.Field)+" "+report.Number(i.StdDev, 3))
	}
	fmt.Fprintf(text, "Importance: %s\n", strings.Join(fields.Abridged(entries, most), ", "))
}

func (s *Summary) writeCovariances(text *strings.Builder, ofNoise bool) {
	for _, c := range s.Covariances {
		if strings.HasPrefix(c.Term, noisePrefix) != ofNoise {
			continue
		}
		table := [][]string{{report.Printable(c.Term), "SD"}}
		for j, name := range c.Effects {
			row := []string{report.Printable(name), report.Number(c.StdDevs[j], 4)}
			for _, correlation := range c.Correlations[j][:j] {
				row = append(row, fmt.Sprintf("%.3f", correlation))
			}
			if table = append(table, row); j > 0 {
				table[0] = append(table[0], "Corr. with "+report.Printable(c.Effects[j-1]))
			}
		}
		report.WriteAligned(text, table)
		text.WriteString("\n")
	}
}
