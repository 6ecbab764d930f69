package moments

import (
	"math"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/studentt"
)

// Data is the caller's rows, in the caller's memory. Y has a column for each target.
type Data struct {
	X, Y    linalg.View
	Weights []float64 // nil for all ones

	N, LogWeight float64 // as in Count
	Heaviest     int     // a row of the greatest weight
}

// NewData counts the rows. bad is the index of the first weight that is
// negative, NaN or over Largest, or −1.
func NewData(x, y linalg.View, weights []float64) (data *Data, bad int) {
	data = &Data{X: x, Y: y, Weights: weights, N: float64(x.Rows)}
	product, heaviest := 1.0, 0.0
	for i, w := range weights {
		if w > heaviest {
			data.Heaviest, heaviest = i, w
		}
		// A running product saves a logarithm for each row.
		switch next := product * w; {
		case !(w >= 0 && w <= Largest):
			return nil, i
		case next > 1e-100 && next < 1e100:
			product = next
		case w == 0:
			data.N--
		default:
			data.LogWeight += math.Log(product) + studentt.Log(w)
			product = 1
		}
	}
	data.LogWeight += math.Log(product)
	return data, -1
}

func (d *Data) WeightOf(i int) float64 {
	if d.Weights == nil {
		return 1
	}
	return d.Weights[i]
}

// readRow sets dst to row i of X, followed by that of Y.
func (d *Data) readRow(dst []float64, i int) {
	d.X.Read(dst, len(dst), i, i+1, 0, d.X.Cols)
	d.Y.Read(dst[d.X.Cols:], len(dst), i, i+1, 0, d.Y.Cols)
}
