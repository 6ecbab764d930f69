package nested

// SetForces finds the force g along each axis from A⁻¹g, the sensitivity of the coefficients. That is given
// by column, as for [Sums.AddProduct]. The intercept follows, so that it feels no force.
func (f *Running) SetForces(axes int, sensitivities func(axis int, set func(at int, v float64))) {
	n, stride := len(f.Rest), f.Width+len(f.Shift)
	f.Axes, f.Forces, f.LevelForces = axes, make([]float64, n*axes), make([]float64, len(f.Levels)*axes*f.Width)
	for axis := range axes {
		others, ofLevels, pull := make([]float64, n), make([]float64, len(f.Levels)*f.Width), make([]float64, n)
		sensitivities(axis, func(at int, v float64) {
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

// Force returns the force along an axis on a column, which is given as for [Sums.AddProduct].
func (f *Running) Force(axis, at int) float64 {
	if at < 0 {
		return f.levelForces(^at/f.Width, axis)[^at%f.Width]
	}
	return f.forces(at)[axis]
}

// ScaleForces multiplies the forces on a column, which is given as for [Sums.AddProduct].
func (f *Running) ScaleForces(at int, factor float64) {
	for axis := range f.Axes {
		if at < 0 {
			f.levelForces(^at/f.Width, axis)[^at%f.Width] *= factor
		} else {
			f.forces(at)[axis] *= factor
		}
	}
}
