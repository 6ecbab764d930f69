package tabular

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/likelihood"
)

// Binary says that the target is a bool, or 0 or 1. The terms add up to its log odds.
//
// Under Binary, [Binomial] and [Counts], predict by [Model.Outcome]. A [Fixed] coefficient
// has a normal prior with a standard deviation of 2.5, for a level's contrast with the first
// or for each standard deviation of a number. [Weight] multiplies a row's log likelihood.
func Binary() Part { return targetPart("Binary", likelihood.Binomial) }

// Binomial says that the target counts the successes in so many trials. It is [Binary] on
// summed rows. A new row is predicted at its own trials, so one trial gives the rate.
func Binomial(trials string) Part { return targetPart("Binomial", likelihood.Binomial, trials) }

// Counts says that the target is a whole number from 0 up. The terms add up to the log of its
// mean μ, and it is negative binomial, with the variance μ + αμ² for a learned dispersion α.
func Counts() Part { return targetPart("Counts", likelihood.Counts) }

// Exposure names a field, such as a length of time, to which the mean of [Counts] is proportional.
func Exposure(field string) Part {
	return setting{"Exposure", func(f *formula) error {
		f.size = append(f.size, field)
		return nil
	}}
}

// Positive says that the target is above 0, as a price or a duration is, and that the terms
// multiply: its log has the usual noise. [Model.Outcome] is in the target's own units, and
// its Mean is the mean there, not the median that exp of a fit to the logs gives.
func Positive() Part { return targetPart("Positive", likelihood.Positive) }

func targetPart(name string, kind likelihood.Kind, size ...string) Part {
	return setting{name, func(f *formula) error {
		if f.targetPart != "" {
			return check.Errorf(blr.ErrOption, "%s cannot go with %s: a target is of one kind", name, f.targetPart)
		}
		f.targetPart, f.kind, f.size = name, kind, append(f.size, size...)
		return nil
	}}
}

// checkSettings refuses the settings that do not go with the kind of target.
func (f *formula) checkSettings() error {
	switch {
	case slices.Contains(f.given, "Exposure") && f.kind != likelihood.Counts:
		return check.Errorf(blr.ErrOption, "Exposure needs Counts")
	case f.kind.IsDiscrete() && (f.robust || f.noise != nil || f.config.SetsNoise()):
		return check.Errorf(blr.ErrOption, "%s cannot go with Robust, NoiseBy, NoiseVar or NoisePrior: its noise follows from its mean", f.targetPart)
	}
	return nil
}

// checkTarget refuses a target that is outside its range, or a bad number of trials or exposure.
func (l *layout) checkTarget(name string, y float64, row []float64) error {
	f, size, want := &l.Family, l.Family.SizeOf(row), ""
	switch isWhole := y == math.Floor(y) && y >= 0; {
	case math.IsNaN(size):
		return check.Errorf(blr.ErrNotFinite, "field %q is missing", inputs(l.Inputs).nameAt(f.Size-1))
	case f.Kind == likelihood.Binomial && (size < 0 || size != math.Floor(size)):
		name, y, want = inputs(l.Inputs).nameAt(f.Size-1), size, "a whole number of trials"
	case size < 0:
		name, y, want = inputs(l.Inputs).nameAt(f.Size-1), size, "an exposure of 0 or more"
	case f.Kind == likelihood.Positive && !(y > 0):
		want = "a number above 0 under Positive; for many zeros, fit whether it is 0 with Binary, and the other rows with Positive"
	case f.Kind == likelihood.Binomial && f.Size == 0 && y != 0 && y != 1:
		want = "0 or 1 under Binary"
	case f.Kind == likelihood.Binomial && (!isWhole || y > size):
		want = fmt.Sprintf("a whole number from 0 to the %v trials", size)
	case f.Kind == likelihood.Counts && (!isWhole || y > 1<<53):
		want = "a whole number from 0 up under Counts"
	case f.Kind == likelihood.Counts && size == 0 && y > 0:
		want = "0 at an exposure of 0"
	default:
		return nil
	}
	return check.Errorf(blr.ErrOption, "field %q is %v, want %s", name, y, want)
}

// checkEvents refuses a discrete target whose flat intercept would have no bound.
func (t *table) checkEvents(name string) error {
	const oneEvent = 1 - 1e-9 // but for rounding
	var successes, failures float64
	for i, y := range t.y {
		row := t.values.HighRow(i)
		successes, failures = successes+t.weightOf(row)*y, failures+t.weightOf(row)*(t.Family.SizeOf(row)-y)
	}
	switch {
	case t.Family.IsDiscrete() && successes == 0:
		return check.Errorf(blr.ErrNoData, "the target %q is 0 in every row, which puts no bound on how rare it is", name)
	case t.Family.Kind == likelihood.Binomial && failures == 0:
		return check.Errorf(blr.ErrNoData, "the target %q has no failure, which puts no bound on how rare one is", name)
	case t.Family.IsDiscrete() && successes < oneEvent, t.Family.Kind == likelihood.Binomial && failures < oneEvent:
		return check.Errorf(blr.ErrNoData, "the weights leave the target %q less than one event of a kind, as a weight of 1 is one row; scale them to a mean of 1", name)
	}
	return nil
}

func (t *table) observations() []likelihood.Observation {
	rows := make([]likelihood.Observation, len(t.y))
	for i, y := range t.y {
		row := t.values.HighRow(i)
		rows[i] = likelihood.Observation{Y: y, Size: t.Family.SizeOf(row), Weight: t.weightOf(row)}
	}
	return rows
}

// trials returns the observations behind each row of a discrete target, and otherwise nil.
func (t *table) trials() (trials []float64) {
	for i := 0; i < len(t.y) && t.Family.IsDiscrete(); i++ {
		row := t.values.HighRow(i)
		if trials = append(trials, t.weightOf(row)); t.Family.Kind == likelihood.Binomial {
			trials[i] *= t.Family.SizeOf(row)
		}
	}
	return trials
}

// suggestTarget returns a warning if a target that has no part looks as if it needs one.
func (t *table) suggestTarget(name string) []string {
	const leastRows, manyZeros, smallMean, skewed, evened = 20, 0.2, 10, 2, 0.5
	if t.Family.Kind != likelihood.Plain || len(t.y) < leastRows {
		return nil
	}
	name, least := report.Printable(name), slices.Min(t.y)
	switch zeros := floats.Count(func(y float64) bool { return y == 0 }, t.y); {
	case isZeroOrOne(t.y):
		return []string{name + " is 0 or 1, and normal noise lets its predictions leave that range; add Binary"}
	case least == 0 && float64(zeros) > manyZeros*float64(len(t.y)) && zeros < len(t.y) && stat.Mean(t.y, nil) < smallMean &&
		!slices.ContainsFunc(t.y, func(y float64) bool { return y != math.Floor(y) }):
		return []string{name + " is small counts with many zeros, and normal noise lets its intervals go below 0; add Counts"}
	case least > 0:
		if skew := stat.Skew(t.y, nil); skew > skewed && math.Abs(stat.Skew(logs(t.y), nil)) < evened*min(skew, 3) {
			return []string{name + " is positive and strongly skewed, so its noise probably grows with it; try Positive"}
		}
	}
	return nil
}

func logs(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	return logs
}
