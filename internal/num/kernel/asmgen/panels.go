package main

// tiles has a tile for each size of c. The widest takes all the registers: a sum
// for each row and panel, a vector of each panel of b, and one entry of a.
func tiles(f *function) {
	f.cases("rows", lanes, lanes/2, lanes/2, func(rows int) {
		f.cases("panels", (f.maxVectors-1)/(lanes+1), 1, 1, func(panels int) { tile(f, rows, panels) })
	})
}

func tile(f *function, rows, panels int) {
	k, a, ahead, c, cStride := f.arg("k"), f.arg("a"), f.arg("ahead"), f.arg("c"), f.stride("cStride")
	b := f.rows(panels, f.arg("b"), f.stride("bStride"))
	for range rows {
		last := panels*vectorBytes - floatBytes
		for offset := 0; offset < last; offset += lineBytes {
			f.prefetch(c, offset)
		}
		f.prefetch(c, last)
		f.addReg(c, cStride)
	}
	// Fewer than eight sums would wait for each other, so they get several sets.
	size := rows * panels
	sets := (7 + size) / size
	sums, right, left := f.zeros(sets*size), f.vecs(panels), f.uniform()
	f.shiftLeft(k, 2) // a step of k is one vector of each panel
	f.reduce(k, 4, append([]reg{a}, b...), f.adding(sums, left), func(step, offset int) {
		if f.span() > 1 || step == 3 { // as much as Tile takes from its Lookahead
			f.prefetch(ahead, 0)
			f.advance(lineBytes, ahead)
		}
		for j := range panels {
			f.load(right[j], b[j], offset)
		}
		for i := range rows {
			f.broadcastLane(left, a, offset, i)
			for j := range panels {
				f.mulAdd(sums[step%sets*size+i*panels+j], left, right[j])
			}
		}
	})
	for i, sum := range sums[size:] {
		f.add(sums[i%size], sums[i%size], sum)
	}
	sign := f.scalar(left, "sign")
	f.loadArg(c, f.args["c"])
	for i := range rows {
		for j := range panels {
			f.load(right[j], c, j*vectorBytes)
			f.mulAdd(right[j], sign, sums[i*panels+j])
			f.store(c, j*vectorBytes, right[j])
		}
		f.addReg(c, cStride)
	}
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
