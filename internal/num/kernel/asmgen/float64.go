package main

// float64Kernels lists the plain kernels. Their Go twins in package kernel say
// what each computes. A length n is a multiple of four.
func float64Kernels() []kernel {
	return []kernel{
		{"tile", "rows, panels, k int, a, b *float64, bStride int, c *float64, cStride int, sign float64, ahead *float64", alsoWide(tiles)},
		{"pack", packParams + ", dst *float64", pack},
		{"transpose4", "n int, src *float64, srcStride int, dst *float64, dstStride int", transpose4},
		{"dot", "n int, x, y *float64, sums *[4]float64", dot},
		{"dots", "rows, n, growth int, a *float64, stride int, x, dst *float64", dots},
		{"axpy", "n int, alpha float64, x, y *float64", axpy},
		{"difference", "n int, x, hi, lo, dst *float64", difference},
		{"deviate", "n, ahead int, share, scale float64, x, origin, mean, dst *float64, sums *[4]float64", deviate},
		{"axpy4", "n int, alpha *[4]float64, a *float64, stride int, y *float64", axpy4},
		{"scatterOuter", "rows int, c *float64, stride int, down, across *int, a, b *float64", scatterOuter},
		{"bumps", "n, matern int, constants, slopes, values *float64", bumps},
		{"substitute4", "n int, factors *[4][4]float64, rows *float64, stride int, dst *float64, dstStride int", substitute4},
		{"shearFactors", "n int, totals, p, keep, take *float64", shearFactors},
		{"shear4", "n int, keep, take, give, a *float64, stride int, sum *float64", shear4},
		{"symmetric4", "n int, alpha, a *float64, stride int, x, y *float64, sums *[4]float64", symmetric4},
	}
}

// total adds the vectors lane by lane, into the first.
func total(f *function, parts []vec) vec {
	if half := len(parts) / 2; half > 0 {
		f.add(parts[0], total(f, parts[:half]), total(f, parts[half:]))
	}
	return parts[0]
}

func storeTotal(f *function, parts []vec) { f.store(f.arg("sums"), 0, total(f, parts)) }

func dot(f *function) {
	n, x, y := f.arg("n"), f.arg("x"), f.arg("y")
	sums, a, b := f.zeros(4), f.vec(), f.vec()
	f.sweep(n, len(sums), []reg{x, y}, func(i, offset int) {
		f.load(a, x, offset)
		f.load(b, y, offset)
		f.mulAdd(sums[i], a, b)
	})
	storeTotal(f, sums)
}

// dots takes four rows at a time, each four longer by growth than the last. Short
// rows are bound by the number of instructions, so one index serves them all.
func dots(f *function) {
	count, length, growth, dst := f.arg("rows"), f.arg("n"), f.arg("growth"), f.arg("dst")
	x, stride, n, index := f.arg("x"), f.stride("stride"), f.reg(), f.reg()
	rows := f.rows(lanes, f.arg("a"), stride)
	f.shiftLeft(stride, 2)
	sums, out, temp := f.vecs(lanes), f.vecs(lanes), f.vecs(lanes)
	f.loop(count, lanes, func() {
		for _, sum := range sums {
			f.zero(sum)
		}
		f.copyReg(n, length)
		f.zeroReg(index)
		f.sweep(n, 1, []reg{index}, func(_, _ int) {
			f.loadIndexed(out[0], x, index)
			for i, row := range rows {
				f.mulAddIndexed(sums[i], out[0], row, index, temp[i])
			}
		})
		f.transpose(out, sums, temp)
		f.store(dst, 0, total(f, out))
		f.advance(vectorBytes, dst)
		f.addReg(length, growth)
		for _, row := range rows {
			f.addReg(row, stride)
		}
	})
}

func axpy(f *function) {
	n, x, y := f.arg("n"), f.arg("x"), f.arg("y")
	alpha, a, b := f.scalar(f.uniform(), "alpha"), f.vec(), f.vec()
	f.sweep(n, 4, []reg{x, y}, func(_, offset int) {
		f.load(a, x, offset)
		f.load(b, y, offset)
		f.mulAdd(b, alpha, a)
		f.store(y, offset, b)
	})
}

func difference(f *function) {
	n, x, hi, lo, dst := f.arg("n"), f.arg("x"), f.arg("hi"), f.arg("lo"), f.arg("dst")
	a, b := f.vec(), f.vec()
	f.sweep(n, 2, []reg{x, hi, lo, dst}, func(_, offset int) {
		f.load(a, x, offset)
		for _, part := range []reg{hi, lo} {
			f.load(b, part, offset)
			f.sub(a, a, b)
		}
		f.store(dst, offset, a)
	})
}

func deviate(f *function) {
	const dstAhead = 3072 // bytes; BenchmarkFit, on wide data
	n, x, origin, mean, dst := f.arg("n"), f.arg("x"), f.arg("origin"), f.arg("mean"), f.arg("dst")
	share, scale := f.scalar(f.uniform(), "share"), f.scalar(f.uniform(), "scale")
	sums, gap, m, ahead := f.zeros(2), f.vec(), f.vec(), f.stride("ahead")
	f.addReg(ahead, x)
	f.sweep(n, len(sums), []reg{x, origin, mean, dst, ahead}, func(i, offset int) {
		if i == 1 { // the CPU's own prefetcher stops at each page
			f.prefetch(ahead, 0)
			f.prefetch(dst, dstAhead)
		}
		f.load(gap, x, offset)
		f.load(m, origin, offset)
		f.sub(gap, gap, m)
		f.load(m, mean, offset)
		f.sub(gap, gap, m)
		f.mulAdd(m, share, gap)
		f.store(mean, offset, m)
		f.mul(gap, gap, scale)
		f.store(dst, offset, gap)
		f.mulAdd(sums[i], gap, gap)
	})
	storeTotal(f, sums)
}

func axpy4(f *function) {
	n, y, alpha := f.arg("n"), f.arg("y"), f.broadcasts("alpha")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	a, sum := f.vec(), f.vec()
	f.sweep(n, 2, append([]reg{y}, rows...), func(_, offset int) {
		f.load(sum, y, offset)
		for i, row := range rows {
			f.load(a, row, offset)
			f.mulAdd(sum, alpha[i], a)
		}
		f.store(y, offset, sum)
	})
}

// scatterOuter takes any number of rows, and offsets in bytes.
func scatterOuter(f *function) {
	rows, c, stride := f.arg("rows"), f.arg("c"), f.stride("stride")
	down, across, a, b := f.arg("down"), f.arg("across"), f.arg("a"), f.arg("b")
	cell, offset, left, right, sum := f.reg(), f.reg(), f.uniform(), f.vec(), f.vec()
	f.loop(rows, 1, func() {
		f.loadReg(cell, down)
		f.loadReg(offset, across)
		f.addReg(cell, c)
		f.addReg(cell, offset)
		f.load(right, b, 0)
		for i := range lanes {
			f.broadcast(left, a, i*floatBytes)
			f.load(sum, cell, 0)
			f.mulAdd(sum, left, right)
			f.store(cell, 0, sum)
			f.addReg(cell, stride)
		}
		f.advance(floatBytes, down, across)
		f.advance(vectorBytes, a, b)
	})
}

// bumps reads its constants in the order of bumpConstants, and expects n to be a multiple of 8.
func bumps(f *function) {
	const ceiling, factor, slopeFactor, log2e, magic, ln2High, ln2Low, series, terms = 0, 1, 2, 3, 4, 5, 6, 7, 14
	f.cases("matern", 1, 0, 1, func(matern int) {
		n, constants, slopes, values := f.arg("n"), f.arg("constants"), f.arg("slopes"), f.arg("values")
		zero, c := f.zeros(1)[0], f.vec()
		constant := func(dst vec, k int) vec {
			f.load(dst, constants, k*vectorBytes)
			return dst
		}
		r, k, x, sum, next := f.vecs(2), f.vecs(2), f.vecs(2), f.vecs(2), f.vecs(2)
		f.loop(n, 2*lanes, func() {
			for i := range r {
				f.load(r[i], values, i*vectorBytes)
				f.greatest(r[i], r[i], zero)
				f.mul(r[i], r[i], constant(c, factor))
				if matern == 1 {
					f.sqrt(r[i], r[i])
				}
				f.least(r[i], r[i], constant(c, ceiling))
				// −r = k·ln 2 + x, where adding magic rounds k and leaves it in the low bits.
				f.mulSub(constant(k[i], magic), r[i], constant(c, log2e))
				f.sub(next[i], k[i], constant(c, magic))
				f.sub(x[i], zero, r[i])
				f.mulSub(x[i], next[i], constant(c, ln2High))
				f.mulSub(x[i], next[i], constant(c, ln2Low))
				constant(sum[i], series+terms-1)
			}
			for term := terms - 2; term >= 0; term-- {
				for i := range r {
					f.mulAdd(constant(next[i], series+term), sum[i], x[i])
				}
				sum, next = next, sum
			}
			for i := range r {
				f.toExponent(k[i], k[i])
				f.mul(sum[i], sum[i], k[i])
				f.mul(x[i], sum[i], constant(c, slopeFactor))
				f.store(slopes, i*vectorBytes, x[i])
				if matern == 1 {
					f.mulAdd(sum[i], sum[i], r[i])
				}
				f.store(values, i*vectorBytes, sum[i])
			}
			f.advance(2*vectorBytes, slopes, values)
		})
	})
}

func shearFactors(f *function) {
	n, totals, p, keep, take := f.arg("n"), f.arg("totals"), f.arg("p"), f.arg("keep"), f.arg("take")
	before, root, v := f.vec(), f.vec(), f.vec()
	f.sweep(n, 1, []reg{totals, p, keep, take}, func(_, _ int) {
		f.load(before, totals, 0)
		f.load(root, totals, floatBytes)
		f.mul(root, root, before)
		f.sqrt(root, root)
		f.div(v, before, root)
		f.store(keep, 0, v)
		f.load(v, p, 0)
		f.div(v, v, root)
		f.store(take, 0, v)
	})
}

func shear4(f *function) {
	n, sum := f.arg("n"), f.arg("sum")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	keep, take, give := f.broadcasts("keep"), f.broadcasts("take"), f.broadcasts("give")
	old, s, updated := f.vec(), f.vec(), f.vec()
	f.sweep(n, 1, append([]reg{sum}, rows...), func(_, _ int) {
		f.load(s, sum, 0)
		for i, row := range rows {
			f.load(old, row, 0)
			f.mul(updated, keep[i], old)
			f.mulSub(updated, take[i], s)
			f.mulAdd(s, give[i], old)
			f.store(row, 0, updated)
		}
		f.store(sum, 0, s)
	})
}

// symmetric4 is axpy4 and the dots of the same four rows, in one pass.
func symmetric4(f *function) {
	n, x, y, alpha := f.arg("n"), f.arg("x"), f.arg("y"), f.broadcasts("alpha")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	sums, out, temp := f.zeros(lanes), f.vecs(lanes), f.vecs(lanes)
	f.sweep(n, 2, append([]reg{x, y}, rows...), func(_, offset int) {
		f.load(out[0], x, offset)
		f.load(out[1], y, offset)
		for i, row := range rows {
			f.load(temp[i], row, offset)
			f.mulAdd(sums[i], temp[i], out[0])
			f.mulAdd(out[1], alpha[i], temp[i])
		}
		f.store(y, offset, out[1])
	})
	f.transpose(out, sums, temp)
	storeTotal(f, out)
}
