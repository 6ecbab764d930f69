package nested

// EachProduct visits each stored product once, with its columns as [Sums.SetProduct] takes them.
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

// SetProduct sets that of two columns, each given by its place, or by the complement of its
// index among the levels' columns. Columns of different levels have none.
func (s *Sums) SetProduct(i, j int, v float64) {
	i, j = min(i, j), max(i, j)
	if i >= 0 {
		s.Rest[j][i] = v
		return
	}
	level, a, stride := &s.Levels[^i/s.Width], ^i%s.Width, s.Width+len(s.Shift)
	switch {
	case j >= len(s.Shift):
		s.thinAt(level, int32(j))[a] = v
	case j >= 0:
		s.cross(level, a)[j] = v
	case ^j/s.Width == ^i/s.Width:
		level.Products[a*stride+^j%s.Width], level.Products[^j%s.Width*stride+a] = v, v
	}
}

// SetForces sets them from A⁻¹g along each axis, which moves gives by column as for
// [Sums.SetProduct]. The intercept follows, so that it feels no force.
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

// Force returns that along an axis on a column, which is given as for [Sums.SetProduct].
func (f *Running) Force(axis, at int) float64 {
	if at < 0 {
		return f.levelForces(^at/f.Width, axis)[^at%f.Width]
	}
	return f.forces(at)[axis]
}
