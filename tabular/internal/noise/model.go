// Package noise models what is added to a linear predictor to make a target: normal or
// Student-t, even or heteroscedastic, and larger in a row that lacks some inputs.
package noise

import (
	"math"

	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Model gives each row its noise.
type Model struct {
	Parameters
	// Weight is the place of a row's precision, or −1.
	Weight int
	// TypicalWeight stands in for a weight that was left unset. It is 0 if that is not known.
	TypicalWeight float64
	// Missing is nil if every row has the same noise, whatever it lacks.
	Missing *Missing
	// Imputer is that of the mean, or nil.
	Imputer *terms.Imputer
}

// Parameters is what a [Learner] has learned. The zero value is even normal noise.
type Parameters struct {
	// Nu is the degrees of freedom of Student-t noise, or 0.
	Nu        float64
	Discounts []Discount

	// The log of a row's variance is LogVariance less Level, kept from Low to High.
	LogVariance      *regression.Predictor // or nil
	Level, Low, High float64

	// Reweighted says that the rows' weights were learned, as under Robust or NoiseBy.
	Reweighted bool
}

// Widening returns the factor by which the last round of IRLS understates a coefficient's scale.
// The Fisher information of a Student-t is (ν+1)/(ν+3) of what its weights claim.
func (p *Parameters) Widening() float64 {
	if p.Nu == 0 {
		return 1
	}
	return math.Sqrt((p.Nu + 3) / (p.Nu + 1))
}

// Own returns the noise by which a row is learned, whatever values it lacks. It may replace the expansion in s.
func (m *Model) Own(s *regression.Scratch, row []float64) Noise {
	n := Noise{variance: 1, nu: m.Nu}
	if m.LogVariance != nil {
		logV := m.LogVariance.At(s, row)
		n.variance = math.Exp(min(m.High, max(m.Low, logV.Mean-m.Level)))
		n.uncertainty = n.variance * logV.Scale * logV.Scale
	}
	if m.Weight >= 0 {
		weight := row[m.Weight]
		if m.IsUnset(row) {
			weight = m.TypicalWeight
		}
		n.variance /= weight
		n.uncertainty /= weight
	}
	return n
}

// IsUnset reports whether a row takes the typical weight, as its own is 0 or missing.
func (m *Model) IsUnset(row []float64) bool { return m.TypicalWeight > 0 && !(row[m.Weight] > 0) }

// At returns the noise of a new row, with what its missing and far values add.
func (m *Model) At(s *regression.Scratch, row []float64, noiseVar float64) Noise {
	if m.Missing == nil || !(noiseVar > 0) {
		return m.Own(s, row)
	}
	return m.Missing.adjust(m.Own(s, row), row, m.Imputer.Doubt(&s.Worker, m.Missing.Slopes, row), noiseVar)
}
