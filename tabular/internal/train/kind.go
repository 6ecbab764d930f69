package train

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// fitKind makes the first fit. Under Auto it first chooses the kind of target, by how well the terms predict held-out rows.
func (p *pipeline) fitKind(team *parallel.Team) error {
	const leastRows, mostRows = 30, 4000
	kind := p.otherKind()
	if kind == nil || len(p.table.Y) < leastRows {
		return p.fitTerms(team)
	}
	sample := p.job
	if len(p.table.Y) > 2*mostRows {
		sample = p.withRows(slices.Compact(slices.Sorted(slices.Values(regression.SubsampleRows(len(p.table.Y), mostRows)))))
	}
	steps := regression.NewSteps(team, 3)
	plain, other := &pipeline{job: sample}, &pipeline{job: sample.withFamily(kind)}
	means, err := plain.heldOutMeans(steps.Next())
	if err != nil || plain.fit.Exact {
		return p.fitTerms(steps.Rest())
	}
	others, err := other.heldOutMeans(steps.Next())
	isBetter := err == nil && predictsBetter(sample.table.Y, others, means)
	if isBetter && sample != p.job {
		other = &pipeline{job: p.withFamily(kind)}
		isBetter = other.fitSteadily(steps.Next()) == nil
	}
	switch {
	case isBetter && other.servesNewLevels(plain):
		p.job, p.estimator, p.fit = other.job, other.estimator, other.fit
		p.inferred = append(p.inferred, fmt.Sprintf("the target is fitted as %s, which suits held-out rows better, so the effects of its terms multiply", kind.Traits().Name))
	case sample == p.job:
		p.estimator, p.fit = plain.estimator, plain.fit
	default:
		return p.fitTerms(steps.Rest())
	}
	return team.Err()
}

// fitSteadily makes a first fit whose residuals can be judged.
func (p *pipeline) fitSteadily(team *parallel.Team) (err error) {
	if err := p.start(); err != nil {
		return err
	}
	if err := p.fitTerms(team.Part(0, 0.5)); err != nil {
		return err
	}
	p.fit, err = p.estimator.Steady(team.Part(0.5, 1), p.fit)
	return err
}

// otherKind returns the family that the targets allow besides the plain one, or nil.
func (p *pipeline) otherKind() family.Family {
	const large = 200 // Counts of this size have next to none of a Poisson's noise.
	t := p.table
	if p.whole != nil {
		t = p.whole
	}
	allows := func(kind family.Family) bool {
		return table.Allows(kind, t.Y) && table.Allows(kind, p.formula.Targets)
	}
	if !p.formula.InfersKind() || t.Family != (family.Plain{}) {
		return nil
	}
	isPositive := allows(family.Positive{})
	// A weight means another thing under Counts.
	if t.Weights == nil && p.whole == nil && allows(family.Counts{}) && !areRound(t.Y) && !(isPositive && stat.Mean(t.Y, nil) > large) {
		return family.Counts{}
	}
	if isPositive {
		return family.Positive{}
	}
	return nil
}

// areRound reports whether most of the targets above 0 are multiples of 5, as sums of money are and counts are not.
func areRound(y []float64) bool {
	round := floats.Count(func(v float64) bool { return v > 0 && math.Mod(v, 5) == 0 }, y)
	return 2*round > floats.Count(func(v float64) bool { return v > 0 }, y)
}

func (j job) withFamily(kind family.Family) *job {
	t := *j.table
	t.Family = kind
	j.table = &t
	return &j
}

// heldOutMeans makes a first fit, and returns the mean of each row's target given the other rows.
func (p *pipeline) heldOutMeans(team *parallel.Team) (means []float64, err error) {
	const leastSlack = 0.01
	if err := p.fitSteadily(team); err != nil {
		return nil, err
	}
	means = make([]float64, len(p.table.Y))
	err = p.fit.EachResidual(team.Part(1, 1), func(i int, residual, variance float64) {
		means[i] = p.fit.Response[i] - residual/max(leastSlack, 1-variance*p.fit.WeightOf(i))
	})
	return p.inTargetUnits(means), err
}

// servesNewLevels reports whether p does about as well as another fit when the rows' levels of large factors are
// taken for new. Where such levels come and go, their effects drift, and a log link would multiply that error.
func (p *pipeline) servesNewLevels(other *pipeline) bool {
	const manyLevels, mostLoss = 100, 1.03
	isLarge := func(b terms.Block) bool { return b.Levels > manyLevels }
	if !slices.ContainsFunc(p.fit.Design.Blocks, isLarge) {
		return true
	}
	loss := func(p *pipeline) float64 {
		s := regression.Borrow()
		defer s.Return()
		means := make([]float64, len(p.table.Y))
		p.fit.EachMean(0, len(means), func(i int, mean float64) {
			for k, b := range p.fit.Design.Blocks {
				if isLarge(b) {
					mean -= p.fit.Part(s, k, p.table.Values.HighRow(i))
				}
			}
			means[i] = mean
		})
		return floats.Distance(p.table.Y, p.inTargetUnits(means), 2) / math.Sqrt(float64(len(means))) / stat.StdDev(p.table.Y, nil)
	}
	return loss(p) <= mostLoss*loss(other)
}

// inTargetUnits overwrites the linear predictor of each row with its mean.
func (p *pipeline) inTargetUnits(means []float64) []float64 {
	if p.table.Family.Traits().Link == "" {
		return means
	}
	// A log link's mean is its median times a factor, which is found by the total.
	most := math.Log(3 * floats.Max(p.table.Y))
	for i, eta := range means {
		means[i] = math.Exp(min(most, eta))
	}
	floats.Scale(floats.Sum(p.table.Y)/floats.Sum(means), means)
	return means
}

// predictsBetter compares the means of a log link with those of a plain fit, by squared errors over the noise that each row has.
func predictsBetter(y, logs, plain []float64) bool {
	const growing, clearly, surely, mostLoss = 0.5, 2, 3, 1.1
	if floats.Distance(y, logs, 2) > mostLoss*floats.Distance(y, plain, 2) {
		return false
	}
	power, stdErr := noisePower(y, logs)
	gains := make([]float64, len(y))
	var losses float64
	for i, y := range y {
		noise := math.Pow((logs[i]+max(0, plain[i]))/2, power)
		loss := (y - plain[i]) * (y - plain[i]) / noise
		gains[i] = loss - (y-logs[i])*(y-logs[i])/noise
		losses += loss
	}
	rows := float64(len(y))
	mean, stdDev := stat.MeanStdDev(gains, nil)
	score := mean / stat.StdErr(stdDev, rows)
	// Where the noise grows with the mean, a log link also suits its shape, and wins a tie.
	if power > max(growing, surely*stdErr) {
		return score > -clearly
	}
	// Two fits that hardly differ can differ steadily, so the gain must also count in log likelihood.
	return score > clearly && rows/2*floats.Sum(gains)/losses > clearly
}

// noisePower returns the power of the mean, from 0 to 2, with which the variance of the noise grows.
// Its standard error is that under normal noise, and is large where the means hardly differ.
func noisePower(y, means []float64) (power, stdErr float64) {
	const bins = 6
	order := make([]int, len(y))
	floats.ArgsortStable(slices.Clone(means), order)
	var logMeans, logVariances []float64
	for bin := range bins {
		var sum, squares float64
		own := order[bin*len(y)/bins : (bin+1)*len(y)/bins]
		for _, i := range own {
			sum += means[i]
			squares += (y[i] - means[i]) * (y[i] - means[i])
		}
		logMeans = append(logMeans, math.Log(sum/float64(len(own))))
		logVariances = append(logVariances, math.Log(squares/float64(len(own))))
	}
	stdErr = math.Sqrt(2 / float64(len(y)) / stat.PopVariance(logMeans, nil))
	_, slope := stat.LinearRegression(logMeans, logVariances, nil, false)
	if !(slope > 0) {
		return 0, stdErr
	}
	return min(2, slope), stdErr
}
