package train

import (
	"math"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/regression"
)

// progress gives each step of a pipeline its team. A step's share of what remains is its cost over
// that of all that is likely to follow, which is guessed again at each step. Costs are in flops.
type progress struct {
	*pipeline
	team  *parallel.Team
	steps *regression.Steps
}

func newProgress(p *pipeline, team *parallel.Team) progress {
	return progress{p, team, regression.NewSteps(team, 1)}
}

func (p progress) take(cost, later float64) *parallel.Team {
	return p.steps.Take(cost / (cost + later))
}

// firstFit is the step of the first fit of the chosen terms.
func (p progress) firstFit() *parallel.Team {
	return p.take(2*p.fitCost(0), p.steadyCost()+p.restCost(p.searches(), 0.25))
}

// farValues is the step that compares two ways to take far values.
func (p progress) farValues() *parallel.Team {
	return p.take(3*p.fitCost(0)+2*p.steadyCost(), p.restCost(p.searches(), 0.5))
}

func (p progress) steadying() *parallel.Team {
	return p.take(p.steadyCost(), p.restCost(p.searches(), 0.25))
}

// search returns the workers of a proposer, and what hears how it is getting on.
func (p progress) search() (*parallel.Team, auto.Outlook) {
	before := 0.0
	return p.steps.Take(0), func(done float64, likely int) error {
		cost := p.searchCost()
		p.take(cost*max(0, done-before), cost*(1-done)+p.restCost(max(0, likely-1), float64(likely)))
		before = done
		return p.team.Err()
	}
}

// trial is the step that fits a proposal, which another may follow.
func (p progress) trial() *parallel.Team {
	return p.take(p.trialCost(1), p.restCost(1, 1.5)-p.trialCost(1)-p.searchCost()/2)
}

func (p progress) convergence() *parallel.Team { return p.take(p.convergenceCost(0), p.finishCost()) }

func (p progress) finishing() *parallel.Team { return p.steps.Rest() }

// fitCost returns the cost of a pass over the rows and a search for the variances, once so many more proposals are kept.
func (p progress) fitCost(proposals float64) float64 {
	const searchSteps, overhead, perProposal = 10, 100, 400 // The last two are in columns.
	rows := float64(len(p.table.Y))
	columns := proposals * min(rows/2, perProposal)
	if p.fit != nil {
		columns += float64(p.fit.Design.PlainColumns())
	} else {
		for _, term := range p.choice.Mean {
			columns += float64(term.LikelyColumns())
		}
	}
	return rows*(columns+overhead)*(columns+overhead) + searchSteps*math.Pow(min(rows, columns), 3)
}

// warmShare is the cost of a fit that starts from the one before, over that of a first one.
const warmShare = 0.6

func (p progress) steadyCost() float64 {
	if !p.formula.Auto {
		return 0
	}
	rounds, _ := p.estimator.Rounds()
	return rounds * p.fitCost(0)
}

func (p progress) searchCost() float64 {
	const flopsPerRow, rowsForAllCentres = 6e6, 500
	rows := float64(auto.SearchRows(len(p.table.Y)))
	return flopsPerRow * rows * min(1, rows/rowsForAllCentres)
}

// trialCost returns the cost of fitting so many proposals in turn.
func (p progress) trialCost(proposals float64) float64 {
	return 1.5 * proposals * p.fitCost(min(1, proposals))
}

func (p progress) convergenceCost(proposals float64) float64 {
	_, rounds := p.estimator.Rounds()
	return warmShare * rounds * p.fitCost(proposals)
}

func (p progress) finishCost() float64 { return p.fitCost(0) / 4 }

// restCost returns the cost of so many searches and proposals, and of the steps after them.
func (p progress) restCost(searches int, proposals float64) float64 {
	if p.searches() == 0 {
		proposals = 0
	}
	return float64(searches)*p.searchCost() + p.trialCost(proposals) + p.convergenceCost(min(1, proposals)) + p.finishCost()
}

// searches returns how many searches for a surface are likely.
func (p progress) searches() int { return len(auto.Proposers(p.table, p.choice.Mean)) }

// revision is the step that screens the residuals, and fits the terms that gain.
func (p progress) revision() *parallel.Team {
	return p.take(p.fitCost(0)/2, p.restCost(p.searches(), 0.5))
}
