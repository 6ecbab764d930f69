package suite

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// progressCases are fits large enough to report from each of their phases.
// Under Workers(1) their reports are the same on every run. A phase that fell
// silent would leave fewer than leastReports. The largest gap is the share that
// is kept for a climb, which these fits skip.
var progressCases = []struct {
	name, fitter string
	n, d         int
	opts         []blr.Option
	leastReports int
	largestGap   float64
}{
	{"tall", "FitML", 12_000, 80, nil, 12, 0.35},
	{"primal", "Fit", 600, 500, nil, 103, 0.3},
	{"dual", "Fit", 500, 600, nil, 104, 0.3},
	{"primal ARD", "Fit", 600, 150, []blr.Option{blr.ARD()}, 100, 0.3},
	{"dual ARD", "FitMAP", 40, 800, []blr.Option{blr.ARD()}, 7, 0.99}, // ARD's work is not known in advance
	{"primal", "CrossValidate", 4000, 80, nil, 32, 0.12},
	{"dual", "CrossValidate", 150, 2000, nil, 42, 0.1},
	{"primal", "LeaveOneOut", 6000, 80, nil, 32, 0.25},
	{"dual", "LeaveOneOut", 150, 2000, nil, 27, 0.3},
}

// currentGoroutine returns a name such as "goroutine 7", which Go gives only at the head of a stack.
func currentGoroutine() string {
	head := make([]byte, 40)
	name, _, _ := strings.Cut(string(head[:runtime.Stack(head, false)]), " [")
	return name
}

// watchProgress fits, checks what holds for every fit, and returns what it reported.
func watchProgress(t *testing.T, fitter string, in fitInput) (result any, fractions []float64) {
	t.Helper()
	caller := currentGoroutine()
	result = testkit.Must(fitters[fitter](in.with(blr.Progress(func(fraction float64) error {
		if got := currentGoroutine(); got != caller {
			return fmt.Errorf("%s reported on %s, want %s", fitter, got, caller)
		}
		fractions = append(fractions, fraction)
		return nil
	}))))
	if len(fractions) == 0 || !(fractions[0] >= 0) || !slices.IsSorted(fractions) || slices.Index(fractions, 1) != len(fractions)-1 {
		t.Errorf("%s reported %v, want a rise that ends at the first 1", fitter, fractions)
	}
	return result, fractions
}

func largestGap(fractions []float64) (gap float64) {
	previous := 0.0
	for _, fraction := range fractions {
		gap, previous = max(gap, fraction-previous), fraction
	}
	return gap
}

// checkStopsAt fails the given report, counted from 0, or else the last one.
func checkStopsAt(t *testing.T, fitter string, in fitInput, report int) {
	t.Helper()
	stop, calls, failures := errors.New("stop"), 0, 0
	result, err := fitters[fitter](in.with(blr.Progress(func(fraction float64) error {
		if calls++; calls <= report && fraction < 1 {
			return nil
		}
		failures++
		return stop
	})))
	if !errors.Is(err, stop) || err == stop || !reflect.ValueOf(result).IsZero() || failures != 1 {
		t.Errorf("%s, stopped at report %d: error is %v after %d failed reports; want it wrapped, after one, with no result", fitter, report, err, failures)
	}
}

// checkNoGoroutineRemains waits, since a goroutine that has done its work still needs a turn to exit.
func checkNoGoroutineRemains(t *testing.T, before int) {
	t.Helper()
	for waits := 0; runtime.NumGoroutine() > before; waits++ {
		if waits == 10_000 {
			t.Fatalf("%d goroutines remain, of %d before", runtime.NumGoroutine(), before)
		}
		time.Sleep(time.Millisecond)
	}
}

func TestEveryFitterReportsAndStopsAtAnyReport(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		for name, fit := range fitters {
			if slices.Contains(notInForm(form), name) {
				continue
			}
			in := fitInput{x: x, y: y}.with(blr.Force(form), blr.Intercept())
			result, fractions := watchProgress(t, name, in)
			checkIdentical(t, name+" with Progress", numbersIn(result), numbersIn(testkit.Must(fit(in))))
			for report := range fractions {
				checkStopsAt(t, name, in, report)
			}
		}
	})
}

func TestEachPhaseOfALargeFitReportsAndStops(t *testing.T) {
	for _, c := range progressCases {
		t.Run(fmt.Sprint(c.fitter, " ", c.name), func(t *testing.T) {
			x, y := testkit.RandomData(testkit.Seeded(c.n), c.n, c.d)
			before := runtime.NumGoroutine()
			alone, shared := fitInput{x, y, c.opts}.with(blr.Workers(1)), fitInput{x, y, c.opts}.with(blr.Workers(4))
			_, fractions := watchProgress(t, c.fitter, alone)
			gap := largestGap(fractions)
			if t.Logf("%d reports, up to %.2f apart", len(fractions), gap); len(fractions) < c.leastReports || gap > c.largestGap {
				t.Errorf("want at least %d, up to %v apart", c.leastReports, c.largestGap)
			}
			watchProgress(t, c.fitter, shared)
			// The stops crowd towards both ends, where the short phases are.
			for report := 3; report < len(fractions); report *= 2 {
				checkStopsAt(t, c.fitter, alone, report)
				checkStopsAt(t, c.fitter, alone, len(fractions)-report)
				checkStopsAt(t, c.fitter, shared, report)
			}
			checkNoGoroutineRemains(t, before)
		})
	}
}

// countedMatrix counts the values that are read from it.
type countedMatrix struct {
	mat.Matrix
	reads *atomic.Int64
}

func (m countedMatrix) At(i, j int) float64 {
	m.reads.Add(1)
	return m.Matrix.At(i, j)
}

func TestAStoppedFitLeavesMostRowsUnread(t *testing.T) {
	const n, d = 20_000, 60
	x, y := testkit.RandomData(testkit.Seeded(1), n, d)
	for name := range fitters {
		if name == "CrossValidate" {
			continue // which first copies the rows it leaves out
		}
		counted := countedMatrix{x, new(atomic.Int64)}
		checkStopsAt(t, name, fitInput{x: counted, y: y}.with(blr.Workers(1)), 2)
		if reads := counted.reads.Load(); reads > n*d/2 {
			t.Errorf("%s read %d of %d values, though stopped at its third report", name, reads, n*d)
		}
	}
}
