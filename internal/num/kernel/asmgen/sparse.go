package main

// sparseKernels lists those that work on rows of one cache line each.
func sparseKernels() []kernel {
	const skyline = "rows int, reach *int32, values, x *float64, up, down int"
	return []kernel{
		{"gather", "n int, indices *int32, values, x *float64, sums *[8]float64", gather},
		{"forward", skyline, forward},
		{"backward", skyline, backward},
	}
}

const indexBytes = 4

// gather waits for memory, so it fetches the row of a later entry at each one. Its n may be any number.
func gather(f *function) {
	const lineBits, ahead = 6, 24
	n, indices, values, x := f.arg("n"), f.arg("indices"), f.arg("values"), f.arg("x")
	sums, share, part, row := f.zeros(2), f.uniform(), f.vec(), f.reg()
	locate := func(entry int) {
		f.loadInt32(row, indices, entry*indexBytes)
		f.shiftLeft(row, lineBits)
		f.addReg(row, x)
	}
	f.loop(n, 1, func() {
		locate(ahead)
		f.prefetch(row, 0)
		locate(0)
		f.broadcast(share, values, 0)
		for k, sum := range sums {
			f.load(part, row, k*vectorBytes)
			f.mulAdd(sum, share, part)
		}
		f.advance(indexBytes, indices)
		f.advance(floatBytes, values)
	})
	dst := f.arg("sums")
	for k, sum := range sums {
		f.store(dst, k*vectorBytes, sum)
	}
}

// forward starts at the first entry of the first row. It reads each row's entries from its diagonal back.
func forward(f *function) {
	rows, reach, values, x := f.arg("rows"), f.arg("reach"), f.arg("values"), f.arg("x")
	up, down, count, entry, other := f.stride("up"), f.stride("down"), f.reg(), f.reg(), f.reg()
	own, share, part := f.vecs(2), f.uniform(), f.vec()
	f.loop(rows, 1, func() {
		f.loadInt32(count, reach, 0)
		f.copyReg(entry, count)
		f.shiftLeft(entry, 3)
		f.addReg(values, entry)
		f.copyReg(entry, values)
		f.copyReg(other, x)
		for k, v := range own {
			f.load(v, x, k*vectorBytes)
		}
		f.loop(count, 1, func() {
			f.advance(-floatBytes, entry)
			f.addReg(other, up)
			f.broadcast(share, entry, 0)
			for k, v := range own {
				f.load(part, other, k*vectorBytes)
				f.mulSub(v, share, part)
			}
		})
		f.broadcast(share, values, 0)
		for k, v := range own {
			f.div(v, v, share)
			f.store(x, k*vectorBytes, v)
		}
		f.advance(floatBytes, values)
		f.advance(indexBytes, reach)
		f.addReg(x, down)
	})
}

// backward starts at the diagonal of the last row.
func backward(f *function) {
	rows, reach, values, x := f.arg("rows"), f.arg("reach"), f.arg("values"), f.arg("x")
	up, count, other := f.stride("up"), f.reg(), f.reg()
	own, share, part := f.vecs(2), f.uniform(), f.vec()
	f.loop(rows, 1, func() {
		f.broadcast(share, values, 0)
		for k, v := range own {
			f.load(v, x, k*vectorBytes)
			f.div(v, v, share)
			f.store(x, k*vectorBytes, v)
		}
		f.loadInt32(count, reach, 0)
		f.copyReg(other, x)
		f.loop(count, 1, func() {
			f.advance(-floatBytes, values)
			f.addReg(other, up)
			f.broadcast(share, values, 0)
			for k, v := range own {
				f.load(part, other, k*vectorBytes)
				f.mulSub(part, share, v)
				f.store(other, k*vectorBytes, part)
			}
		})
		f.advance(-floatBytes, values)
		f.advance(-indexBytes, reach)
		f.addReg(x, up)
	})
}
