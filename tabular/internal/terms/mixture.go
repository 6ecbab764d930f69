package terms

import "math"

// A Mixture is one column: a weighted sum of 1 and of the standardised inputs. With
// their weights as the columns of T, mixtures that have the variances σ² give an
// intercept and slopes the covariance T·diag(σ²)·Tᵀ. A missing input is at its centre.
type Mixture struct {
	Line    Line
	Weights []float64 // of 1, and then of each input
}

// NewMixtures returns the column of ones, and one for each input alone. The counts are those of [NewCountedLine].
func NewMixtures(counts []float64, columns [][]float64) (mixtures []*Mixture) {
	var line Line
	for _, column := range columns {
		own := NewCountedLine(counts, column)
		line.Centers, line.Scales = append(line.Centers, own.Centers...), append(line.Scales, own.Scales...)
	}
	for j := range 1 + len(columns) {
		mixtures = append(mixtures, &Mixture{line, make([]float64, 1+len(columns))})
		mixtures[j].Weights[j] = 1
	}
	return mixtures
}

func (m *Mixture) Traits() Traits { return Traits{Width: 1, Imputes: true} }

func (m *Mixture) Fill(dst, in []float64) {
	sum := m.Weights[0]
	for j, v := range in {
		if !math.IsNaN(v) {
			sum += (v - m.Line.Centers[j]) * m.Line.Scales[j] * m.Weights[1+j]
		}
	}
	dst[0] = sum
}

// Coefficients returns the column's intercept and slopes in the inputs' own origins and units.
func (m *Mixture) Coefficients() []float64 {
	own := []float64{m.Weights[0]}
	for j, scale := range m.Line.Scales {
		own = append(own, m.Weights[1+j]*scale)
		own[0] -= own[1+j] * m.Line.Centers[j]
	}
	return own
}

// Mixtures returns the blocks of each term that is made of mixtures.
func (d *Design) Mixtures() (sets [][]int) {
	last := -1
	for k, b := range d.Blocks {
		if _, ok := b.Basis.(*Mixture); !ok {
			continue
		}
		if sets == nil || b.Term != last {
			sets, last = append(sets, nil), b.Term
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], k)
	}
	return sets
}

type mixtureRecord struct {
	Centers []float64 `json:"centers"`
	Scales  []float64 `json:"scales"`
	Weights []float64 `json:"weights"`
}

func (m *Mixture) save(r *BlockRecord) {
	r.Mixture = &mixtureRecord{m.Line.Centers, m.Line.Scales, m.Weights}
}

func (r *mixtureRecord) load() Basis { return &Mixture{Line{r.Centers, r.Scales}, r.Weights} }

func (r *mixtureRecord) check(inputs int) (int, bool) {
	_, ok := (&lineRecord{r.Centers, r.Scales}).check(inputs)
	return 1, ok && len(r.Weights) == 1+inputs
}
