package train

import (
	"math"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A far value, such as a sentinel of 9999, would set the scale of a Smooth or a
// Surface, and leave it no detail among the other rows. So those take it for missing,
// unless the evidence is higher with the curve drawn through it.

// chooseFar follows a first fit that sets far values aside. It fits again with the curves
// drawn through them, and keeps the better of the two.
func (p *pipeline) chooseFar(team *parallel.Team) error {
	const clearLead = 5 // in log evidence, since a stray value is the likelier beforehand
	steps := regression.NewSteps(team, 3)
	aside, asideEvidence, err := p.estimator.Weigh(steps.Next(), p.fit)
	if err != nil {
		return err
	}
	p.fit = aside

	rival := &pipeline{job: p.job, throughFar: true}
	if rival.start() != nil || rival.fitTerms(steps.Next()) != nil {
		return team.Err() // Far values may leave that fit no digits.
	}
	through, evidence, err := rival.estimator.Weigh(steps.Rest(), rival.fit)
	if err == nil && evidence > asideEvidence+clearLead {
		p.throughFar = true
		p.estimator, p.fit = rival.estimator, through
	}
	return team.Err()
}

// bulk returns the columns that a term is built on, and their fences if any value is far.
func (b *builder) bulk(term formula.Term, places []int) (columns [][]float64, fences []terms.Fences) {
	columns = b.Columns(places)
	if !term.SetsFarAside() || b.throughFar {
		return columns, nil
	}
	anyFar := false
	for _, column := range columns {
		f := terms.FencesOf(column)
		fences = append(fences, f)
		for i := 0; f != terms.NoFences && i < len(column); i++ {
			if f.Excludes(column[i]) {
				column[i] = math.NaN()
				anyFar = true
			}
		}
	}
	if !anyFar {
		return columns, nil
	}
	return columns, fences
}

// fenced gives fences to the blocks of a term, and adds an indicator for each side that has one.
func fenced(blocks []terms.Block, fences []terms.Fences) []terms.Block {
	if fences == nil || blocks == nil {
		return blocks
	}
	for k := range blocks {
		blocks[k].Fences = fences
		blocks[k].Means = make([]float64, blocks[k].Basis.Traits().Width)
	}
	marks := terms.Block{Group: farGroup}
	for j, f := range fences {
		for _, side := range []terms.Fences{{Low: f.Low, High: terms.NoFences.High}, {Low: terms.NoFences.Low, High: f.High}} {
			if side != terms.NoFences {
				marks.Inputs = append(marks.Inputs, blocks[0].Inputs[j])
				marks.Fences = append(marks.Fences, side)
			}
		}
	}
	marks.Basis = terms.Indicators(len(marks.Inputs))
	return append(blocks, marks)
}
