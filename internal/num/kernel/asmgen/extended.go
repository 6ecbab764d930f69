package main

// extendedKernels lists the double-double kernels. Where a low part comes with
// a step, a step of 0 over a block of zeros stands for an operand that has none.
func extendedKernels() []kernel {
	return []kernel{
		{"tile4x4Extended", "k int, aHi, aLo, bHi, bLo, cHi, cLo *float64, cStride int, sign float64", alsoWide(tileExtended)},
		{"packExtended", packParams + ", dstHi, dstLo *float64", packExtended},
		{"dotExtended", "n int, xHi, xLo *float64, xStep int, yHi, yLo *float64, yStep int, sums *[8]float64", dotExtended},
		{"axpyExtended", "n int, alphaHi, alphaLo float64, xHi, xLo *float64, xStep int, yHi, yLo *float64", axpyExtended},
		{"outer4Extended", "n int, aHi, aLo, xHi, xLo, cHi, cLo *float64, stride int", alsoWide(outer4Extended)},
		{"scaleExtended", "n int, alphaHi, alphaLo float64, xHi, xLo *float64", scaleExtended},
	}
}

// pair is four double-double numbers.
type pair struct{ hi, lo vec }

func (f *function) pair() pair { return pair{f.vec(), f.vec()} }

func (f *function) zeroPairs(n int) []pair {
	pairs := make([]pair, n)
	for i := range pairs {
		v := f.zeros(2)
		pairs[i] = pair{v[0], v[1]}
	}
	return pairs
}

func (f *function) loadPair(dst pair, hi, lo reg) {
	f.load(dst.hi, hi, 0)
	f.load(dst.lo, lo, 0)
}

// storePair stores p with its high part rounded to the nearest, and spoils p.
func (f *function) storePair(hi, lo reg, p pair, temp vec) {
	f.add(temp, p.hi, p.lo)
	f.store(hi, 0, temp)
	f.sub(temp, temp, p.hi)
	f.sub(p.lo, p.lo, temp)
	f.store(lo, 0, p.lo)
}

// subProduct takes a·b from dst, which is so close to it that little is rounded off.
func (f *function) subProduct(dst vec, a, b pair) {
	f.mulSub(dst, a.hi, b.hi)
	f.mulSub(dst, a.hi, b.lo)
	f.mulSub(dst, a.lo, b.hi)
}

// addProduct adds a·b to sum, with three temporaries. It is Knuth's two-sum of sum.hi
// and the rounded product, but for measuring the error from the true one.
func (f *function) addProduct(sum, a, b pair, temp []vec) {
	total, held, lost := temp[0], temp[1], temp[2]
	f.mul(held, a.hi, b.hi)
	f.add(total, sum.hi, held)
	f.sub(held, total, sum.hi) // of the product
	f.sub(lost, total, held)
	f.sub(lost, sum.hi, lost) // of sum.hi
	f.move(sum.hi, total)
	f.subProduct(held, a, b)
	f.sub(lost, lost, held)
	f.add(sum.lo, sum.lo, lost)
}

// addingPairs folds double-double sums by Knuth's two-sum, with three temporaries.
func (f *function) addingPairs(sums []pair, temp []vec) folding {
	return func(second func(dst, src vec)) {
		other, total, held := temp[0], temp[1], temp[2]
		for _, sum := range sums {
			second(other, sum.lo)
			f.add(sum.lo, sum.lo, other)
			second(other, sum.hi)
			f.add(total, sum.hi, other)
			f.sub(held, total, sum.hi) // of other
			f.sub(other, other, held)
			f.sub(held, total, held) // of sum.hi
			f.sub(held, sum.hi, held)
			f.add(held, held, other)
			f.add(sum.lo, sum.lo, held)
			f.move(sum.hi, total)
		}
	}
}

func tileExtended(f *function) {
	k, aHi, aLo, bHi, bLo := f.arg("k"), f.arg("aHi"), f.arg("aLo"), f.arg("bHi"), f.arg("bLo")
	sums := f.zeroPairs(lanes)
	a, b, temp := pair{f.uniform(), f.uniform()}, f.pair(), f.vecs(3)
	f.shiftLeft(k, 2) // a step of k is one vector of each panel
	f.reduce(k, 1, []reg{aHi, aLo, bHi, bLo}, f.addingPairs(sums, temp), func(_, _ int) {
		f.loadPair(b, bHi, bLo)
		for i := range lanes {
			f.broadcastLane(a.hi, aHi, 0, i)
			f.broadcastLane(a.lo, aLo, 0, i)
			f.addProduct(sums[i], a, b, temp)
		}
	})
	cHi, cLo, stride := f.arg("cHi"), f.arg("cLo"), f.stride("cStride")
	sign := pair{f.scalar(a.hi, "sign"), vec{id: a.lo.id}}
	f.zero(sign.lo)
	for i := range lanes {
		f.loadPair(b, cHi, cLo)
		f.addProduct(b, sign, sums[i], temp)
		f.storePair(cHi, cLo, b, temp[0])
		f.addReg(cHi, stride)
		f.addReg(cLo, stride)
	}
}

func packExtended(f *function) {
	difference, part, p, excess := f.vec(), f.vec(), f.vec(), f.vec()
	packLoops(f, []string{"dstHi", "dstLo"}, func(x, shift, scale vec, to []reg, offset int) {
		f.sub(difference, x, shift) // two-sum, leaving in x what was rounded off
		f.sub(part, x, difference)
		f.sub(excess, part, shift)
		f.add(part, difference, part)
		f.sub(x, x, part)
		f.add(x, x, excess)
		f.mul(p, difference, scale)
		f.move(excess, p)
		f.mulSub(excess, difference, scale)
		f.mul(x, x, scale)
		f.sub(x, x, excess)
		f.store(to[0], offset, p)
		f.store(to[1], offset, x)
	})
}

func dotExtended(f *function) {
	n, xHi, xLo, xStep := f.arg("n"), f.arg("xHi"), f.arg("xLo"), f.stride("xStep")
	yHi, yLo, yStep := f.arg("yHi"), f.arg("yLo"), f.stride("yStep")
	sum, x, y, temp := f.zeroPairs(1)[0], f.pair(), f.pair(), f.vecs(3)
	f.sweep(n, 1, []reg{xHi, yHi}, func(_, _ int) {
		f.loadPair(x, xHi, xLo)
		f.loadPair(y, yHi, yLo)
		f.addProduct(sum, x, y, temp)
		f.addReg(xLo, xStep)
		f.addReg(yLo, yStep)
	})
	sums := f.arg("sums")
	f.store(sums, 0, sum.hi)
	f.store(sums, vectorBytes, sum.lo)
}

func (f *function) alpha() pair {
	return pair{f.scalar(f.uniform(), "alphaHi"), f.scalar(f.uniform(), "alphaLo")}
}

func axpyExtended(f *function) {
	n, xHi, xLo, xStep := f.arg("n"), f.arg("xHi"), f.arg("xLo"), f.stride("xStep")
	yHi, yLo := f.arg("yHi"), f.arg("yLo")
	alpha, x, y, temp := f.alpha(), f.pair(), f.pair(), f.vecs(3)
	f.sweep(n, 1, []reg{xHi, yHi, yLo}, func(_, _ int) {
		f.loadPair(x, xHi, xLo)
		f.loadPair(y, yHi, yLo)
		f.addProduct(y, alpha, x, temp)
		f.storePair(yHi, yLo, y, temp[0])
		f.addReg(xLo, xStep)
	})
}

func outer4Extended(f *function) {
	n, aHi, aLo, xHi, xLo := f.arg("n"), f.arg("aHi"), f.arg("aLo"), f.arg("xHi"), f.arg("xLo")
	cHi, cLo, stride, hi, lo := f.arg("cHi"), f.arg("cLo"), f.stride("stride"), f.reg(), f.reg()
	var a [lanes]pair
	for i := range a {
		a[i] = pair{f.uniform(), f.uniform()}
		f.broadcast(a[i].hi, aHi, i*floatBytes)
		f.broadcast(a[i].lo, aLo, i*floatBytes)
	}
	x, c, temp := f.pair(), f.pair(), f.vecs(3)
	f.sweep(n, 1, []reg{xHi, xLo, cHi, cLo}, func(_, _ int) {
		f.loadPair(x, xHi, xLo)
		f.copyReg(hi, cHi)
		f.copyReg(lo, cLo)
		for i := range a {
			f.loadPair(c, hi, lo)
			f.addProduct(c, a[i], x, temp)
			f.storePair(hi, lo, c, temp[0])
			f.addReg(hi, stride)
			f.addReg(lo, stride)
		}
	})
}

func scaleExtended(f *function) {
	n, xHi, xLo := f.arg("n"), f.arg("xHi"), f.arg("xLo")
	alpha, x, p, zero := f.alpha(), f.pair(), f.pair(), f.zeros(1)[0]
	f.sweep(n, 1, []reg{xHi, xLo}, func(_, _ int) {
		f.loadPair(x, xHi, xLo)
		f.mul(p.hi, alpha.hi, x.hi)
		f.move(p.lo, p.hi)
		f.subProduct(p.lo, alpha, x)
		f.sub(p.lo, zero, p.lo)
		f.storePair(xHi, xLo, p, x.hi)
	})
}
