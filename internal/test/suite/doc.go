// Package suite holds the tests that cut across the API of package blr:
// accuracy, bad input, matrix layouts, learning, streams, saved models and
// progress. They use only what blr exports.
package suite
