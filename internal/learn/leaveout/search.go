package leaveout

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/learn/evidence"
)

const (
	// The grid has factors of about 2 in g. No share turns within less than that.
	gridStep = math.Ln2
	// Under this share of the least eigenvalue the errors no longer change, and their slope is rounding.
	plateau = 1e-9
	// The curve's poles lie π off the axis of log g, so over one step of the grid
	// each Chebyshev node adds more than a digit.
	nodes = 12
	// Values that differ by less than this share are a tie, which the larger g wins.
	tie = 1e-13
)

// Search returns the g of the global minimum, and −1 or +1 if that is at an end
// of the range. It reads the rows twice: for a grid, and to refine every dip in it.
func (p *Problem) Search() (ratio float64, bound int) {
	grid := p.grid()
	p.evaluate(grid)
	var fine []trial
	for i := len(grid) - 1; i > 0; i-- {
		if low, high := grid[i-1], grid[i]; low.slope < 0 && high.slope >= 0 {
			for k := range nodes {
				share := (1 - math.Cos(math.Pi*float64(k)/(nodes-1))) / 2
				fine = append(fine, trial{logRatio: low.logRatio + share*(high.logRatio-low.logRatio)})
			}
		}
	}
	if len(fine) > 0 {
		p.evaluate(fine)
	}

	ratio, bound = evidence.GreatestRatio, +1
	least := math.Inf(1)
	if top := grid[len(grid)-1]; top.slope <= 0 || top.value <= grid[0].value {
		least = top.value
	}
	for dip := range slices.Chunk(fine, nodes) {
		if at := bottom(dip); at.value < least*(1-tie) {
			ratio, bound, least = math.Exp(at.logRatio), 0, at.value
		}
	}
	if grid[0].value < least*(1-tie) {
		return evidence.LeastRatio, -1
	}
	return ratio, bound
}

// grid returns the trials that cover the range, in rising order.
func (p *Problem) grid() []trial {
	smallest := 1.0
	for _, e := range p.Values {
		if e > 0 {
			smallest = min(smallest, e)
		}
	}
	low, high := math.Log(max(evidence.LeastRatio, plateau*smallest)), math.Log(evidence.GreatestRatio)
	grid := make([]trial, int((high-low)/gridStep)+2)
	for i := range grid {
		grid[i].logRatio = low + (high-low)*float64(i)/float64(len(grid)-1)
	}
	return grid
}

// bottom returns where the slope turns in a dip, by bisection.
func bottom(dip []trial) (at trial) {
	low, high := dip[0].logRatio, dip[nodes-1].logRatio
	const halvings = 50 // which bring a step of the grid down to rounding
	for range halvings {
		if at = interpolate(dip, (low+high)/2); at.slope < 0 {
			low = at.logRatio
		} else {
			high = at.logRatio
		}
	}
	return at
}

// interpolate is the barycentric formula for trials at Chebyshev nodes.
func interpolate(dip []trial, logRatio float64) trial {
	var value, slope, total float64
	for k, node := range dip {
		if node.logRatio == logRatio {
			return node
		}
		weight := float64(1-2*(k%2)) / (logRatio - node.logRatio)
		if k == 0 || k == nodes-1 {
			weight /= 2
		}
		value, slope, total = value+weight*node.value, slope+weight*node.slope, total+weight
	}
	return trial{logRatio, value / total, slope / total}
}
