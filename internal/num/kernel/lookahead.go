package kernel

// Lookahead is memory that will be packed soon. Tiles prefetch it a little at a
// time, so that waiting for memory overlaps with arithmetic. The zero value is empty.
type Lookahead struct {
	regions [3]region
	count   int
}

// region is rows of width values, stride apart, of which the first done are fetched.
type region struct {
	data                      []float64
	rows, width, stride, done int
}

// Add notes rows of width values, stride apart, if there is room for them.
func (l *Lookahead) Add(data []float64, rows, width, stride int) {
	if l.count == len(l.regions) || rows <= 0 || width <= 0 {
		return
	}
	if stride < 2*width { // nearly contiguous
		rows, width = 1, (rows-1)*stride+width
	}
	l.regions[l.count] = region{data: data, rows: rows, width: width, stride: stride}
	l.count++
}

// take returns the address of the next n values, or idle if there are none.
func (l *Lookahead) take(n int, idle *float64) *float64 {
	if l.count == 0 {
		return idle
	}
	r := &l.regions[l.count-1]
	next := &r.data[r.done]
	r.done += n
	if r.done >= r.width {
		r.rows--
		if r.rows == 0 {
			l.count--
		} else {
			r.data, r.done = r.data[r.stride:], 0
		}
	}
	return next
}
