package tabular

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/bridge"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// regression is some terms on a table, ready to be fitted to any target and weights.
type regression struct {
	*table
	settings bridge.Settings
	names    []string // of the terms
	rough    bool     // its fits only guide a later one

	design *terms.Design
	x      linalg.View
	form   form.Kind
}

// with returns r with the given blocks, or an error if they are too many columns.
func (r regression) with(blocks []terms.Block) (*regression, error) {
	design, bad, err := terms.NewDesign(blocks, r.values.Cols)
	if err != nil {
		return nil, errTooLarge(r.names[blocks[bad].Term])
	}
	if r.form, err = r.chooseForm(design); err != nil {
		return nil, err
	}
	r.design = design
	if r.AllowMissing {
		r.design = design.WithMeans(r.values)
	}
	const leastSparse = 100 // columns of levels; fewer cost less as dense ones
	r.x = r.design.View(r.values, r.form == form.PrimalForm && design.Columns()-design.PlainColumns() >= leastSparse)
	return &r, nil
}

// mostColumns bounds the dense part of a model to a few gigabytes and minutes.
const mostColumns = 12_000

// chooseForm takes the form whose search is the cheaper. A step of the dual's
// has two products for each group.
func (r *regression) chooseForm(d *terms.Design) (form.Kind, error) {
	levels, eliminated, groups := 0, -1, 0
	for k, b := range d.Blocks {
		if groups = max(groups, b.Group+1); b.Levels > levels {
			levels, eliminated = b.Levels, k
		}
	}
	n, dense := float64(len(r.y)), float64(d.Columns()-levels)
	dualIsCheaper := n < float64(d.Columns()) && float64(1+2*groups)*n*n*n < dense*dense*dense
	dualHasRoom := n <= mostColumns && check.Size("", len(r.y), 8*d.Columns()) == nil
	if dualIsCheaper && dualHasRoom {
		return form.DualForm, nil
	}
	if dense <= mostColumns {
		return form.PrimalForm, nil
	}
	largest, most := 0, 0
	for k := range d.Blocks {
		size := d.Start[k+1] - d.Start[k]
		if k == eliminated {
			size -= levels
		}
		if size > most {
			largest, most = k, size
		}
	}
	return 0, errTooLarge(r.names[d.Blocks[largest].Term])
}

func errTooLarge(term string) error {
	return check.Errorf(blr.ErrTooLarge, "%s has too many columns: a model has room for %d beside the levels of its largest factor, and a term for a Size of %d; merge rare levels, or lower the Size",
		report.Printable(term), mostColumns, terms.MaxSize)
}

// solve fits a target, starting from an earlier solution if that is not nil.
func (r *regression) solve(team *parallel.Team, y, weights []float64, earlier *form.Solution) (*form.Solution, error) {
	data, err := form.OfRows(linalg.Viewed{View: &r.x}, y, weights)
	if err != nil {
		return nil, err
	}
	flat, groups := r.design.Priors()
	spec := form.Spec{Learn: form.Grouped, MaxEvidence: r.settings.MaxEvidence, Forms: []form.Kind{r.form}, Rough: r.rough}
	spec.Centered, spec.Prior, spec.Noise = true, prior.Prior{}.WithFlat(flat, len(groups)), r.settings.Noise
	if spec.Groups, err = form.NewGroups(groups, spec.Prior); err != nil {
		return nil, err
	}
	spec.Levels = fit.FindLevels(&spec, data)
	if earlier != nil {
		spec = spec.From(earlier.Model)
	}
	if err := form.CheckDoF(data, &spec); err != nil {
		return nil, err
	}
	solutions, err := fit.Solve(team, data, &spec)
	if err != nil {
		return nil, err
	}
	return solutions[0], nil
}

// exact returns a solution to all its digits.
func (r regression) exact(team *parallel.Team, y, weights []float64, sol *form.Solution) (*form.Solution, error) {
	if !r.rough {
		return sol, nil
	}
	r.rough = false
	sol, err := r.solve(team, y, weights, sol)
	return sol, r.explain(err)
}

// eachMean calls visit with the fit at rows from up to to, in order.
func (r *regression) eachMean(sol *form.Solution, from, to int, visit func(i int, mean float64)) {
	w := parallel.Borrow()
	defer w.Return()
	if r.x.Sparse == nil {
		r.x.EachRow(w, from, to, func(i int, row []float64) { visit(i, sol.Mean(row).Hi) })
		return
	}
	r.x.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
		visit(i, sol.Offset.Add(sol.Slope.DotSparse(columns, values)).Hi)
	})
}

// solveFirst fits r's own target. If that finds the flat columns dependent, it
// returns a regression without those that earlier ones span.
func (r *regression) solveFirst(team *parallel.Team) (*regression, *form.Solution, error) {
	sol, err := r.solve(team, r.y, r.weights, nil)
	flat, _ := r.design.Priors()
	if flat == nil || !errors.Is(err, blr.ErrSingular) && !errors.Is(err, blr.ErrNoData) {
		return r, sol, r.explain(err)
	}
	data, _ := moments.NewData(r.x.Select(flat), linalg.ColumnView(r.y), r.weights)
	blocks := slices.Clone(r.design.Blocks)
	for _, k := range form.Aliased(team, moments.Accumulate(team, data, linalg.Extended)[0]) {
		block := r.design.BlockOf(flat[k])
		blocks[block].Aliased = append(blocks[block].Aliased, flat[k]-r.design.Start[block])
	}
	if r, err = r.with(blocks); err != nil {
		return nil, nil, err
	}
	sol, err = r.solve(team, r.y, r.weights, nil)
	return r, sol, r.explain(err)
}

var columnInError = regexp.MustCompile(`column (\d+)`)

// explain adds the term to an error of the engine that names a column.
func (r *regression) explain(err error) error {
	if err == nil {
		return nil
	}
	if match := columnInError.FindStringSubmatch(err.Error()); match != nil {
		if j, _ := strconv.Atoi(match[1]); j < r.design.Columns() {
			return fmt.Errorf("%w (in %s)", err, report.Printable(r.names[r.design.Blocks[r.design.BlockOf(j)].Term]))
		}
	}
	return err
}

// regress fits the terms to a table, trying each candidate of each tunable basis in turn.
// The result is rough if there is such a basis, or if the caller asks for that.
func regress(team *parallel.Team, t *table, list []Term, settings bridge.Settings, rough bool) (best *regression, bestSolution *form.Solution, err error) {
	for _, term := range list { // before the work of building it
		if term.sizeOrDefault() > terms.MaxSize && (len(t.y) > terms.MaxSize || term.kind == seasonal) { // few rows bound knots, but not harmonics
			return nil, nil, errTooLarge(term.name())
		}
	}
	blocks, names := t.blocksOf(team, list)
	base := regression{table: t, settings: settings, names: names}
	var tuned []int
	done, fits := 0.0, 1.0
	for k, b := range blocks {
		if basis, ok := b.Basis.(terms.Tunable); ok {
			const slowToBuild = 1000 // columns; a smaller basis can wait for chooseForm to judge it
			if width := basis.Traits().Width; width > slowToBuild && b.Levels > mostColumns/width {
				return nil, nil, errTooLarge(names[b.Term])
			}
			tuned, fits, blocks[k].Basis = append(tuned, k), fits+float64(basis.Candidates()-1), basis.Candidate(team, 0)
		}
	}
	base.rough = rough || tuned != nil
	next := func() *parallel.Team {
		done++
		return team.Part((done-1)/fits, done/fits)
	}
	if best, err = base.with(blocks); err != nil {
		return nil, nil, err
	}
	if best, bestSolution, err = best.solveFirst(next()); err != nil {
		return nil, nil, err
	}
	for _, k := range tuned {
		basis := blocks[k].Basis.(terms.Tunable)
		for c := 1; c < basis.Candidates(); c++ {
			blocks = slices.Clone(best.design.Blocks)
			blocks[k].Basis = basis.Candidate(team, c)
			other, err := best.with(blocks)
			if err != nil {
				return nil, nil, err
			}
			sol, err := other.solve(next(), t.y, t.weights, bestSolution)
			if err != nil {
				return nil, nil, other.explain(err)
			}
			if sol.LogEvidence() > bestSolution.LogEvidence() {
				best, bestSolution = other, sol
			}
		}
	}
	return best, bestSolution, nil
}
