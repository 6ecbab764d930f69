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
	"github.com/blr/blr/internal/testkit"
)

// progressCases are fits large enough to report from each of their phases,
// which are named by a function on the stack.
var progressCases = []struct {
	name, fitter string
	n, d         int
	opts         []blr.Option
	phases       string
}{
	{"tall", "FitML", 12_000, 80, nil, "moments.Accumulate"},
	{"primal", "Fit", 600, 500, nil, "moments.Accumulate linalg.Tridiagonalize linalg.Cholesky linalg.Invert"},
	{"dual", "Fit", 500, 600, nil, "linalg.Gram linalg.Tridiagonalize linalg.Cholesky linalg.Invert"},
	{"primal ARD", "Fit", 600, 150, []blr.Option{blr.ARD()}, "ard.Learn"},
	{"dual ARD", "FitMAP", 40, 800, []blr.Option{blr.ARD()}, "ard.Learn"},
	{"primal", "CrossValidate", 4000, 80, nil, "moments.Accumulate"},
	{"dual", "CrossValidate", 150, 2000, nil, "linalg.Gram"},
	{"primal", "LeaveOneOut", 6000, 80, nil, "moments.Accumulate eachRoot"},
	{"dual", "LeaveOneOut", 150, 2000, nil, "linalg.Gram eachRoot"},
}

func callStack() string {
	buffer := make([]byte, 1<<14)
	return string(buffer[:runtime.Stack(buffer, false)])
}

// goroutineOf returns the "goroutine 7" that heads a stack.
func goroutineOf(stack string) string {
	name, _, _ := strings.Cut(stack, " [")
	return name
}

// watchProgress fits, checks what holds for every fit, and returns the stack at each report.
func watchProgress(t *testing.T, fitter string, in fitInput) (result any, stacks []string) {
	t.Helper()
	var fractions []float64
	result = testkit.Must(fitters[fitter](in.with(blr.Progress(func(fraction float64) error {
		fractions, stacks = append(fractions, fraction), append(stacks, callStack())
		return nil
	}))))
	if len(fractions) == 0 || !(fractions[0] >= 0) || !slices.IsSorted(fractions) || slices.Index(fractions, 1) != len(fractions)-1 {
		t.Errorf("%s reported %v, want a rise that ends at the first 1", fitter, fractions)
	}
	caller := goroutineOf(callStack())
	for _, stack := range stacks {
		if got := goroutineOf(stack); got != caller {
			t.Fatalf("%s reported on %s, want %s", fitter, got, caller)
		}
	}
	return result, stacks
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
			result, stacks := watchProgress(t, name, in)
			checkIdentical(t, name+" with Progress", numbersIn(result), numbersIn(testkit.Must(fit(in))))
			for report := range stacks {
				checkStopsAt(t, name, in, report)
			}
		}
	})
}

func TestEachPhaseOfALargeFitReportsAndStops(t *testing.T) {
	const leastReports = 4
	for _, c := range progressCases {
		t.Run(fmt.Sprint(c.fitter, " ", c.name), func(t *testing.T) {
			x, y := testkit.RandomData(testkit.Seeded(c.n), c.n, c.d)
			before := runtime.NumGoroutine()
			// Alone, the caller's goroutine does all the work, so the reports are the same on every run.
			alone, shared := fitInput{x, y, c.opts}.with(blr.Workers(1)), fitInput{x, y, c.opts}.with(blr.Workers(4))
			_, stacks := watchProgress(t, c.fitter, alone)
			watchProgress(t, c.fitter, shared)
			for _, phase := range strings.Fields(c.phases) {
				var reports []int
				for i, stack := range stacks {
					if strings.Contains(stack, phase+"(") {
						reports = append(reports, i)
					}
				}
				if len(reports) < leastReports {
					t.Errorf("%s made %d of the %d reports, want at least %d", phase, len(reports), len(stacks), leastReports)
					continue
				}
				checkStopsAt(t, c.fitter, alone, reports[len(reports)/2])
				checkStopsAt(t, c.fitter, shared, reports[0])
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
