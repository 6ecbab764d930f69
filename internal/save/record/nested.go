package record

import (
	"slices"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/parallel"
)

// Nested is the sums of rows in which each level has a block of columns. They are factorised again on loading.
type Nested struct {
	Blocks []int      `json:"blocks"`
	Sums   NestedSums `json:"sums"`
}

// NestedSums is saved [nested.Sums].
type NestedSums struct {
	Count    Count     `json:"count"`
	Width    int       `json:"width"`
	Shift    []float64 `json:"shift"`
	Rest     []float64 `json:"rest"`
	Products []float64 `json:"products,omitempty"`
	Counts   []int     `json:"counts,omitempty"` // of each level's thin places
	Places   []int     `json:"places,omitempty"`
	Thin     []float64 `json:"thin,omitempty"`
}

func (s formSaver) Nested(f *form.Nested) { s.to.Nested = &Nested{f.Blocks, OfNested(f.Sums)} }

// OfNested returns a copy of s.
func OfNested(s *nested.Sums) NestedSums {
	r := NestedSums{Count: OfCount(s.Count), Width: s.Width, Shift: Floats(nil, s.Shift), Products: make([]float64, 0, len(s.Levels)*s.LevelLen())}
	for _, row := range s.Rest {
		r.Rest = Floats(r.Rest, row)
	}
	for _, level := range s.Levels {
		r.Products, r.Thin, r.Counts = Floats(r.Products, level.Products), Floats(r.Thin, level.Thin), append(r.Counts, len(level.Places))
		for _, place := range level.Places {
			r.Places = append(r.Places, int(place))
		}
	}
	return r
}

// NestedSums checks r, which must have so many places, and returns it as a working value, or nil.
func (l *Loader) NestedSums(r *NestedSums, places int) *nested.Sums {
	full, width, count := len(r.Shift), float64(r.Width), l.Count(r.Count)
	if !l.Require(r.Width >= 0 && full >= nested.AtDense && full <= places && int64(len(r.Rest)) == Lower.size(places, places) && count.N > 0 &&
		float64(len(r.Products)) == float64(len(r.Counts))*width*(width+float64(full)) && float64(len(r.Thin)) == width*float64(len(r.Places)), "sums") {
		return nil
	}
	s := nested.NewSums(r.Width, len(r.Counts), r.Shift, places)
	s.Count = count
	for place, row := range s.Rest {
		copy(row, r.Rest[Lower.size(place, place):])
	}
	from := 0
	for k, thin := range r.Counts {
		if !l.Require(thin >= 0 && thin <= len(r.Places)-from && isRising(r.Places[from:from+thin], places) && (thin == 0 || r.Places[from] >= full), "places") {
			return nil
		}
		level := &s.Levels[k]
		copy(level.Products, r.Products[k*s.LevelLen():])
		for _, place := range r.Places[from : from+thin] {
			level.Places = append(level.Places, int32(place))
		}
		level.Thin, from = slices.Clone(r.Thin[from*r.Width:][:thin*r.Width]), from+thin
	}
	if !l.Require(from == len(r.Places), "places") {
		return nil
	}
	return s
}

func (l *Loader) nested(sol *form.Solution, saved *Posterior) {
	r, dense := saved.Nested, len(saved.Nested.Sums.Shift)-nested.AtDense
	if !l.Require(saved.Primal == nil && saved.Dual == nil && saved.Levels == nil && sol.Centered && !sol.Prior.IsDense() && sol.Prior.Mean.Len() == 0 &&
		dense >= 0 && dense <= sol.Slope.Len() && int64(len(r.Blocks)) == int64(r.Sums.Width)*int64(len(r.Sums.Counts)) && r.Sums.Width <= len(r.Blocks), "nested") {
		return
	}
	layout := nested.NewLayout(sol.Slope.Len(), dense, r.Blocks)
	if !l.Require(layout != nil, "blocks") {
		return
	}
	if sums := l.NestedSums(&r.Sums, layout.Places()); sums != nil {
		if f, _ := form.NewNested(parallel.NewTeam(0, nil), sums, layout, sol.Model.Model, 1); l.Require(f != nil, "nested") {
			sol.Count, sol.Form, sol.Center = sums.Count, f, f.Center()
		}
	}
}
