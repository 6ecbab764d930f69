package online

import (
	"slices"

	"github.com/blr/blr/internal/num/parallel"
)

// fewRows is the least that the noise and a flat coefficient keep.
const fewRows = 5

// Decay makes every row count gamma times as much, down to a few rows' worth.
func (s *State) Decay(gamma float64) {
	if gamma = max(gamma, (s.flat()+fewRows)/s.rows); gamma >= 1 {
		return
	}
	noise, noiseVar := s.fitted.Noise, s.NoiseVar()
	s.run.Decay(s.fitted.Team(), gamma, s.least)
	s.rows *= gamma

	// The prior's share of the misfit does not decay, so nor may its share of the count, or the noise would seem to grow.
	s.run.N = max(s.run.N, s.flat()+1)
	if noise.IsIntegrated() && noiseVar > 0 {
		s.run.N = max(s.run.N, s.flat()+(s.run.Misfit+2*noise.B)/noiseVar-2*noise.A)
	}
}

// Drop integrates out a level of the label at a place.
func (s *State) Drop(place, id int) {
	d, w := s.fitted.Design, parallel.Borrow()
	defer w.Return()
	if s.run.Width > 0 && place == s.main && id < len(s.run.Levels) {
		s.run.DropLevel(w, id)
	}
	for k, key := range slices.Backward(s.keys) {
		if b := &d.Blocks[key.Block]; b.By == place && key.Level == id || d.Cells(key.Block) && b.Inputs[0] == place && key.Column == id {
			s.run.DropPlace(s.fitted.Team(), len(s.run.Shift)+k)
			s.keys = slices.Delete(s.keys, k, k+1)
		}
	}
	if len(s.keys) < len(s.places) {
		s.index()
		s.run.Refactorize(s.fitted.Team())
	}
	s.labels[place].drop(id)
}

// index sets places from keys.
func (s *State) index() {
	s.places = make(map[Key]int32, len(s.keys))
	for k, key := range s.keys {
		s.places[key] = int32(len(s.run.Shift) + k)
	}
}
