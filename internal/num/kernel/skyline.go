package kernel

// A Skyline is the shape of a lower triangle L, each of whose rows is held from its first entry to its diagonal.
type Skyline struct {
	reach []int32
	ends  []int
}

// NewSkyline takes the number of entries before each diagonal.
func NewSkyline(reach []int) *Skyline {
	s := &Skyline{make([]int32, len(reach)), make([]int, len(reach)+1)}
	for i, r := range reach {
		if uint(r) > uint(i) {
			panic("kernel: a row starts before the first column")
		}
		s.reach[i] = int32(r)
		s.ends[i+1] = s.ends[i] + r + 1
	}
	return s
}

// Ends returns where each row's values start, and then where the last one's end. The caller must not change them.
func (s *Skyline) Ends() []int { return s.ends }

// Forward takes the steps of rows from up to to in overwriting the first [Line] columns of x with L⁻¹x.
func (s *Skyline) Forward(values, x []float64, stride, from, to int) {
	values, x = values[:s.ends[to]], x[:(to-1)*stride+Line]
	if useSIMD {
		forwardSIMD(to-from, &s.reach[from], &values[s.ends[from]], &x[from*stride], -stride, stride)
		return
	}
	for i := from; i < to; i++ {
		own, diagonal := (*[Line]float64)(x[i*stride:]), s.ends[i+1]-1
		for back := 1; back <= int(s.reach[i]); back++ {
			subtractLine(own, values[diagonal-back], x[(i-back)*stride:])
		}
		divideLine(own, values[diagonal])
	}
}

// Backward is Forward for L⁻ᵀx, whose steps go from the last row to the first.
func (s *Skyline) Backward(values, x []float64, stride, from, to int) {
	values, x = values[:s.ends[to]], x[:(to-1)*stride+Line]
	if useSIMD {
		backwardSIMD(to-from, &s.reach[to-1], &values[len(values)-1], &x[(to-1)*stride], -stride, stride)
		return
	}
	for i := to - 1; i >= from; i-- {
		own, diagonal := (*[Line]float64)(x[i*stride:]), s.ends[i+1]-1
		divideLine(own, values[diagonal])
		for back := 1; back <= int(s.reach[i]); back++ {
			subtractLine((*[Line]float64)(x[(i-back)*stride:]), values[diagonal-back], own[:])
		}
	}
}

func subtractLine(dst *[Line]float64, share float64, x []float64) {
	for c, v := range (*[Line]float64)(x) {
		dst[c] -= share * v
	}
}

func divideLine(x *[Line]float64, by float64) {
	for c := range x {
		x[c] /= by
	}
}
