package tabular

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/terms"
)

type savedRow struct {
	Y, X, Z, T, W float64
	V             []float64
	G, H          string
}

func savedRows(n int) []savedRow {
	rng, rows := rand.New(rand.NewPCG(1, 4)), make([]savedRow, n)
	for i := range rows {
		r := savedRow{X: rng.NormFloat64(), Z: rng.Float64(), T: float64(i), W: 1 + rng.Float64(), V: []float64{rng.Float64(), rng.Float64()},
			G: []string{"", "a\x00\"\\\n", "<Tromsø>\u2028😀"}[i%3], H: fmt.Sprint(i / 2 % 2)}
		r.Y = math.Sin(2*r.X) + r.X*r.Z + r.V[0] + float64(i%3) + math.Cos(r.T) + 0.2*rng.NormFloat64()
		rows[i] = r
	}
	return rows
}

// savedModels returns every kind of block, and every form of posterior.
func savedModels(t testing.TB) map[string]*Model[savedRow] {
	models := map[string]*Model[savedRow]{}
	add := func(name string, rows []savedRow, parts ...Part) {
		m, err := Fit(rows, "Y", parts...)
		if err != nil {
			t.Fatal(name, err)
		}
		models[name] = m
	}
	gappy, many := savedRows(40), savedRows(600)
	gappy[3].X = math.NaN()
	for i := range many {
		many[i].H = fmt.Sprint(i % 300)
	}
	add("curves", savedRows(60), Smooth("X").Size(4), Surface("X", "Z").Size(3), Seasonal("T", 2*math.Pi).Size(1), Fixed("H"), Weight("W"))
	add("missing", gappy, Fixed("X"), Linear("V"), Factor("H").By("G"), Factor("G"), Linear("Z").By("G"), AllowMissing())
	add("dual", savedRows(6), Trend("T").Size(3), Factor("G"), Linear("V"), Smooth("X").Size(4), With(blr.NoiseVar(0.1)))
	add("levels", many, Fixed("X"), Factor("H"))
	add("aliased", savedRows(2), Fixed("H"))
	add("auto", slices.Concat(gappy, savedRows(120)[40:]), Auto("T", "W", "V", "H"), AllowMissing())
	wild := savedRows(60)
	wild[7].Y = 40
	add("robust", wild, Fixed("X"), Factor("G"), Robust())
	add("uneven", gappy, Linear("X"), NoiseBy(Fixed("H"), Smooth("X").Size(3)), AllowMissing())
	add("both", wild, Smooth("X").Size(4), Weight("W"), Robust(), NoiseBy(Linear("Z"), Factor("G")))
	return models
}

// answers prints all that a model says, errors too.
func answers(m *Model[savedRow]) string {
	rows := append(savedRows(3), savedRow{X: 9, T: -5, W: 1, V: []float64{0, 0}, G: "new", H: "0"}, savedRow{X: math.NaN(), W: 1, H: "0"})
	var b strings.Builder
	say := func(values ...any) { fmt.Fprintf(&b, "%#v\n", values[0]); fmt.Fprintln(&b, values[1:]...) }
	for _, row := range rows {
		say(m.Outcome(row))
		say(m.Difference(row, rows[0]))
		for _, field := range m.Fields() {
			say(m.Effect(field, row))
		}
	}
	for _, field := range m.Fields() {
		say(m.Profile(field, 3))
	}
	say(m.Total(rows[:3]))
	say(m.Discounted())
	summary, err := m.Summary()
	fmt.Fprintln(&b, summary, err)
	return b.String()
}

// respelled returns JSON with sorted keys, other spacing and other escapes.
func respelled(t *testing.T, data []byte) []byte {
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		t.Fatal(err)
	}
	data = testkit.Must(json.MarshalIndent(tree, "", "\t"))
	return []byte(strings.NewReplacer("ø", `\u00F8`, "😀", `\ud83d\ude00`, `\u003c`, "<").Replace(string(data)))
}

func TestSavedModelGivesTheSameBits(t *testing.T) {
	for name, m := range savedModels(t) {
		binary, text := testkit.Must(m.MarshalBinary()), testkit.Must(m.MarshalJSON())
		var loaded [4]Model[savedRow]
		var pipe bytes.Buffer
		if err := errors.Join(loaded[0].UnmarshalBinary(binary), json.Unmarshal(text, &loaded[1]), json.Unmarshal(respelled(t, text), &loaded[2]),
			gob.NewEncoder(&pipe).Encode(*m), gob.NewDecoder(&pipe).Decode(&loaded[3])); err != nil {
			t.Fatal(name, err)
		}
		for k := range loaded {
			if answers(&loaded[k]) != answers(m) || !bytes.Equal(testkit.Must(loaded[k].MarshalBinary()), binary) {
				t.Errorf("%s differs after round trip %d", name, k)
			}
		}
	}
}

func TestSavedModelInAnotherType(t *testing.T) {
	fitOn := func(field, level string) *Model[map[string]any] {
		var rows []map[string]any
		for i, r := range savedRows(20) {
			rows = append(rows, map[string]any{"Y": r.Y, field: r.X, "G": []string{"a", level}[i%2]})
		}
		m, err := Fit(rows, "Y", Fixed(field), Factor("G"))
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	type query struct {
		G string
		X int
	}
	m, loaded := fitOn("X", "b"), new(Model[query])
	data := testkit.Must(m.MarshalBinary())
	want, _ := m.Outcome(map[string]any{"X": 2, "G": "b"})
	err := loaded.UnmarshalBinary(data)
	if got, _ := loaded.Outcome(query{"b", 2}); err != nil || got != want {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	for _, err := range []error{new(Model[struct{ G string }]).UnmarshalBinary(data), new(Model[struct{ G, X string }]).UnmarshalBinary(data)} {
		if !errors.Is(err, blr.ErrFormat) || !strings.Contains(err.Error(), `"X"`) {
			t.Errorf("got %v, want ErrFormat about X", err)
		}
	}

	if err := m.UnmarshalJSON(testkit.Must(fitOn("\"\n\x00é", "b").MarshalJSON())); err != nil || m.Fields()[0] != "\"\n\x00é" {
		t.Errorf("an odd name: got %q, %v", m.Fields(), err)
	}
	invalid := fitOn("X", "\xff")
	if _, err := invalid.MarshalJSON(); err == nil || !strings.Contains(err.Error(), "UTF-8") || strings.Contains(err.Error(), "NaN") {
		t.Errorf("invalid UTF-8 in JSON: got %v", err)
	}
	if err := m.UnmarshalBinary(testkit.Must(invalid.MarshalBinary())); err != nil || m.core.Inputs[1].Levels[1] != "\xff" {
		t.Errorf("invalid UTF-8 in binary: got %v", err)
	}
	if _, err := json.Marshal(Model[query]{}); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("a zero model: got %v", err)
	}
}

func TestSavedModelThatDoesNotFit(t *testing.T) {
	m := savedModels(t)["missing"]
	data, before := testkit.Must(m.MarshalBinary()), *m
	last := func(r *predict.Record) *terms.BlockRecord { return &r.Mean.Blocks[len(r.Mean.Blocks)-1] }
	for name, spoil := range map[string]func(r *predict.Record){
		"width":        func(r *predict.Record) { r.Layout.Inputs[1].Width = 1 << 30 },
		"role":         func(r *predict.Record) { r.Layout.Inputs[0].Role = fields.AsLabel },
		"more levels":  func(r *predict.Record) { r.Layout.Inputs[2].Levels = []string{"0", "1", "2"} },
		"level twice":  func(r *predict.Record) { r.Layout.Inputs[2].Levels[1] = "0" },
		"weight":       func(r *predict.Record) { r.Layout.Weight = len(r.Training.Lows) },
		"label weight": func(r *predict.Record) { r.Layout.Weight = 3 },
		"highs":        func(r *predict.Record) { r.Training.Highs = nil },
		"lows":         func(r *predict.Record) { r.Training.Lows[0] = 1e9 },
		"term":         func(r *predict.Record) { last(r).Term = len(r.Mean.Names) },
		"by":           func(r *predict.Record) { last(r).By = 0 },
		"place":        func(r *predict.Record) { last(r).Inputs[0] = -1 },
		"two kinds":    func(r *predict.Record) { _ = json.Unmarshal([]byte(`{"walk":{}}`), last(r)) },
		"means":        func(r *predict.Record) { last(r).Means = nil },
		"columns":      func(r *predict.Record) { r.Mean.Blocks = r.Mean.Blocks[1:] },
		"intercept":    func(r *predict.Record) { r.Mean.Posterior.Model.Intercept = false },
		"moves":        func(r *predict.Record) { r.Mean.Sensitivities.Hi = []float64{1} },
		"kinds":        func(r *predict.Record) { r.Mean.Facts.Kinds = nil },
		"family":       func(r *predict.Record) { r.Layout.Family.Kind = 9 },
		"dof":          func(r *predict.Record) { r.Mean.DoF = -1 },
	} {
		var r predict.Record
		if err := codec.FromBinary(savedName, data, &r); err != nil {
			t.Fatal(err)
		}
		spoil(&r)
		err := m.UnmarshalBinary(testkit.Must(codec.Binary(savedName, &r)))
		if !errors.Is(err, blr.ErrFormat) || *m != before {
			t.Errorf("%s: got %v, want ErrFormat and no change", name, err)
		}
	}
}

func TestSavedNoiseThatDoesNotFit(t *testing.T) {
	data := testkit.Must(savedModels(t)["both"].MarshalBinary())
	for name, spoil := range map[string]func(r *noise.Record){
		"nu":    func(r *noise.Record) { r.Figures.Nu = 1 },
		"low":   func(r *noise.Record) { r.Figures.Low = r.Figures.High + 1 },
		"high":  func(r *noise.Record) { r.Figures.High = 1e4 },
		"place": func(r *noise.Record) { r.LogVariance.Blocks[0].Inputs = []int{99} },
	} {
		var r predict.Record
		if err := codec.FromBinary(savedName, data, &r); err != nil {
			t.Fatal(err)
		}
		spoil(r.Noise)
		if err := new(Model[savedRow]).UnmarshalBinary(testkit.Must(codec.Binary(savedName, &r))); !errors.Is(err, blr.ErrFormat) {
			t.Errorf("%s: got %v, want ErrFormat", name, err)
		}
	}
}

func TestSummaryWarnsOfUnsettledWeights(t *testing.T) {
	m := savedModels(t)["robust"]
	for _, settled := range []bool{true, false} {
		m.core.Quality.Unsettled = !settled
		if s, err := m.Summary(); err != nil || strings.Contains(s.String(), "did not settle") == settled {
			t.Errorf("settled is %v: got %v, %v", settled, s, err)
		}
	}
}
