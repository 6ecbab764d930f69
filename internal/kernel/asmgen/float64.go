package main

import "fmt"

// float64Kernels lists the plain kernels. Their Go twins in package kernel say
// what each computes. A length n is a multiple of four.
func float64Kernels() []kernel {
	return []kernel{
		tile(1), tile(2), tile(3),
		{"pack", packParams + ", dst *float64", pack},
		{"transpose4", "n int, src *float64, srcStride int, dst *float64, dstStride int", transpose4},
		{"dot", "n int, x, y *float64, sums *[4]float64", dot},
		{"dot4", "n int, a *float64, stride int, x *float64, sums *[4]float64", dot4},
		{"axpy", "n int, alpha float64, x, y *float64", axpy},
		{"difference", "n int, x, hi, lo, dst *float64", difference},
		{"deviate", "n int, share, scale float64, x, origin, mean, dst *float64, sums *[4]float64", deviate},
		{"axpy4", "n int, alpha *[4]float64, a *float64, stride int, y *float64", axpy4},
		{"shear4", "n int, factors, a *float64, stride int, sum *float64", shear4},
		{"reflectRow", "n int, v0, w0, u0 float64, row, v, w, u, p *float64, sums *[4]float64", reflectRow},
	}
}

// tile multiplies one panel by up to three. Three take all sixteen registers:
// twelve sums, three vectors of b and one entry of a.
func tile(panels int) kernel {
	const params = "k int, a, b *float64, bStride int, c *float64, cStride int, sign float64, ahead *float64"
	return kernel{fmt.Sprintf("tile4x%d", lanes*panels), params, func(f *function) {
		k, a, ahead := f.arg("k"), f.arg("a"), f.arg("ahead")
		b := f.rows(panels, f.arg("b"), f.stride("bStride"))
		c := f.rows(lanes, f.arg("c"), f.stride("cStride"))
		for _, row := range c {
			f.prefetch(row, 0)
			f.prefetch(row, panels*vectorBytes-floatBytes)
		}
		// Four sums alone would wait for each other, so one panel gets two sets.
		size, sets := lanes*panels, max(1, 2/panels)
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
			for i := range lanes {
				f.broadcast(left, a, offset+i*floatBytes)
				for j := range panels {
					f.mulAdd(sums[step%sets*size+i*panels+j], left, right[j])
				}
			}
		})
		for i, sum := range sums[size:] {
			f.add(sums[i], sums[i], sum)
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

// packLoops walks the source row by row, which is how memory likes to be read.
// For each vector x, put must store (x − shift)·scale at the addresses in to.
func packLoops(f *function, dsts []string, put func(x, shift, scale vec, to []reg)) {
	k, row, srcStride := f.arg("k"), f.arg("src"), f.stride("srcStride")
	scales, dstStride := f.arg("scale"), f.stride("dstStride")
	panels, from, shifts := f.reg(), f.reg(), f.reg()
	var starts, to []reg
	for _, name := range dsts {
		starts, to = append(starts, f.arg(name)), append(to, f.reg())
	}
	x, shift, scale := f.vec(), f.vec(), f.uniform()
	f.loop(k, 1, func() {
		f.loadArg(panels, f.args["panels"])
		f.loadArg(shifts, f.args["shift"])
		f.copyReg(from, row)
		for i := range to {
			f.copyReg(to[i], starts[i])
		}
		f.broadcast(scale, scales, 0)
		f.loop(panels, 1, func() {
			f.load(x, from, 0)
			f.load(shift, shifts, 0)
			put(x, shift, scale, to)
			f.advance(vectorBytes, from, shifts)
			for _, p := range to {
				f.addReg(p, dstStride)
			}
		})
		f.addReg(row, srcStride)
		f.advance(floatBytes, scales)
		f.advance(vectorBytes, starts...)
	})
}

func pack(f *function) {
	packLoops(f, []string{"dst"}, func(x, shift, scale vec, to []reg) {
		f.sub(x, x, shift)
		f.mul(x, x, scale)
		f.store(to[0], 0, x)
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

// storeTotal adds the vectors lane by lane, into the argument sums.
func storeTotal(f *function, parts []vec) {
	for _, part := range parts[1:] {
		f.add(parts[0], parts[0], part)
	}
	f.store(f.arg("sums"), 0, parts[0])
}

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

func dot4(f *function) {
	n, x := f.arg("n"), f.arg("x")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	sums, out, temp := f.zeros(lanes), f.vecs(lanes), f.vecs(lanes)
	f.sweep(n, 1, append([]reg{x}, rows...), func(_, _ int) {
		f.load(out[0], x, 0)
		for i, row := range rows {
			f.load(temp[i], row, 0)
			f.mulAdd(sums[i], temp[i], out[0])
		}
	})
	f.transpose(out, sums, temp)
	storeTotal(f, out)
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
			f.prefetch(dst, prefetchBytes)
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
	n, y, alphas := f.arg("n"), f.arg("y"), f.arg("alpha")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	var alpha [lanes]vec
	for i := range alpha {
		alpha[i] = f.uniform()
		f.broadcast(alpha[i], alphas, i*floatBytes)
	}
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

func shear4(f *function) {
	n, sum, table := f.arg("n"), f.arg("sum"), f.arg("factors")
	rows := f.rows(lanes, f.arg("a"), f.stride("stride"))
	var factors [3 * lanes]vec
	for i := range factors {
		factors[i] = f.uniform()
		f.broadcast(factors[i], table, i*floatBytes)
	}
	old, s, updated := f.vec(), f.vec(), f.vec()
	f.sweep(n, 1, append([]reg{sum}, rows...), func(_, _ int) {
		f.load(s, sum, 0)
		for i, row := range rows {
			keep, take, give := factors[3*i], factors[3*i+1], factors[3*i+2]
			f.load(old, row, 0)
			f.mul(updated, keep, old)
			f.mulAdd(updated, take, s)
			f.mulAdd(s, give, old)
			f.store(row, 0, updated)
		}
		f.store(sum, 0, s)
	})
}

func reflectRow(f *function) {
	n, row, v, w, u, p := f.arg("n"), f.arg("row"), f.arg("v"), f.arg("w"), f.arg("u"), f.arg("p")
	v0, w0, u0 := f.scalar(f.uniform(), "v0"), f.scalar(f.uniform(), "w0"), f.scalar(f.uniform(), "u0")
	sums, a, t := f.zeros(2), f.vec(), f.vec()
	f.sweep(n, len(sums), []reg{row, v, w, u, p}, func(i, offset int) {
		f.load(a, row, offset)
		f.load(t, w, offset)
		f.mulSub(a, v0, t)
		f.load(t, v, offset)
		f.mulSub(a, w0, t)
		f.store(row, offset, a)
		f.load(t, u, offset)
		f.mulAdd(sums[i], a, t)
		f.load(t, p, offset)
		f.mulAdd(t, u0, a)
		f.store(p, offset, t)
	})
	storeTotal(f, sums)
}
