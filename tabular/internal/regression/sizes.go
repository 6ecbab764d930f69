package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
)

// Sizes are the standard deviations, over the training rows, of the fitted parts of a linear predictor.
type Sizes struct {
	Terms []float64 `json:"terms,omitempty"`
	// Places has that of each field at its first place, with its share of the terms that have other fields too.
	Places []float64 `json:"places,omitempty"`
}

// sizes measures the parts at some of the rows.
func (f *Fit) sizes(team *parallel.Team) *Sizes {
	const leastRows, mostRows, mostValues = 500, 10_000, 500_000
	d := f.Design
	rows := SubsampleRows(f.Values.Rows, min(mostRows, max(leastRows, mostValues/(1+d.PlainColumns()))))
	values := linalg.NewMatrix(len(rows), f.Values.Cols, linalg.Float64)
	for k, i := range rows {
		copy(values.HighRow(k), f.Values.HighRow(i))
	}
	plain := d.Plain(team, values)
	s := Borrow()
	defer s.Return()
	parts := newPartSums(f, len(rows))
	for k, b := range d.Blocks {
		part := make([]float64, len(rows))
		for i := range part {
			if b.IsSparse() {
				part[i] = f.Part(s, k, values.HighRow(i))
			} else {
				part[i] = floats.Dot(plain.HighRow(i)[d.Start[k]:d.Start[k+1]], f.Slope.Hi[d.Start[k]:d.Start[k+1]])
			}
		}
		floats.Add(parts.ofTerms[b.Term], part)
		if d.Traits(k).MarksMissing {
			parts.addMarks(k, plain)
		} else {
			parts.add(k, part)
		}
	}
	return parts.sizes()
}

// stdDev overwrites its values. Their squares may overflow.
func stdDev(values []float64) float64 {
	floats.AddConst(-stat.Mean(values, nil), values)
	return floats.Norm(values, 2) / math.Sqrt(float64(len(values)))
}

// partSums add up the parts of the blocks, for each term and for each set of fields.
type partSums struct {
	*Fit
	ofTerms [][]float64
	sets    []fieldSet
}

// A fieldSet is the part that some fields have together, and the share of its variance that goes to each.
type fieldSet struct {
	places []int
	shares []float64
	part   []float64
}

func newPartSums(f *Fit, rows int) *partSums {
	p := &partSums{Fit: f}
	for range max(1, len(f.Terms)) {
		p.ofTerms = append(p.ofTerms, make([]float64, rows))
	}
	return p
}

// add gives the part of block k to its fields.
func (p *partSums) add(k int, part []float64) {
	places := p.Design.Blocks[k].Places()
	weights := slices.Repeat([]float64{1}, len(places))
	if surface := p.Design.Interaction(k); surface != nil {
		weights = surface.Spreads()
	}
	p.share(part, places, weights)
}

// addMarks gives each field the part of its own indicator in block k, since a gap or a far value may be all that it tells.
func (p *partSums) addMarks(k int, plain linalg.Matrix) {
	for j, at := range p.Design.Blocks[k].Inputs {
		column := p.Design.Start[k] + j
		part := plain.Column(column).Hi
		floats.Scale(p.Slope.Hi[column], part)
		p.share(part, []int{at}, []float64{1})
	}
}

// share adds a part to the set of the fields at some places, which have shares in proportion to some weights.
func (p *partSums) share(part []float64, places []int, weights []float64) {
	if p.Inputs == nil {
		return
	}
	var set fieldSet
	for j, at := range places {
		first := p.Inputs.Start(slices.IndexFunc(p.Inputs, func(in fields.Input) bool { return in.Field == p.Inputs.At(at).Field }))
		if !slices.Contains(set.places, first) {
			set.places, set.shares = append(set.places, first), append(set.shares, 0)
		}
		set.shares[slices.Index(set.places, first)] += weights[j] / floats.Sum(weights)
	}
	if at := slices.IndexFunc(p.sets, func(other fieldSet) bool { return slices.Equal(other.places, set.places) }); at >= 0 {
		floats.Add(p.sets[at].part, part)
		return
	}
	set.part = part
	p.sets = append(p.sets, set)
}

func (p *partSums) sizes() *Sizes {
	s := &Sizes{Places: make([]float64, p.Design.Inputs)}
	for k := range p.Terms {
		s.Terms = append(s.Terms, stdDev(p.ofTerms[k]))
	}
	for _, set := range p.sets {
		size := stdDev(set.part)
		for j, at := range set.places {
			s.Places[at] = math.Hypot(s.Places[at], size*math.Sqrt(set.shares[j]))
		}
	}
	if !check.IsFinite(floats.Sum(s.Terms) + floats.Sum(s.Places)) {
		return nil
	}
	return s
}

func (s *Sizes) suits(terms, places int) bool {
	return s == nil || len(s.Terms) == terms && len(s.Places) == places
}
