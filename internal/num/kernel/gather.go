package kernel

// Line is the number of values in a cache line.
const Line = 2 * Width

// Indices name rows of [Line] values each, in a matrix of some height.
type Indices struct {
	list   []int32
	height int
}

// NewIndices checks a list once, so that [Gather] need not. The list must not change.
func NewIndices(list []int32, height int) Indices {
	for _, i := range list {
		if uint(i) >= uint(height) {
			panic("kernel: no such row")
		}
	}
	return Indices{list, height}
}

// Gather sets sums to the sum of the rows of x that the indices from first on name, each times its value.
func Gather(sums *[Line]float64, indices *Indices, first int, values, x []float64) {
	const ahead = 24 // The assembly reads so many more indices.
	list, x := indices.list[first:], x[:indices.height*Line]
	if useSIMD && len(values) > 0 && len(list) >= len(values)+ahead {
		gatherSIMD(len(values), &list[0], &values[0], &x[0], sums)
		return
	}
	*sums = [Line]float64{}
	for k, v := range values {
		for c, entry := range (*[Line]float64)(x[int(list[k])*Line:]) {
			sums[c] += v * entry
		}
	}
}
