package regression

import (
	"sync"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// Scratch is the memory that one prediction needs, with the expansion of the latest row.
type Scratch struct {
	parallel.Worker
	terms.Expansion
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns scratch memory, which the caller must return.
func Borrow() *Scratch { return scratches.Get().(*Scratch) }

// Return gives s back.
func (s *Scratch) Return() {
	s.Release(0)
	scratches.Put(s)
}

// A Prior tells an expansion which levels a posterior has learned, and how large the others' effects may be.
type Prior interface {
	terms.Locator
	// PriorScale returns the standard deviation of a block's prior, over that of the noise.
	PriorScale(block int) float64
}

// Expand sets the expansion of s to what blocks from up to to make of a row.
func (s *Scratch) Expand(d *terms.Design, prior Prior, row []float64, from, to int) {
	s.Reset()
	d.Expand(&s.Worker, &s.Expansion, prior, row, from, to)
	s.setPriorScales(prior)
}

func (s *Scratch) setPriorScales(prior Prior) {
	for k := range s.Effects {
		e := &s.Effects[k]
		e.PriorScale = 1
		if e.Kind != terms.BeyondRange {
			e.PriorScale = prior.PriorScale(e.Block)
		}
	}
}

// EffectsScale returns the standard deviation of the latest row's effects, over that of the noise.
func (s *Scratch) EffectsScale() (scale float64) {
	for k := range s.Effects {
		scale = model.Hypot(scale, s.Effects[k].Scale())
	}
	return scale
}
