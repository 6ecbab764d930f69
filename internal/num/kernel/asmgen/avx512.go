package main

// avx512 emits amd64 code for registers that hold two vectors each: one from an
// address, and the one after it. So a pass of a loop does the work of two.
type avx512 struct{ avx2 }

// alsoWide emits a kernel twice on amd64, where it chooses by the CPU. The kernel
// must have one sweep or reduce, after which it is back to single vectors. Sums
// need the reduce, and every pointer that steps by a vector must be left to it.
func alsoWide(body func(*function)) func(*function) {
	return func(f *function) {
		if _, ok := f.cpu.(avx2); ok {
			f.branch(func(skip string) {
				f.out.line("CMPB ·useAVX512(SB), $0\n\tJEQ %s", skip)
				f.cpu, f.maxVectors = avx512{avx2{f.out, "Z"}}, 32
				body(f)
			})
		}
		body(f)
	}
}

func (avx512) span() int { return 2 }

func (c avx512) broadcastLane(dst vec, base reg, offset, lane int) {
	c.line("VPERMPD $%#x, %d(%s), %s", lane*0b01010101, offset, c.name(base), c.vec(dst))
}

// second copies the second vector of src to the first of dst.
func (c avx512) second(dst, src vec) {
	c.line("VEXTRACTF64X4 $1, %s, %s", c.vec(src), c.narrow().vec(dst))
}

// narrow returns the machine that works on the first vector of each register.
func (c avx512) narrow() avx2 { return avx2{c.output, "Y"} }
