package form

import (
	"maps"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/prior"
)

// Groups is the columns that share a learned variance.
type Groups struct {
	Of     []int // the index of each column's group, or −1 for a flat column
	Labels []int // the caller's number for each group, in rising order

	// Once they are learned:
	Penalties []float64 // λₖ, which are already part of S
	Bounds    []int     // as Model.Bound
	// Axes has a row for each independent direction in which the log λₖ are
	// uncertain, one standard deviation long. It is not saved.
	Axes [][]float64
}

// NewGroups numbers the groups of the columns that are not flat.
func NewGroups(labels []int, shape *prior.Prior) (*Groups, error) {
	g, index := &Groups{Of: make([]int, len(labels))}, map[int]int{}
	for j, label := range labels {
		switch {
		case shape.IsFlat(j):
		case label < 0:
			return nil, check.Errorf(check.ErrOption, "Groups[%d] is %d, want 0 or more; for no prior, name the column in Flat", j, label)
		case j == 0 || label != labels[j-1] || shape.IsFlat(j-1):
			index[label] = 0
		}
	}
	g.Labels = slices.Sorted(maps.Keys(index))
	for j, label := range labels {
		if g.Of[j], _ = slices.BinarySearch(g.Labels, label); shape.IsFlat(j) {
			g.Of[j] = -1
		}
	}
	for i := range shape.Root.Rows {
		for j := i + 1; j < len(labels); j++ {
			if g.Of[i] != g.Of[j] && shape.Root.At(i, j).Hi != 0 {
				return nil, check.Errorf(check.ErrOption, "PriorShape couples columns %d and %d, which are in different groups", i, j)
			}
		}
	}
	return g, check.Size("the curvature of the groups' variances", len(g.Labels), len(g.Labels))
}
