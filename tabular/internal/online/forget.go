package online

import (
	"slices"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// fewRows is how many rows' worth of knowledge Decay leaves to the noise and to each flat coefficient.
const fewRows = 5

// evenWeight is the working weight of one trial at even odds.
const evenWeight = 0.25

// Decay makes every row count gamma times as much, down to a few rows' worth.
func (s *State) Decay(gamma float64) {
	hasFaded := s.fade(gamma, func(gamma float64) {
		s.run.Decay(s.fitted.Team(), gamma, s.floors)
		s.ledger.decay(gamma)
	})
	const much = 0.1
	if hasFaded && s.budget.Unrevised >= much*s.run.N {
		x := Borrow()
		defer x.Return()
		s.revise(x, everySlot)
		s.budget.Unrevised = 0
	}
}

// fade has the sums decay as far as they may, keeps the noise in step, and reports whether they did.
func (s *State) fade(gamma float64, decay func(gamma float64)) bool {
	gamma = max(gamma, (s.flat()+fewRows)/s.run.N)
	if gamma >= 1 {
		return false
	}
	// The noise keeps its estimate and loses certainty. The misfit of the decayed sums
	// would not serve, since the prior's share of it does not decay.
	noise, noiseVar := s.fitted.Noise, s.NoiseVar()
	decay(gamma)
	s.spent *= gamma
	s.hasDecayed = true
	s.run.Misfit *= gamma
	if noise.IsIntegrated() {
		s.run.Misfit = max(0, noiseVar*noise.DoF(s.run.N-s.flat())-2*noise.B)
	}
	// Each level grows less certain and moves towards the others, and its working rows must follow.
	s.budget.Unrevised += (1 - gamma) * s.run.N
	return true
}

// Drop integrates out a level of the label at a place.
func (s *State) Drop(place, id int) {
	d, w := s.fitted.Design, parallel.Borrow()
	defer w.Return()
	if s.run.Width > 0 && place == s.main && id < len(s.run.Levels) {
		s.run.DropLevel(w, id)
		s.ledger.keep(func(_ int, b *bin) bool { return b.Level != id })
	}
	if place == s.main && id < len(s.shares) {
		shares := slices.Clone(s.shares)
		shares[id] = 0
		s.setShares(shares)
	}
	for k, key := range slices.Backward(s.keys) {
		if isOfLevel(d, key, place, id) {
			s.run.DropPlace(len(s.run.Shift) + k)
			s.run.Refactorize(s.fitted.Team())
			s.ledger.dropPlace(int32(len(s.run.Shift) + k))
			s.keys = slices.Delete(s.keys, k, k+1)
		}
	}
	if len(s.keys) < len(s.places) {
		s.index()
	}
	s.labels[place].Drop(id)
}

// isOfLevel reports whether a column belongs to a level of the label at a place.
func isOfLevel(d *terms.Design, key terms.Key, place, id int) bool {
	b := &d.Blocks[key.Block]
	return b.Levels > 0 && b.By == place && key.Level == id || d.HasCells(key.Block) && b.Inputs[0] == place && key.Column == id
}

// index sets places from keys.
func (s *State) index() {
	s.places = make(map[terms.Key]int32, len(s.keys))
	for k, key := range s.keys {
		s.places[key] = int32(len(s.run.Shift) + k)
	}
}
