package terms

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/fields"
)

var sampleInputs = []fields.Input{
	{Field: "X", Role: fields.AsNumber, Width: 1},
	{Field: "Z", Role: fields.AsNumber, Width: 1},
	{Field: "G", Role: fields.AsLabel, Width: 1, Levels: []string{"a", "b", "c"}},
}

// The blocks of the sample design.
const (
	atSurface = iota
	atLine
	atDummies
	atSpline
	atWalk
	atCycle
	atMixture
	atLevel
	atSlope
	atShock
	atIndicators
	atInteraction
	atLevels
)

func sampleInteraction(x []float64) *Interaction {
	number, _ := RankAxis(x)
	label, _ := LabelAxis([]float64{9, 20, 11}, nil)
	return NewInteraction(parallel.NewTeam(1, nil), []Axis{number, label}, Matern, linalg.Floats([]float64{0, 1, 0, 0, 1, 0, 1, 0}).Matrix(2))
}

// sample returns a design with every basis, and its table, which has missing values in each column.
func sample() (*Design, linalg.Matrix) {
	rng, table := testkit.Seeded(3), linalg.NewMatrix(40, 3, linalg.Float64)
	for i := range table.Rows {
		row := table.Row(i).Hi
		row[0], row[1], row[2] = rng.NormFloat64(), rng.NormFloat64(), float64(rng.IntN(3))
		if i%4 == 1 {
			row[i%3] = math.NaN()
		}
	}
	x, z := mat.Col(nil, 0, testkit.FromLinalg(table)), mat.Col(nil, 1, testkit.FromLinalg(table))
	return designOf(3,
		Block{Basis: NewSurface([][]float64{x, z}, 7).Candidate(parallel.NewTeam(1, nil), 0), Inputs: []int{0, 1}},
		Block{Basis: RawLine(2), Term: 1, Inputs: []int{0, 1}, Group: Flat},
		Block{Basis: &Dummies{First: 1, Count: 3}, Term: 2, Inputs: []int{2}, Group: Flat, Aliased: []int{1}},
		Block{Basis: NewSpline(Sorted(x), 5), Term: 3, Inputs: []int{0}, Group: 1, Levelling: NewLevelling(Sorted(x))},
		Block{Basis: walkOn(newGrid(Sorted(x), 6)), Term: 3, Inputs: []int{0}, Group: 2},
		Block{Basis: NewCycle(1.5, 2), Term: 4, Inputs: []int{1}, Group: 3, Fences: []Fences{{-9, 9}}},
		Block{Basis: NewCovarianceAxes(nil, [][]float64{slices.Clone(z)})[1], Term: 8, Inputs: []int{1}, Group: 7},
		Block{Basis: levelOn(newGrid(Sorted(x), 6), false), Term: 9, Inputs: []int{0}, Group: 8},
		Block{Basis: NewSlope(Sorted(x), 4), Term: 9, Inputs: []int{0}, Group: 9},
		Block{Basis: &Shock{newGrid(Sorted(x), 6), false, slices.Repeat([]float64{0.5}, 6)}, Term: 9, Inputs: []int{0}, Group: 10},
		Block{Basis: Indicators(3), Term: 5, Inputs: []int{0, 1, 2}, Group: 4},
		Block{Basis: sampleInteraction(x), Term: 7, Inputs: []int{0, 2}, Group: 6},
		Block{Basis: NewLine(nil, z), Term: 6, Inputs: []int{1}, Group: 5, By: 2, Levels: 4},
	).WithMeans(table), table
}

// appended returns the design matrix, a row at a time.
func appended(d *Design, table linalg.Matrix) *mat.Dense {
	w := parallel.Borrow()
	defer w.Return()
	x := mat.NewDense(table.Rows, d.Columns(), nil)
	for i := range table.Rows {
		var e Expansion
		d.Expand(w, &e, d, table.Row(i).Hi, 0, len(d.Blocks))
		for k, j := range e.Columns {
			x.Set(i, int(j), e.Values[k])
		}
		for _, effect := range e.Effects {
			if effect.Kind == UnseenLevel {
				j, _ := d.Column(effect.Key)
				x.Set(i, j, effect.Loading)
			}
		}
	}
	return x
}

func TestViewAgreesWithExpand(t *testing.T) {
	all, table := sample()
	for name, blocks := range map[string][]Block{"all": all.Blocks, "no levels": all.Blocks[:atLevels], "only levels": all.Blocks[atLevels:]} {
		d := designOf(3, blocks...)
		want, rng := appended(d, table), testkit.Seeded(4)
		for trial := range 200 {
			i0, j0 := rng.IntN(table.Rows), rng.IntN(d.Columns())
			rows, cols := 1+rng.IntN(table.Rows-i0), 1+rng.IntN(d.Columns()-j0)
			view, got := d.View(parallel.NewTeam(0, nil), table, trial%2 == 0), slices.Repeat([]float64{math.NaN()}, rows*cols)
			view.Read(got, cols, i0, i0+rows, j0, j0+cols)
			testkit.CheckMatrix(t, fmt.Sprint(name, ", from ", i0, j0), mat.NewDense(rows, cols, got), want.Slice(i0, i0+rows, j0, j0+cols), 1e-12)
		}
	}
}

func TestMissingInputsTakeTheMeanColumns(t *testing.T) {
	d, table := sample()
	x, nan := appended(d, table), math.NaN()
	got := appended(d, linalg.Floats([]float64{nan, nan, nan}).Matrix(1))
	for j := range d.Start[atIndicators] {
		// Standing in with the mean leaves the mean as it was.
		if mean := mat.Sum(x.ColView(j)) / float64(table.Rows); !(math.Abs(got.At(0, j)-mean) < 1e-14) {
			t.Errorf("column %d: got %v, want %v", j, got.At(0, j), mean)
		}
	}
	line := appended(d, linalg.Floats([]float64{nan, 9, 0}).Matrix(1)).RawRowView(0)[d.Start[atLine]:][:2]
	testkit.CheckClose(t, "a line with one input missing", line, []float64{got.At(0, d.Start[atLine]), 9}, 0)
}

func TestColumnsRepeatForEachLevel(t *testing.T) {
	nan := math.NaN()
	d := designOf(2, Block{Basis: RawLine(1), Inputs: []int{0}, By: 1, Levels: 3}).
		WithMeans(linalg.Floats([]float64{1, 0, 1, 1, 1, 1, 1, 1}).Matrix(4))
	got := appended(d, linalg.Floats([]float64{8, 1, 8, -1, 8, nan}).Matrix(3))
	testkit.CheckMatrix(t, "a seen, an unseen and a missing level", got, testkit.DenseOf([][]float64{{0, 8, 0}, {0, 0, 8}, {2, 6, 0}}), 0)
}

func TestAliasedColumnsAreNotFlat(t *testing.T) {
	d := designOf(3, Block{Basis: RawLine(3), Inputs: []int{0, 1, 2}, Group: Flat, Aliased: []int{1}}, Block{Basis: &Dummies{Count: 1}, Group: 1, Levels: 2})
	if flat, groups := d.Priors(); !slices.Equal(flat, []int{0, 2}) || !slices.Equal(groups, []int{0, 2, 0, 1, 1}) {
		t.Errorf("got the flat columns %v and the groups %v", flat, groups)
	}
	testkit.CheckClose(t, "columns", appended(d, linalg.Floats([]float64{1, 2, 3}).Matrix(1)).RawRowView(0), []float64{1, 0, 3, 0, 1}, 0)
}

func TestTooManyColumnsNameTheirBlock(t *testing.T) {
	blocks := []Block{{Basis: RawLine(1)}, {Basis: &Dummies{Count: 1 << 20}, Levels: 1 << 20}}
	if _, bad, err := NewDesign(blocks, 1); bad != 1 || !errors.Is(err, check.ErrTooLarge) {
		t.Errorf("got block %d, %v", bad, err)
	}
}

// saved returns records that share no memory with d.
func saved(d *Design) (records []BlockRecord) {
	testkit.OK(json.Unmarshal(testkit.Must(json.Marshal(d.Records())), &records))
	return records
}

func TestRecordsRoundTrip(t *testing.T) {
	d, table := sample()
	times := table.Column(0).Hi
	d = designOf(3, slices.Concat(d.Blocks[:atLevels], []Block{
		{Basis: &Calendar{Weekend, Day, 2}, Inputs: []int{0}, Means: make([]float64, 4)},
		{Basis: NewWalk(times, 9, 1).Passing(), Inputs: []int{0}, By: 2, Levels: 4, Shares: []float64{0.5, 0.2, 0.3, 0}},
		{Basis: ended{NewWalk(times, 9, 1).Passing().last()}, Inputs: []int{0}},
		{Basis: newOnward(d.Blocks[atSpline].Basis.(law), 1, 1.5), Inputs: []int{0}},
	}, d.Blocks[atLevels:])...)
	loaded := testkit.Must(Load(saved(d), sampleInputs, d.Columns()))
	if !reflect.DeepEqual(loaded, d) || !mat.Equal(appended(loaded, table), appended(d, table)) {
		t.Error("the loaded design differs")
	}
	for k, field := range reflect.VisibleFields(reflect.TypeFor[BlockRecord]()) {
		if !slices.ContainsFunc(saved(d), func(r BlockRecord) bool { return !reflect.ValueOf(r).Field(k).IsZero() }) {
			t.Errorf("no block of the sample has a %s", field.Name)
		}
	}
}

func TestLoadRefusesSizesThatDisagree(t *testing.T) {
	d, _ := sample()
	for name, spoil := range map[string]func(r []BlockRecord){
		"levels first":     func(r []BlockRecord) { r[0], r[atLevels] = r[atLevels], r[0] },
		"axes":             func(r []BlockRecord) { r[atInteraction].Interaction.Axes[0].Width = 2 },
		"mains":            func(r []BlockRecord) { r[atInteraction].Interaction.Mains = []int{1} },
		"two bases":        func(r []BlockRecord) { r[atSpline].Walk = r[atWalk].Walk },
		"group":            func(r []BlockRecord) { r[atCycle].Group = len(r) },
		"negative group":   func(r []BlockRecord) { r[atCycle].Group = Flat - 1 },
		"flat spline":      func(r []BlockRecord) { r[atSpline].Group = Flat },
		"place":            func(r []BlockRecord) { r[atWalk].Inputs[0] = 3 },
		"label as number":  func(r []BlockRecord) { r[atWalk].Inputs[0] = 2 },
		"number as label":  func(r []BlockRecord) { r[atDummies].Inputs[0] = 0 },
		"by":               func(r []BlockRecord) { r[atLevels].By = -1 },
		"negative levels":  func(r []BlockRecord) { r[atLevels].Levels, r[atLevels].Shares = -4, nil },
		"shares":           func(r []BlockRecord) { r[atLevels].Shares = []float64{1} },
		"means":            func(r []BlockRecord) { r[atLine].Means = []float64{1} },
		"aliased":          func(r []BlockRecord) { r[atDummies].Aliased[0] = 2 },
		"scales":           func(r []BlockRecord) { r[atLine].Line.Scales = nil },
		"dummies":          func(r []BlockRecord) { *r[atDummies].Dummies = dummiesRecord{-1, 1} },
		"slopes":           func(r []BlockRecord) { r[atSpline].Spline.Slopes = nil },
		"spline's knots":   func(r []BlockRecord) { r[atSpline].Spline.Knots[1] = 0 },
		"walk's range":     func(r []BlockRecord) { r[atWalk].Walk.High = r[atWalk].Walk.Low },
		"period":           func(r []BlockRecord) { r[atCycle].Cycle.Period = 0 },
		"harmonics":        func(r []BlockRecord) { r[atCycle].Cycle.Harmonics = math.MaxInt },
		"length scale":     func(r []BlockRecord) { r[atSurface].Surface.Width = 0 },
		"whitener":         func(r []BlockRecord) { r[atSurface].Surface.InvFactor = nil },
		"surface's inputs": func(r []BlockRecord) { r[atSurface].Inputs = nil },
	} {
		records := saved(d)
		spoil(records)
		if _, err := Load(records, sampleInputs, d.Columns()); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}

func TestLoadBuildsNothingUntilTheSizesAgree(t *testing.T) {
	knots := make([]float64, MaxSize)
	for k := range knots {
		knots[k] = float64(k) / (MaxSize - 1)
	}
	large := BlockRecord{Inputs: []int{0}, Spline: &splineRecord{0, 1, knots, knots[2:], knots[2:]}} // half a gigabyte when built
	for name, records := range map[string][]BlockRecord{
		"the total":     {large},
		"a later block": {large, {Inputs: []int{0}, Line: &lineRecord{}}},
	} {
		var err error
		if bytes := testkit.Allocated(func() { _, err = Load(records, sampleInputs, MaxSize+1) }); err == nil || bytes > 1<<20 {
			t.Errorf("%s: got %v after %d bytes", name, err, bytes)
		}
	}
}
