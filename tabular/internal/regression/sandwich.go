package regression

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Sandwich corrects a contrast for noise that is uneven, though the fit took it to be even. Row i moves the
// contrast c by aᵢ = √wᵢ·xᵢᵀA⁻¹c times its noise, so the variance of c is off by the factor Σaᵢ²eᵢ²/Σaᵢ², where
// eᵢ² is the row's squared error over the fit's own guess of it. For two groups that is Welch's variance.
type Sandwich struct {
	Columns []int `json:"columns"` // those that the forms cover, rising
	// Scales are their standard errors, which are the forms' units.
	Scales []float64 `json:"scales"`
	// Even and Uneven are the two sums as quadratic forms in c.
	Even   []float64 `json:"even"`
	Uneven []float64 `json:"uneven"`
	// Rows has, for each column, how many rows its variance rests on.
	Rows []float64 `json:"rows"`
}

// Sandwich covers all the columns of a small design, and otherwise the flat ones. It returns nil if those are too many.
func (f *Fit) Sandwich(team *parallel.Team) *Sandwich {
	const mostColumns, mostRows, mostFlops = 40, 30_000, 3e8
	width := f.Design.Columns()
	columns, _ := f.Design.Priors()
	if width <= mostColumns {
		columns = SubsampleRows(width, width)
	}
	rows := f.StratifiedRows(mostRows)
	n := len(columns)
	if n == 0 || n > mostColumns || float64(width)*f.rootFlops() > 10*mostFlops || float64(len(rows)*n*(n+f.Design.PlainColumns())) > mostFlops {
		return nil
	}
	s := Borrow()
	defer s.Return()
	scales, covariance := f.covarianceWith(team, s, columns)
	t := &Sandwich{Columns: columns, Scales: scales, Even: make([]float64, n*n), Uneven: make([]float64, n*n), Rows: make([]float64, n)}
	squares := make([]float64, len(rows))
	f.EachResidualOf(team, rows, func(i int, residual, variance float64) {
		const leastSlack = 0.05
		k, _ := slices.BinarySearch(rows, i)
		// A row that decides much of its own fit shows little of its noise, and counts as an ordinary one.
		leverage := min(1-leastSlack, variance*f.WeightOf(i))
		squares[k] = leverage + residual*residual*f.WeightOf(i)/f.NoiseVar()
		if leverage < 0.5 {
			squares[k] = (squares[k] - leverage) / (1 - leverage)
		}
	})
	atCenter, influence, fourth := make([]float64, n), make([]float64, n), make([]float64, n)
	for j, center := range f.Center.Hi {
		floats.AddScaled(atCenter, -center, covariance.RawRowView(j))
	}
	for k, i := range rows {
		s.Release(0)
		s.Reset()
		f.Design.Expand(&s.Worker, &s.Expansion, f.Design, f.Values.HighRow(i), 0, len(f.Design.Blocks))
		copy(influence, atCenter)
		for at, j := range s.Columns {
			floats.AddScaled(influence, s.Values[at], covariance.RawRowView(int(j)))
		}
		for a, v := range influence {
			v *= f.WeightOf(i)
			floats.AddScaled(t.Even[a*n:][:n], v, influence)
			floats.AddScaled(t.Uneven[a*n:][:n], v*squares[k], influence)
			fourth[a] += math.Pow(v*influence[a]*squares[k], 2)
		}
	}
	share := float64(len(rows)) / float64(f.Values.Rows)
	for a := range t.Rows {
		// A normal's fourth moment is 3.
		t.Rows[a] = max(1, 3*math.Pow(t.Uneven[a*n+a], 2)/max(fourth[a], math.SmallestNonzeroFloat64))
	}
	floats.Scale(1/share, t.Even)
	floats.Scale(1/share, t.Uneven)
	if team.Err() != nil || !linalg.Floats(slices.Concat(t.Scales, t.Even, t.Uneven, t.Rows)).IsFinite() {
		return nil
	}
	return t
}

// correct returns the factor on the standard error of a contrast of slopes, and the degrees of freedom that it leaves.
func (t *Sandwich) correct(s *Scratch, slopes []float64, dof float64) (factor, _ float64) {
	if t == nil {
		return 1, dof
	}
	defer s.Release(s.Mark())
	c, ok := within(s, t.Columns, t.Scales, slopes)
	even := quadratic(t.Even, c)
	if !ok || !(even > 0) {
		return 1, dof
	}
	var rows, weights float64
	for a, v := range c {
		weight := v * v * t.Uneven[a*len(c)+a]
		rows += weight / t.Rows[a]
		weights += weight
	}
	if rows > 0 {
		dof = min(cmp.Or(dof, math.Inf(1)), max(LeastDoF, weights/rows-1))
	}
	return math.Sqrt(max(0, quadratic(t.Uneven, c)) / even), dof
}

// WithSandwich returns p with its contrasts corrected.
func (p Predictor) WithSandwich(t *Sandwich) *Predictor {
	p.sandwich = t
	return &p
}

// PlainSandwich returns the sandwich of p if it covers no level, so that it suits a design with other levels.
func (p *Predictor) PlainSandwich() *Sandwich {
	if t := p.sandwich; t != nil && t.Columns[len(t.Columns)-1] < p.Design.PlainColumns() {
		return t
	}
	return nil
}

func (t *Sandwich) suits(columns int) bool {
	if t == nil {
		return true
	}
	n := len(t.Columns)
	return n > 0 && len(t.Scales) == n && len(t.Rows) == n && len(t.Even) == n*n && len(t.Uneven) == n*n &&
		slices.IsSorted(t.Columns) && t.Columns[0] >= 0 && t.Columns[n-1] < columns && slices.Min(t.Rows) > 0
}
