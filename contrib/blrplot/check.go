package blrplot

import (
	"errors"
	"fmt"
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// maxCoordinate leaves package plot room to square the length of an axis as it
// chooses ticks.
const maxCoordinate = 1e150

// Check reports the mistakes in the axes of p on which [plot.Plot.Draw], having
// no error to return, would panic. A log axis with a limit or a tick that is
// not positive is [blr.ErrOption], a limit that is NaN is [blr.ErrNotFinite],
// and a nil plot is [blr.ErrShape]. A helper's plot passes unless its axes were
// changed.
func Check(p *plot.Plot) error {
	if p == nil {
		return errorf(blr.ErrShape, "the plot is nil")
	}
	if err := checkAxis("X", &p.X); err != nil {
		return err
	}
	return checkAxis("Y", &p.Y)
}

func checkAxis(name string, a *plot.Axis) error {
	if math.IsNaN(a.Min) || math.IsNaN(a.Max) {
		return errorf(blr.ErrNotFinite, "the %s axis runs from %v to %v", name, a.Min, a.Max)
	}
	if a.Scale == nil || a.Tick.Marker == nil {
		return errorf(blr.ErrOption, "the %s axis has no Scale or no Tick.Marker; start from plot.New", name)
	}
	if _, hasLogTicks := a.Tick.Marker.(plot.LogTicks); !hasLogTicks && !isLog(a.Scale) {
		return nil
	}
	// Package plot takes an infinite limit for 0, and widens an empty range by 1.
	lo, hi := min(a.Min, a.Max), max(a.Min, a.Max)
	if lo == hi {
		lo, hi = lo-1, hi+1
	}
	if lo <= 0 || lo == hi || math.IsInf(hi, 1) {
		return errorf(blr.ErrOption, "the %s axis is logarithmic but runs from %v to %v; set 0 < Min < Max", name, a.Min, a.Max)
	}
	for _, tick := range a.Tick.Marker.Ticks(lo, hi) {
		if tick.Value <= 0 {
			return errorf(blr.ErrOption, "the %s axis is logarithmic but has a tick at %v; use plot.LogTicks", name, tick.Value)
		}
	}
	return nil
}

// errorf wraps kind, one of blr's errors, with its cause.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

func isDrawable(v float64) bool { return math.Abs(v) <= maxCoordinate }

func checkValues(name string, values []float64) error {
	for i, v := range values {
		if !isDrawable(v) {
			return errorf(blr.ErrNotFinite, "%s[%d] is %v, want a number within ±%g", name, i, v, maxCoordinate)
		}
	}
	return nil
}

// checkShapes checks computed coordinates, which heavy tails can push out of range.
func checkShapes(name string, shapes ...plotter.XYs) error {
	for _, shape := range shapes {
		for _, pt := range shape {
			if !isDrawable(pt.X) || !isDrawable(pt.Y) {
				return errorf(blr.ErrNotFinite, "%s reaches (%v, %v), which is too far to draw", name, pt.X, pt.Y)
			}
		}
	}
	return nil
}

func checkLevel(level float64) error {
	if !(0 < level && level < 1) {
		return errorf(blr.ErrOption, "level %v is not strictly between 0 and 1; for 95%%, give 0.95", level)
	}
	return nil
}

func checkFitted(post *blr.Posterior) error {
	if post == nil {
		return errorf(blr.ErrNoData, "the posterior is nil")
	}
	if _, params := post.Dims(); params == 0 {
		return errorf(blr.ErrNoData, "the posterior was never fitted")
	}
	return nil
}

// checkDist accepts the scales 0 and +Inf, which are distributions in blr.
func checkDist(name string, i int, d blr.Dist) error {
	switch {
	case !isDrawable(d.Mean) || math.IsNaN(d.Scale) || math.IsNaN(d.DoF):
		return errorf(blr.ErrNotFinite, "%s[%d] is %+v", name, i, d)
	case d.Scale < 0 || d.DoF < 0:
		return errorf(blr.ErrOption, "%s[%d] is %+v, want a Scale and a DoF of 0 or more", name, i, d)
	}
	return nil
}

// scoredRows checks held-out predictions, and returns the rows that count: as
// in blr.Score, those whose Scale is finite.
func scoredRows(pred []blr.Prediction, y []float64) ([]int, error) {
	if len(y) != len(pred) {
		return nil, errorf(blr.ErrShape, "y has %d entries for %d predictions", len(y), len(pred))
	}
	if err := checkValues("y", y); err != nil {
		return nil, err
	}
	var rows []int
	for i, p := range pred {
		if err := checkDist("pred", i, p.Dist); err != nil {
			return nil, err
		}
		if !math.IsInf(p.Scale, 1) {
			rows = append(rows, i)
		}
	}
	if len(rows) == 0 {
		return nil, errorf(blr.ErrNoData, "there is no prediction of finite scale to draw")
	}
	return rows, nil
}

func checkMean(i int, o tabular.Outcome) error {
	if mean := o.Mean(); !isDrawable(mean) {
		return errorf(blr.ErrNotFinite, "outcomes[%d] has the mean %v", i, mean)
	}
	return nil
}

// scoredOutcomes is scoredRows for outcomes: the rows that count are those of tabular.Score.
func scoredOutcomes(outcomes []tabular.Outcome, y []float64) ([]int, error) {
	if len(y) != len(outcomes) {
		return nil, errorf(blr.ErrShape, "y has %d entries for %d outcomes", len(y), len(outcomes))
	}
	if err := checkValues("y", y); err != nil {
		return nil, err
	}
	var rows []int
	for i, o := range outcomes {
		if err := checkMean(i, o); err != nil {
			return nil, err
		}
		if !isAbsent(o) {
			rows = append(rows, i)
		}
	}
	if len(rows) == 0 {
		return nil, errorf(blr.ErrNoData, "there is no outcome to draw, but for those of absent rows")
	}
	return rows, nil
}

// isAbsent reports whether tabular.Score skips an outcome, which is the only sign that its row is
// absent. Targets that overflow make Score refuse any other outcome before it integrates the CRPS.
func isAbsent(o tabular.Outcome) bool {
	_, err := tabular.Score([]tabular.Outcome{o, o}, []float64{-math.MaxFloat64, math.MaxFloat64})
	return errors.Is(err, blr.ErrNoData)
}
