package tabular

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// The samples stand for users' files, and are never written again.
const samples = "../testdata/"

var (
	predictionSamples = []string{
		"tabular1/curves", "tabular1/missing", "tabular1/dual", "tabular1/levels", "tabular1/aliased",
		"tabular3/robust", "tabular3/uneven", "tabular3/both",
	}
	outcomeSamples = []string{
		"tabular4/auto", "tabular4/binomial", "tabular4/counts", "tabular4/positive", "tabular4/confounded", "tabular4/correlated", "tabular4/damped",
	}
	onlineSamples = []string{"online4/crossed", "online4/binary", "online4/uneven"}
)

func readSample(file string) []byte {
	return testkit.Must(os.ReadFile(samples + file))
}

// loadSample returns a sample from both its encodings, and what it is to answer.
func loadSample[Case, M any, P interface {
	*M
	UnmarshalBinary([]byte) error
	json.Unmarshaler
}](t *testing.T, name string) (models [2]P, cases []Case) {
	t.Helper()
	models = [2]P{new(M), new(M)}
	if err := errors.Join(models[0].UnmarshalBinary(readSample(name+".bin")), models[1].UnmarshalJSON(readSample(name+".json")),
		json.Unmarshal(readSample(name+".want.json"), &cases)); err != nil || len(cases) == 0 {
		t.Fatal(name, err)
	}
	return models, cases
}

// predictionCase is a row, and what the model that was saved predicted for it.
type predictionCase struct {
	Row                      savedRow
	Mean, Scale, LatentScale float64
	DoF                      float64
}

func TestSavedSamples(t *testing.T) {
	for _, name := range predictionSamples {
		models, cases := loadSample[predictionCase, Model[savedRow]](t, name)
		for _, m := range models {
			for _, c := range cases {
				o, err := m.Outcome(c.Row)
				p := StudentT(o)
				got, want := []float64{p.Mean, p.Scale, p.LatentScale, p.DoF}, []float64{c.Mean, c.Scale, c.LatentScale, c.DoF}
				if err != nil || !floats.EqualApprox(got, want, 1e-11) || !m.core.Noise.Reweighted && p.DoF != c.DoF {
					t.Errorf("%s: got %#v, %v, want %+v", name, p, err, c)
				}
			}
		}
	}
}

// outcomeCase is a row, and its outcome under the model that was saved.
type outcomeCase struct {
	Row                      savedRow
	Mean, Low, High, LogProb float64
	Unfamiliar               string
}

func outcomeCaseOf(row savedRow, o Outcome) outcomeCase {
	lo, hi := o.MeanInterval(0.9)
	return outcomeCase{row, o.Mean(), lo, hi, o.LogProb(row.Y), o.Unfamiliar()}
}

func (c outcomeCase) check(t *testing.T, name string, outcome func(savedRow) (Outcome, error)) {
	t.Helper()
	o, err := outcome(c.Row)
	got := outcomeCaseOf(c.Row, o)
	if err != nil || got.Unfamiliar != c.Unfamiliar || !floats.EqualApprox([]float64{got.Mean, got.Low, got.High, got.LogProb}, []float64{c.Mean, c.Low, c.High, c.LogProb}, 1e-9) {
		t.Errorf("%s: got %+v, %v, want %+v", name, got, err, c)
	}
}

func TestSavedSamplesOfFormat4(t *testing.T) {
	for _, name := range outcomeSamples {
		models, cases := loadSample[outcomeCase, Model[savedRow]](t, name)
		for _, m := range models {
			for _, c := range cases {
				c.check(t, name, m.Outcome)
			}
			if _, err := m.Summary(); err != nil {
				t.Error(name, err)
			}
		}
	}
	// Each row was added after its outcome was taken. What is learned from it may improve between releases.
	for _, name := range onlineSamples {
		models, cases := loadSample[outcomeCase, Online[savedRow]](t, name)
		for _, o := range models {
			cases[0].check(t, name, o.Outcome)
			for _, c := range cases {
				if got := testkit.Must(o.Outcome(c.Row)).Mean(); !(c.Low < got && got < c.High) {
					t.Errorf("%s: went on to the mean %v, want about %+v", name, got, c)
				}
				if err := errors.Join(o.Add(c.Row), o.Decay(0.9)); err != nil {
					t.Fatal(name, err)
				}
			}
		}
	}
}

type datedRow struct {
	Y    float64
	When time.Time
	Day  time.Weekday
}

func TestSavedSampleOfTimes(t *testing.T) {
	models, cases := loadSample[struct {
		Row        datedRow
		Mean       float64
		Unfamiliar string
	}, Model[datedRow]](t, "tabular4/times")
	for _, m := range models {
		for _, c := range cases {
			if o, err := m.Outcome(c.Row); err != nil || !(math.Abs(o.Mean()-c.Mean) < 1e-9) || o.Unfamiliar() != c.Unfamiliar {
				t.Errorf("got %v, %q, %v, want %+v", o.Mean(), o.Unfamiliar(), err, c)
			}
		}
	}
}

func TestEarlierModelsGoOnline(t *testing.T) {
	for _, name := range predictionSamples {
		models, cases := loadSample[predictionCase, Model[savedRow]](t, name)
		o, err := models[0].Online()
		if hasTrend := name == "tabular1/dual"; hasTrend != errors.Is(err, blr.ErrOption) || !hasTrend && err != nil {
			t.Errorf("%s: got %v", name, err)
		}
		if err != nil {
			continue
		}
		for _, c := range cases {
			want, _ := models[0].Outcome(c.Row)
			outcomeCaseOf(c.Row, want).check(t, name, o.Outcome)
		}
		rows := slices.DeleteFunc(savedRows(90)[60:], func(r savedRow) bool { return r.H != "0" }) // one sample knows no other
		if err := errors.Join(o.Add(rows...), o.Decay(0.9), o.Relearn()); err != nil {
			t.Error(name, err)
		}
	}
}

// fuzzSamples mends the checksum, so that changes reach the checks behind it.
func fuzzSamples(f *testing.F, names []string, load func(t *testing.T, data []byte)) {
	for _, name := range names {
		f.Add(readSample(name + ".bin"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		body := slices.Clone(data[:max(0, len(data)-crc32.Size)])
		load(t, binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))))
	})
}

func FuzzSavedModel(f *testing.F) {
	fuzzSamples(f, slices.Concat(predictionSamples, outcomeSamples), func(t *testing.T, data []byte) {
		var m Model[savedRow]
		if err := m.UnmarshalBinary(data); err != nil {
			if !errors.Is(err, blr.ErrFormat) || m.isFitted() {
				t.Fatalf("got %v, want ErrFormat and no change", err)
			}
			return
		}
		answers(&m)
		if o, err := m.Online(); err == nil {
			goOn(t, o)
		}
	})
}

func FuzzSavedOnline(f *testing.F) {
	fuzzSamples(f, onlineSamples, func(t *testing.T, data []byte) {
		var o Online[savedRow]
		if err := o.UnmarshalBinary(data); err == nil {
			goOn(t, &o)
		} else if !errors.Is(err, blr.ErrFormat) || o.state != nil {
			t.Fatalf("got %v, want ErrFormat and no change", err)
		}
	})
}

// goOn calls every method. A changed model may refuse any of them, but must not panic or answer NaN.
func goOn(t *testing.T, o *Online[savedRow]) {
	rows := savedRows(3)
	rows[0].Y, rows[1].Y, rows[2].Y, rows[2].G = 1, 1, 1, "new"
	_ = errors.Join(o.Add(rows...), o.Decay(0.9), o.Drop("G", ""), o.Relearn())
	draws, _ := o.Sample(nil, rows, rand.NewPCG(1, 1))
	if got, err := o.Outcome(rows[0]); floats.HasNaN(draws) || err == nil && math.IsNaN(got.Mean()) {
		t.Errorf("got the draws %v and the mean %v", draws, got.Mean())
	}
	_, _ = o.Model()
}
