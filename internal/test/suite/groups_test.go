package suite

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// readShared returns the fields of a file in BLR_DATA, without its header.
func readShared(t *testing.T, name string) [][]string {
	dir := os.Getenv("BLR_DATA")
	if dir == "" {
		t.Skip("set BLR_DATA to a folder with " + name)
	}
	text := testkit.Must(os.ReadFile(filepath.Join(dir, name)))
	return testkit.Must(csv.NewReader(bytes.NewReader(text)).ReadAll())[1:]
}

func number(field string) float64 { return testkit.Must(strconv.ParseFloat(field, 64)) }

// onEachRung fits in both forms, from both precisions.
func onEachRung(t *testing.T, x mat.Matrix, y []float64, opts []blr.Option, examine func(post *blr.Posterior)) {
	t.Helper()
	for _, form := range testkit.BothForms {
		for _, start := range []blr.Option{blr.Workers(1), testkit.AsIfLarge()} {
			examine(testkit.Must(blr.Fit(x, y, append(slices.Clip(opts), blr.Force(form), start)...)))
		}
	}
}

// The figures are R's lm.
func TestFlatTreatmentsAreNotShrunk(t *testing.T) {
	rows := readShared(t, "anorexia.csv")
	x, y := mat.NewDense(len(rows), 3, nil), make([]float64, len(rows))
	for i, row := range rows {
		x.SetRow(i, append([]float64{number(row[1])}, map[string][]float64{"Cont": {0, 0}, "CBT": {1, 0}, "FT": {0, 1}}[row[0]]...))
		y[i] = number(row[2])
	}
	onEachRung(t, x, y, []blr.Option{blr.Intercept(), blr.Standardize(), blr.Flat(0, 1, 2)}, func(post *blr.Posterior) {
		m := post.Marginals()
		testkit.CheckClose(t, "effects", []float64{m[2].Mean, m[2].Scale, m[3].Mean, m[3].Scale}, []float64{4.0970655, 1.8934926, 8.6601282, 2.1931494}, 1e-8)
	})
}

// The figures are lme4 2.0's, for Reaction ~ Days + (Days || Subject).
func TestGroupsAreRandomEffects(t *testing.T) {
	const subjects = 18
	rows := readShared(t, "sleepstudy.csv")
	x, y := mat.NewDense(len(rows), 1+2*subjects, nil), make([]float64, len(rows))
	for i, row := range rows {
		y[i] = number(row[0])
		x.Set(i, 0, number(row[1]))
		x.Set(i, 1+i/10, 1)
		x.Set(i, 1+subjects+i/10, number(row[1]))
	}
	group := slices.Concat([]int{-1}, slices.Repeat([]int{7}, subjects), slices.Repeat([]int{3}, subjects))
	onEachRung(t, x, y, []blr.Option{blr.Intercept(), blr.Flat(0), blr.Groups(group), blr.MaxEvidence()}, func(post *blr.Posterior) {
		vars, slope := post.PriorVars(), post.Marginals()[1]
		for name, pair := range map[string][2]float64{
			"intercepts": {vars[1], 627.569}, "slopes": {vars[2*subjects], 35.8582}, "noise": {post.NoiseVar(), 653.584},
			"slope": {slope.Mean, 10.467286}, "its error": {slope.Scale, 1.559566},
		} {
			testkit.CheckNear(t, name, pair[0], pair[1], 2e-6)
		}
	})
}

func TestLearningStaysInFloat64OnDummies(t *testing.T) {
	const n, first, second = 6000, 60, 25
	rng := testkit.Seeded(1)
	x := mat.NewDense(n, 1+first+second, nil)
	for i := range n {
		x.Set(i, 0, rng.NormFloat64())
		x.Set(i, 1+rng.IntN(first), 1)
		x.Set(i, 1+first+rng.IntN(second), 1)
	}
	y := testkit.Observe(rng, x, testkit.Normals(rng, 1+first+second), 1)
	group := blr.Groups(slices.Concat([]int{0}, slices.Repeat([]int{1}, first), slices.Repeat([]int{2}, second)))
	for i, opts := range [][]blr.Option{{}, {blr.Standardize()}, {blr.MaxEvidence()}, {blr.Flat(0)}, {group}, {group, blr.Flat(0), blr.MaxEvidence()}} {
		counted := countedMatrix{x, new(atomic.Int64)}
		testkit.Must(blr.Fit(counted, y, append(opts, blr.Intercept())...))
		if passes := counted.reads.Load() / (n * (1 + first + second)); passes > 1 {
			t.Errorf("options %d: read the rows %d times", i, passes)
		}
	}
}

// The evidence is the same at every variance of such a group, so the default's prior decides it.
func TestAGroupThatTheFlatColumnsSpanKeepsItsPrior(t *testing.T) {
	for seed := range 4 {
		x, y := testkit.RandomData(testkit.Seeded(seed), 40, 8)
		for i := range y {
			x.SetRow(i, append([]float64{float64(i % 2), float64(i % 2), float64(1 - i%2)}, x.RawRowView(i)[3:]...))
		}
		for _, d := range []int{3, 8} {
			part, opts := x.Slice(0, 40, 0, d), []blr.Option{blr.Intercept(), blr.Flat(0), blr.Groups([]int{0, 1, 1, 2, 2, 2, 2, 2}[:d]), blr.MaxEvidence()}
			onEachRung(t, part, y, opts, func(post *blr.Posterior) {
				const typical = 10 // each dummy's sum of squares
				testkit.CheckNear(t, "g", post.NoiseVar()/post.PriorVars()[1]/typical, 1, 1e-8)
			})
		}
	}
}

func TestManyGroupsOnFewRowsAreWarnedOf(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 20, 100)
	group := make([]int, 100)
	for j := range group {
		group[j] = j / 10
	}
	if summary := testkit.Must(testkit.Must(blr.Fit(x, y, blr.Groups(group))).Summary()); !strings.Contains(summary.String(), "overfits") {
		t.Errorf("warnings %q", summary.Warnings)
	}
}
