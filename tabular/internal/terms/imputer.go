package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An Imputer fills a gap with its expected value given the row's other fields, under one multivariate
// normal. Filled with its mean, a field would lend its effect to those that are correlated with it.
type Imputer struct {
	ImputerRecord
	ignored []int // places that say nothing of a gap
}

// ImputerRecord is a saved [Imputer].
type ImputerRecord struct {
	Variables []Variable `json:"variables"`
	// Precision is the inverse covariance of the standardised variables, by rows.
	Precision []float64 `json:"precision"`
}

// A Variable is the number at a place, or the indicator of one level there.
type Variable struct {
	Place  int     `json:"place"`
	Level  int     `json:"level"` // or anyNumber, or gone
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	// Low and High are the range of a number, which holds both what is read and what is filled.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// These stand in for the level of a [Variable]. No row has a level that is gone.
const (
	anyNumber = -1
	gone      = -2
)

// standard returns the standardised value of v in a row, or NaN if that is not known.
func (v *Variable) standard(row []float64) float64 {
	x := row[v.Place]
	switch {
	case v.Level == anyNumber:
		x = min(v.High, max(v.Low, x))
	case !(x >= 0):
		return math.NaN()
	case int(x) == v.Level:
		x = 1
	default:
		x = 0
	}
	return (x - v.Center) / v.Scale
}

// Ignoring returns an imputer that does not look at some places.
func (m Imputer) Ignoring(places []int) *Imputer {
	m.ignored = places
	return &m
}

// standardise returns the standardised variables of a row, in the worker's memory.
func (m *Imputer) standardise(w *parallel.Worker, row []float64) []float64 {
	z := w.Floats(len(m.Variables))
	for j := range z {
		z[j] = m.Variables[j].standard(row)
		if slices.Contains(m.ignored, m.Variables[j].Place) {
			z[j] = math.NaN()
		}
	}
	return z
}

// complete is standardise, with the gaps filled.
func (m *Imputer) complete(w *parallel.Worker, row []float64) []float64 {
	var room [mostVariables]int
	z := m.standardise(w, row)
	m.condition(w, z, room[:0])
	return z
}

// condition replaces each NaN of z by its conditional mean. It appends their indices to gaps,
// and returns their conditional precision's Cholesky factor, whose lower triangle is by rows.
func (m *Imputer) condition(w *parallel.Worker, z []float64, gaps []int) (_ []int, factor []float64) {
	for j, v := range z {
		if math.IsNaN(v) {
			gaps = append(gaps, j)
			z[j] = 0
		}
	}
	n := len(gaps)
	factor, solved := w.Floats(n*n), w.Floats(n)
	for a, j := range gaps {
		precision, own := m.Precision[j*len(z):][:len(z)], factor[a*n:][:a+1]
		for b := range a {
			own[b] = (precision[gaps[b]] - floats.Dot(own[:b], factor[b*n:][:b])) / factor[b*n+b]
		}
		own[a] = math.Sqrt(precision[j] - floats.Dot(own[:a], own[:a]))
		solved[a] = (-floats.Dot(precision, z) - floats.Dot(own[:a], solved[:a])) / own[a]
	}
	for a, j := range slices.Backward(gaps) {
		z[j] = solved[a] / factor[a*n+a]
		floats.AddScaled(solved[:a], -z[j], factor[a*n:][:a])
	}
	return gaps, factor
}

// fillNumbers replaces each missing one of in, which has the values at some places of a row, if it can.
func (m *Imputer) fillNumbers(w *parallel.Worker, in []float64, places []int, row []float64) {
	if m == nil {
		return
	}
	for j, z := range m.complete(w, row) {
		v := &m.Variables[j]
		if k := slices.Index(places, v.Place); k >= 0 && math.IsNaN(row[v.Place]) {
			in[k] = min(v.High, max(v.Low, v.Center+v.Scale*z))
		}
	}
}

// fillDummies sets the dummies of a missing label, from its second level on, if it can.
func (m *Imputer) fillDummies(w *parallel.Worker, dst []float64, place int, row []float64) {
	if m == nil {
		return
	}
	for j, z := range m.complete(w, row) {
		if v := &m.Variables[j]; v.Place == place && v.Level > 0 && v.Level <= len(dst) {
			dst[v.Level-1] = v.Center + v.Scale*z
		}
	}
}

// Doubt returns the variance of what a row's gaps add to a sum of the standardised variables, each times its slope.
func (m *Imputer) Doubt(w *parallel.Worker, slopes, row []float64) (variance float64) {
	if m == nil || len(slopes) != len(m.Variables) || !floats.HasNaN(row) {
		return 0
	}
	defer w.Release(w.Mark())
	var room [mostVariables]int
	gaps, factor := m.condition(w, m.standardise(w, row), room[:0])
	solved := w.Floats(len(gaps))
	for a, j := range gaps {
		own := factor[a*len(gaps):]
		solved[a] = (slopes[j] - floats.Dot(own[:a], solved[:a])) / own[a]
		variance += solved[a] * solved[a]
	}
	return variance
}

// Slopes returns how far the columns that are filled in move a fit with some coefficients, for each standardised variable.
func (d *Design) Slopes(coefficients []float64) (slopes []float64) {
	for _, v := range d.Imputer.Variables {
		var slope float64
		for k, b := range d.Blocks[:d.plain] {
			j := slices.Index(b.Inputs, v.Place)
			line, isLine := b.Basis.(*Line)
			switch {
			case j < 0 || !d.IsFilled(k, j):
			case isLine:
				slope += coefficients[d.Start[k]+j] * line.Scales[j]
			default:
				slope += coefficients[d.Start[k]+v.Level-1]
			}
		}
		slopes = append(slopes, slope*v.Scale)
	}
	return slopes
}

// IsFilled reports whether a gap in input j of block k is filled from the other fields, and is never a far value.
func (d *Design) IsFilled(k, j int) bool {
	b, traits := &d.Blocks[k], &d.traits[k]
	isOwn := func(v Variable) bool { return v.Place == b.Inputs[j] }
	return d.Imputer != nil && b.Levels == 0 && b.Fences == nil && (traits.Linear || traits.ReadsLabel && b.Group == Flat) &&
		slices.ContainsFunc(d.Imputer.Variables, isOwn)
}

// imputesIn reports whether some row of a table has a gap at a place that the imputer may fill.
func (d *Design) imputesIn(table linalg.Matrix, place int) bool {
	return d.Imputer != nil && floats.HasNaN(table.Column(place).Hi)
}

// relabeled is [Design.Relabeled] for an imputer.
func (m *Imputer) relabeled(from map[int][]int) *Imputer {
	if m == nil {
		return nil
	}
	variables := slices.Clone(m.Variables)
	for j, v := range variables {
		if v.Level < 0 {
			continue
		}
		variables[j].Level = gone
		if level := slices.Index(from[v.Place], v.Level); level >= 0 {
			variables[j].Level = level
		}
	}
	return &Imputer{ImputerRecord: ImputerRecord{variables, m.Precision}}
}

// Suits checks a saved imputer against the length of a row.
func (m *ImputerRecord) Suits(length int) bool {
	if m == nil {
		return true
	}
	n := len(m.Variables)
	isBad := func(v Variable) bool { return v.Place < 0 || v.Place >= length || !(v.Scale > 0 && v.Low <= v.High) }
	if n == 0 || n > mostVariables || len(m.Precision) != n*n || slices.ContainsFunc(m.Variables, isBad) {
		return false
	}
	precision := mat.NewDense(n, n, m.Precision)
	return mat.Equal(precision, precision.T()) && new(mat.Cholesky).Factorize(mat.NewSymDense(n, m.Precision))
}
