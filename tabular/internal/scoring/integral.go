package scoring

import "math"

// An integral adds up the areas under monotone functions by adaptive Simpson's rule. A monotone
// function hides nothing between two nodes, so halving the worst panel finds its jumps too.
//
// With a unit of 1 each function is constant from one whole number to the next. Simpson's rule
// extrapolates two trapezoid sums to a step of 0, and this extrapolates them to a step of 1.
type integral struct {
	unit   float64
	panels []panel
}

// A panel has the values of f at five nodes, a step apart.
type panel struct {
	f           func(float64) float64
	from, step  float64
	values      [5]float64
	area, doubt float64
}

// add includes f from 0 to at least reach, beyond which it must be negligible.
func (s *integral) add(f func(float64) float64, reach float64) {
	if reach <= 0 {
		return
	}
	// Several panels are unlikely all to seem exact by chance. Steps of a power of 2 stay whole when halved.
	const nodes = 16
	_, exponent := math.Frexp(reach / nodes)
	step := max(s.unit, math.Ldexp(1, exponent))
	first := f(0)
	for from := 0.0; from < reach; from += 4 * step {
		p := s.panel(f, from, step, first, f(from+2*step), f(from+4*step))
		s.panels = append(s.panels, p)
		first = p.values[4]
	}
}

// panel returns the panel that has the given values at its even nodes.
func (s *integral) panel(f func(float64) float64, from, step, first, middle, last float64) panel {
	v := [5]float64{first, f(from + step), middle, f(from + 3*step), last}
	coarse := 2 * step * (first + last)
	medium := coarse/2 + 2*step*middle
	fine := medium/2 + step*(v[1]+v[3])
	area := fine + (fine-medium)*(1-square(s.unit/step))/3
	rough := medium + (medium-coarse)*(1-square(s.unit/(2*step)))/3
	p := panel{f: f, from: from, step: step, values: v, area: area + s.unit*(first-last)/2}
	if step > s.unit {
		// The two rules can agree by chance across a steep fall, which the third difference then shows.
		third := v[4] - 2*v[3] + 2*v[1] - v[0]
		p.doubt = math.Abs(area-rough) + step*math.Abs(third)/20
	}
	return p
}

// value refines the panels until their sum is accurate, and returns it.
func (s *integral) value() float64 {
	// The doubt may understate the error at a jump between two nodes, and overstates it elsewhere.
	// Whole numbers have no such jumps once the steps are 1, and their CDFs cost more.
	tolerance := 1e-4
	if s.unit > 0 {
		tolerance = 1e-3
	}
	const maxPanels = 2000 // Rounding can keep the doubt from falling.
	for {
		var area, doubt float64
		var worst int
		for k := range s.panels {
			area += s.panels[k].area
			doubt += s.panels[k].doubt
			if s.panels[k].doubt > s.panels[worst].doubt {
				worst = k
			}
		}
		if !(doubt > tolerance*area) || len(s.panels) >= maxPanels {
			return area
		}
		p := s.panels[worst]
		v := p.values
		s.panels[worst] = s.panel(p.f, p.from, p.step/2, v[0], v[1], v[2])
		s.panels = append(s.panels, s.panel(p.f, p.from+2*p.step, p.step/2, v[2], v[3], v[4]))
	}
}
