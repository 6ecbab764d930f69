package blr_test

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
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

// checkWarning wants one warning that holds the text, or none for "", from the
// fit in either form and from its saved copy.
func checkWarning(t *testing.T, want string, x mat.Matrix, y []float64, opts ...blr.Option) {
	t.Helper()
	for _, form := range testkit.BothForms {
		post := testkit.Must(blr.Fit(x, y, append(opts, blr.Force(form))...))
		var loaded blr.Posterior
		if err := loaded.UnmarshalBinary(testkit.Must(post.MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		got, again := testkit.Must(post.Summary()).Warnings, testkit.Must(loaded.Summary()).Warnings
		if len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) || !slices.Equal(got, again) {
			t.Errorf("%v: warnings %q, and once loaded %q; want only one with %q", form, got, again, want)
		}
	}
}

func TestSummarySaysWhenStandardizeIsWrong(t *testing.T) {
	x, y := mat.NewDense(6, 1, []float64{1, 2, 3, 4, 5, 6}), []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}
	bumps := testkit.Must(blr.Design(x, blr.RBF(mat.NewDense(7, 1, []float64{0, 2, 4, 6, 8, 10, 12}), 1)))
	checkWarning(t, "wrong for a basis", bumps, y, blr.Intercept())
	checkWarning(t, "scaled x6 up", bumps, y, blr.Intercept(), blr.Standardize())

	x, y = testkit.RandomData(testkit.Seeded(53), 30, 2)
	for _, units := range [][]float64{{1e-9, 1e-10}, {1e-4, 1e9}} {
		var scaled mat.Dense
		scaled.Mul(x, mat.NewDiagDense(2, units))
		checkWarning(t, "", &scaled, y, blr.Intercept(), blr.Standardize())
	}
}

func TestSummaryNamesAPriorVarianceThatSwamps(t *testing.T) {
	x := testkit.NormalMatrix(testkit.Seeded(54), 40, 5)
	y := testkit.Observe(testkit.Seeded(55), x, []float64{5, 5, 0.3, 0.3, 0.3}, 1)
	diagonal := func(values ...float64) mat.Symmetric { return mat.NewDiagDense(5, values) }
	checkWarning(t, "of x1 swamps", x, y, blr.PriorShape(diagonal(1, 1e12, 1, 1, 1)), blr.Penalty(1e11))
	checkWarning(t, "of x0, x1 swamps", x, y, blr.PriorShape(diagonal(1e13, 1e12, 1, 1, 1)))
	checkWarning(t, "", x, y, blr.PriorCov(diagonal(1e12, 1, 1, 1, 1)))
	checkWarning(t, "", x, y, blr.PriorShape(diagonal(1, 1, 1, 1, 1e-12)))
	checkWarning(t, "", x, y, blr.PriorShape(diagonal(1, 1e-2, 1e-4, 1e-6, 1e-8)))
}

func TestSummaryNamesConstantColumns(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(56), 30, 9)
	x.SetCol(1, slices.Repeat([]float64{0.1}, 30))
	checkWarning(t, "constant in training: x1;", x, y, blr.Intercept(), blr.Standardize())
	checkWarning(t, "ARD", x, y, blr.Intercept(), blr.ARD())
	checkWarning(t, "", x, y) // it stands in for the intercept
	for j := range 7 {
		x.SetCol(j, make([]float64, 30))
	}
	checkWarning(t, "x0, x1, x2, x3, x4 and 2 more;", x, y)
}

func TestSummaryWarnsOfNoiseThatCollapsed(t *testing.T) {
	// Repeats that bring N up to D cannot be told from data that has no noise.
	once, target := testkit.RandomData(testkit.Seeded(1), 20, 30)
	var twice mat.Dense
	twice.Stack(once, once)
	y := slices.Repeat(target, 2)
	checkWarning(t, "merge repeated rows", &twice, y)
	checkWarning(t, "", &twice, y, blr.NoisePrior(1, 1))
	checkWarning(t, "", once, target, blr.Weights(slices.Repeat([]float64{2}, 20)))
	x := testkit.NormalMatrix(testkit.Seeded(57), 30, 3)
	checkWarning(t, "", x, testkit.Observe(testkit.Seeded(58), x, []float64{1, 2, 3}, 1e-6))
}

func TestSummarySaysThatR2IsUncentred(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(59), 30, 2)
	for want, opts := range map[bool][]blr.Option{true: nil, false: {blr.Intercept()}} {
		s := testkit.Must(testkit.Must(blr.Fit(x, y, opts...)).Summary())
		if s.Uncentred != want || strings.Contains(s.String(), "uncentred") != want {
			t.Errorf("got\n%v", s)
		}
	}
}

func TestSummaryWarnsOfWideBumpsBeyondTheRows(t *testing.T) {
	x, y := mat.NewVecDense(6, []float64{1, 2, 3, 4, 5, 6}), []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}
	for _, width := range []float64{1.25, 1.5} {
		design := testkit.Must(blr.Design(x, blr.RBF(mat.NewVecDense(7, []float64{0, 2, 4, 6, 8, 10, 12}), width)))
		summary := testkit.Must(testkit.Must(blr.Fit(design, y, blr.Intercept(), blr.Standardize())).Summary())
		if !strings.Contains(summary.String(), "has scaled x6 up") {
			t.Errorf("width %v: warnings %q", width, summary.Warnings)
		}
	}
}

// levels returns a balanced design of 4 rows a level: a trend within each level,
// a dummy for each, and one for a level that is never seen.
func levels(count int, spread float64) (x *mat.Dense, y []float64, opts []blr.Option) {
	x, rng := mat.NewDense(4*count, count+2, nil), testkit.Seeded(53)
	for level := range count {
		effect, noise := spread*rng.NormFloat64(), rng.NormFloat64()
		for i, sign := range []float64{1, -1, -1, 1} {
			x.Set(4*level+i, 0, float64(i))
			x.Set(4*level+i, 1+level, 1)
			y = append(y, float64(i)+effect+sign*noise)
		}
	}
	return x, y, []blr.Option{blr.Intercept(), blr.Flat(0), blr.Groups(slices.Repeat([]int{7}, count+2))}
}

func TestSummaryOfGroups(t *testing.T) {
	x, y, opts := levels(40, 3)
	for _, form := range testkit.BothForms {
		post, loaded := testkit.Must(blr.Fit(x, y, append(opts, blr.Force(form))...)), new(blr.Posterior)
		if err := loaded.UnmarshalBinary(testkit.Must(post.MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		for _, p := range []*blr.Posterior{post, loaded} {
			// Balanced levels each keep this share of their mean, and the intercept takes one.
			s, variance := testkit.Must(p.Summary()), p.PriorVars()[1]
			g, share := s.Groups[0], variance/(variance+p.NoiseVar()/4)
			testkit.CheckClose(t, "group", []float64{g.EffectiveParams, g.PriorStdDev * g.PriorStdDev}, []float64{39 * share, variance}, 1e-10)
			text := s.String()
			if g.Label != 7 || len(g.Columns) != 41 || s.Warnings != nil || !strings.Contains(text, "x0 (flat)") || strings.Count(text, "\n") > 15 {
				t.Errorf("got\n%v", s)
			}
		}
	}
}

func TestGroupsShareTheEffectiveParamsOfADenseShape(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(54), 12, 5)
	shape := mat.NewSymDense(5, []float64{1, 0, 0, 0, 0, 0, 2, 1, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0, 3, -1, 0, 0, 0, -1, 1})
	for _, form := range testkit.BothForms {
		post := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Flat(0), blr.Groups([]int{0, 0, 0, 1, 1}), blr.PriorShape(shape), blr.Force(form)))
		s := testkit.Must(post.Summary())
		testkit.CheckClose(t, "total", []float64{2 + s.Groups[0].EffectiveParams + s.Groups[1].EffectiveParams}, []float64{s.EffectiveParams}, 1e-10)
	}
}

func TestSummaryWarnsOfGroups(t *testing.T) {
	for want, c := range map[string]struct {
		spread float64
		opts   []blr.Option
	}{"at its bound, next to 0, in group 7": {0, []blr.Option{blr.MaxEvidence()}}, "or fewer in group 7": {3, nil}} {
		x, y, opts := levels(6, c.spread)
		s := testkit.Must(testkit.Must(blr.Fit(x, y, append(opts, c.opts...)...)).Summary())
		if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], want) {
			t.Errorf("warnings %q, want only one with %q", s.Warnings, want)
		}
	}
}

func TestFlatColumnsShareNoVariance(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(51), 30, 4)
	var units mat.Dense
	units.Mul(x, mat.NewDiagDense(4, []float64{1e7, 1, 1, 1}))
	for _, opts := range [][]blr.Option{{blr.Flat(0)}, {blr.Flat(0), blr.Standardize()}} {
		if s := testkit.Must(testkit.Must(blr.Fit(&units, y, opts...)).Summary()); s.Warnings != nil {
			t.Errorf("warnings %q, want none", s.Warnings)
		}
	}
}
