package regression

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/tabular/internal/terms"
)

// An Alias is a combination of flat columns, each less its centre, that is 0 in
// every training row. A row or a contrast in which it is not 0 is not estimable.
type Alias struct {
	Parts []AliasPart `json:"parts"`
}

// An AliasPart is one column of an [Alias]. It is counted within its block, since
// the search for a basis may change the width of an earlier one.
type AliasPart struct {
	Block  int     `json:"block"`
	Column int     `json:"column"`
	Weight float64 `json:"weight"`
	Center float64 `json:"center"` // which also stands in for a missing value
	StdDev float64 `json:"stdDev"`
}

// aliasesOf leaves out constant columns, whose effect a model takes as 0, with a warning.
func aliasesOf(d *terms.Design, dependencies [][]fit.Summand) (aliases []Alias) {
	for _, summands := range dependencies {
		var a Alias
		for _, s := range summands {
			k := d.BlockOf(s.Column)
			part := AliasPart{k, s.Column - d.Start[k], s.Weight, s.Mean, s.StdDev}
			if means := d.Blocks[k].Means; means != nil {
				part.Center = means[part.Column]
			}
			a.Parts = append(a.Parts, part)
		}
		if len(a.Parts) > 1 {
			aliases = append(aliases, a)
		}
	}
	return aliases
}

func (a Alias) suits(d *terms.Design) bool {
	return !slices.ContainsFunc(a.Parts, func(p AliasPart) bool {
		return p.Block < 0 || p.Block >= len(d.Blocks) || p.Column < 0 || p.Column >= d.Width(p.Block) || p.StdDev < 0 ||
			d.Blocks[p.Block].Group != terms.Flat || d.Blocks[p.Block].Levels > 0 || len(d.Blocks[p.Block].Inputs) == 0
	})
}

// An Estimability holds the value of each alias in a sum of rows, and the error that it may have.
type Estimability struct {
	p                  *Predictor
	values, tolerances []float64
}

// NewEstimability starts an empty sum, in the memory of s.
func (p *Predictor) NewEstimability(s *Scratch) Estimability {
	e := Estimability{p, s.Floats(len(p.Aliases)), s.Floats(len(p.Aliases))}
	clear(e.values)
	clear(e.tolerances)
	return e
}

// Add adds a row to the sum, times its weight.
func (e Estimability) Add(s *Scratch, weight float64, row []float64) {
	p := e.p
	if len(p.Aliases) == 0 {
		return
	}
	// A row may miss an alias by a share of the columns' variation, and by the rounding of their values.
	const ofVariation, ofValue = 1e-8, 1e-14
	defer s.Release(s.Mark())
	d := p.Design
	columns := s.Floats(d.PlainColumns()) // with the aliased ones, which the design would hold at 0
	for k := range d.Blocks {
		block := &d.Blocks[k]
		if block.Group != terms.Flat || block.Levels > 0 {
			continue
		}
		in, own := s.Floats(len(block.Inputs)), columns[d.Start[k]:d.Start[k+1]]
		for j, at := range block.Inputs {
			in[j] = row[at]
		}
		if d.Traits(k).Linear || !slices.ContainsFunc(in, math.IsNaN) {
			block.Basis.Fill(own, in)
			continue
		}
		for j := range own {
			own[j] = math.NaN()
		}
	}
	for k, a := range p.Aliases {
		for _, part := range a.Parts {
			if v := columns[d.Start[part.Block]+part.Column]; !math.IsNaN(v) {
				e.values[k] += weight * part.Weight * (v - part.Center)
				e.tolerances[k] += math.Abs(part.Weight) * (ofVariation*(part.StdDev+math.Abs(v-part.Center)) + ofValue*math.Abs(v))
			}
		}
	}
}

// Confounded returns the places of the inputs whose effects the sum needs and
// the training rows cannot tell apart. It is nil if that sum is estimable.
func (e Estimability) Confounded() (places []int) {
	p := e.p
	for k, a := range p.Aliases {
		if !(math.Abs(e.values[k]) > e.tolerances[k]) {
			continue
		}
		for _, part := range a.Parts {
			inputs := p.Design.Blocks[part.Block].Inputs
			places = append(places, inputs[min(part.Column, len(inputs)-1)])
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}
