package auto

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A surface proposes a Gaussian process over the inputs that act together, each of which has a main effect.
type surface struct {
	inputs fields.Inputs
	places []int
	pass   pass
	// before is the log evidence of the fit that the latest proposal was for.
	before   float64
	proposed int
}

// newSurface returns the proposer for the numbers and factors of Auto, or nil if they are too few.
func newSurface(t *table.Table, list []formula.Term) Proposer {
	var places []int
	first := t.Inputs.FirstReadings()
	for _, term := range list {
		if !term.Auto || term.By != nil || !term.Is(terms.KindSmooth, terms.KindFactor, terms.KindCalendar) {
			continue
		}
		_, own := t.Places(term, term.Fields[0])
		if !slices.ContainsFunc(places, func(at int) bool { return first[at] == first[own[0]] }) {
			places = append(places, own[0])
		}
	}
	const leastRows = 20
	if len(places) < 2 || t.Values.Rows < leastRows {
		return nil
	}
	return &surface{inputs: t.Inputs, places: places}
}

// SearchRows returns on how many of some rows a surface is sought. A large table can show an interaction that a few rows cannot.
func SearchRows(rows int) int {
	const usual, most, share = 2000, 16_000, 8
	return min(rows, most, max(usual, rows/share))
}

// worthAnother is what the first surface must gain for a second to be sought, in log evidence for each row.
const worthAnother = 0.1

// advance chooses the next pass, and reports whether there is one.
func (s *surface) advance(latest *regression.Fit) bool {
	gain := latest.LogEvidence() - s.before
	s.before = latest.LogEvidence()
	s.proposed++
	switch {
	case latest.Exact:
	case s.proposed == 1:
		s.pass = firstPass
		return latest.Design.PlainColumns() <= fit.MaxDenseColumns/2
	case s.proposed == 2:
		s.pass = secondPass
		return gain > worthAnother*float64(latest.Values.Rows)
	}
	return false
}

func (s *surface) Propose(team *parallel.Team, latest *regression.Fit, outlook Outlook) (*regression.Proposal, error) {
	if !s.advance(latest) {
		return nil, nil
	}
	sample := newSubsample(team, latest, SearchRows(latest.Values.Rows))
	m := sample.search(s.pass, s.places, outlook)
	if m == nil {
		return nil, team.Report(0)
	}
	block, err := sample.surfaceOf(m, min(s.pass.centres, affordableCentres(latest)))
	return &regression.Proposal{Term: s.term(m.places, latest.Terms), Block: block, Penalty: m.penalty()}, err
}

// affordableCentres is fewer beside many levels or states, since a model keeps a number for each pair of one of those and a centre.
func affordableCentres(f *regression.Fit) int {
	const mostPairs, fewest = 1_500_000, 200
	ofLevels := f.Form.Columns().Squares[f.Design.PlainColumns():]
	inUse := floats.Count(func(squares float64) bool { return squares > 0 }, ofLevels)
	return max(fewest, mostPairs/(1+inUse))
}

// term names a surface by the places that it rests on, the weightiest first.
func (s *surface) term(places []int, others []terms.Term) terms.Term {
	const most = 6
	var names []string
	for _, at := range places {
		if name := s.inputs.NameAt(at); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	term := formula.Term{Kind: terms.KindSurface, Fields: fields.Abridged(names, most), Auto: true}.Fitted()
	if slices.ContainsFunc(others, func(other terms.Term) bool { return other.Name == term.Name }) {
		term.Name += ", finer"
	}
	return term
}

// A pass is the search for one surface.
type pass struct {
	// floor is added to the size of each main effect, in units of the noise, to give the scales their start.
	floor   float64
	centres int
	// leastGain is the log evidence that the search must gain for its surface to be fitted,
	// over the root of the number of scales.
	leastGain float64
}

// The first surface starts from the large main effects, and settles on a few inputs. One that
// gains much often leaves finer interactions, for which a second starts with all inputs alike.
var firstPass, secondPass = pass{0.1, 500, 5}, pass{10, 250, 1}
