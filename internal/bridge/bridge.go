// Package bridge holds the settings of package tabular.
package bridge

import "github.com/blr/blr/internal/learn/evidence"

// Settings is what the options that package tabular passes on have set.
type Settings struct {
	Workers     int
	Progress    func(fraction float64) error
	MaxEvidence bool
	Noise       evidence.Noise
}
