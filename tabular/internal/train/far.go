package train

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A far value, such as a sentinel of 9999, would decide the slope of a line, and leave a curve no detail
// among the other rows. So a term takes it for missing, unless the evidence is higher with the term drawn through it.

// farGroup is the group of a term's indicators of far values.
const farGroup = math.MaxInt32

// chooseFar follows a first fit that sets far values aside. For each field that has some, it fits
// again with the terms drawn through them, and keeps the better of the two.
func (p *pipeline) chooseFar(team *parallel.Team) error {
	choices := p.farChoices()
	steps := regression.NewSteps(team, float64(1+2*len(choices)))
	fit, best, err := p.estimator.Weigh(steps.Next(), p.fit)
	if err != nil {
		return err
	}
	p.fit = fit
	for _, places := range choices {
		rival := &pipeline{job: p.job, throughFar: slices.Concat(p.throughFar, places)}
		if rival.start() != nil || rival.fitTerms(steps.Next()) != nil {
			continue // Far values may leave that fit no digits.
		}
		fit, evidence, err := rival.estimator.Weigh(steps.Next(), rival.fit)
		if err == nil && evidence >= best+p.leadOver(places) {
			p.throughFar = rival.throughFar
			p.estimator, p.fit = rival.estimator, fit
			best = evidence
		}
	}
	return team.Err()
}

// farChoices returns the sets of places to decide on. Each costs a fit, so many places are one set.
func (p *pipeline) farChoices() [][]int {
	const mostChoices = 4
	var places []int
	for at, f := range p.fit.Design.Fences() {
		if f != terms.NoFences {
			places = append(places, at)
		}
	}
	if len(places) > mostChoices {
		return [][]int{places}
	}
	return slices.Collect(slices.Chunk(places, 1))
}

// leadOver returns the log evidence by which a fit through the far values at some places must win.
// A curve can bend to meet a stray value, and a line cannot.
func (p *pipeline) leadOver(places []int) float64 {
	const clearLead = 5
	for _, term := range p.choice.Mean {
		if !term.IsStraight() && slices.ContainsFunc(p.table.AllPlaces(term), func(at int) bool { return slices.Contains(places, at) }) {
			return clearLead
		}
	}
	return 0
}

// bulk returns the columns that a term is built on, and their fences if any value is far.
func (b *builder) bulk(term formula.Term, places []int) (columns [][]float64, fences []terms.Fences) {
	columns = b.Columns(places)
	if !term.SetsFarAside() {
		return columns, nil
	}
	anyFar := false
	for j, column := range columns {
		f := terms.NoFences
		if b.Inputs.At(places[j]).Role == fields.AsNumber && !slices.Contains(b.throughFar, places[j]) {
			f = terms.FencesOf(column)
		}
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
		if blocks[k].Means == nil {
			blocks[k].Means = make([]float64, blocks[k].Basis.Traits().Width)
		}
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
