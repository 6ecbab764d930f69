package filter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/parallel"
)

// A trial is a filter with the ones and one more place, and the rows that it holds.
type trial struct {
	*Filter
	x     Scratch
	rng   *rand.Rand
	sites []*Site
}

const trialPlaces, placePenalty = 3, 0.1

func newTrial(penalties ...float64) *trial {
	dense := &nested.Running{Sums: nested.NewSums(0, 0, make([]float64, trialPlaces), trialPlaces)}
	dense.Penalties.Places = []float64{0, placePenalty, placePenalty}
	dense.Refactorize(parallel.NewTeam(1, nil))
	f := &Filter{Dense: dense, Penalties: penalties, Moments: make([]nested.Moments, trialPlaces)}
	return &trial{Filter: f, rng: rand.New(rand.NewPCG(1, 2))}
}

func (c *trial) add(entries ...Entry) {
	s := &Site{Entries: entries}
	c.SetRow(s, &nested.Row{Joined: []float64{0, 1, c.rng.NormFloat64()}})
	c.Add(&c.x, s, 3*c.rng.NormFloat64(), 0.5+c.rng.Float64())
	c.sites = append(c.sites, s)
}

// forget takes out every third row, gives the nodes other penalties, and lets the rest decay.
func (c *trial) forget(t *testing.T, penalties ...float64) {
	for k := len(c.sites) - 1; k >= 0; k -= 3 {
		if !c.Retract(&c.x, c.sites[k]) {
			t.Fatalf("row %d could not be retracted", k)
		}
		c.sites = slices.Delete(c.sites, k, k+1)
	}
	c.SetPenalties(&c.x, penalties)
	c.Decay(&c.x, 0.6, make([]float64, trialPlaces), slices.Values(c.sites))
}

// errors returns the most by which the mean and the variance at a row differ from those of the normal equations.
func (c *trial) errors() (ofMean, ofVariance float64) {
	n := len(c.Nodes) + 2
	rowOf := func(s *Site) *mat.VecDense {
		row := append(make([]float64, len(c.Nodes)), s.Own[1+nested.AtOnes:]...)
		for _, e := range s.Entries {
			row[e.Node] = e.Value
		}
		return mat.NewVecDense(n, row)
	}
	precision, side := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for j := range n {
		precision.SetSym(j, j, placePenalty)
	}
	for j, node := range c.Nodes {
		precision.SetSym(j, j, c.Penalties[node.Prior])
	}
	for _, s := range c.sites {
		response, weight := c.Working(s)
		precision.SymRankOne(precision, weight, rowOf(s))
		side.AddScaledVec(side, weight*response, rowOf(s))
	}
	var covariance mat.Dense
	if covariance.Inverse(precision) != nil {
		return math.Inf(1), math.Inf(1)
	}
	for _, s := range c.sites {
		mean, variance := c.At(&c.x, s)
		ofMean = max(ofMean, math.Abs(mean-mat.Inner(rowOf(s), &covariance, side)))
		ofVariance = max(ofVariance, math.Abs(variance-mat.Inner(rowOf(s), &covariance, rowOf(s))))
	}
	return ofMean, ofVariance
}

func TestNestedLevelsAreExact(t *testing.T) {
	c := newTrial(1, 2, 3)
	for range 3 {
		school := c.Append(0)
		slope := c.Append(1, school)
		for range 4 {
			pupil := c.Append(2, slope)
			for range 1 + c.rng.IntN(5) {
				c.add(Entry{school, 1}, Entry{slope, c.rng.NormFloat64()}, Entry{pupil, 1})
			}
		}
	}
	c.forget(t, 0.3, 5, 1)
	if ofMean, ofVariance := c.errors(); !(max(ofMean, ofVariance) < 1e-10) {
		t.Errorf("the means are off by %g and the variances by %g", ofMean, ofVariance)
	}
}

// Belief propagation has the true means at its fixed point, whatever the loops.
func TestTiesSettleAtTheTrueMeans(t *testing.T) {
	c := newTrial(1, 2, 3)
	origins := []int{c.Append(0), c.Append(0), c.Append(0)}
	for range 4 {
		destination := c.Append(1)
		for _, origin := range origins {
			route := c.Append(2, origin, destination)
			for range 1 + c.rng.IntN(5) {
				c.add(Entry{origin, 1}, Entry{destination, 1}, Entry{route, 1})
			}
		}
	}
	c.forget(t, 0.7, 3, 1)
	for range 200 {
		c.Retie(&c.x)
	}
	if ofMean, _ := c.errors(); !(ofMean < 1e-9) {
		t.Errorf("the means are off by %g", ofMean)
	}
}
