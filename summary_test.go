package blr_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/oracle"
)

func TestSummaryMatchesTheOracle(t *testing.T) {
	for _, shape := range [][2]int{{15, 4}, {6, 9}} {
		for name, o := range withPriors(shape[0], shape[1], oracle.Options{Penalty: ptr(1.5)}) {
			p := randomProblem(50, shape[0], shape[1], o)
			want := must(oracle.Solve(p))
			for _, form := range bothForms {
				s := must(must(blr.Fit(denseOf(p.X), p.Y, optionsOf(o, blr.Force(form))...)).Summary())
				checkClose(t, name, []float64{s.R2, s.EffectiveParams, s.DoF, s.NoiseVar, s.Penalty, s.LogEvidence},
					[]float64{want.R2, want.EffectiveParams, want.DoF, want.NoiseVar, want.Penalty, want.LogEvidence}, 1e-14)
				if len(s.Names) != len(want.Mean) || s.Form != form || s.Warnings != nil {
					t.Errorf("%s: %+v", name, *s)
				}
			}
		}
	}
}

func TestSummaryWarns(t *testing.T) {
	x, y := randomData(seeded(51), 30, 2)
	var units mat.Dense
	units.Mul(x, mat.NewDiagDense(2, []float64{1, 1e5}))
	orthogonal := mat.NewDense(4, 1, []float64{1, 1, -1, -1})
	for want, post := range map[string]*blr.Posterior{
		"x1 is on":    must(blr.Fit(&units, y)),
		"lower bound": must(blr.Fit(x, mat.Col(nil, 0, x))),
		"upper bound": must(blr.Fit(orthogonal, []float64{1, -1, 1, -1}, blr.MaxEvidence())),
		"ARD":         must(blr.Fit(&units, y, blr.ARD())),
		"":            must(blr.Fit(&units, y, blr.Standardize())),
	} {
		s := must(post.Summary())
		if got := strings.Join(s.Warnings, "\n"); len(s.Warnings) != min(1, len(want)) || !strings.Contains(got, want) || !strings.Contains(s.String(), got) {
			t.Errorf("warnings %q, want only one with %q", s.Warnings, want)
		}
	}
}

func TestNamesCannotBreakTheTable(t *testing.T) {
	x, y := randomData(seeded(52), 30, 4)
	post := must(blr.Fit(x, y, blr.Intercept()))
	plain := strings.Split(must(post.Summary()).String(), "\n")
	s := must(post.Summary("a\tb", "c\r\nd", "größe", "\x1b[2J\u2028\xff"))
	lines := strings.Split(s.String(), "\n")
	if len(lines) != len(plain) || strings.ContainsAny(s.String(), "\t\r\x1b\u2028") || s.Names[1] != "a\tb" {
		t.Fatalf("got\n%v", s)
	}
	for _, line := range lines[1:6] {
		if len([]rune(strings.TrimSuffix(line, "  *"))) != len(lines[0]) {
			t.Errorf("line %q is out of line with\n%q", line, lines[0])
		}
	}
}
