// Package blr is Bayesian linear regression over gonum matrices: predictions
// with honest error bars, in pure Go and Go assembly. To fit a slice of structs,
// or to allow for outliers and uneven noise, use package
// [github.com/blr/blr/tabular].
//
// # The model
//
// Rows are examples, so x is N×D, and
//
//	y[i] = x[i]·φ + noise      noise ~ Normal(0, σn²/w[i])      φ ~ Normal(m, σp²·S)
//
// with the penalty λ = σn²/σp². By default w = 1, m = 0 and S = I.
//
// # Fitting
//
// [Fit] returns the [Posterior] of φ, which predicts with intervals. [FitMAP]
// (ridge regression) and [FitML] (least squares) return an [Estimate], which
// predicts means alone. Which variances are given decides the rest:
//
//	given                                    σn²             λ        distributions
//	none                                     integrated out  learned  Student-t
//	Penalty                                  integrated out  fixed    Student-t
//	NoiseVar                                 fixed           learned  normal
//	PriorVar                                 λ·σp²           learned  normal
//	any two of NoiseVar, PriorVar, Penalty   fixed           fixed    normal
//
// One prior variance shrinks all the coefficients. [Flat] exempts those that you
// mean to report, and [Groups] learns a variance for each kind of column, as for
// random effects and penalised splines.
//
// A fit factorises a D×D or an N×N matrix, whichever is smaller; see [Form].
// [Design] makes features for curves, and [LeaveOneOut], [CrossValidate] and
// [Posterior.LogEvidence] compare models.
//
// # Streams and saved models
//
// [Stats] sums any number of rows, on any number of shards, to be fitted later.
// [Online] keeps a posterior current after every row. Those two, [Posterior] and
// [Estimate] marshal as binary and as JSON, in a format that every later
// release reads.
//
// # What holds everywhere
//
//   - A fit measures its own loss of digits, and moves to more precision by
//     itself. It returns about 8 correct digits or more, or else an error.
//   - Bad input gets an error that wraps one of the Err values, and changes nothing.
//   - Inputs are never written to or kept. Returned slices and matrices are the caller's.
//   - A dst is overwritten if its capacity suffices, and may be nil.
//   - Any [mat.Matrix] gives the result of the equal [mat.Dense]. One with
//     DoRowNonZero or DoNonZero is read through that and stays sparse; it agrees
//     to the same 8 digits, not to the bit.
//   - On one machine and build, the same input gives the same bits, whatever [Workers] is.
package blr
