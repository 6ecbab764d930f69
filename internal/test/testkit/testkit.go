// Package testkit holds what the tests of several packages share: seeded data,
// comparisons, and the translation between package blr and the oracle.
package testkit

import (
	"runtime"

	"github.com/blr/blr"
)

// BothForms are the forms that a fit can be forced into.
var BothForms = []blr.Form{blr.Primal, blr.Dual}

// Must unwraps a result that the test takes for granted.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Ptr returns a pointer to v, for the options of the oracle.
func Ptr(v float64) *float64 { return &v }

// OK is Must for a call that has no result.
func OK(err error) { Must(0, err) }

// UnitVariances give the noise and the prior a variance of 1.
var UnitVariances = []blr.Option{blr.NoiseVar(1), blr.PriorVar(1)}

// Allocated returns the bytes that f allocates, starting with empty pools.
func Allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool outlives one collection
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
