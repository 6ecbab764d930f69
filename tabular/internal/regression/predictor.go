package regression

import (
	"math"
	"sync"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Predictor is a design and its posterior, without the training rows. It never changes.
type Predictor struct {
	*model.Posterior
	Names  []string // of the terms
	Design *terms.Design

	// Sensitivities has a row for each direction in which the learned variances
	// are uncertain: how the slopes move with one standard deviation along it.
	Sensitivities linalg.Matrix
	// DoF is the degrees of freedom of a prediction, or 0 for a normal one.
	DoF float64
	// Widening multiplies every scale, for a likelihood whose working weights overstate its information.
	Widening float64
	// Aliases say which rows and contrasts are estimable.
	Aliases []Alias

	satterthwaite *Satterthwaite // or nil
	atCenter      []dd.Float     // the product of each sensitivity with the centre
}

// NewPredictor returns a predictor that is not widened.
func NewPredictor(names []string, design *terms.Design, posterior *model.Posterior, sensitivities linalg.Matrix, dof float64) *Predictor {
	p := &Predictor{Posterior: posterior, Names: names, Design: design, Sensitivities: sensitivities, DoF: dof, Widening: 1}
	for k := range sensitivities.Rows {
		p.atCenter = append(p.atCenter, p.Center.DotExtended(sensitivities.Row(k)))
	}
	return p
}

// Predictor counts the uncertainty of the learned variances, unless MaxEvidence was given.
func (f *Fit) Predictor(team *parallel.Team) *Predictor {
	sensitivities, dof := Uncertainty(team, f.Posterior, f.Config.MaxEvidence())
	p := NewPredictor(f.Names, f.Design, f.Posterior, sensitivities, dof)
	p.Aliases, p.satterthwaite = f.aliases, f.satterthwaite(team)
	return p
}

// LeastDoF is the fewest degrees of freedom that learned terms leave.
const LeastDoF = 3

// Uncertainty returns the sensitivities and the degrees of freedom of a [Predictor].
func Uncertainty(team *parallel.Team, p *model.Posterior, maxEvidence bool) (sensitivities linalg.Matrix, dof float64) {
	if dof = p.DoF(); maxEvidence {
		return sensitivities, dof
	}
	if sensitivities = p.Sensitivities(team); sensitivities.Rows > 0 {
		// What the learned terms take up can no longer show the noise.
		spent := max(0, p.Form.EffectiveParams()-float64(len(p.Prior.Flat)))
		dof = max(dof-spent, min(dof, LeastDoF))
	}
	return sensitivities, dof
}

// Scratch is the memory that one prediction needs.
type Scratch struct {
	parallel.Worker
	terms.Entries
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns scratch memory, which the caller must return.
func Borrow() *Scratch { return scratches.Get().(*Scratch) }

// Return gives s back.
func (s *Scratch) Return() {
	s.Release(0)
	scratches.Put(s)
}

// Expand sets the entries of s to the features of a row.
func (p *Predictor) Expand(s *Scratch, row []float64) {
	s.Reset()
	p.Design.Append(&s.Worker, &s.Entries, row, 0, len(p.Design.Blocks))
}

// At returns the distribution of the linear predictor at a row.
func (p *Predictor) At(s *Scratch, row []float64) blr.Dist {
	p.Expand(s, row)
	mean, scale := p.SparseAt(&s.Worker, s.Columns, s.Values)
	scale *= math.Sqrt(p.NoiseVar())
	for k, atCenter := range p.atCenter {
		scale = model.Hypot(scale, p.Sensitivities.Row(k).DotSparse(s.Columns, s.Values).Sub(atCenter).Hi)
	}
	if len(s.Unresolved) > 0 {
		scale = model.Hypot(scale, p.Unresolved(s))
	}
	return blr.Dist{Mean: mean.Hi, Scale: p.Widening * scale, DoF: p.DoF}
}

// Unresolved returns the prior's standard deviation of what the columns of the latest row miss.
func (p *Predictor) Unresolved(s *Scratch) (scale float64) {
	for _, u := range s.Unresolved {
		scale = model.Hypot(scale, p.stdDevOf(u))
	}
	return scale
}

func (p *Predictor) stdDevOf(u terms.Unresolved) float64 {
	return p.PriorStdDev(p.Design.Start[u.Block]) * math.Sqrt(u.Share)
}

// PriorStdDev returns the prior's standard deviation of coefficient j.
func (p *Predictor) PriorStdDev(j int) float64 {
	return math.Sqrt(p.NoiseVar() * p.Prior.Variance(j) / p.Penalty)
}

// Contrast returns the distribution of intercepts·φ₀ + slopes·φ.
func (p *Predictor) Contrast(s *Scratch, intercepts float64, slopes linalg.Vector) blr.Dist {
	mean, scale := p.Combination(&s.Worker, intercepts, slopes)
	dof := p.DoF
	if intercepts == 0 {
		dof = p.satterthwaite.dof(s, slopes.Hi, scale, dof)
	}
	scale *= math.Sqrt(p.NoiseVar())
	for k, atCenter := range p.atCenter {
		scale = model.Hypot(scale, slopes.Dot(p.Sensitivities.Row(k)).Sub(atCenter.Scale(intercepts)).Hi)
	}
	return blr.Dist{Mean: mean, Scale: p.Widening * scale, DoF: dof}
}

// SlopeDoF returns the degrees of freedom of coefficient j.
func (p *Predictor) SlopeDoF(s *Scratch, j int) float64 {
	if p.satterthwaite == nil {
		return p.DoF
	}
	defer s.Release(s.Mark())
	unit := linalg.ScratchVector(&s.Worker, p.Design.Columns(), linalg.Extended)
	unit.Hi[j] = 1
	return p.Contrast(s, 0, unit).DoF
}
