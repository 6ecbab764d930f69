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

// ColumnAt returns the column that is given so. y is column D, and the ones are D + 1.
func (l *Layout) ColumnAt(at int) int {
	switch {
	case at < 0:
		return l.Blocks[^at]
	case at < AtDense:
		return l.Features() + at
	}
	return l.Column(at)
}

// AddProduct adds to that of two columns, each given by its place, or by the complement of its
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

// SetForces sets them from A⁻¹g along each axis, which moves gives by column as for
// [Sums.AddProduct]. The intercept follows, so that it feels no force.
func (f *Running) SetForces(axes int, moves func(axis int, set func(at int, v float64))) {
	n, stride := len(f.Rest), f.Width+len(f.Shift)
	f.Axes, f.Forces, f.LevelForces = axes, make([]float64, n*axes), make([]float64, len(f.Levels)*axes*f.Width)
	for axis := range axes {
		others, ofLevels, pull := make([]float64, n), make([]float64, len(f.Levels)*f.Width), make([]float64, n)
		moves(axis, func(at int, v float64) {
			if at < 0 {
				ofLevels[^at] = v
			} else {
				others[at] = v
			}
		})
		for l := range f.Levels {
			f.subtract(pull, &f.Levels[l], ofLevels[l*f.Width:][:f.Width])
		}
		onOnes := -pull[AtOnes]
		for place := AtDense; place < n; place++ {
			onOnes += f.Rest[place][AtOnes] * others[place]
		}
		others[AtOnes] = -onOnes / f.Rest[AtOnes][AtOnes]
		for place, row := range f.Rest {
			axpy(pull[:place], -others[place], row)
			pull[place] -= dot(row, others)
		}
		for place := AtDense; place < n; place++ {
			f.forces(place)[axis] = f.Penalties.Places[place]*others[place] - pull[place]
		}
		for l := range f.Levels {
			force, own := f.levelForces(l, axis), ofLevels[l*f.Width:][:f.Width]
			f.times(force, &f.Levels[l], others)
			for a := range force {
				force[a] += f.Penalties.Block[a]*own[a] + dot(own, f.Levels[l].Products[a*stride:])
			}
		}
	}
}

// Force returns that along an axis on a column, which is given as for [Sums.AddProduct].
func (f *Running) Force(axis, at int) float64 {
	if at < 0 {
		return f.levelForces(^at/f.Width, axis)[^at%f.Width]
	}
	return f.forces(at)[axis]
}
