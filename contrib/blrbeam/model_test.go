package blrbeam

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

func TestPackedModelsMatchFit(t *testing.T) {
	rows := randomRows(1, 40, features)
	fn := &statsFn{Features: features}
	stats := must(fn.ExtractOutput(accumulate(fn, rows)))
	for name, c := range modelCases {
		t.Run(name, func(t *testing.T) {
			if err := c.model.check(); err != nil {
				t.Fatal(err)
			}
			model := must(unpackModel(must(c.model.pack())))
			// A SymDense keeps only its upper triangle, so the rest may differ.
			unpacked := model
			if dense, ok := model.PriorShape.(*mat.SymDense); ok && mat.Equal(dense, c.model.PriorShape) {
				unpacked.PriorShape = c.model.PriorShape
			}
			if !reflect.DeepEqual(unpacked, c.model) {
				t.Errorf("unpacked %+v, want %+v", model, c.model)
			}
			checkPosterior(t, must(stats.Fit(model.options()...)), fitInMemory(rows, c.opts...))
		})
	}
}

func TestFlatAndGroupsMatchFit(t *testing.T) {
	rows, groups := randomRows(2, 40, 4), []int{-1, 0, 0, 1}
	fn := &statsFn{Features: 4}
	stats := must(fn.ExtractOutput(accumulate(fn, rows)))
	for _, c := range []struct {
		model Model
		opts  []blr.Option
	}{
		{Model{Features: 4, Flat: []int{3, 0}}, []blr.Option{blr.Flat(0, 3)}},
		{Model{Features: 4, Flat: []int{0, 1, 2, 3}}, []blr.Option{blr.Flat(0, 1, 2, 3)}},
		{Model{Features: 4, Intercept: true, Flat: []int{0}, Groups: groups}, []blr.Option{blr.Intercept(), blr.Flat(0), blr.Groups(groups)}},
	} {
		if err := c.model.check(); err != nil {
			t.Fatal(err)
		}
		model := must(unpackModel(must(c.model.pack())))
		checkPosterior(t, must(stats.Fit(model.options()...)), fitInMemory(rows, c.opts...))
	}
}

func TestBadModels(t *testing.T) {
	for name, c := range map[string]struct {
		model Model
		want  error
	}{
		"no features":     {Model{}, blr.ErrOption},
		"too wide":        {Model{Features: math.MaxInt}, blr.ErrTooLarge},
		"zero variance":   {Model{Features: 1, NoiseVar: new(0.0)}, blr.ErrOption},
		"NaN":             {Model{Features: 1, NoisePriorB: math.NaN()}, blr.ErrOption},
		"three variances": {Model{Features: 1, NoiseVar: new(1.0), PriorVar: new(1.0), Penalty: new(1.0)}, blr.ErrOption},
		"clash":           {Model{Features: features, PriorShape: denseShape, ARD: true}, blr.ErrOption},
		"workers":         {Model{Features: 1, Workers: -1}, blr.ErrOption},
		"short mean":      {Model{Features: 2, PriorMean: []float64{1}}, blr.ErrShape},
		"empty mean":      {Model{Features: 2, PriorMean: []float64{}}, blr.ErrShape},
		"infinite mean":   {Model{Features: 1, PriorMean: []float64{math.Inf(1)}}, blr.ErrNotFinite},
		"large shape":     {Model{Features: 2, PriorShape: denseShape}, blr.ErrShape},
		"nil shape":       {Model{Features: 2, PriorShape: (*mat.SymDense)(nil)}, blr.ErrShape},
		"flat too far":    {Model{Features: 2, Flat: []int{2}}, blr.ErrOption},
		"short groups":    {Model{Features: 2, Groups: []int{0}}, blr.ErrShape},
		"negative group":  {Model{Features: 2, Groups: []int{0, -1}}, blr.ErrOption},
		"fixed groups":    {Model{Features: 2, Groups: []int{0, 1}, Penalty: new(1.0)}, blr.ErrOption},
		"coupled groups":  {Model{Features: 2, Groups: []int{0, 1}, PriorShape: mat.NewSymDense(2, []float64{2, 1, 1, 2})}, blr.ErrOption},
		"indefinite":      {Model{Features: 2, PriorCov: mat.NewSymDense(2, []float64{1, 2, 2, 1})}, blr.ErrSingular},
	} {
		if err := c.model.check(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
