package main

import "fmt"

// float64Kernels lists the plain kernels. Their Go twins in package kernel say
// what each computes. A length n is a multiple of four.
func float64Kernels() []kernel {
	return []kernel{
		tile(4, 1), tile(4, 2), tile(4, 3), tile(2, 1), tile(2, 2), tile(2, 3),
		{"pack", packParams + ", dst *float64", pack},
		{"transpose4", "n int, src *float64, srcStride int, dst *float64, dstStride int", transpose4},
		{"dot", "n int, x, y *float64, sums *[4]float64", dot},
		{"dots", "rows, n, growth int, a *float64, stride int, x, dst *float64", dots},
		{"axpy", "n int, alpha float64, x, y *float64", axpy},
		{"difference", "n int, x, hi, lo, dst *float64", difference},
		{"deviate", "n int, share, scale float64, x, origin, mean, dst *float64, sums *[4]float64", deviate},
		{"axpy4", "n int, alpha *[4]float64, a *float64, stride int, y *float64", axpy4},
		{"substitute4", "n int, factors *[4][4]float64, rows *float64, stride int, dst *float64, dstStride int", substitute4},
		{"shearFactors", "n int, totals, p, keep, take *float64", shearFactors},
		{"shear4", "n int, keep, take, give, a *float64, stride int, sum *float64", shear4},
		{"symmetric4", "n int, alpha, a *float64, stride int, x, y *float64, sums *[4]float64", symmetric4},
	}
}

// tile multiplies some vectors of one panel by up to three panels. Four by three take all sixteen registers:
// twelve sums, three vectors of b and one entry of a.
func tile(rows, panels int) kernel {
	const params = "k int, a, b *float64, bStride int, c *float64, cStride int, sign float64, ahead *float64"
	return kernel{fmt.Sprintf("tile%dx%d", rows, lanes*panels), params, func(f *function) {
		k, a, ahead := f.arg("k"), f.arg("a"), f.arg("ahead")
		b := f.rows(panels, f.arg("b"), f.stride("bStride"))
		c := f.rows(rows, f.arg("c"), f.stride("cStride"))
		for _, row := range c {
			f.prefetch(row, 0)
			f.prefetch(row, panels*vectorBytes-floatBytes)
		}
		// Fewer than eight sums would wait for each other, so they get several sets.
		size := rows * panels
		sets := (7 + size) / size
		sums, right, left := f.zeros(sets*size), f.vecs(panels), f.uniform()
		f.shiftLeft(k, 2) // a step of k is one vector of each panel
		f.sweep(k, 4, append([]reg{a}, b...), func(step, offset int) {
			if step == 3 {
				f.prefetch(ahead, 0)
				f.advance(2*vectorBytes, ahead)
			}
			for j := range panels {
				f.load(right[j], b[j], offset)
			}
			for i := range rows {
				f.broadcast(left, a, offset+i*floatBytes)
				for j := range panels {
					f.mulAdd(sums[step%sets*size+i*panels+j], left, right[j])
				}
			}
		})
		for i, sum := range sums[size:] {
			f.add(sums[i%size], sums[i%size], sum)
		}
		sign := f.scalar(left, "sign")
		for i, row := range c {
			for j := range panels {
				f.load(right[j], row, j*vectorBytes)
				f.mulAdd(right[j], sign, sums[i*panels+j])
				f.store(row, j*vectorBytes, right[j])
			}
		}
	}}
}

const packParams = "k, panels int, src *float64, srcStride int, shift, scale *float64, dstStride int"

// packLoops walks the source four rows at a time: along the rows, as memory likes to
// be read, and filling whole cache lines of each panel. For each vector x, put must
// store (x − shift)·scale at the given offset from the addresses in to, and keep shift.
func packLoops(f *function, dsts []string, put func(x, shift, scale vec, to []reg, offset int)) {
	k, row, srcStride := f.arg("k"), f.arg("src"), f.stride("srcStride")
	scales, dstStride, shifts := f.arg("scale"), f.stride("dstStride"), f.arg("shift")
	panels, index, from := f.reg(), f.reg(), f.reg()
	var starts, to []reg
	for _, name := range dsts {
		starts, to = append(starts, f.arg(name)), append(to, f.reg())
	}
	x, shift, scale := f.vec(), f.vec(), []vec{f.uniform(), f.uniform(), f.uniform(), f.uniform()}
	for _, rows := range []int{lanes, 1} {
		f.loop(k, rows, func() {
			f.loadArg(panels, f.args["panels"])
			f.zeroReg(index)
			for i := range to {
				f.copyReg(to[i], starts[i])
			}
			for i := range rows {
				f.broadcast(scale[i], scales, i*floatBytes)
			}
			f.loop(panels, 1, func() {
				f.loadIndexed(shift, shifts, index)
				f.copyReg(from, row)
				for i := range rows {
					f.loadIndexed(x, from, index)
					f.addReg(from, srcStride)
					put(x, shift, scale[i], to, i*vectorBytes)
				}
				f.advance(vectorBytes, index)
				for _, p := range to {
					f.addReg(p, dstStride)
				}
			})
			f.copyReg(row, from)
			f.advance(rows*floatBytes, scales)
			f.advance(rows*vectorBytes, starts...)
		})
	}
}

func pack(f *function) {
	packLoops(f, []string{"dst"}, func(x, shift, scale vec, to []reg, offset int) {
		f.sub(x, x, shift)
		f.mul(x, x, scale)
		f.store(to[0], offset, x)
	})
}

func transpose4(f *function) {
	n, dst, dstStride := f.arg("n"), f.arg("dst"), f.stride("dstStride")
	src := f.rows(lanes, f.arg("src"), f.stride("srcStride"))
	in, out, temp := f.vecs(lanes), f.vecs(lanes), f.vecs(lanes)
	f.sweep(n, 1, src, func(_, _ int) {
		for i, row := range src {
			f.load(in[i], row, 0)
		}
		f.transpose(out, in, temp)
		for _, v := range out {
			f.store(dst, 0, v)
			f.addReg(dst, dstStride)
		}
	})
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
	const prefetchBytes = 1536 // BenchmarkFit, on wide data
	n, x, origin, mean, dst := f.arg("n"), f.arg("x"), f.arg("origin"), f.arg("mean"), f.arg("dst")
	share, scale := f.scalar(f.uniform(), "share"), f.scalar(f.uniform(), "scale")
	sums, gap, m := f.zeros(2), f.vec(), f.vec()
	f.sweep(n, len(sums), []reg{x, origin, mean, dst}, func(i, offset int) {
		if i == 1 { // the CPU's own prefetcher stops at each page
			f.prefetch(x, prefetchBytes)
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

func substitute4(f *function) {
	n, table, dst, dstStride := f.arg("n"), f.arg("factors"), f.arg("dst"), f.stride("dstStride")
	rows := f.rows(lanes, f.arg("rows"), f.stride("stride"))
	var factors [lanes][lanes]vec
	for k := range lanes {
		for i := k; i < lanes; i++ {
			factors[k][i] = f.uniform()
			f.broadcast(factors[k][i], table, (k*lanes+i)*floatBytes)
		}
	}
	x := f.vecs(lanes)
	f.sweep(n, 1, rows, func(_, _ int) {
		for i, row := range rows {
			f.load(x[i], row, 0)
			for k := range i {
				f.mulSub(x[i], factors[k][i], x[k])
			}
			f.mul(x[i], x[i], factors[i][i])
			f.store(row, 0, x[i])
			f.store(dst, i*vectorBytes, x[i])
		}
		f.addReg(dst, dstStride)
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
