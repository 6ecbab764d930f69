package main

// neon emits arm64 code. Vector i lives in the registers V(2i) and V(2i+1).
type neon struct{ *output }

// scratch holds an address that an instruction cannot form itself.
const scratch reg = 19

func (neon) span() int { return 1 }

// half returns the register with the first (h = 0) or last two lanes of v.
func (neon) half(v vec, h int) int {
	if v.uniform {
		return 2 * v.id
	}
	return 2*v.id + h
}

func (c neon) loadArg(dst reg, arg string)    { c.line("MOVD %s, R%d", arg, dst) }
func (c neon) argAddress(dst reg, arg string) { c.line("MOVD $%s, R%d", arg, dst) }
func (c neon) loadReg(dst, base reg)          { c.line("MOVD (R%d), R%d", base, dst) }
func (c neon) zeroReg(dst reg)                { c.line("MOVD ZR, R%d", dst) }
func (c neon) copyReg(dst, src reg)           { c.line("MOVD R%d, R%d", src, dst) }
func (c neon) addReg(dst, src reg)            { c.line("ADD R%d, R%d", src, dst) }
func (c neon) addConst(dst reg, n int)        { c.line("ADD $%d, R%d", n, dst) }
func (c neon) shiftLeft(dst reg, bits int)    { c.line("LSL $%d, R%d", bits, dst) }
func (c neon) prefetch(base reg, offset int)  { c.line("PRFM %d(R%d), PLDL1KEEP", offset, base) }
func (c neon) ret()                           { c.line("RET") }

func (c neon) loadInt32(dst, base reg, offset int) { c.line("MOVW %d(R%d), R%d", offset, base, dst) }

func (c neon) jumpIfLess(r reg, n int, label string) {
	c.line("CMP $%d, R%d\n\tBLT %s", n, r, label)
}

func (c neon) jumpIfAtLeast(r reg, n int, label string) {
	c.line("CMP $%d, R%d\n\tBGE %s", n, r, label)
}

func (c neon) load(dst vec, base reg, offset int) {
	c.line("FLDPQ %d(R%d), (F%d, F%d)", offset, base, c.half(dst, 0), c.half(dst, 1))
}

func (c neon) loadIndexed(dst vec, base, index reg) {
	c.line("ADD R%d, R%d, R%d", index, base, scratch)
	c.load(dst, scratch, 0)
}

func (c neon) store(base reg, offset int, src vec) {
	c.line("FSTPQ (F%d, F%d), %d(R%d)", c.half(src, 0), c.half(src, 1), offset, base)
}

func (c neon) broadcast(dst vec, base reg, offset int) {
	if offset != 0 { // VLD1R takes none
		c.line("ADD $%d, R%d, R%d", offset, base, scratch)
		base = scratch
	}
	c.line("VLD1R (R%d), [V%d.D2]", base, c.half(dst, 0))
}

func (c neon) broadcastLane(dst vec, base reg, offset, lane int) {
	c.broadcast(dst, base, offset+lane*floatBytes)
}

func (c neon) op(name, arrangement string, dst, a, b vec) {
	for h := range 2 {
		c.line("%s V%d.%[5]s, V%[3]d.%[5]s, V%[4]d.%[5]s", name, c.half(b, h), c.half(a, h), c.half(dst, h), arrangement)
	}
}

// word emits an instruction that Go's assembler lacks, by its encoding.
func (c neon) word(name string, opcode uint32, dst, a, b vec) {
	for h := range 2 {
		d, n, m := c.half(dst, h), c.half(a, h), c.half(b, h)
		c.line("WORD $%#x // %s V%d.D2, V%d.D2, V%d.D2", opcode|uint32(m<<16|n<<5|d), name, m, n, d)
	}
}

func (c neon) zero(dst vec)         { c.op("VEOR", "B16", dst, dst, dst) }
func (c neon) move(dst, src vec)    { c.op("VORR", "B16", dst, src, src) }
func (c neon) add(dst, a, b vec)    { c.word("VFADD", 0x4e60d400, dst, a, b) }
func (c neon) sub(dst, a, b vec)    { c.word("VFSUB", 0x4ee0d400, dst, a, b) }
func (c neon) mul(dst, a, b vec)    { c.word("VFMUL", 0x6e60dc00, dst, a, b) }
func (c neon) div(dst, a, b vec)    { c.word("VFDIV", 0x6e60fc00, dst, a, b) }
func (c neon) mulAdd(dst, a, b vec) { c.op("VFMLA", "D2", dst, a, b) }
func (c neon) mulSub(dst, a, b vec) { c.op("VFMLS", "D2", dst, a, b) }

func (c neon) least(dst, a, b vec)    { c.word("VFMINNM", 0x4ee0c400, dst, a, b) }
func (c neon) greatest(dst, a, b vec) { c.word("VFMAXNM", 0x4e60c400, dst, a, b) }

func (c neon) toExponent(dst, a vec) {
	for h := range 2 {
		c.line("VSHL $52, V%d.D2, V%d.D2", c.half(a, h), c.half(dst, h))
	}
}

func (c neon) sqrt(dst, a vec) {
	for h := range 2 {
		d, n := c.half(dst, h), c.half(a, h)
		c.line("WORD $%#x // VFSQRT V%d.D2, V%d.D2", 0x6ee1f800|n<<5|d, n, d)
	}
}

func (c neon) mulAddIndexed(dst, a vec, base, index reg, temp vec) {
	c.loadIndexed(temp, base, index)
	c.mulAdd(dst, a, temp)
}

func (c neon) transpose(dst, src, _ []vec) {
	for j := range lanes {
		for h := range 2 {
			c.line("VZIP%d V%d.D2, V%d.D2, V%d.D2", 1+j%2, c.half(src[2*h+1], j/2), c.half(src[2*h], j/2), c.half(dst[j], h))
		}
	}
}
