package groups

import (
	"math"
	"slices"
)

// Reconsider returns best, or a higher peak. A group with variance to spare can fit what
// others would fit better, and then leaves them nothing to gain by a small step. So such
// a group is muted while the others find their peak from the usual ρ, and then set free.
func (p *Problem) Reconsider(best Peak, usual float64) Peak {
	const mostTries = 2 // each costs about as much as a start
	const needed = 500  // a group whose loss costs so much log evidence, and wakes no other, stands in for nobody
	tried := make([]bool, len(best.LogRatios))
	for range mostTries {
		if len(tried) < 2 || best.model == nil || math.IsInf(best.Error, 1) {
			break
		}
		k := best.standIn(tried, p.Sizes)
		if k < 0 {
			k = p.dispensable(&best, tried)
		}
		if k < 0 {
			break
		}
		tried[k] = true
		rest := p.maximizeWithout(k, best.LogRatios, usual)
		if rest.model == nil || rest.value < best.value-needed && !wakes(best.model.params, rest.model.params) {
			continue
		}
		if peak := p.maximize(rest.LogRatios, best.LogRatios); peak.value > best.value+leastLead && !math.IsInf(peak.Error, 1) {
			best = peak
		}
	}
	return best
}

// wakes reports whether a group that had next to no effective parameters has gained some.
func wakes(before, after []float64) bool {
	const few = 3
	for l, params := range before {
		if params < few && after[l] > params+few {
			return true
		}
	}
	return false
}

// standIn returns the group that most holds another back, or −1 if none does much.
// Tₖₗ is ∂eₗ/∂ρₖ, so Tₖₗ/eₗ is near 1 if group k fits all that group l could, and near 0
// for the terms of independent inputs and for crossed factors.
// A group is needed anyway if it fits far more than those that it holds back could take from it.
func (peak *Peak) standIn(tried []bool, sizes []float64) int {
	const much, spare, farMore = 0.3, 100, 10
	found, most := -1, much
	for k, skip := range tried {
		var largest, columns float64
		for l, params := range peak.model.params {
			if share := peak.model.overlap.At(k, l) / params; !skip && l != k && params > 0 && share > much {
				largest, columns = max(largest, share), columns+peak.reach(l, sizes[l])
			}
		}
		if largest > most && peak.model.params[k] < spare+farMore*columns {
			found, most = k, largest
		}
	}
	return found
}

// reach returns how many effective parameters group l could take from another. That is its size if the
// prior lets its columns in evenly, as eₗ²/Tₗₗ shows. Otherwise there is no limit: the quick waves of a
// curve, which the prior keeps out, may be all that a factor of any size is fitting.
func (peak *Peak) reach(l int, size float64) float64 {
	const mostColumns = 2.0 / 3
	if params := peak.model.params[l]; params*params > mostColumns*size*peak.model.overlap.At(l, l) {
		return size
	}
	return math.Inf(1)
}

// dispensable returns a group whose loss would cost next to no evidence, or −1, and
// marks those that it tries. Without the prior on g there may be a higher peak at
// no variance, beyond a dip. Only a group that the data barely decide is worth a look.
func (p *Problem) dispensable(peak *Peak, tried []bool) int {
	const fewParams, decided, regained = 10, 0.8, 1 // the last by the others, once they adapt
	for k, params := range peak.model.params {
		if tried[k] || p.hasPrior(k) || params < 1 || params > fewParams || peak.model.overlap.At(k, k) > decided*params {
			continue
		}
		without := slices.Clone(peak.LogRatios)
		without[k], tried[k] = highest, true
		if p.at(without).value > peak.value-regained {
			return k
		}
	}
	return -1
}

// maximizeWithout finds roughly the peak of the model that lacks group k. Every
// other group starts with at least the usual variance.
func (p *Problem) maximizeWithout(k int, from []float64, usual float64) Peak {
	const roughStep = 0.5
	start := slices.Clone(from)
	for l, rho := range start {
		start[l] = min(rho, usual)
	}
	start[k] = highest
	held := *p
	held.muted, held.LastStep, held.latest = make([]bool, len(start)), roughStep, Peak{}
	held.muted[k] = true
	p.latest = Peak{} // as the two share one factorisation
	return held.maximize(start, nil)
}
