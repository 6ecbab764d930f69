// Package bridge lets the rest of this module reach parts of package blr that
// are not its API. blr fills in these variables, whose types cannot name it.
package bridge

import (
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/model/covariance"
)

// AsIfLarge is a blr.Option that makes a fit start in float64, as only large
// ones do, so that the oracle can check that path on small problems. It takes
// the place of Workers.
var AsIfLarge any

// Settings is what the options that package tabular passes on have set.
type Settings struct {
	Workers     int
	Progress    func(fraction float64) error
	MaxEvidence bool
	Noise       evidence.Noise
}

var (
	// SettingsOf takes a []blr.Option, and refuses those that Settings has no room for.
	SettingsOf func(opts any) (Settings, error)
	// Posterior returns the *blr.Posterior of a solution.
	Posterior func(sol *form.Solution, workers int) (any, error)
	// Reader takes a *blr.Posterior. If that was never fitted, the result has no solution.
	Reader func(posterior any) covariance.Reader
)
