package tabular_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type trial struct {
	Y, Dose, Twice, W float64
	Site              string
}

func trials() (rows []trial) {
	rng := testkit.Seeded(1)
	effects := testkit.Normals(rng, 10)
	for i := range 200 {
		dose := rng.NormFloat64()
		rows = append(rows, trial{effects[i%10] + dose + rng.NormFloat64(), dose, 2 * dose, float64(min(1, i%10)), fmt.Sprint(i % 10)})
	}
	return rows
}

func TestUnseenLevelsHaveEffectsOfTheirOwn(t *testing.T) {
	model := testkit.Must(tabular.Fit(trials(), "Y", tabular.Factor("Site")))
	prior := model.Posterior().PriorVars()[0]
	testkit.CheckNear(t, "two levels", testkit.Must(model.Difference(trial{Site: "a"}, trial{Site: "b"})).Scale, math.Sqrt(2*prior), 1e-12)
	testkit.CheckNear(t, "one level", testkit.Must(model.Difference(trial{Site: "a"}, trial{Site: "a"})).Scale, 0, 0)
	same := mustStudentT(model.Total([]trial{{Site: "a"}, {Site: "a"}}))
	apart := mustStudentT(model.Total([]trial{{Site: "a"}, {Site: "b"}}))
	testkit.CheckNear(t, "their sums", same.Scale*same.Scale-apart.Scale*apart.Scale, 2*prior, 1e-12)
}

func TestWhatTheRowsCannotTellIsAnError(t *testing.T) {
	model := testkit.Must(tabular.Fit(trials(), "Y", tabular.Fixed("Dose", "Twice", "Site"), tabular.Weight("W")))
	_, effect := model.Effect("Twice", trial{})
	_, difference := model.Difference(trial{Site: "1", Twice: 1}, trial{Site: "1"})
	_, weightless := model.Outcome(trial{Site: "0", W: 1})
	if !errors.Is(effect, blr.ErrSingular) || !errors.Is(difference, blr.ErrSingular) || !errors.Is(weightless, blr.ErrNoData) {
		t.Errorf("got %v; %v; %v", effect, difference, weightless)
	}
}
