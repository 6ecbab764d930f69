package nested

// EachProduct visits each stored product once, with its columns as [Sums.AddProduct] takes them.
func (s *Sums) EachProduct(visit func(i, j int, v float64)) {
	for place, row := range s.Rest {
		for other, v := range row {
			visit(place, other, v)
		}
	}
	for k := range len(s.Levels) * s.Width {
		level, a := &s.Levels[k/s.Width], k%s.Width
		for b, v := range level.Products[a*(s.Width+len(s.Shift)):][:a+1] {
			visit(^k, ^(k - a + b), v)
		}
		for place, v := range s.cross(level, a) {
			visit(^k, place, v)
		}
		for t, place := range level.Places {
			visit(^k, int(place), level.Thin[t*s.Width+a])
		}
	}
}

// ColumnAt returns the column of x for one that is given as for [Sums.AddProduct]. y is column D, and the ones are D + 1.
func (l *Layout) ColumnAt(at int) int {
	switch {
	case at < 0:
		return l.Blocks[^at]
	case at < AtDense:
		return l.Features() + at
	}
	return l.Column(at)
}

// AddProduct adds to the product of two columns, each given by its place, or by the complement of its
// index among the levels' columns. Columns of different levels have none.
func (s *Sums) AddProduct(i, j int, v float64) {
	i, j = min(i, j), max(i, j)
	if i >= 0 {
		s.Rest[j][i] += v
		return
	}
	level, a, stride := &s.Levels[^i/s.Width], ^i%s.Width, s.Width+len(s.Shift)
	switch {
	case j >= len(s.Shift):
		s.thinAt(level, int32(j))[a] += v
	case j >= 0:
		s.cross(level, a)[j] += v
	case ^j/s.Width == ^i/s.Width:
		level.Products[a*stride+^j%s.Width] += v
		level.Products[^j%s.Width*stride+a] = level.Products[a*stride+^j%s.Width]
	}
}

// A Mix says that a column adds to each of some new ones, with a weight.
type Mix struct {
	Columns []int
	Weights []float64
}

// Mixed returns the sums of new columns. A column that mixOf gives no mix stays as it is.
func (s *Sums) Mixed(mixOf func(at int) Mix) *Sums {
	mixed := NewSums(s.Width, len(s.Levels), s.Shift, len(s.Rest))
	mixed.Count = s.Count
	one, ownI, ownJ := []float64{1}, make([]int, 1), make([]int, 1)
	mixOrOwn := func(at int, own []int) Mix {
		if m := mixOf(at); m.Columns != nil {
			return m
		}
		own[0] = at
		return Mix{own, one}
	}
	s.EachProduct(func(i, j int, v float64) {
		first, second := mixOrOwn(i, ownI), mixOrOwn(j, ownJ)
		for a, p := range first.Columns {
			for b, q := range second.Columns {
				// Only one triangle is stored, so an entry off the diagonal stands for two.
				share := first.Weights[a] * second.Weights[b] * v
				if p == q {
					share *= 2
				}
				if i == j {
					share /= 2
				}
				mixed.AddProduct(p, q, share)
			}
		}
	})
	return mixed
}

// MixRow is Mixed for one row, which has all the columns of each mix that it has one of.
func (s *Sums) MixRow(r *Row, mixOf func(at int) Mix) {
	entries := map[int]*float64{}
	var order []int
	enter := func(at int, v *float64) {
		if mixOf(at).Columns != nil {
			entries[at], order = v, append(order, at)
		}
	}
	for a := 0; r.Level >= 0 && a < s.Width; a++ {
		enter(^(r.Level*s.Width + a), &r.Joined[a])
	}
	for k, place := range r.Places {
		enter(int(place), &r.Values[k])
	}
	mixed := map[int]float64{}
	for _, at := range order {
		for k, column := range mixOf(at).Columns {
			mixed[column] += mixOf(at).Weights[k] * *entries[at]
		}
	}
	for at, v := range entries {
		*v = mixed[at]
	}
}
