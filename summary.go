package blr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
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
	// Uncentred says that R2 is about 0, where a large mean of y alone brings it near 1.
	Uncentred bool
	// Warnings are reasons to read the rest with care.
	Warnings []string
	// Flat lists the columns that were named in [Flat].
	Flat []int
	// Groups has an entry for each group given to [Groups], by rising label.
	Groups []GroupSummary
}

// A GroupSummary describes the columns that share a learned prior variance.
type GroupSummary struct {
	Label int
	// Columns are its columns of x, without any flat ones. Their count is its size.
	Columns []int
	// PriorStdDev is that of a coefficient whose entry of S is 1. Under
	// [Standardize] it is per standard deviation of the column.
	PriorStdDev float64
	// EffectiveParams is the group's share of those of the [Summary].
	EffectiveParams float64
}

// Summary describes the fit. It takes a name for each of the D columns, or none.
func (p *Posterior) Summary(names ...string) (*Summary, error) {
	state := p.state()
	if state == nil {
		return nil, check.ErrNotFitted
	}
	features, params := p.Dims()
	if len(names) == 0 {
		names = make([]string, features)
		for j := range names {
			names[j] = "x" + strconv.Itoa(j)
		}
	}
	if err := check.Len("names", len(names), features); err != nil {
		return nil, err
	}
	groups, err := report.Groups(state.Team(), state.Reader)
	if err != nil {
		return nil, err
	}
	s := &Summary{
		Params:          p.Marginals(),
		Form:            p.Form(),
		N:               state.N,
		DoF:             p.DoF(),
		EffectiveParams: float64(params-features) + state.Form.EffectiveParams(),
		NoiseVar:        p.NoiseVar(),
		Penalty:         p.Penalty(),
		LogEvidence:     p.LogEvidence(),
		R2:              state.RSquared(),
		Uncentred:       !state.Centered,
		Warnings:        report.Warnings(state.Solution, names),
		Flat:            slices.Clone(state.Prior.Flat),
	}
	for _, g := range groups {
		s.Groups = append(s.Groups, GroupSummary(g))
	}
	if state.Centered {
		s.Names = []string{"(Intercept)"}
	}
	s.Names = append(s.Names, names...)
	return s, nil
}

// String returns a table of the parameters with their 95% credible intervals,
// one of the groups, and then the figures of the fit and its warnings. Beyond 30
// grouped columns, those of the largest groups are left out of the first table.
func (s *Summary) String() string {
	if s == nil {
		return "<nil>"
	}
	var groups []report.Group
	for _, g := range s.Groups {
		groups = append(groups, report.Group(g))
	}
	table, unlisted, first := [][]string{report.Header()}, report.Unlisted(groups), 1
	if s.Uncentred {
		first = 0
	}
	for i, param := range s.Params {
		if unlisted[i-first] {
			continue
		}
		name := ""
		if i < len(s.Names) {
			name = s.Names[i]
		}
		if _, flat := slices.BinarySearch(s.Flat, i-first); flat {
			name = report.Printable(name) + " (flat)"
		}
		table = append(table, report.Row(name, param.Mean, param.Scale, param))
	}
	var text strings.Builder
	report.WriteAligned(&text, table)
	if len(unlisted) > 0 {
		fmt.Fprintf(&text, "and %d grouped columns, which are in Params\n", len(unlisted))
	}
	text.WriteString(report.Legend)
	if groups != nil {
		report.WriteAligned(&text, report.GroupTable(groups))
		text.WriteString("\n")
	}
	if s.DoF > 0 {
		fmt.Fprintf(&text, "Noise scale: %.4g on %.10g degrees of freedom\n", math.Sqrt(s.NoiseVar), s.DoF)
	} else {
		fmt.Fprintf(&text, "Noise scale: %.4g, taken as known\n", math.Sqrt(s.NoiseVar))
	}
	fmt.Fprintf(&text, "Rows: %.10g,  effective parameters: %.2f of %d,  form: %v\n", s.N, s.EffectiveParams, len(s.Params), s.Form)
	r2Note := ""
	if s.Uncentred {
		r2Note = " (uncentred)"
	}
	fmt.Fprintf(&text, "Penalty: %.4g,  R-squared: %.4f%s,  log evidence: %.2f\n", s.Penalty, s.R2, r2Note, s.LogEvidence)
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", report.Escaped(warning))
	}
	return text.String()
}
