package suite

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

type model interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	json.Marshaler
	json.Unmarshaler
}

func zeroModels() []model {
	return []model{new(blr.Estimate), new(blr.Posterior), new(blr.Stats), new(blr.Online)}
}

func zeroOf(m model) model { return reflect.New(reflect.TypeOf(m).Elem()).Interface().(model) }

var formats = map[string]struct {
	save func(model) ([]byte, error)
	load func(model, []byte) error
}{
	"bin":  {model.MarshalBinary, model.UnmarshalBinary},
	"json": {model.MarshalJSON, model.UnmarshalJSON},
}

// sampleModels has three features, and between them every field of the format.
// The files in testdata/format1 hold these models, so they must not change.
func sampleModels() map[string]model {
	x := mat.NewDense(5, 3, []float64{1, 0.5, 10, 2, -1, 12, 3, 0.25, 9, 4, 2, 15, 6, -0.5, 11})
	y, weights := []float64{2.1, 3.9, 6.2, 7.8, 12.1}, []float64{1, 2, 0.5, 1, 3}
	shape, mean := blr.PriorShape(mat.NewSymDense(3, []float64{2, 0.5, 0, 0.5, 1, 0.25, 0, 0.25, 3})), blr.PriorMean([]float64{1, 0, -1})
	wide := x.Slice(0, 2, 0, 3)

	stats := new(blr.Stats)
	testkit.OK(stats.AddBatch(x, y, weights))
	testkit.OK(stats.Decay(0.9))
	current, decayed := testkit.Must(blr.NewOnline(3, blr.Penalty(0.5), blr.NoisePrior(2, 1), mean, shape)), testkit.Must(testkit.Must(blr.Fit(x, y, blr.Intercept())).Online())
	testkit.Must(current.Predict(x.RawRowView(0)))
	testkit.OK(current.Add(x.RawRowView(1), y[1]))
	testkit.OK(decayed.Decay(0.8))
	return map[string]model{
		"estimate":       testkit.Must(blr.FitML(x, y, blr.Intercept())),
		"primal":         testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Standardize(), blr.Weights(weights))),
		"primal-flat":    testkit.Must(blr.Fit(x, y, blr.Penalty(0))),
		"primal-ard":     testkit.Must(blr.Fit(x, y, blr.ARD())),
		"primal-float64": testkit.Must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(2), shape, testkit.AsIfLarge())),
		"dual":           testkit.Must(blr.Fit(wide, y[:2], blr.NoiseVar(1e-9), blr.PriorVar(1), mean, shape)),
		"dual-float64":   testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Penalty(2), blr.Force(blr.Dual), testkit.AsIfLarge())),
		"dual-one-row":   testkit.Must(blr.Fit(x.Slice(0, 1, 0, 3), y[:1], blr.Intercept(), blr.NoiseVar(1), blr.PriorVar(1))),
		"stats":          stats,
		"stats-empty":    new(blr.Stats),
		"online":         current,
		"online-decayed": decayed,
	}
}

// exercise uses a model in every way, teaching it if it can learn, and returns
// all the numbers that come out, which means none from a call that fails.
func exercise(m model) (numbers []float64) {
	at := mat.NewDense(7, 3, []float64{1, 2, 3, 0, 0, 0, 2, -1, 12, 5, 1, 8, -3, 0.5, 20, 1, 1, 1, 7, 0, 2})
	add := func(result any, err error) {
		if err == nil {
			numbers = append(numbers, numbersIn(result)...)
		}
	}
	more := func(m model, err error) {
		if err == nil {
			numbers = append(numbers, exercise(m)...)
		}
	}
	switch m := m.(type) {
	case *blr.Estimate:
		add(append(m.Coef(), m.NoiseVar()), nil)
		add(m.PredictBatch(nil, at))
	case *blr.Posterior:
		add(m.PredictBatch(nil, at))
		add(m.Predict(at.RawRowView(0)))
		add(m.Covariance())
		add(m.Sample(nil, testkit.Seeded(1)))
		add(m.Summary())
		if online, err := m.Online(); err == nil && online.Add(at.RawRowView(3), 9) == nil {
			add(online.Predict(at.RawRowView(0)))
		}
	case *blr.Stats:
		for i := range 3 {
			add(m.Count(), m.Add(at.RawRowView(i), float64(i*i)))
		}
		more(m.Fit(blr.Intercept()))
	case *blr.Online:
		for i := range 3 {
			add(m.Predict(at.RawRowView(i)))
			add(m.Sample(nil, testkit.Seeded(1)))
			add(0.0, m.Add(at.RawRowView(i), float64(i*i)))
		}
		more(m.Posterior())
	}
	return numbers
}

func TestLoadedModelsGiveTheSameBits(t *testing.T) {
	for ext, format := range formats {
		for name, m := range sampleModels() {
			saved, loaded := testkit.Must(format.save(m)), zeroOf(m)
			data := bytes.Clone(saved)
			testkit.OK(format.load(loaded, data))
			clear(data) // the model must not have kept it
			if !bytes.Equal(testkit.Must(format.save(loaded)), saved) {
				t.Errorf("%s.%s changed on being loaded and saved", name, ext)
			}
			checkIdentical(t, name+"."+ext, exercise(loaded), exercise(m))
		}
	}
}

func TestModelsHeldByValueAreSaved(t *testing.T) {
	type all struct {
		E blr.Estimate
		P blr.Posterior
		S blr.Stats
		O blr.Online
	}
	m := sampleModels()
	want := all{*m["estimate"].(*blr.Estimate), *m["dual"].(*blr.Posterior), *m["stats"].(*blr.Stats), *m["online"].(*blr.Online)}
	var viaGob, viaJSON all
	var buffer bytes.Buffer
	testkit.OK(gob.NewEncoder(&buffer).Encode(want))
	testkit.OK(gob.NewDecoder(&buffer).Decode(&viaGob))

	// As a database might, change the order of the keys and the spacing.
	var generic map[string]any
	testkit.OK(json.Unmarshal(testkit.Must(json.Marshal(want)), &generic))
	testkit.OK(json.Unmarshal(testkit.Must(json.MarshalIndent(generic, "", " ")), &viaJSON))
	for _, got := range []all{viaGob, viaJSON} {
		if !bytes.Equal(testkit.Must(json.Marshal(got)), testkit.Must(json.Marshal(want))) {
			t.Errorf("got %s", testkit.Must(json.Marshal(got)))
		}
	}
	for _, m := range []model{new(blr.Estimate), new(blr.Posterior), new(blr.Online)} {
		if _, err := json.Marshal(m); !errors.Is(err, blr.ErrNoData) {
			t.Errorf("saving a zero %T: %v", m, err)
		}
	}
}

// The files were written once, by the commit that fixed format 1. Never regenerate them.
func TestFormat1StillLoads(t *testing.T) {
	for ext, format := range formats {
		for name, m := range sampleModels() {
			loaded := zeroOf(m)
			testkit.OK(format.load(loaded, testkit.Must(os.ReadFile(filepath.Join("..", "..", "..", "testdata", "format1", name+"."+ext)))))
			got, want := exercise(loaded), exercise(m)
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*(math.Abs(b)+1e-3) }) {
				t.Errorf("%s.%s gives\n%v, want\n%v", name, ext, got, want)
			}
		}
	}
}

// sealed gives altered bytes a valid checksum.
func sealed(data []byte) []byte {
	body := slices.Clone(data[:max(0, len(data)-4)])
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestDamagedBytesAreRefusedAndChangeNothing(t *testing.T) {
	models := sampleModels()
	for ext, format := range formats {
		for _, name := range []string{"estimate", "dual", "stats", "online"} {
			m := models[name]
			good := testkit.Must(format.save(m))
			refuse := func(what string, data []byte) {
				if err := format.load(m, data); !errors.Is(err, blr.ErrFormat) || !strings.Contains(err.Error(), what) {
					t.Fatalf("%s.%s: got %v for %q", name, ext, err, data)
				}
			}
			for i := range good {
				refuse("", good[:i])
				altered := bytes.Clone(good)
				altered[i] ^= 1 << (i % 3)
				// A 17th digit can change and still spell the same number.
				if same := zeroOf(m); ext == "bin" || format.load(same, altered) != nil || !bytes.Equal(testkit.Must(format.save(same)), good) {
					refuse("", altered)
				}
			}
			refuse("", append(bytes.Clone(good), 0))
			refuse("", []byte("{}"))
			refuse("", []byte("null"))
			newer := bytes.Replace(good, []byte(`"version":1`), []byte(`"version":99`), 1)
			if ext == "bin" {
				newer[4] = 99
				newer = sealed(newer)
			}
			refuse("version 99", newer)
			for _, other := range models {
				if reflect.TypeOf(other) != reflect.TypeOf(m) {
					refuse("type", testkit.Must(format.save(other)))
				}
			}
			if !bytes.Equal(testkit.Must(format.save(m)), good) {
				t.Errorf("%s.%s: the receiver changed", name, ext)
			}
		}
	}
}

// checkDecoders requires each decoder to refuse data, or else to give a model
// that can be used and saved.
func checkDecoders(t *testing.T, ext string, data []byte) {
	for _, m := range zeroModels() {
		if err := formats[ext].load(m, data); err == nil {
			testkit.OK(zeroOf(m).UnmarshalBinary(testkit.Must(m.MarshalBinary())))
			exercise(m)
		} else if !errors.Is(err, blr.ErrFormat) {
			t.Fatal(err)
		}
	}
}

func TestForgedLengthsAllocateLittle(t *testing.T) {
	models := sampleModels()
	for _, name := range slices.Sorted(maps.Keys(models)) {
		good, into := testkit.Must(models[name].MarshalBinary()), zeroOf(models[name])
		var forged [][]byte
		for i := 8; i+12 <= len(good); i++ {
			for _, length := range []uint64{1 << 20, 1 << 40, math.MaxUint64} {
				data := bytes.Clone(good)
				binary.LittleEndian.PutUint64(data[i:], length)
				forged = append(forged, sealed(data))
			}
		}
		total := testkit.Allocated(func() {
			for _, data := range forged {
				_ = into.UnmarshalBinary(data) // some are merely other numbers
			}
		})
		// One believed length would be 8 MB or more.
		if limit := uint64(len(forged)*(4*len(good)+2000) + 10_000); total > limit {
			t.Errorf("%s: %d bytes allocated, over %d", name, total, limit)
		}
	}
}

func FuzzBinary(f *testing.F) {
	for _, m := range sampleModels() {
		f.Add(testkit.Must(m.MarshalBinary()))
	}
	later, _ := format2Models()
	for _, m := range later {
		f.Add(testkit.Must(m.MarshalBinary()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkDecoders(t, "bin", data)
		checkDecoders(t, "bin", sealed(data))
	})
}

func FuzzJSON(f *testing.F) {
	for _, m := range sampleModels() {
		f.Add(testkit.Must(m.MarshalJSON()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkDecoders(t, "json", data)
		checkDecoders(t, "json", testkit.SealJSON(data))
	})
}
