package stream

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/parallel"
)

func TestUpdatesEqualAFreshSolveAndLeaveASnapshotAlone(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(1, 2)), new(parallel.Worker)
	tracker := New(form.Model{Model: normaleq.Model{Centered: true, Prior: new(prior.Prior), Penalty: 0.5}}, moments.New(3), 1)
	add := func(rows int) {
		for range rows {
			x := []float64{rng.NormFloat64(), rng.NormFloat64(), 100 + rng.NormFloat64()}
			tracker.Add(w, x, x[0]-x[2]+rng.NormFloat64(), 0.5+rng.Float64())
		}
	}
	add(5)
	tracker.Decay(0.7)
	for _, want := range []Stage{Factored, Current} {
		add(5)
		if err := tracker.Refresh(); err != nil || tracker.Stage != want {
			t.Fatalf("stage %d with error %v, want stage %d", tracker.Stage, err, want)
		}
	}
	add(40)
	if tracker.Stage != Current || tracker.Drift.Updates != 40 {
		t.Fatalf("%d updates, want 40 with no factorisation between", tracker.Drift.Updates)
	}
	slope, misfit := slices.Clone(tracker.Solution.Slope.Hi), tracker.Solution.Misfit
	data, spec, err := tracker.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	add(10)
	fresh, err := fit.Solve(parallel.NewTeam(1, nil), data, spec)
	if err != nil {
		t.Fatal(err)
	}
	if !floats.EqualApprox(slope, fresh[0].Slope.Hi, 1e-12) || math.Abs(misfit/fresh[0].Misfit-1) > 1e-12 {
		t.Errorf("updates give %v and %v, a fresh solve %v and %v", slope, misfit, fresh[0].Slope.Hi, fresh[0].Misfit)
	}
}
