package regression

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Predictor is a design and its posterior, without the training rows. It never changes.
type Predictor struct {
	*model.Posterior
	Terms  []terms.Term
	Design *terms.Design

	// Sensitivities has a row for each direction in which the learned variances
	// are uncertain: how the slopes move with one standard deviation along it.
	Sensitivities linalg.Matrix
	// DoF is the degrees of freedom of a prediction, or 0 for a normal one.
	DoF float64
	// MaxEvidence says that the variances were learned without a prior, and are taken as known.
	MaxEvidence bool
	// Aliases say which rows and contrasts are estimable.
	Aliases []Alias
	// Sizes is nil unless the posterior is that of a fit to rows that were at hand.
	Sizes *Sizes

	scaling        Scaling
	satterthwaite  *Satterthwaite // or nil
	sandwich       *Sandwich      // or nil
	atCenter       []dd.Float     // the product of each sensitivity with the centre
	atSparseCenter []float64      // the part of that which lies beyond the plain columns
}

// NewPredictor completes a predictor whose exported fields are set. It is not widened.
func NewPredictor(p Predictor) *Predictor {
	p.atCenter = make([]dd.Float, p.Sensitivities.Rows)
	p.atSparseCenter = make([]float64, p.Sensitivities.Rows)
	plain, all := p.Design.PlainColumns(), p.Design.Columns()
	for k := range p.atCenter {
		p.atCenter[k] = p.Center.DotExtended(p.Sensitivities.Row(k))
		p.atSparseCenter[k] = p.Center.Slice(plain, all).DotExtended(p.Sensitivities.Segment(k, plain, all)).Hi
	}
	return p.Widened(1)
}

// Widened returns p for a likelihood whose working weights understate every scale by a factor.
func (p Predictor) Widened(widening float64) *Predictor {
	p.scaling = NewScaling(p.NoiseVar(), widening, p.DoF)
	return &p
}

// WithDoF returns p with other degrees of freedom.
func (p Predictor) WithDoF(dof float64) *Predictor {
	p.DoF = dof
	return p.Widened(p.scaling.widening)
}

// ScalingAt returns the units of p's uncertainty, had it another noise variance and other degrees of freedom.
func (p *Predictor) ScalingAt(noiseVar, dof float64) Scaling {
	return NewScaling(noiseVar, p.scaling.widening, dof)
}

// Predictor counts the uncertainty of the learned variances, unless MaxEvidence was given.
func (f *Fit) Predictor(team *parallel.Team) *Predictor {
	p := Predictor{Posterior: f.Posterior, Terms: f.Terms, Design: f.Design, MaxEvidence: f.Config.MaxEvidence(), Aliases: f.aliases}
	p.Sensitivities, p.DoF = Uncertainty(team, f.Posterior, p.MaxEvidence)
	p.Posterior = f.Light()
	if c := f.Crossed(); c != nil {
		p.Design = f.Design.WithTimeConstants(c.TimeConstant)
	}
	p.Sizes = f.sizes(team)
	p.satterthwaite = f.satterthwaite(team)
	finished := NewPredictor(p)
	finished.Design = finished.finishLevelling()
	return finished.WithDoF(min(finished.DoF, finished.passingDoF()))
}

// passingDoF returns Satterthwaite's degrees of freedom for the variance of the noise and of passing deviations together.
// The size of a deviation rests on as many of them as fit in the span of the rows.
func (p *Predictor) passingDoF() float64 {
	const least = 20 // The steps from one time to the next are far better known.
	total, doubt := 1.0, 0.0
	for k, b := range p.Design.Blocks {
		if s := p.Design.States(k); s != nil && !s.IsWalk() && !p.MaxEvidence {
			variance := math.Pow(p.PriorScale(k), 2)
			total += variance
			doubt += variance * variance * s.TimeConstant() / float64(max(1, b.Levels-1))
		}
	}
	return max(least, total*total/doubt)
}

// LeastDoF is the fewest degrees of freedom that learned terms leave.
const LeastDoF = 3

// Uncertainty returns the sensitivities and the degrees of freedom of a [Predictor].
func Uncertainty(team *parallel.Team, p *model.Posterior, maxEvidence bool) (sensitivities linalg.Matrix, dof float64) {
	dof = p.DoF()
	if maxEvidence {
		return sensitivities, dof
	}
	sensitivities = p.Sensitivities(team)
	if sensitivities.Rows == 0 {
		return sensitivities, dof
	}
	// What the learned terms take up can no longer show the noise.
	spent := p.Form.EffectiveParams() - float64(len(p.Prior.Flat))
	if c := p.Crossed(); c != nil { // The steps of a chain show the scale too, which rests on a fifth of the rows at least.
		var steps float64
		for _, j := range c.FirstStates() {
			steps += c.Params[p.Groups.Of[j]]
		}
		spent = min(spent, (4*dof+spent-steps)/5)
	}
	spent = max(0, spent)
	return sensitivities, max(dof-spent, min(dof, LeastDoF))
}

// Locate is that of a [Prior].
func (p *Predictor) Locate(key terms.Key) int { return p.Design.Locate(key) }

// PriorScale is that of a [Prior].
func (p *Predictor) PriorScale(block int) float64 {
	return math.Sqrt(p.Prior.Variance(p.Design.Start[block]) / p.Penalty)
}

// PriorStdDev returns the standard deviation of a block's prior.
func (p *Predictor) PriorStdDev(block int) float64 {
	return math.Sqrt(p.NoiseVar()) * p.PriorScale(block)
}

// Expand sets the expansion of s to that of a row.
func (p *Predictor) Expand(s *Scratch, row []float64) {
	s.Expand(p.Design, p, row, 0, len(p.Design.Blocks))
}

// At returns the distribution of the linear predictor at a row, and leaves its expansion in s.
func (p *Predictor) At(s *Scratch, row []float64) blr.Dist {
	p.Expand(s, row)
	return p.ofExpansion(s)
}

func (p *Predictor) ofExpansion(s *Scratch) blr.Dist {
	mean, stdErr := p.SparseAt(&s.Worker, s.Columns, s.Values)
	defer s.Release(s.Mark())
	parts := Parts{Coefficients: stdErr, Effects: s.EffectsScale(), Variances: linalg.Floats(p.shifts(s)).Norm()}
	return p.scaling.Dist(mean.Hi, parts)
}

// shifts returns how far the mean at the latest row moves along each sensitivity, in the memory of s.
func (p *Predictor) shifts(s *Scratch) []float64 {
	axes := &p.Sensitivities
	if axes.Rows == 0 {
		return nil
	}
	shifts := s.Floats(axes.Rows)
	centered := linalg.ScratchVector(&s.Worker, p.Design.PlainColumns(), linalg.Float64).Hi
	plain := 0
	for ; plain < len(s.Columns) && int(s.Columns[plain]) < len(centered); plain++ {
		centered[s.Columns[plain]] = s.Values[plain]
	}
	kernel.Difference(centered, centered, p.Center.Hi, p.Center.Lo)
	kernel.Dots(shifts, axes.Data.Hi, axes.Stride, centered, false)
	for k := range shifts {
		axis := axes.HighRow(k)
		shifts[k] -= p.atSparseCenter[k]
		for at := plain; at < len(s.Columns); at++ {
			shifts[k] += axis[s.Columns[at]] * s.Values[at]
		}
	}
	return shifts
}

// Contrast returns the distribution of intercepts·φ₀ + slopes·φ, plus effects of the given scale.
func (p *Predictor) Contrast(s *Scratch, intercepts float64, slopes linalg.Vector, effects float64) blr.Dist {
	mean, stdErr := p.Combination(&s.Worker, intercepts, slopes)
	parts := Parts{Coefficients: stdErr, Effects: effects}
	for k, atCenter := range p.atCenter {
		shift := slopes.Dot(p.Sensitivities.Row(k)).Sub(atCenter.Scale(intercepts))
		parts.Variances = model.Hypot(parts.Variances, shift.Hi)
	}
	d := p.scaling.Dist(mean, parts)
	if intercepts == 0 {
		factor, dof := p.sandwich.correct(s, slopes.Hi, d.DoF)
		parts.Coefficients *= factor
		d = p.scaling.Dist(mean, parts)
		d.DoF = p.satterthwaite.dof(s, slopes.Hi, stdErr, dof)
	}
	return d
}

// Effect returns what some blocks add at a row, less what they add on average.
func (p *Predictor) Effect(s *Scratch, blocks []int, row []float64) blr.Dist {
	defer s.Release(s.Mark())
	centered := linalg.ScratchVector(&s.Worker, p.Design.Columns(), linalg.Extended)
	var effects float64
	for _, k := range blocks {
		s.Expand(p.Design, p, row, k, k+1)
		for at, j := range s.Columns {
			centered.Hi[j] = s.Values[at]
		}
		from, to := p.Design.Start[k], p.Design.Start[k+1]
		centered.Slice(from, to).Sub(p.Center.Slice(from, to))
		effects = model.Hypot(effects, s.EffectsScale())
	}
	return p.Contrast(s, 0, centered, effects)
}

// Average returns the distribution of the mean over the training rows. At their centre the slopes add no uncertainty.
func (p *Predictor) Average() blr.Dist {
	mean := p.Offset.Add(p.Slope.DotExtended(p.Center))
	return p.scaling.Dist(mean.Hi, Parts{Coefficients: p.CenterStdErr()})
}

// Coefficient returns the distribution of coefficient j, given its scale at the learned variances.
func (p *Predictor) Coefficient(s *Scratch, j int, scale float64) blr.Dist {
	var shift float64
	for k := range p.Sensitivities.Rows {
		shift = model.Hypot(shift, p.Sensitivities.At(k, j).Hi)
	}
	d := p.ScalingAt(1, p.DoF).Dist(p.Slope.Hi[j], Parts{Coefficients: scale, Variances: shift})
	if p.satterthwaite != nil || p.sandwich != nil {
		defer s.Release(s.Mark())
		unit := linalg.ScratchVector(&s.Worker, p.Design.Columns(), linalg.Extended)
		unit.Hi[j] = 1
		return p.Contrast(s, 0, unit, 0)
	}
	return d
}
