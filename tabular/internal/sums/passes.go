package sums

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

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
	s := &sequence[T]{rows: rows, call: call, steps: regression.NewSteps(call.Team, 5)}
	m, err := s.fit(newSampler[T](target, f, sampleRows))
	return m, call.Finish(err)
}

// A sequence is the passes of one fit.
type sequence[T any] struct {
	rows  Source[T]
	call  *train.Call
	steps *regression.Steps
	// What the first pass has seen, the others must see too.
	count  int
	probes []*probe[T]
	doubts []float64 // those of the latest pass that started from a model of all the rows
}

// each is one pass.
func (s *sequence[T]) each(team *parallel.Team, visit func(index int, row T) error) (count int, err error) {
	const rowsPerReport = 1024
	for row, err := range s.rows {
		if err != nil {
			return count, fmt.Errorf("blr: the source failed at row %d: %w", count, err)
		}
		if count%rowsPerReport == 0 && team.Report(float64(count)/float64(cmp.Or(s.count, count+10*SampleRows))) != nil {
			return count, team.Err()
		}
		if err := visit(count, row); err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}

func (s *sequence[T]) fit(first *sampler[T]) (_ *predict.Model, err error) {
	s.count, err = s.each(s.steps.Take(0.1), func(index int, row T) error {
		first.add(index, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s.count <= first.even.size {
		all := sourceOf(first.even.rows)
		return s.call.On(all, 1).Fit(s.steps.Rest(), all)
	}
	s.probes = first.probes()
	drawn := first.sample()
	rows := sourceOf(drawn.rows)
	share := float64(len(drawn.rows)) / float64(s.count+1) // The rows that one could miss may be all the rest.
	m, sample, err := s.call.On(rows, share).FitSample(s.steps.Next(), rows, drawn.extra)
	if err != nil {
		return nil, err
	}
	if drawn.lift != 0 {
		m.Mean = m.Mean.Shifted(-drawn.lift)
	}
	m, err = s.converge(m, sample)
	if err != nil {
		return nil, err
	}
	if err := s.smear(m, sample); err != nil {
		return nil, err
	}
	return m, sample.LearnShape(s.steps.Rest(), m)
}

// converge makes the later passes, from the model of the sample on.
func (s *sequence[T]) converge(m *predict.Model, sample *train.Sample) (*predict.Model, error) {
	const mostPasses = 12
	for pass := 1; ; pass++ {
		team := s.steps.Next()
		sample.Mark(m)
		sums, err := s.sum(team.Part(0, 0.8), m, pass == 1)
		if err != nil {
			return nil, err
		}
		next, posterior, err := sums.solve(team.Part(0.8, 0.95))
		if err != nil {
			return nil, err
		}
		m, err = sample.Follow(team.Part(0.95, 1), next, posterior)
		if err != nil {
			return nil, err
		}
		m.Quality.Unsettled = m.Quality.Unsettled || !sample.IsSettled(m)
		if !m.Quality.Unsettled || pass == mostPasses {
			return m, nil
		}
	}
}

// sum is a later pass, which uses up its model.
func (s *sequence[T]) sum(team *parallel.Team, m *predict.Model, isFirst bool) (*Sums, error) {
	sums, err := Bind[T](m, New)
	if err != nil {
		return nil, err
	}
	sums.isSingleUse = true
	// More doubt about a level with no events gives it more weight, and so less doubt. Going half way stops that swing.
	doubts := sums.newLinearisation().doubts
	for j, earlier := range s.doubts {
		doubts[j] = math.Sqrt(doubts[j] * earlier)
	}
	if !isFirst {
		s.doubts = doubts
	}
	if c := m.Mean.Crossed(); c != nil {
		c.Release()
	}
	one := make([]T, 1)
	return sums.Sums, s.again(team, m, func(index int, row *T) error {
		one[0] = *row
		return sums.AddRows(one, index)
	})
}

// again is any later pass, for a model. It refuses other rows than those of the first.
func (s *sequence[T]) again(team *parallel.Team, m *predict.Model, visit func(index int, row *T) error) error {
	// A field that the model does not read may change, as the time of the query does.
	earlier := slices.DeleteFunc(slices.Clone(s.probes), func(p *probe[T]) bool {
		isRead := slices.ContainsFunc(m.Inputs, func(in fields.Input) bool { return in.Field == p.input.Field })
		return !isRead && p.input.Field != m.Target
	})
	var probes []*probe[T]
	for _, p := range earlier {
		probes = append(probes, newProbe[T](p.input.Field, p.input.Role))
	}
	current := new(T)
	count, err := s.each(team, func(index int, row T) error {
		if index == s.count {
			return check.Errorf(blr.ErrOption, "the source gave %d rows on its first pass and more on a later one; %s", s.count, useSnapshot)
		}
		*current = row
		y := probes[0].take(current, 0)
		for _, p := range probes[1:] {
			p.take(current, y)
		}
		return visit(index, current)
	})
	switch {
	case err != nil:
		return err
	case count == 0:
		return check.Errorf(blr.ErrNoData, "the source gave %d rows on its first pass and none on a later one; it must start again each time that it is ranged over, as by running its query again", s.count)
	case count < s.count:
		return check.Errorf(blr.ErrOption, "the source gave %d rows on its first pass and %d on a later one; %s", s.count, count, useSnapshot)
	}
	for k, p := range probes {
		if p.digest != earlier[k].digest {
			return check.Errorf(blr.ErrOption, "the source gave other values of %q on a later pass than on its first; %s", p.input.Field, useSnapshot)
		}
	}
	return nil
}

const useSnapshot = "if the rows change, read a snapshot of them, as in one transaction"
