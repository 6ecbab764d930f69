// Package blrbeam fits and applies the models of package blr in Apache Beam
// pipelines, for data that outgrows a machine.
//
// Workers reduce their rows to [blr.Stats], of O(D²) size whatever the number
// of rows. These are merged and fitted once, which gives the posterior of
// [blr.Fit] on all of the rows, to rounding.
//
//	Fit            Row         →  *blr.Posterior
//	FitPerKey      KV<K, Row>  →  KV<K, *blr.Posterior>
//	Predict        Row         →  Predicted, with or without keys
//	PredictPerKey  KV<K, Row>  →  KV<K, Predicted>
//	CombineFn      Row         →  *blr.Stats
//
// Structs are fitted through the Sums of package tabular, under the terms of a
// sample's model. Their type T needs [RegisterTable].
//
//	FitTable       T  →  []byte, a saved model
//	PredictTable   T  →  KV<T, Forecast>
//
// # Errors
//
// What can be checked while the pipeline is built is checked then, and returned
// as an error that wraps one of blr's; [beam.Must] turns it into a panic. A bad
// [Row] fails the job with its cause, unless [DeadLetter] is given.
//
// # Coders
//
// Importing the package registers coders for *blr.Stats and *blr.Posterior.
// Pass them between transforms as just those pointer types. By value, or as a
// field of a struct, Beam may encode them by their exported fields, of which
// they have none.
//
// # Runners
//
// The package imports no runner. It is tested on Prism alone. When rows have
// event times, Prism may read a side input before it is ready, so that a
// prediction finds no model. There, save the model and predict in a later
// pipeline.
package blrbeam
