package sums

import (
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/terms"
)

// Record is saved [Sums]; docs/format.md describes it.
type Record struct {
	Fitted predict.Record `json:"fitted"`
	// Later has, for each place, the levels that the model does not have.
	Later        []laterLevels  `json:"later,omitempty"`
	Count        record.Count   `json:"count"`
	Observations float64        `json:"observations"`
	Offset       float64        `json:"offset"`
	Shift        []float64      `json:"shift"`
	Cubes        []float64      `json:"cubes,omitempty"`
	Columns      []columnRecord `json:"columns,omitempty"`
	// Full is never empty, and so every record states the version in which Sums began.
	Full record.Numbers `json:"full,omitzero" since:"5"`
}

type laterLevels struct {
	Names []string `json:"names,omitempty"`
}

type columnRecord struct {
	Key  terms.Key `json:"key"`
	Full []float64 `json:"full"`
	// Others are indices among the saved columns.
	Others   []int     `json:"others"`
	Products []float64 `json:"products"`
	Cubes    float64   `json:"cubes"`
}

// Record returns s as it is saved. It shares memory with s.
func (s *Sums) Record() *Record {
	s.flush()
	f := s.fitted
	r := &Record{Count: record.OfCount(s.count), Observations: s.observations, Offset: s.offset, Shift: s.shift, Full: record.OfMatrix(s.full, record.Upper)}
	r.Cubes = s.cubes[:len(s.shift)-2]
	r.Fitted = *predict.New(f.Layout, f.Target, f.Result, f.Widened()).Record()
	for _, labels := range s.labels {
		r.Later = append(r.Later, laterLevels{labels.Changes().Later})
	}
	indices, count := make([]int, len(s.columns)), 0
	for slot, c := range s.columns {
		if c.Full != nil {
			indices[slot] = count
			count++
		}
	}
	for slot, c := range s.columns {
		if c.Full == nil {
			continue
		}
		saved := columnRecord{Key: s.keyOf(slot), Full: c.Full, Products: c.Products, Cubes: s.cubes[slot]}
		for _, other := range c.Others {
			saved.Others = append(saved.Others, indices[other])
		}
		r.Columns = append(r.Columns, saved)
	}
	return r
}

// Load is the inverse of [Sums.Record], given the loaded model and the dictionaries by which its rows are read.
func (r *Record) Load(fitted *predict.Model, labels []*fields.Dictionary) (*Sums, error) {
	s, err := New(fitted, labels)
	if err != nil {
		return nil, err
	}
	var l record.Loader
	l.Require(len(r.Later) == len(labels), "later")
	for place := 0; place < len(labels) && l.Err == nil; place++ {
		names := r.Later[place].Names
		l.Require((len(names) == 0 || fitted.Inputs.At(place).Role == fields.AsLabel) && labels[place].Apply(fields.Changes{Later: names}), "later")
	}
	l.Require(len(r.Shift) == len(s.shift) && r.Shift[0] == 0, "shift")
	l.Require(len(r.Cubes) == len(s.shift)-2 && !slices.ContainsFunc(r.Cubes, func(v float64) bool { return v < 0 }), "cubes")
	l.Require(r.Observations >= 0, "observations")
	s.count, s.observations, s.offset = l.Count(r.Count), r.Observations, r.Offset
	s.full = l.Matrix("full", r.Full, len(s.shift), len(s.shift), record.Upper, linalg.Float64)
	if l.Err == nil {
		s.shift = r.Shift
		copy(s.cubes, r.Cubes)
		l.Require(s.loadColumns(r.Columns), "columns")
	}
	return s, l.Err
}

func (s *Sums) loadColumns(columns []columnRecord) bool {
	slots := make([]int32, len(columns))
	for k, c := range columns {
		if !s.isKey(c.Key) || len(c.Full) != len(s.shift) || len(c.Others) != len(c.Products) || c.Cubes < 0 || fit.LeastBytes(0, s.slots.len(), nil) > fit.Room {
			return false
		}
		slots[k] = s.slotOf(c.Key)
	}
	s.grow()
	for k, c := range columns {
		if s.columns[slots[k]].Full != nil {
			return false
		}
		own := &s.columns[slots[k]]
		own.Full = c.Full
		s.cubes[slots[k]] = c.Cubes
		for at, other := range c.Others {
			if other < 0 || other >= len(slots) {
				return false
			}
			addProduct(own, slots[other], c.Products[at])
		}
	}
	return true
}

// isKey reports whether a key names a sparse column of a level that the sums have.
func (s *Sums) isKey(key terms.Key) bool {
	d := s.design
	if !slices.Contains(s.order, key.Block) {
		return false
	}
	b := &d.Blocks[key.Block]
	hasColumn := key.Column >= 0 && key.Column < d.Width(key.Block)
	if d.HasCells(key.Block) {
		hasColumn = s.labels[b.Inputs[0]].Has(key.Column)
	}
	return hasColumn && (b.Levels == 0 && key.Level == 0 || b.Levels > 0 && s.labels[b.By].Has(key.Level))
}
