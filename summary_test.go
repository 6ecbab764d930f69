package blr_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/oracle"
	"github.com/blr/blr/internal/testkit"
)

func TestSummaryMatchesTheOracle(t *testing.T) {
	for _, shape := range [][2]int{{15, 4}, {6, 9}} {
		for name, o := range testkit.WithPriors(shape[0], shape[1], oracle.Options{Penalty: testkit.Ptr(1.5)}) {
			p := testkit.RandomProblem(50, shape[0], shape[1], o)
			want := testkit.Must(oracle.Solve(p))
			for _, form := range testkit.BothForms {
				s := testkit.Must(testkit.Must(blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(o, blr.Force(form))...)).Summary())
				testkit.CheckClose(t, name, []float64{s.R2, s.EffectiveParams, s.DoF, s.NoiseVar, s.Penalty, s.LogEvidence},
					[]float64{want.R2, want.EffectiveParams, want.DoF, want.NoiseVar, want.Penalty, want.LogEvidence}, 1e-14)
				if len(s.Names) != len(want.Mean) || s.Form != form || s.Warnings != nil {
					t.Errorf("%s: %+v", name, *s)
				}
			}
		}
	}
}

func TestSummaryWarns(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(51), 30, 2)
	var units mat.Dense
	units.Mul(x, mat.NewDiagDense(2, []float64{1, 1e5}))
	orthogonal := mat.NewDense(4, 1, []float64{1, 1, -1, -1})
	for want, post := range map[string]*blr.Posterior{
		"x1 is on":    testkit.Must(blr.Fit(&units, y)),
		"lower bound": testkit.Must(blr.Fit(x, mat.Col(nil, 0, x))),
		"upper bound": testkit.Must(blr.Fit(orthogonal, []float64{1, -1, 1, -1}, blr.MaxEvidence())),
		"ARD":         testkit.Must(blr.Fit(&units, y, blr.ARD())),
		"":            testkit.Must(blr.Fit(&units, y, blr.Standardize())),
	} {
		s := testkit.Must(post.Summary())
		if got := strings.Join(s.Warnings, "\n"); len(s.Warnings) != min(1, len(want)) || !strings.Contains(got, want) || !strings.Contains(s.String(), got) {
			t.Errorf("warnings %q, want only one with %q", s.Warnings, want)
		}
	}
}

func TestNamesCannotBreakTheTable(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(52), 30, 4)
	post := testkit.Must(blr.Fit(x, y, blr.Intercept()))
	plain := strings.Split(testkit.Must(post.Summary()).String(), "\n")
	s := testkit.Must(post.Summary("a\tb", "c\r\nd", "größe", "\x1b[2J\u2028\xff"))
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
