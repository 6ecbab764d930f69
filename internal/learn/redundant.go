package learn

import (
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
)

func (l *Learner) mayHaveRedundantRows() bool {
	return l.Data.N < float64(l.Data.Features) && l.Spec.Noise.Var == 0
}

// seemsRedundant reports whether a spectrum in float64 calls for a count of redundant rows.
func (l *Learner) seemsRedundant(target int, t evidence.Target, spectrum *evidence.Spectrum) bool {
	return l.mayHaveRedundantRows() && spectrum.SeemsRedundant(t, l.describeRows(target))
}

// redundantRows counts the rows of wide data that are combinations of others, y
// included, but for rounding. The evidence would take each for proof that there is
// no noise; more likely the caller repeated them, or centred the data.
func (l *Learner) redundantRows(target int, t evidence.Target, spectrum *evidence.Spectrum) float64 {
	if !l.mayHaveRedundantRows() {
		return 0
	}
	rows := l.describeRows(target)
	count := spectrum.RedundantRows(t, rows)
	if count == 0 || l.Spec.Standardize {
		return count
	}
	// A vast column makes rows look alike too, so the count is taken without units.
	shape, err := l.standardShape()
	if err != nil {
		return 0
	}
	if l.spectra.standard == nil {
		l.spectra.standard = evidence.NewSpectrum(l.Team, l.dense.WhitenedGram(shape, linalg.Extended), 0, t.FreeRows)
	}
	standard := l.sys.Target(target, shape)
	standard.FreeRows = t.FreeRows
	return l.spectra.standard.RedundantRows(standard, rows)
}

// describeRows reads the weights and a target. Sums alone count as rows of one weight, with an uncentred y.
func (l *Learner) describeRows(target int) evidence.Rows {
	data := l.Data.Rows
	rows := evidence.Rows{Lightest: 1, MeanShare: 1}
	if data == nil {
		return rows
	}
	var weights, sum, squares float64
	y := make([]float64, data.Y.Rows)
	data.Y.Read(y, 1, 0, len(y), target, target+1)
	for i, value := range y {
		weight := data.WeightOf(i) / data.WeightOf(data.Heaviest)
		if weight == 0 {
			continue
		}
		rows.Lightest = min(rows.Lightest, weight)
		weights += weight
		sum += weight * value
		squares += weight * value * value
	}
	if !l.Spec.Centered && squares > 0 { // an intercept leaves nothing of the mean
		rows.MeanShare = sum * (sum / weights) / squares
	}
	return rows
}
