package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

var writeSamples = flag.Bool("writesamples", false, "write the samples of format 5 that testdata lacks")

type row5 struct {
	Y, Z, W float64
	X       *float64
	G, H, K string
	When    time.Time
}

// rows5 are six hours apart. Their labels G and H have so many levels.
func rows5(n, levels int, change func(r *row5)) []row5 {
	rng, rows := rand.New(rand.NewPCG(1, 5)), make([]row5, n)
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 3600))
	var walk float64
	for i := range rows {
		x, g, h := rng.NormFloat64(), i%levels, (i+i/levels*7)%levels
		r := row5{X: &x, Z: x + rng.NormFloat64(), W: 1, G: fmt.Sprint("g", g), H: fmt.Sprint("h", h), K: fmt.Sprint("k", rng.IntN(2))}
		r.When = start.Add(time.Duration(6*i) * time.Hour)
		walk += 0.05 * rng.NormFloat64()
		r.Y = math.Sin(x) + math.Sin(float64(g)) + math.Cos(float64(h)) + walk + float64(i%4)/3 + 0.3*rng.NormFloat64()
		if change != nil {
			change(&r)
		}
		rows[i] = r
	}
	return rows
}

// A sample5 says how a sample was made. Its folder names its type.
type sample5 struct {
	name  string
	keys  string // that its JSON must have
	rows  []row5
	parts []Part
}

func samples5() []sample5 {
	skewed := func(r *row5) { r.Y = math.Exp(*r.X/3) * max(0, r.Z-*r.X) }
	counted := func(r *row5) { r.Y = math.Floor(math.Exp(r.Y / 2)) }
	weighted := func(r *row5) { r.Y, r.W = max(0, math.Copysign(1, r.Y-1)), 1+math.Abs(r.Z) }
	gappy := func(r *row5) {
		if r.When.Day()%5 == 0 {
			r.X = nil
		}
	}
	x, g, h, damped := Fixed("X"), Factor("G"), Factor("H"), Trend("When").Damped().Size(4)
	return []sample5{
		{"tabular5/shape", "shape", rows5(400, 3, skewed), []Part{Smooth("X").Size(4)}},
		{"tabular5/imputer", "imputer gappy sizes", rows5(200, 3, gappy), []Part{Fixed("Z"), Auto("W", "H", "K", "When")}},
		{"tabular5/levelling", "levelling maxRate", rows5(100, 3, counted), []Part{Smooth("X").Size(4), g, Counts()}},
		{"tabular5/sampling", "sampling", rows5(100, 3, weighted), []Part{x, Binary(), Weight("W")}},
		{"tabular5/crossed", "crossed joins", rows5(1450, 701, nil), []Part{x, g, h, With(blr.MaxEvidence())}},
		{"tabular5/light", "crossed", rows5(500, 3, nil), []Part{Smooth("X").Size(70), Smooth("Z").Size(65), g}},
		{"tabular5/states", "crossed states", rows5(22, 3, counted), []Part{x, damped, damped.By("K"), Counts()}},
		{"tabular5/calendar", "calendar unseen", rows5(200, 3, nil), []Part{x, Calendar("When").Size(1)}},
		{"online5/ledger", "upkeep", rows5(100, 5, weighted), []Part{x, g, Binary()}},
		{"online5/filter", "filter", rows5(100, 9, nil), []Part{x, g, h}},
		{"online5/tracker", "tracker", rows5(60, 3, nil), []Part{x, g, damped}},
		{"sums5/levels", "later", rows5(90, 40, nil), []Part{x, g}},
		{"sums5/binary", "cubes", rows5(90, 50, weighted), []Part{Smooth("X").Size(4), g, Binary()}},
		{"sums5/states", "states", rows5(40, 3, nil), []Part{x, damped, g.By("K"), Robust()}},
	}
}

// A saved5 is a Model, an Online or Sums.
type saved5 interface {
	json.Marshaler
	json.Unmarshaler
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

func (s sample5) empty() saved5 {
	return map[string]saved5{"tabular5": new(Model[row5]), "online5": new(Online[row5]), "sums5": new(Sums[row5])}[filepath.Dir(s.name)]
}

// make keeps the last rows back, to be predicted.
func (s sample5) make() (_ saved5, later []row5) {
	rows, later := s.rows[:len(s.rows)-4], s.rows[len(s.rows)-4:]
	switch s.empty().(type) {
	case *Online[row5]:
		o := testkit.Must(s.fit(rows[:len(rows)-10]).Online())
		testkit.OK(o.Add(rows[len(rows)-10:]...))
		return o, later
	case *Sums[row5]:
		sums := testkit.Must(testkit.Must(Fit(append(rows[:30:30], rows[len(rows)-1]), "Y", s.parts...)).Sums())
		testkit.OK(sums.Add(rows...))
		return sums, later
	}
	return s.fit(rows), later
}

// fit keeps two samples small. The model of some sums is light and has the crossed form, however few its columns.
func (s sample5) fit(rows []row5) *Model[row5] {
	m := testkit.Must(Fit(rows, "Y", s.parts...))
	if name := filepath.Base(s.name); name != "light" && name != "filter" {
		return m
	}
	sums := testkit.Must(m.Sums())
	testkit.OK(sums.Add(rows...))
	return testkit.Must(sums.Fit())
}

// A case5 is a row, and its outcome when the sample was saved.
type case5 struct {
	Row                      row5
	Mean, Low, High, LogProb float64
	Unfamiliar               string
}

func (c case5) figures() []float64 { return []float64{c.Mean, c.Low, c.High, c.LogProb} }

func casesOf5(saved saved5, rows []row5) (cases []case5, err error) {
	if sums, ok := saved.(*Sums[row5]); ok {
		saved, err = sums.Fit()
	}
	for k := 0; k < len(rows) && err == nil; k++ {
		var o Outcome
		o, err = saved.(interface{ Outcome(row5) (Outcome, error) }).Outcome(rows[k])
		low, high := o.MeanInterval(0.9)
		cases = append(cases, case5{rows[k], o.Mean(), low, high, o.LogProb(rows[k].Y), o.Unfamiliar()})
	}
	return cases, err
}

// mostSampleBytes is the size beyond which a sample has only its binary form.
const mostSampleBytes = 100_000

// write never replaces a sample, which stands for users' files.
func (s sample5) write(t *testing.T) {
	path := samples + s.name
	if _, err := os.Stat(path + ".bin"); err == nil {
		return
	}
	saved, later := s.make()
	later[0].G = "new"
	if strings.Contains(s.keys, "imputer") {
		later[1].X = nil
	}
	data, text := testkit.Must(saved.MarshalBinary()), testkit.Must(saved.MarshalJSON())
	for key := range strings.FieldsSeq(s.keys) {
		if !bytes.Contains(text, []byte(`"`+key+`":`)) {
			t.Fatalf("the sample has no %q", key)
		}
	}
	want := testkit.Must(json.MarshalIndent(testkit.Must(casesOf5(saved, later)), "", "\t"))
	testkit.OK(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".bin", data, 0o644), os.WriteFile(path+".want.json", want, 0o644)))
	if len(text) <= mostSampleBytes {
		testkit.OK(os.WriteFile(path+".json", text, 0o644))
	}
}

func (s sample5) check(t *testing.T) {
	var want []case5
	testkit.OK(json.Unmarshal(readSample(s.name+".want.json"), &want))
	data, loaded := readSample(s.name+".bin"), s.empty()
	if err := loaded.UnmarshalBinary(data); err != nil || data[4] != 5 || len(want) == 0 {
		t.Fatalf("got %v, version %d and %d cases", err, data[4], len(want))
	}
	forms := []saved5{loaded}
	if text, err := os.ReadFile(samples + s.name + ".json"); err == nil || len(testkit.Must(loaded.MarshalJSON())) < mostSampleBytes/2 {
		forms = append(forms, s.empty())
		testkit.OK(errors.Join(err, forms[1].UnmarshalJSON(text)))
	}
	for _, saved := range forms {
		for _, c := range want {
			cases, err := casesOf5(saved, []row5{c.Row})
			if err != nil {
				t.Fatal(err)
			}
			tolerance := 1e-9
			if _, ok := saved.(*Sums[row5]); ok { // The search for the variances may improve between releases.
				tolerance = (c.High - c.Low) / 50
			}
			if got := cases[0]; got.Unfamiliar != c.Unfamiliar || !floats.EqualApprox(got.figures(), c.figures(), tolerance) {
				t.Errorf("got %+v, want %+v", got, c)
			}
		}
		if more, ok := saved.(interface{ Add(...row5) error }); ok {
			testkit.OK(more.Add(s.laterRow(saved, want)))
			testkit.Must(casesOf5(saved, []row5{want[len(want)-1].Row}))
		}
	}
}

// laterRow returns a row to go on with. Sums take none beyond the times of their trend.
func (s sample5) laterRow(saved saved5, cases []case5) row5 {
	row := cases[0].Row
	if _, ok := saved.(*Sums[row5]); ok {
		row.When = s.rows[0].When
	}
	return row
}

func hasSamples5() bool {
	_, err := os.Stat(samples + "tabular5")
	return !errors.Is(err, fs.ErrNotExist)
}

func TestSavedSamplesOfFormat5(t *testing.T) {
	if !*writeSamples && !hasSamples5() {
		t.Skip("write the samples with -writesamples")
	}
	for _, s := range samples5() {
		t.Run(s.name, func(t *testing.T) {
			if *writeSamples {
				s.write(t)
			}
			s.check(t)
		})
	}
}

func FuzzSavedFormat5(f *testing.F) {
	var names []string
	for _, s := range samples5() {
		if hasSamples5() && !strings.HasPrefix(s.name, "sums") {
			names = append(names, s.name)
		}
	}
	rows := rows5(2, 2, nil)
	fuzzSamples(f, names, func(t *testing.T, data []byte) {
		for _, saved := range []saved5{new(Model[row5]), new(Online[row5])} {
			if err := saved.UnmarshalBinary(data); err == nil {
				checkNoNaN(t, saved, rows)
			} else if !errors.Is(err, blr.ErrFormat) {
				t.Fatalf("got %v, want ErrFormat", err)
			}
		}
	})
}

// checkNoNaN lets a changed model refuse a row.
func checkNoNaN(t *testing.T, saved saved5, rows []row5) {
	if cases, err := casesOf5(saved, rows); err == nil && math.IsNaN(cases[0].Mean) {
		t.Errorf("got %+v", cases)
	}
}

func FuzzSavedSums(f *testing.F) {
	for _, s := range samples5() {
		if strings.HasPrefix(s.name, "sums") {
			saved, _ := s.make()
			f.Add(testkit.Must(saved.MarshalBinary()))
		}
	}
	rows := rows5(2, 2, func(r *row5) { r.Y, r.G = 1, "new" })
	fuzzSamples(f, nil, func(t *testing.T, data []byte) {
		var sums, again Sums[row5]
		if err := sums.UnmarshalBinary(data); err != nil {
			if !errors.Is(err, blr.ErrFormat) || sums.isMade() {
				t.Fatalf("got %v, want ErrFormat and no change", err)
			}
			return
		}
		_ = errors.Join(again.UnmarshalBinary(data), sums.Add(rows...), sums.Merge(&again))
		_, _ = sums.MarshalJSON()
		checkNoNaN(t, &sums, rows)
	})
}
