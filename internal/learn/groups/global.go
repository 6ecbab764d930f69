package groups

import (
	"math"
	"slices"
)

// With one group, the log determinant is convex in ρ and the misfit is concave in λ. So a few
// factorisations bound the objective everywhere between them, and branch and bound finds the highest peak.

const (
	// finestSpan is a factor of 2 in λ. No term of the objective turns within less.
	finestSpan = math.Ln2
	// ceilingStep is how far apart in ρ a bound is evaluated, which needs no factorisation.
	ceilingStep = 0.05
)

// profile is the objective of one group at some values of ρ, in rising order.
type profile []Peak

// highestPeak returns best, or the highest peak in the whole range of a single group.
func (p *Problem) highestPeak(best Peak) Peak {
	points := p.bracketPeaks(best)
	for i, point := range points {
		if !points.isTop(i) || slices.Equal(point.LogRatios, best.LogRatios) {
			continue
		}
		if max(p.ceiling(points, i-1), p.ceiling(points, i)) > best.value+leastLead {
			best = p.improve(best, point.LogRatios)
		}
	}
	return best
}

// bracketPeaks halves each span that may hold a higher value than any seen, until it is narrow.
func (p *Problem) bracketPeaks(best Peak) profile {
	var points profile
	record := best.value
	add := func(i int, rho float64) {
		point := p.at([]float64{rho})
		points = slices.Insert(points, i, point)
		record = max(record, point.value)
	}
	add(0, lowest)
	if best.LogRatios != nil && best.LogRatios[0] > lowest && best.LogRatios[0] < highest {
		add(1, best.LogRatios[0])
	}
	add(len(points), highest)
	for {
		span, top := -1, record+leastLead
		for i := range len(points) - 1 {
			if points.rho(i+1)-points.rho(i) <= finestSpan {
				continue
			}
			if ceiling := p.ceiling(points, i); ceiling > top {
				span, top = i, ceiling
			}
		}
		if span < 0 {
			return points
		}
		add(span+1, (points.rho(span)+points.rho(span+1))/2)
	}
}

// ceiling bounds the objective between points i and i+1. The misfit lies above its chord, and the
// log determinant above the lines through the neighbouring spans. It is −Inf where no digits are left.
func (p *Problem) ceiling(points profile, i int) float64 {
	ceiling := math.Inf(-1)
	if i < 0 || !points.holds(i+1) {
		return ceiling
	}
	from, to := points.rho(i), points.rho(i+1)
	left, right := points[i], points[i+1] // one without digits has a misfit of 0, which is a bound too
	steps := max(1, math.Ceil((to-from)/ceilingStep))
	for step := 0.0; step <= steps; step++ {
		rho := from + (to-from)*step/steps
		share := math.Expm1(rho-from) / math.Expm1(to-from)
		misfit := left.Misfit + share*(right.Misfit-left.Misfit)
		logDet := max(right.LogDet, points.logDetLine(i-1, rho), points.logDetLine(i+1, rho))
		ceiling = max(ceiling, p.objective([]float64{rho}, logDet, misfit))
	}
	return ceiling
}

func (points profile) rho(i int) float64 { return points[i].LogRatios[0] }

// holds reports whether there is a point i, and it had the digits.
func (points profile) holds(i int) bool {
	return i >= 0 && i < len(points) && points[i].value > math.Inf(-1)
}

// isTop reports whether no neighbour of point i is higher.
func (points profile) isTop(i int) bool {
	isHigher := func(j int) bool { return points.holds(j) && points[j].value > points[i].value }
	return points.holds(i) && !isHigher(i-1) && !isHigher(i+1)
}

// logDetLine extends the line through points i and i+1 to ρ. It is −Inf if there is none.
func (points profile) logDetLine(i int, rho float64) float64 {
	if !points.holds(i) || !points.holds(i+1) {
		return math.Inf(-1)
	}
	slope := (points[i+1].LogDet - points[i].LogDet) / (points.rho(i+1) - points.rho(i))
	return points[i].LogDet + slope*(rho-points.rho(i))
}
