package kernel

// Scattered is sparse rows. Each has one run of [Width] values, which starts at a multiple of Width.
type Scattered struct {
	Values []float64 // the run of each row in turn

	runs, stride int
	down, across []int // the offset of each row's run in a matrix, in bytes
}

const floatBytes = 8

// NewScattered returns rows that each have a choice of so many runs, for products in a matrix of the given stride.
func NewScattered(rows, runs, stride int) *Scattered {
	return &Scattered{make([]float64, rows*Width), runs, stride, make([]int, rows), make([]int, rows)}
}

// Set says which run row i has, and returns its values.
func (s *Scattered) Set(i, run int) *[Width]float64 {
	if uint(run) >= uint(s.runs) {
		panic("kernel: no such run")
	}
	s.down[i], s.across[i] = run*Width*s.stride*floatBytes, run*Width*floatBytes
	return (*[Width]float64)(s.Values[i*Width:])
}

// ScatterOuter adds aᵀb, over the first so many rows, to a matrix c with the stride of a.
func ScatterOuter(c []float64, a, b *Scattered, rows int) {
	c = c[:(a.runs*Width-1)*a.stride+b.runs*Width]
	down, across, left, right := a.down[:rows], b.across[:rows], a.Values[:rows*Width], b.Values[:rows*Width]
	if useSIMD && rows > 0 {
		scatterOuterSIMD(rows, &c[0], a.stride, &down[0], &across[0], &left[0], &right[0])
		return
	}
	for i, offset := range down {
		v := (*[Width]float64)(right[i*Width:])
		for p, u := range left[i*Width:][:Width] {
			cell := (*[Width]float64)(c[(offset+across[i])/floatBytes+p*a.stride:])
			cell[0], cell[1], cell[2], cell[3] = cell[0]+u*v[0], cell[1]+u*v[1], cell[2]+u*v[2], cell[3]+u*v[3]
		}
	}
}
