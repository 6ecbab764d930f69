package main

import "fmt"

// avx2 emits amd64 code for AVX2 with FMA, and what AVX-512 has in common with it.
type avx2 struct {
	*output
	prefix string // of the names of the vector registers
}

func (avx2) span() int { return 1 }

func (c avx2) vec(v vec) string { return fmt.Sprint(c.prefix, v.id) }

func (avx2) name(r reg) string {
	return []string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14"}[r]
}

func (c avx2) loadArg(dst reg, arg string)    { c.line("MOVQ %s, %s", arg, c.name(dst)) }
func (c avx2) argAddress(dst reg, arg string) { c.line("LEAQ %s, %s", arg, c.name(dst)) }
func (c avx2) loadReg(dst, base reg)          { c.line("MOVQ (%s), %s", c.name(base), c.name(dst)) }
func (c avx2) zeroReg(dst reg)                { c.line("XORL %s, %[1]s", c.name(dst)) }
func (c avx2) copyReg(dst, src reg)           { c.line("MOVQ %s, %s", c.name(src), c.name(dst)) }
func (c avx2) addReg(dst, src reg)            { c.line("ADDQ %s, %s", c.name(src), c.name(dst)) }
func (c avx2) addConst(dst reg, n int)        { c.line("ADDQ $%d, %s", n, c.name(dst)) }
func (c avx2) shiftLeft(dst reg, bits int)    { c.line("SHLQ $%d, %s", bits, c.name(dst)) }
func (c avx2) prefetch(base reg, offset int)  { c.line("PREFETCHT0 %d(%s)", offset, c.name(base)) }
func (c avx2) ret()                           { c.line("VZEROUPPER\n\tRET") }

func (c avx2) loadInt32(dst, base reg, offset int) {
	c.line("MOVLQSX %d(%s), %s", offset, c.name(base), c.name(dst))
}

func (c avx2) jumpIfLess(r reg, n int, label string) {
	c.line("CMPQ %s, $%d\n\tJLT %s", c.name(r), n, label)
}

func (c avx2) jumpIfAtLeast(r reg, n int, label string) {
	c.line("CMPQ %s, $%d\n\tJGE %s", c.name(r), n, label)
}

func (c avx2) load(dst vec, base reg, offset int) {
	c.line("VMOVUPD %d(%s), %s", offset, c.name(base), c.vec(dst))
}

func (c avx2) loadIndexed(dst vec, base, index reg) {
	c.line("VMOVUPD (%s)(%s*1), %s", c.name(base), c.name(index), c.vec(dst))
}

func (c avx2) store(base reg, offset int, src vec) {
	c.line("VMOVUPD %s, %d(%s)", c.vec(src), offset, c.name(base))
}

func (c avx2) broadcast(dst vec, base reg, offset int) {
	c.line("VBROADCASTSD %d(%s), %s", offset, c.name(base), c.vec(dst))
}

func (c avx2) broadcastLane(dst vec, base reg, offset, lane int) {
	c.broadcast(dst, base, offset+lane*floatBytes)
}

func (c avx2) op(name string, dst, a, b vec) {
	c.line("%s %s, %s, %s", name, c.vec(b), c.vec(a), c.vec(dst))
}

func (c avx2) zero(dst vec)           { c.op("VXORPD", dst, dst, dst) }
func (c avx2) move(dst, src vec)      { c.line("VMOVAPD %s, %s", c.vec(src), c.vec(dst)) }
func (c avx2) add(dst, a, b vec)      { c.op("VADDPD", dst, a, b) }
func (c avx2) sub(dst, a, b vec)      { c.op("VSUBPD", dst, a, b) }
func (c avx2) mul(dst, a, b vec)      { c.op("VMULPD", dst, a, b) }
func (c avx2) div(dst, a, b vec)      { c.op("VDIVPD", dst, a, b) }
func (c avx2) sqrt(dst, a vec)        { c.line("VSQRTPD %s, %s", c.vec(a), c.vec(dst)) }
func (c avx2) least(dst, a, b vec)    { c.op("VMINPD", dst, a, b) }
func (c avx2) greatest(dst, a, b vec) { c.op("VMAXPD", dst, a, b) }
func (c avx2) toExponent(dst, a vec)  { c.line("VPSLLQ $52, %s, %s", c.vec(a), c.vec(dst)) }
func (c avx2) mulAdd(dst, a, b vec)   { c.op("VFMADD231PD", dst, a, b) }
func (c avx2) mulSub(dst, a, b vec)   { c.op("VFNMADD231PD", dst, a, b) }

func (c avx2) mulAddIndexed(dst, a vec, base, index reg, _ vec) {
	c.line("VFMADD231PD (%s)(%s*1), %s, %s", c.name(base), c.name(index), c.vec(a), c.vec(dst))
}

func (c avx2) transpose(dst, src, temp []vec) {
	for i := 0; i < lanes; i += 2 {
		c.op("VUNPCKLPD", temp[i], src[i], src[i+1])
		c.op("VUNPCKHPD", temp[i+1], src[i], src[i+1])
	}
	for i := range 2 {
		c.op("VPERM2F128 $0x20,", dst[i], temp[i], temp[i+2])
		c.op("VPERM2F128 $0x31,", dst[i+2], temp[i], temp[i+2])
	}
}
