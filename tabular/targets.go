package tabular

import (
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/formula"
)

// Normal says that the target is any number, with the textbook's normal noise. Nothing about it is inferred.
//
// Without it, the distribution of a new target is learned from the training rows: its spread from row to row,
// its skew, its bounds and its point masses. With few rows, or where the textbook's fits, it is the textbook's.
func Normal() Part { return targetPart(family.Plain{Textbook: true}) }

// Binary says that the target is a bool, or 0 or 1. The terms add up to its log odds. Such
// a target is Binary by itself, unless [Normal] or a setting of the noise is given.
//
// Under Binary, [Binomial] and [Counts], a [Fixed] coefficient
// has a normal prior with a standard deviation of 2.5, for a level's contrast with the first
// or for each standard deviation of a number. [Weight] is the number of rows that a row
// stands for, in a table of frequencies or in a sample.
func Binary() Part { return targetPart(family.Binomial{Binary: true}) }

// Binomial says that the target counts the successes in so many trials. It is [Binary] on
// summed rows, and also learns how far they vary beyond their trials. A new row is predicted at its own trials, so one trial gives the rate.
func Binomial(trials string) Part { return targetPart(family.Binomial{}, trials) }

// Counts says that the target is a whole number from 0 up. The terms add up to the log of its
// mean μ, and it is negative binomial, with the variance μ + αμ² for a learned dispersion α.
func Counts() Part { return targetPart(family.Counts{}) }

// Exposure names a field, such as a length of time, to which the mean of [Counts] is proportional.
func Exposure(field string) Part {
	return setting{"Exposure", func(f *formula.Formula) error {
		f.Size = append(f.Size, field)
		return nil
	}}
}

// Positive says that the target is above 0, as a price or a duration is, and that the terms
// multiply: its log has the usual noise. [Model.Outcome] is in the target's own units, and
// its Mean is the mean there, not the median that exp of a fit to the logs gives.
func Positive() Part { return targetPart(family.Positive{}) }

func targetPart(kind family.Family, size ...string) Part {
	return setting{kind.Traits().Name, func(f *formula.Formula) error { return f.SetFamily(kind, size...) }}
}
