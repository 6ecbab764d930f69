package sums

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/train"
)

// A Source gives the same rows each time that it is ranged over.
type Source[T any] = iter.Seq2[T, error]

// FitSeq fits the rows of a source. If they fit within a sample of the given size, that is an ordinary fit.
func FitSeq[T any](rows Source[T], target string, f *formula.Formula, sampleRows int) (*predict.Model, error) {
	call, err := train.Start(target, f)
	if err != nil {
		return nil, err
	}
	s := &sequence[T]{rows: rows, call: call, steps: regression.NewSteps(call.Team, 5), first: newSampler[T](target, sampleRows)}
	m, err := s.fit(f)
	return m, call.Finish(err)
}

// A sequence is the passes of one fit.
type sequence[T any] struct {
	rows  Source[T]
	call  *train.Call
	steps *regression.Steps
	first *sampler[T]
	count int // of the rows, once it is known
}

// each is one pass.
func (s *sequence[T]) each(team *parallel.Team, visit func(index int, row T) error) (count int, err error) {
	const rowsPerReport = 1024
	for row, err := range s.rows {
		if err != nil {
			return count, fmt.Errorf("blr: the source failed at row %d: %w", count, err)
		}
		if count%rowsPerReport == 0 {
			err = team.Report(min(1, float64(count)/float64(cmp.Or(s.count, count+10*SampleRows))))
		}
		if err = cmp.Or(err, visit(count, row)); err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}

func (s *sequence[T]) fit(f *formula.Formula) (m *predict.Model, err error) {
	const mostPasses = 12
	s.count, err = s.each(s.steps.Take(0.1), func(index int, row T) error {
		s.first.add(index, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s.count <= s.first.even.size {
		return s.call.On(sourceOf(s.first.even.rows), 1).Fit(s.steps.Rest(), sourceOf(s.first.even.rows))
	}
	kept, lift := s.first.rows(!f.Family.Traits().HasNoise || f.InfersBinary() && s.first.isZeroOrOne())
	source := sourceOf(kept)
	sample, err := s.call.On(source, float64(len(kept))/float64(s.count)).FitSample(s.steps.Next(), source)
	if err != nil {
		return nil, err
	}
	m = sample.Model
	if lift != 0 {
		m.Mean, m.Shape = m.Mean.Shifted(-lift), nil
	}
	for pass := 1; ; pass++ {
		team := s.steps.Next()
		sums, err := s.sum(team.Part(0, 0.8), m)
		if err != nil {
			return nil, err
		}
		next, posterior, err := sums.solve(team.Part(0.8, 0.95))
		if err != nil {
			return nil, err
		}
		isLast := sample.IsSettled(m, next) || pass == mostPasses
		next.Quality.Unsettled = pass == mostPasses
		m = next
		if lift == 0 { // Otherwise the sample is no fair guide to the noise.
			m, err = sample.Follow(team.Part(0.95, 1), next, posterior, isLast)
		}
		if isLast || err != nil {
			return m, err
		}
	}
}

// sum is a later pass. It refuses other rows than those of the first.
func (s *sequence[T]) sum(team *parallel.Team, m *predict.Model) (*Sums, error) {
	sums, err := Bind[T](m, New)
	if err != nil {
		return nil, err
	}
	var ofTarget uint64
	ofPlaces := make([]uint64, m.Mean.Design.Inputs)
	hash := func(row []float64, y float64) {
		key := fields.Mix(0, y)
		ofTarget += fields.Mix(key, y)
		for at, v := range row {
			ofPlaces[at] += fields.Mix(key, v)
		}
	}
	one := make([]T, 1)
	count, err := s.each(team, func(index int, row T) error {
		one[0] = row
		return sums.AddRows(one, index, hash)
	})
	switch {
	case err != nil:
		return nil, err
	case count != s.count:
		return nil, check.Errorf(blr.ErrNoData, "the source gave %d rows on its first pass and %d on a later one; it must start again each time that it is ranged over, as by running its query again", s.count, count)
	}
	for k, w := range s.first.watches {
		at := m.Inputs.Place(w.field, fields.AsNumber)
		if k == 0 && w.sum != ofTarget || k > 0 && at >= 0 && !w.isLabel && w.sum != ofPlaces[at] {
			return nil, check.Errorf(blr.ErrOption, "the source gave other values of %q on a later pass than on its first; read a snapshot of rows that change", w.field)
		}
	}
	return sums.Sums, nil
}
