package tabular_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// The figures are lme4's.
func TestCorrelatedEqualsLme4(t *testing.T) {
	rows := shared(t, "sleepstudy.csv")
	model := testkit.Must(tabular.Fit(rows, "Reaction", tabular.Fixed("Days"), tabular.Correlated("Subject", "Days"), reml))
	c := testkit.Must(model.Summary()).Covariances[0]
	testkit.CheckNear(t, "intercepts", c.StdDevs[0]*c.StdDevs[0], 612.09, 1e-5)
	testkit.CheckNear(t, "slopes", c.StdDevs[1]*c.StdDevs[1], 35.072, 2e-5)
	testkit.CheckNear(t, "covariance", c.StdDevs[0]*c.StdDevs[1]*c.Correlations[0][1], 9.604, 1e-4)
	testkit.CheckNear(t, "noise", model.Posterior().NoiseVar(), 654.94, 1e-5)
	testkit.CheckNear(t, "first row", testkit.Must(model.Outcome(rows[0])).Mean(), 253.6637, 3e-7)
}

type slopedRow struct {
	G                    string
	A, B, Y, Count, Flag float64
}

// slopedRows gives each level the effects root·z, for standard normal z.
func slopedRows(seed uint64, levels, each int, root [3][3]float64) (rows []slopedRow) {
	rng := rand.New(rand.NewPCG(seed, 23))
	for level := range levels {
		var u [3]float64
		for j := range u {
			z := rng.NormFloat64()
			for i := range u {
				u[i] += root[i][j] * z
			}
		}
		for range each + level%3 {
			r := slopedRow{G: fmt.Sprint("g", level), A: 1 + rng.NormFloat64()}
			r.B = 0.5*r.A + rng.NormFloat64()
			r.Y = u[0] + (0.3+u[1])*r.A + u[2]*r.B + rng.NormFloat64()
			r.Count, r.Flag = math.Floor(math.Exp(1+r.Y/3)), max(0, math.Copysign(1, r.Y))
			rows = append(rows, r)
		}
	}
	return rows
}

var (
	fullRoot   = [3][3]float64{{1}, {-0.5, 0.6}, {0.3, 0.2, 0.5}}
	slopeParts = []tabular.Part{tabular.Fixed("A", "B"), tabular.Correlated("G", "A", "B")}
)

// restrictedLikelihood is that of the rows' dense covariance, but for a constant.
func restrictedLikelihood(rows []slopedRow, covariance mat.Matrix, noise float64) float64 {
	x, y, v := mat.NewDense(len(rows), 3, nil), mat.NewVecDense(len(rows), nil), mat.NewSymDense(len(rows), nil)
	for i, r := range rows {
		x.SetRow(i, []float64{1, r.A, r.B})
		y.SetVec(i, r.Y)
		for j := i; j >= 0 && rows[j].G == r.G; j-- {
			v.SetSym(i, j, mat.Inner(x.RowView(i), covariance, x.RowView(j)))
		}
		v.SetSym(i, i, v.At(i, i)+noise)
	}
	var chol mat.Cholesky
	var vx, xvx mat.Dense
	var vy, xvy, slopes mat.VecDense
	chol.Factorize(v)
	if err := errors.Join(chol.SolveTo(&vx, x), chol.SolveVecTo(&vy, y)); err != nil {
		return math.NaN()
	}
	xvx.Mul(x.T(), &vx)
	xvy.MulVec(x.T(), &vy)
	if slopes.SolveVec(&xvx, &xvy) != nil {
		return math.NaN()
	}
	return -(chol.LogDet() + math.Log(mat.Det(&xvx)) + mat.Dot(y, &vy) - mat.Dot(&xvy, &slopes)) / 2
}

func TestCorrelatedMaximisesTheDenseLikelihood(t *testing.T) {
	slow(t)
	rng := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(12) {
		rows := slopedRows(seed, 10, 4, [][3][3]float64{fullRoot, {{1}, {-0.5}, {0.3}}, {}}[seed%3])
		model := testkit.Must(tabular.Fit(rows, "Y", append(slopeParts, reml)...))
		c, noise := testkit.Must(model.Summary()).Covariances[0], model.Posterior().NoiseVar()
		found := mat.NewDense(3, 3, nil)
		found.Apply(func(i, j int, _ float64) float64 { return c.StdDevs[i] * c.StdDevs[j] * c.Correlations[i][j] }, found)
		peak := restrictedLikelihood(rows, found, noise)
		for trial := range 20 { // half of them mix the effects, and half add a variance
			var near mat.Dense
			move := mat.NewDense(3, 3, nil)
			move.Apply(func(int, int, float64) float64 { return 0.01 * rng.NormFloat64() }, move)
			if trial%2 == 0 {
				move.Add(move, mat.NewDiagDense(3, []float64{1, 1, 1}))
				near.Product(move, found, move.T())
			} else {
				near.RankOne(found, 1, move.ColView(0), move.ColView(0))
			}
			if other := restrictedLikelihood(rows, &near, noise); !(other < peak+1e-6) {
				t.Errorf("seed %d: a nearby covariance gains %g", seed, other-peak)
			}
		}
	}
}

func TestCorrelatedIgnoresOriginsAndUnits(t *testing.T) {
	slow(t)
	rows := slopedRows(1, 15, 8, fullRoot)
	var moved []slopedRow
	for _, r := range rows {
		r.A, r.B = 2000-1e3*r.A, 1e-4*(r.B+7)
		moved = append(moved, r)
	}
	for name, c := range map[string]struct {
		target string
		part   tabular.Part
	}{
		"plain": {"Y", tabular.With()}, "REML": {"Y", reml}, "Robust": {"Y", tabular.Robust()}, "NoiseBy": {"Y", tabular.NoiseBy(tabular.Linear("A"))},
		"AllowMissing": {"Y", tabular.AllowMissing()}, "Counts": {"Count", tabular.Counts()}, "Binary": {"Flag", tabular.Binary()},
	} {
		a, b := testkit.Must(tabular.Fit(rows, c.target, append(slopeParts, c.part)...)), new(tabular.Model[slopedRow])
		if err := json.Unmarshal(testkit.Must(json.Marshal(testkit.Must(tabular.Fit(moved, c.target, append(slopeParts, c.part)...)))), b); err != nil {
			t.Fatal(name, err)
		}
		for _, level := range []string{"g0", "new"} {
			r, s := rows[3], moved[3]
			r.G, s.G = level, level
			p, q := testkit.Must(a.Outcome(r)), testkit.Must(b.Outcome(s))
			lo, hi := p.MeanInterval(0.9)
			otherLo, otherHi := q.MeanInterval(0.9)
			testkit.CheckClose(t, name+" "+level, []float64{otherLo, otherHi}, []float64{lo, hi}, 1e-4)
		}
		testkit.CheckNear(t, name, 1e3*testkit.Must(b.Summary()).Covariances[0].StdDevs[1], testkit.Must(a.Summary()).Covariances[0].StdDevs[1], 1e-4)
	}
}

func TestCorrelatedIsSingularOnlyUnderMaxEvidence(t *testing.T) {
	singular := 0
	for seed := range uint64(8) {
		rows, parts := slopedRows(seed, 6, 5, [3][3]float64{{1}, {1}}), []tabular.Part{tabular.Fixed("A"), tabular.Correlated("G", "A")}
		s := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", parts...)).Summary())
		if r := s.Covariances[0].Correlations[0][1]; math.Abs(r) > 0.99 || strings.Contains(s.String(), "singular") {
			t.Errorf("seed %d:\n%v", seed, s)
		}
		s = testkit.Must(testkit.Must(tabular.Fit(rows, "Y", append(parts, reml)...)).Summary())
		if math.Abs(s.Covariances[0].Correlations[0][1]) > 1-1e-6 {
			if singular++; !strings.Contains(s.String(), "singular") || strings.Contains(s.String(), "no such effect") {
				t.Errorf("seed %d has the wrong warnings:\n%v", seed, s)
			}
		}
	}
	if singular == 0 {
		t.Error("no fit was singular")
	}
}

func TestCorrelatedTakesAConstantAndRefusesBy(t *testing.T) {
	rows := slopedRows(2, 8, 5, fullRoot)
	for i := range rows {
		rows[i].B = 3
	}
	with, without := testkit.Must(tabular.Fit(rows, "Y", tabular.Correlated("G", "B"))), testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("G")))
	testkit.CheckNear(t, "a constant", testkit.Must(with.Outcome(rows[0])).Mean(), testkit.Must(without.Outcome(rows[0])).Mean(), 1e-9)
	if _, err := tabular.Fit(rows, "Y", tabular.Correlated("G", "A").By("B")); !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), "Correlated(G, A).By(B)") {
		t.Errorf("By gave %v", err)
	}
}

func TestCorrelatedWithoutNoiseGivesTheSampleCovariance(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 23))
	var rows []slopedRow
	var intercepts, slopes []float64
	for level := range 30 {
		intercept := rng.NormFloat64()
		slope := 0.4*intercept + 0.3*rng.NormFloat64()
		intercepts, slopes = append(intercepts, intercept), append(slopes, slope)
		for range 6 {
			a := 1 + rng.NormFloat64()
			rows = append(rows, slopedRow{G: fmt.Sprint(level), A: a, Y: intercept + slope*a})
		}
	}
	want := []float64{stat.StdDev(intercepts, nil), stat.StdDev(slopes, nil), stat.Correlation(intercepts, slopes, nil)}
	for name, part := range map[string]tabular.Part{"plain": tabular.With(), "REML": reml, "the cure": tabular.With(blr.MaxEvidence(), blr.NoiseVar(1e-8))} {
		s := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("A"), tabular.Correlated("G", "A"), part)).Summary())
		c := s.Covariances[0]
		testkit.CheckClose(t, name, append(c.StdDevs, c.Correlations[0][1]), want, 1e-4)
		if strings.Contains(s.String(), "give a small NoiseVar") == (name == "the cure") {
			t.Errorf("%s has the wrong warnings:\n%v", name, s)
		}
	}
}

func TestCorrelatedInNoiseByIsSummarised(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 23))
	var rows []slopedRow
	var intercepts, slopes []float64
	for level := range 30 {
		intercept := rng.NormFloat64()
		slope := -0.6*intercept + 0.4*rng.NormFloat64()
		intercepts, slopes = append(intercepts, intercept), append(slopes, slope)
		for range 80 {
			a := 2*rng.Float64() - 1
			rows = append(rows, slopedRow{G: fmt.Sprint(level), A: a, Y: math.Exp((intercept+slope*a)/2) * rng.NormFloat64()})
		}
	}
	s := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("A"), tabular.NoiseBy(tabular.Correlated("G", "A")))).Summary())
	_, printed, _ := strings.Cut(s.String(), "Log of the noise variance")
	if len(s.Covariances) != 1 || s.Covariances[0].Term != "NoiseBy: Correlated(G, A)" || !strings.Contains(printed, "Corr. with") {
		t.Fatalf("got %+v in\n%v", s.Covariances, s)
	}
	c := s.Covariances[0]
	const sampling = 0.2 // each level's slope has a standard error of 0.27
	testkit.CheckClose(t, "covariance", append(c.StdDevs, c.Correlations[0][1]),
		[]float64{stat.StdDev(intercepts, nil), stat.StdDev(slopes, nil), stat.Correlation(intercepts, slopes, nil)}, sampling)
}

func TestCorrelatedWarnings(t *testing.T) {
	rows, far := slopedRows(5, 12, 6, fullRoot), slopedRows(5, 12, 6, fullRoot)
	far[7].A = 99999
	for _, c := range []struct {
		rows  []slopedRow
		fixed string
		want  string
	}{
		{far, "B", "such as 99999 (row 7)"},
		{slopedRows(5, 3, 9, fullRoot), "A", "rests on a handful of levels"},
		{rows, "G", "any Fixed term that tells its levels apart"},
	} {
		s := testkit.Must(testkit.Must(tabular.Fit(c.rows, "Y", tabular.Fixed(c.fixed), tabular.Correlated("G", "A"))).Summary()).String()
		if !strings.Contains(s, c.want) || strings.Contains(s, "MaxEvidence") {
			t.Errorf("want %q, and no advice on MaxEvidence, in\n%s", c.want, s)
		}
	}
}
