package online

import (
	"slices"
	"strconv"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/family"
)

// upkeepRecord is what a saved [State] has in order to stay in step with its rows.
type upkeepRecord struct {
	Bins      []binRecord `json:"bins,omitempty"`
	Compacted int         `json:"compacted"`
	Watches   []watch     `json:"watches"`
	Budget    budget      `json:"budget"`
	Surprised bool        `json:"surprised"`
	Revivals  []revival   `json:"revivals,omitempty"`
	Shares    []float64   `json:"shares,omitempty"`
}

type binRecord struct {
	Level  int       `json:"level"`
	Joined []float64 `json:"joined"`
	Places []int     `json:"places,omitempty"`
	Values []float64 `json:"values,omitempty"`
	Weight float64   `json:"weight"`
	// Observation has the target, the size, the weight and the offset.
	Observation []float64 `json:"observation"`
	// Key and Slots are in hexadecimal, since JSON has too few digits for them.
	Key   string `json:"key"`
	Slots string `json:"slots"`
}

func (s *State) upkeep() *upkeepRecord {
	r := &upkeepRecord{Watches: slices.Clone(s.watches[:]), Compacted: s.ledger.compacted, Budget: s.budget, Surprised: s.isSurprised, Revivals: s.revivals, Shares: s.shares}
	for _, b := range s.ledger.bins {
		o := b.observation
		own := binRecord{
			Level: b.Level, Joined: record.Floats(nil, b.Joined), Values: record.Floats(nil, b.Values), Weight: b.weight,
			Observation: record.Floats(nil, []float64{o.Y, o.Size, o.Weight, o.Offset}),
			Key:         strconv.FormatUint(b.key, 16), Slots: strconv.FormatUint(b.slots, 16),
		}
		for _, place := range b.Places {
			own.Places = append(own.Places, int(place))
		}
		r.Bins = append(r.Bins, own)
	}
	return r
}

// loadUpkeep is the inverse of upkeep. An earlier version has no record, and had no shares.
func (s *State) loadUpkeep(l *record.Loader, r *upkeepRecord) {
	if r == nil {
		r = &upkeepRecord{Watches: s.watches[:], Budget: s.fullBudget()}
	}
	l.Require(len(r.Watches) == watches, "watches")
	l.Require(r.Shares == nil || len(r.Shares) == len(s.shares), "shares")
	l.Require(len(r.Bins) < s.ledger.capacity() && (r.Bins == nil || s.likelihood != nil), "bins")
	copy(s.watches[:], r.Watches)
	s.budget, s.ledger.compacted = r.Budget, r.Compacted
	s.setShares(r.Shares)
	for _, revival := range r.Revivals {
		if l.Require(s.canRevive(revival), "revivals") {
			s.revive(revival)
		}
	}
	s.isSurprised = r.Surprised
	for _, own := range r.Bins {
		if b, ok := s.loadBin(own); l.Require(ok, "bins") {
			s.ledger.add(&b)
		}
	}
}

func (s *State) loadBin(r binRecord) (b bin, ok bool) {
	key, errKey := strconv.ParseUint(r.Key, 16, 64)
	slots, errSlots := strconv.ParseUint(r.Slots, 16, 64)
	isThin := func(place int) bool { return place >= len(s.run.Shift) && place < len(s.run.Rest) }
	if errKey != nil || errSlots != nil || len(r.Observation) != 4 || len(r.Joined) != s.ledger.width || len(r.Places) != len(r.Values) {
		return b, false
	}
	b = bin{Row: nested.Row{Level: r.Level, Joined: r.Joined, Values: r.Values}, weight: r.Weight, key: key, slots: slots}
	b.observation = family.Observation{Y: r.Observation[0], Size: r.Observation[1], Weight: r.Observation[2], Offset: r.Observation[3]}
	for _, place := range r.Places {
		if !isThin(place) {
			return b, false
		}
		b.Places = append(b.Places, int32(place))
	}
	return b, r.Level >= -1 && r.Level < len(s.run.Levels) && r.Weight > 0 && b.observation.Size > 0 && b.observation.Weight > 0
}
