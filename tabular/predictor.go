package tabular

import (
	"math"
	"sync"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// predictor is a design and its posterior. It never changes.
type predictor struct {
	names     []string // of the terms
	design    *terms.Design
	posterior *blr.Posterior
	model.Reader

	// The uncertainty of the learned variances: see form.Solution.Sensitivities.
	moves    linalg.Matrix
	centered []dd.Float // the product of each move with the centre
	dof      float64
	widening float64 // see noiseModel.widening
}

func newPredictor(names []string, design *terms.Design, posterior *blr.Posterior, moves linalg.Matrix, dof float64) *predictor {
	p := &predictor{names: names, design: design, posterior: posterior, Reader: model.Unwrap(posterior).Reader, moves: moves, dof: dof, widening: 1}
	for k := range moves.Rows {
		p.centered = append(p.centered, p.Center.DotExtended(moves.Row(k)))
	}
	return p
}

func posteriorOf(sol *form.Solution, workers int) (*blr.Posterior, error) {
	posterior, err := model.New(sol, workers)
	if err != nil {
		return nil, err
	}
	return model.Wrap[blr.Posterior](posterior), nil
}

// predictor completes a solution of r.
func (r *regression) predictor(team *parallel.Team, sol *form.Solution) (*predictor, error) {
	posterior, err := posteriorOf(sol, r.settings.Workers)
	if err != nil {
		return nil, err
	}
	moves, dof := linalg.Matrix{}, sol.DoF()
	if !r.settings.MaxEvidence {
		// What the learned terms take up can no longer show the noise.
		const leastDoF = 3
		spent := max(0, sol.Factor.EffectiveParams()-float64(len(sol.Prior.Flat)))
		if moves = sol.Sensitivities(team); moves.Rows > 0 {
			dof = max(dof-spent, min(dof, leastDoF))
		}
	}
	return newPredictor(r.names, r.design, posterior, moves, dof), nil
}

// scratch is the memory that one prediction needs.
type scratch struct {
	parallel.Worker
	terms.Entries
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrow() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	s.Release(0)
	scratches.Put(s)
}

// expand sets the entries of s to the features of a row.
func (p *predictor) expand(s *scratch, row []float64) {
	s.Columns, s.Values = s.Columns[:0], s.Values[:0]
	p.design.Append(&s.Worker, &s.Entries, row, 0, len(p.design.Blocks))
}

// at returns the distribution of the expected target at a row.
func (p *predictor) at(s *scratch, row []float64) blr.Dist {
	p.expand(s, row)
	mean, spread := p.SparseAt(&s.Worker, s.Columns, s.Values)
	scale := math.Sqrt(p.NoiseVar()) * spread
	for k, centered := range p.centered {
		scale = model.Hypot(scale, p.moves.Row(k).DotSparse(s.Columns, s.Values).Sub(centered).Hi)
	}
	return blr.Dist{Mean: mean.Hi, Scale: p.widening * scale, DoF: p.dof}
}

// combination returns the distribution of intercepts·φ₀ + slopes·φ.
func (p *predictor) combination(s *scratch, intercepts float64, slopes linalg.Vector) blr.Dist {
	mean, spread := p.Combination(&s.Worker, intercepts, slopes)
	scale := math.Sqrt(p.NoiseVar()) * spread
	for k, centered := range p.centered {
		scale = model.Hypot(scale, slopes.Dot(p.moves.Row(k)).Sub(centered.Scale(intercepts)).Hi)
	}
	return blr.Dist{Mean: mean, Scale: p.widening * scale, DoF: p.dof}
}
