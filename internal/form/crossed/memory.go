package crossed

import "runtime/debug"

// Release frees the bulk of p, which can then give no variance. Its fit can still be the start of another.
func (p *Posterior) Release() {
	values := len(p.regression.values)
	*p = Posterior{Stored: p.Stored}
	Reclaim(values)
}

// Reclaim collects the garbage at once, if about so many values of it are many. The collector
// would wait until the heap had doubled, and the next matrix of that size comes before then.
func Reclaim(values int) {
	const many = 1 << 22
	if values > many {
		debug.FreeOSMemory()
	}
}
