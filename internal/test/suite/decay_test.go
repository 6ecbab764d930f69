package suite

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

const fillValue = 9.96921e36 // NetCDF's mark for a missing value

// history feeds streams, and keeps their rows with the weights that decay leaves.
type history struct {
	streams    []stream
	x          [][]float64
	y, weights []float64
	count      float64
}

func (h *history) decay(gamma float64) {
	floats.Scale(gamma, h.weights)
	h.count *= gamma
	for _, s := range h.streams {
		testkit.OK(s.Decay(gamma))
	}
}

// add gives a lone row of no given weight to Add, and any others to AddBatch.
func (h *history) add(x [][]float64, y, weights []float64) {
	for _, s := range h.streams {
		if len(y) == 1 && weights == nil {
			testkit.OK(s.Add(x[0], y[0]))
		} else {
			testkit.OK(s.AddBatch(testkit.DenseOf(x), y, weights))
		}
	}
	if weights == nil {
		weights = repeated(1, len(y))
	}
	h.x, h.y, h.weights = append(h.x, x...), append(h.y, y...), append(h.weights, weights...)
	h.count += float64(len(y))
}

// want is the oracle's answer, at the degrees of freedom of the decayed count.
// λ or the noise must be given, so that the count does nothing but scale.
func (h *history) want(o oracle.Options, at [][]float64) oracle.Answer {
	o.Weights = h.weights
	want := testkit.Must(oracle.Solve(oracle.Problem{X: h.x, Y: h.y, Options: o, At: at}))
	if want.DoF > 0 {
		dof := h.count - (float64(len(h.y)) - want.DoF)
		for _, scales := range [][]float64{want.Scale, want.PredScale, want.LatentScale} {
			floats.Scale(math.Sqrt(want.DoF/dof), scales)
		}
		want.NoiseVar, want.DoF = want.NoiseVar*want.DoF/dof, dof
	}
	return want
}

// checkDecayed leaves out the evidence, in which a decayed row is not a light one.
func checkDecayed(t *testing.T, name string, post *blr.Posterior, want oracle.Answer, at [][]float64) {
	t.Helper()
	got := testkit.AnswerOf(post, at)
	got.LogEvidence = want.LogEvidence
	if size, where := testkit.WorstError(got, want); !(size <= 1e-8) {
		t.Errorf("%s: %s: error %.2g", name, where, size)
	}
}

// checkOnline compares what an Online predicts, and its snapshot.
func checkOnline(t *testing.T, name string, online *blr.Online, want oracle.Answer, at [][]float64) error {
	t.Helper()
	for i, x := range at {
		got, err := online.Predict(x)
		if err != nil {
			return err
		}
		scale := want.PredScale[i]
		if !(math.Abs(got.Mean-want.PredMean[i]) <= 1e-8*(scale+math.Abs(got.Mean)) && math.Abs(got.Scale-scale) <= 1e-8*scale) {
			t.Fatalf("%s: Online predicts %v ± %v, want %v ± %v", name, got.Mean, got.Scale, want.PredMean[i], scale)
		}
	}
	post, err := online.Posterior()
	if err == nil {
		checkDecayed(t, name+", Online", post, want, at)
	}
	return err
}

func TestALightOutlierCostsNoDigitsInAnyOrder(t *testing.T) {
	clean, y := testkit.RandomData(testkit.Seeded(110), 40, 2)
	x := testkit.RowsOf(clean)
	for name, outlier := range map[string][]float64{"y": {1, 2, fillValue}, "x": {fillValue, 2, 3}, "all": repeated(fillValue, 3)} {
		badX, badY, light := [][]float64{outlier[:2]}, outlier[2:], []float64{1e-90}
		byRow := func(h *history) {
			for i := range y {
				h.add(x[i:i+1], y[i:i+1], nil)
				_, _ = h.streams[1].(*blr.Online).Predict(x[0]) // a read keeps it on updates of rank one
			}
		}
		orders := map[string]func(h *history){
			"decayed, then rows":    func(h *history) { h.add(badX, badY, nil); h.decay(1e-80); byRow(h) },
			"decayed, then a batch": func(h *history) { h.add(badX, badY, nil); h.decay(1e-80); h.add(x, y, nil) },
			"light, then rows":      func(h *history) { h.add(badX, badY, light); byRow(h) },
			"light, then a batch":   func(h *history) { h.add(badX, badY, light); h.add(x, y, nil) },
			"light and last":        func(h *history) { byRow(h); h.add(badX, badY, light) },
		}
		for _, i := range []int{0, 17, 40} {
			orders[fmt.Sprint("row ", i, " of a batch")] = func(h *history) {
				h.add(slices.Insert(slices.Clone(x), i, badX...), slices.Insert(slices.Clone(y), i, badY...), withValue(repeated(1, 41), i, 1e-90))
			}
		}
		for _, intercept := range []bool{false, true} {
			o := oracle.Options{Penalty: testkit.Ptr(0.5), Intercept: intercept}
			for order, feed := range orders {
				stats, online := new(blr.Stats), testkit.Must(blr.NewOnline(2, testkit.OptionsOf(o)...))
				h := &history{streams: []stream{stats, online}}
				feed(h)
				want := h.want(o, x[:2])
				checkDecayed(t, name+", "+order, testkit.Must(stats.Fit(testkit.OptionsOf(o)...)), want, x[:2])
				testkit.OK(checkOnline(t, name+", "+order, online, want, x[:2]))
			}

			var shards [2]blr.Stats
			h := &history{streams: []stream{&shards[0]}}
			h.add(badX, badY, light)
			h.streams[0] = &shards[1]
			h.add(x, y, nil)
			for first := range shards {
				var all blr.Stats
				testkit.OK(errors.Join(all.Merge(&shards[first]), all.Merge(&shards[1-first])))
				checkDecayed(t, fmt.Sprint(name, ", shard ", first, " first"), testkit.Must(all.Fit(testkit.OptionsOf(o)...)), h.want(o, x[:2]), x[:2])
			}
		}
	}
}

// twins are two streams with the same rows, but that one value varied at first
// in the one, and was always constant in the other.
type twins struct {
	rng             *rand.Rand
	changed, always history
	column, batch   int // column 2 is y
	value           float64
}

func (w *twins) step(varies bool) {
	var x, steadyX [][]float64
	var y, steadyY []float64
	for range w.batch {
		row := []float64{w.rng.NormFloat64(), float64(w.rng.IntN(2)), 0}
		if !varies && w.column == 1 {
			row[1] = w.value
		}
		row[2] = row[0] + 2*row[1] + 0.3*w.rng.NormFloat64()
		steady := withValue(row, w.column, w.value)
		if !varies {
			row = steady
		}
		x, y, steadyX, steadyY = append(x, row[:2]), append(y, row[2]), append(steadyX, steady[:2]), append(steadyY, steady[2])
	}
	w.changed, w.always = history{streams: w.changed.streams}, history{streams: w.always.streams} // no oracle reads the rows
	w.changed.decay(0.9)
	w.always.decay(0.9)
	w.changed.add(x, y, nil)
	w.always.add(steadyX, steadyY, nil)
}

func TestWhatHasDecayedAwayIsAsIfItNeverVaried(t *testing.T) {
	at := []float64{0.5, 0.5}
	for i := range 16 {
		column, value, batch, intercept := 1+i&1, float64(i>>1&1), 1+2*(i>>2&1), i>>3 == 1
		t.Run(fmt.Sprintf("column %d stays %v, batches of %d, intercept %v", column, value, batch, intercept), func(t *testing.T) {
			t.Parallel()
			with := func(opts ...blr.Option) []blr.Option {
				return testkit.OptionsOf(oracle.Options{Intercept: intercept}, opts...)
			}
			var stats [2]blr.Stats
			online := func() *blr.Online { return testkit.Must(blr.NewOnline(2, with(blr.Penalty(1))...)) }
			onlines := [2]*blr.Online{online(), online()}
			w := twins{rng: testkit.Seeded(111), column: column, batch: batch, value: value}
			w.changed.streams, w.always.streams = []stream{&stats[0], onlines[0]}, []stream{&stats[1], onlines[1]}
			readers := map[string]func(twin int) (blr.Prediction, error){
				"Online": func(twin int) (blr.Prediction, error) { return onlines[twin].Predict(at) },
			}
			for name, opts := range map[string][]blr.Option{
				"learned": with(), "Standardize": with(blr.Standardize()), "ARD": with(blr.ARD()),
				"Standardize and Penalty": with(blr.Standardize(), blr.Penalty(1)),
			} {
				readers[name] = func(twin int) (blr.Prediction, error) {
					post, err := stats[twin].Fit(opts...)
					if err != nil {
						return blr.Prediction{}, err
					}
					return post.Predict(at)
				}
			}
			for range 50 {
				w.step(true)
			}
			for step := range 7500 { // 0.9 to that power is under the least float64
				w.step(false)
				for name, read := range readers {
					if name != "Online" && step > 200 && step%*decayStride != 0 {
						continue
					}
					got, err := read(0)
					want, wantErr := read(1)
					switch {
					case errors.Is(wantErr, blr.ErrNoData) && (errors.Is(err, blr.ErrNoData) || err == nil && step < 6000):
						// Online's noise is improper once y has no spread.
					case err != nil || wantErr != nil:
						t.Fatalf("%s, step %d: %v, and had it never varied, %v", name, step, err, wantErr)
					case !(got.Scale < 1e4):
						t.Fatalf("%s, step %d: the scale is %v", name, step, got.Scale)
					case step > 800 && !floats.EqualApprox(testkit.Fields(got), testkit.Fields(want), 1e-8):
						t.Fatalf("%s, step %d: got %v, want %v", name, step, testkit.Fields(got), testkit.Fields(want))
					}
				}
			}
		})
	}
}

func TestALearnedPenaltyDoesNotScaleUpTheLastDeadColumn(t *testing.T) {
	rng := testkit.Seeded(113)
	var dead, unseen blr.Stats
	for step := range 300 {
		y := rng.NormFloat64()
		testkit.OK(errors.Join(dead.Decay(0.9), unseen.Decay(0.9), unseen.Add([]float64{0}, y)))
		testkit.OK(dead.Add([]float64{float64(max(0, 10-step))}, y))
	}
	at := [][]float64{{1}}
	checkDecayed(t, "dead", testkit.Must(dead.Fit()), testkit.AnswerOf(testkit.Must(unseen.Fit()), at), at)
}

// Saved sums do not say how long a column has been constant.
func TestAStreamLoadedAtEveryStepNeverUnderflows(t *testing.T) {
	rng, stats := testkit.Seeded(114), new(blr.Stats)
	var post *blr.Posterior
	for step := range 2500 {
		dying := float64(max(0, 10-step))
		testkit.OK(stats.Decay(0.7))
		testkit.OK(stats.Add([]float64{rng.NormFloat64(), dying, 1 + dying*dying}, 2+dying*rng.NormFloat64()))
		testkit.OK(stats.UnmarshalBinary(testkit.Must(stats.MarshalBinary())))
		if step > 1 {
			post = testkit.Must(stats.Fit(blr.Intercept(), blr.Standardize(), blr.Penalty(1)))
		}
	}
	testkit.CheckClose(t, "mean and noise", append(post.Mean(), post.NoiseVar()), []float64{2, 0, 0, 0, 0}, 0)
}

var decayStride = flag.Int("decay-stride", 37, "steps between the fits of a long decayed stream")

func TestSmallRareAndHeavyColumnsHaveNotDecayedAway(t *testing.T) {
	o := oracle.Options{Intercept: true, Standardize: true, Penalty: testkit.Ptr(1)}
	for name, c := range map[string]struct {
		gamma, firstWeight float64
		value              func(i int) float64
	}{
		"small units, often at their mean": {0.9, 1, func(i int) float64 { return 1e-60 * float64(i%3-1) }},
		"a small spread about a level":     {0.9, 1, func(i int) float64 { return 1 + 1e-12*float64(i%3-1) }},
		"a rare dummy":                     {1, 1, func(i int) float64 { return float64(max(0, 1-i)) }},
		"a rare and light dummy":           {1, 1e-20, func(i int) float64 { return float64(max(0, 1-i)) }},
		"an old and heavy dummy":           {0.9, 1e14, func(i int) float64 { return float64(max(0, 1-i)) }},
	} {
		rng, stats := testkit.Seeded(112), new(blr.Stats)
		h := &history{streams: []stream{stats}}
		h.add([][]float64{{1, c.value(0)}}, []float64{3}, []float64{c.firstWeight})
		for i := 1; i < 302; i++ {
			h.decay(c.gamma)
			h.add([][]float64{{rng.NormFloat64(), c.value(i)}}, testkit.Normals(rng, 1), nil)
		}
		checkDecayed(t, name, testkit.Must(stats.Fit(testkit.OptionsOf(o)...)), h.want(o, h.x[:2]), h.x[:2])
	}
}

// regime draws one column of a stream: level + unit·z, where z is normal or a dummy.
type regime struct {
	level, unit float64
	dummy       bool
}

func drawRegime(rng *rand.Rand) regime {
	return [...]regime{
		{}, {level: 1}, {level: rng.NormFloat64()}, {unit: 1}, {unit: 1, dummy: true},
		{level: 1e6 * rng.NormFloat64(), unit: 1}, {unit: math.Pow(10, 12*rng.Float64()-6)},
	}[rng.IntN(7)]
}

func (r regime) draw(rng *rand.Rand) float64 {
	if r.dummy {
		return float64(rng.IntN(2))
	}
	return r.level + r.unit*rng.NormFloat64()
}

// addRegime adds rows in which each column, and y, follow a new regime. The
// first may hold outliers.
func (h *history) addRegime(rng *rand.Rand, features, steps int, gamma float64, outliers bool) {
	regimes := make([]regime, features)
	for j := range regimes {
		regimes[j] = drawRegime(rng)
	}
	coef, level, noise := testkit.Normals(rng, features), drawRegime(rng).level, math.Pow(10, 3*rng.Float64()-2)
	batch := 1 + 2*rng.IntN(2)
	for step := range steps {
		x, y := make([][]float64, batch), make([]float64, batch)
		for i := range x {
			for _, r := range regimes {
				x[i] = append(x[i], r.draw(rng))
			}
			y[i] = level + floats.Dot(coef, x[i]) + noise*rng.NormFloat64()
		}
		if outliers && step == 0 {
			for range 1 + rng.IntN(2) {
				size := math.Pow(fillValue, rng.Float64())
				if j := rng.IntN(features + 1); j < features {
					x[0][j] = size
				} else {
					y[0] = size
				}
			}
		}
		h.decay(gamma)
		h.add(x, y, nil)
	}
}

// withoutFaded returns h with each column constant that has decayed away, as Stats.Decay defines it.
func (h *history) withoutFaded(intercept bool) (_ *history, borderline bool) {
	out, last := *h, h.x[len(h.x)-1]
	out.x = slices.Clone(h.x)
	for j, value := range last {
		end, varied := 0, 0.0
		for i, x := range h.x {
			if x[j] != value {
				end, varied = i+1, varied+h.weights[i]
			}
		}
		switch {
		case varied > 1e-6 || !intercept && value != 0:
		case floats.Sum(h.weights[:end]) > 1e-7: // the rows before it and the rest of its batch may be counted too
			borderline = true
		default:
			for i := range end {
				out.x[i] = withValue(out.x[i], j, value)
			}
		}
	}
	return &out, borderline
}

// looksPerfect reports whether the noise is lost in the rounding of the sums of
// y, as when an outlier in x explains one in y. Sums take that for a perfect fit.
func (h *history) looksPerfect(noiseVar float64) bool {
	squares := floats.MulTo(make([]float64, len(h.y)), h.y, h.y)
	return noiseVar*h.count < 1e-26*floats.Dot(h.weights, squares)
}

// holdsOutlier reports whether a row, as decayed, is far larger than any regime draws.
func (h *history) holdsOutlier() bool {
	for i, x := range h.x {
		if math.Sqrt(h.weights[i])*math.Hypot(floats.Norm(x, 2), h.y[i]) > 1e8 {
			return true
		}
	}
	return false
}

var decayedStreams = flag.Int("decayed", 30, "number of streams in TestDecayedStreamsThatChangeRegime")

func TestDecayedStreamsThatChangeRegime(t *testing.T) {
	t.Parallel()
	reads, besideOutlier, refused := 0, 0, 0
	for seed := range *decayedStreams {
		rng := testkit.Seeded(seed)
		features, gamma := 1+rng.IntN(4), 0.7+0.2*rng.Float64()
		o := oracle.Options{Intercept: rng.IntN(2) == 0, Penalty: testkit.Ptr(math.Exp(2 * rng.NormFloat64()))}
		if rng.IntN(3) == 0 {
			o.NoiseVar = testkit.Ptr(0.5)
		}
		stats, online := new(blr.Stats), testkit.Must(blr.NewOnline(features, testkit.OptionsOf(o)...))
		h := &history{streams: []stream{stats, online}}
		const regimes = 5
		for i := range regimes {
			last := i == regimes-1
			if last { // long enough for the worst outlier to decay away
				h.addRegime(rng, features, 20, gamma, false)
				h.decay(1e-90)
			}
			h.addRegime(rng, features, 10+rng.IntN(200), gamma, !last && rng.IntN(3) == 0)
			name, at := fmt.Sprintf("seed %d, regime %d", seed, i), [][]float64{h.x[len(h.x)-1], testkit.Normals(rng, features)}
			checkStats := func(o oracle.Options, want oracle.Answer) error {
				post, err := stats.Fit(testkit.OptionsOf(o)...)
				if err == nil {
					checkDecayed(t, fmt.Sprint(name, ", Standardize ", o.Standardize), post, want, at)
				}
				return err
			}
			want := h.want(o, at)
			if !last && h.looksPerfect(want.NoiseVar) {
				continue
			}
			errs := []error{checkStats(o, want), checkOnline(t, name, online, want, at)}
			if faded, borderline := h.withoutFaded(o.Intercept); !borderline {
				scaled := o
				scaled.Standardize = true
				errs = append(errs, checkStats(scaled, faded.want(scaled, at)))
			}
			for _, err := range errs {
				reads++
				switch {
				case err == nil:
				case last || !errors.Is(err, blr.ErrSingular):
					t.Errorf("%s: %v", name, err)
				case h.holdsOutlier():
					besideOutlier++
				default:
					refused++
				}
			}
		}
	}
	if t.Logf("of %d reads, %d refused beside an outlier and %d otherwise", reads, besideOutlier, refused); refused > reads/100 {
		t.Error("want refusals to be rare")
	}
}

func TestAColumnDiesThoughTheSumsAreReloadedAtEveryStep(t *testing.T) {
	rng, kept, reloaded, smooth := testkit.Seeded(1), new(blr.Stats), new(blr.Stats), new(blr.Stats)
	for step := range 400 {
		x, y := []float64{rng.NormFloat64(), float64(step % 2 * max(0, min(1, 20-step)))}, rng.NormFloat64()
		for stats, row := range map[*blr.Stats][]float64{kept: x, reloaded: x, smooth: x[:1]} {
			testkit.OK(stats.Decay(0.9))
			testkit.OK(stats.Add(row, y))
		}
		testkit.OK(reloaded.UnmarshalBinary(testkit.Must(reloaded.MarshalBinary())))
		if version := testkit.Must(smooth.MarshalBinary())[4]; version != 1 {
			t.Fatalf("step %d: sums with no column at rest have format %d", step, version)
		}
		if step > 3 {
			want := testkit.Must(kept.Fit(blr.Intercept(), blr.Standardize())).PriorVars()
			testkit.CheckClose(t, "prior variances", testkit.Must(reloaded.Fit(blr.Intercept(), blr.Standardize())).PriorVars(), want, 0)
		}
	}
}
