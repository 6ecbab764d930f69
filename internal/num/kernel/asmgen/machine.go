package main

import (
	"fmt"
	"strings"
)

const (
	lanes       = 4
	floatBytes  = 8
	vectorBytes = lanes * floatBytes
	lineBytes   = 64
)

// reg is an integer register, which holds an address, a count or a stride.
type reg int

// vec is a register of four lanes. In a uniform one all four are equal, which
// lets NEON fill only one register of the pair.
type vec struct {
	id      int
	uniform bool
}

// cpu is the instruction set that kernels are written in. Destinations come
// first, and offsets are in bytes.
type cpu interface {
	span() int // how many vectors a register holds

	loadArg(dst reg, arg string)
	argAddress(dst reg, arg string)
	loadReg(dst, base reg)
	loadInt32(dst, base reg, offset int)
	zeroReg(dst reg)
	copyReg(dst, src reg)
	addReg(dst, src reg)
	addConst(dst reg, n int)
	shiftLeft(dst reg, bits int)
	jumpIfLess(r reg, n int, label string)
	jumpIfAtLeast(r reg, n int, label string)
	prefetch(base reg, offset int)
	ret()

	load(dst vec, base reg, offset int)
	loadIndexed(dst vec, base, index reg)
	store(base reg, offset int, src vec)
	broadcast(dst vec, base reg, offset int)           // dst must be uniform
	broadcastLane(dst vec, base reg, offset, lane int) // broadcast, of one lane of each vector at offset
	zero(dst vec)
	move(dst, src vec)
	add(dst, a, b vec)
	sub(dst, a, b vec)
	mul(dst, a, b vec)
	div(dst, a, b vec)
	sqrt(dst, a vec)
	least(dst, a, b vec)
	greatest(dst, a, b vec)
	toExponent(dst, a vec)                               // shifts the low bits of each lane into its exponent
	mulAdd(dst, a, b vec)                                // dst += a·b, rounded once
	mulSub(dst, a, b vec)                                // dst −= a·b, rounded once
	mulAddIndexed(dst, a vec, base, index reg, temp vec) // mulAdd, with b in memory
	transpose(dst, src, temp []vec)
}

type output struct{ strings.Builder }

func (o *output) line(format string, args ...any) { fmt.Fprintf(o, "\t"+format+"\n", args...) }

// kernel is one assembly function. Its params are written as in Go, and each
// takes eight bytes.
type kernel struct {
	name, params string
	body         func(f *function)
}

func (k kernel) signature() string { return k.name + "SIMD(" + k.params + ")" }

func (k kernel) emit(c cpu, out *output) {
	f := &function{cpu: c, out: out, args: map[string]string{}, maxVectors: 16}
	for i, param := range strings.Split(k.params, ",") {
		name := strings.Fields(param)[0]
		f.args[name] = fmt.Sprintf("%s+%d(FP)", name, 8*i)
	}
	fmt.Fprintf(out, "\n// func %s\nTEXT ·%sSIMD(SB), NOSPLIT, $0-%d\n", k.signature(), k.name, 8*len(f.args))
	k.body(f)
	f.ret()
}

// function hands out the registers and labels of one kernel.
type function struct {
	cpu
	out                   *output
	args                  map[string]string
	regs, vectors, labels int
	maxVectors            int
}

func (f *function) reg() reg {
	f.regs++
	return reg(f.regs - 1)
}

func (f *function) vec() vec {
	if f.vectors == f.maxVectors {
		panic("out of vector registers")
	}
	f.vectors++
	return vec{id: f.vectors - 1}
}

func (f *function) vecs(n int) []vec {
	v := make([]vec, n)
	for i := range v {
		v[i] = f.vec()
	}
	return v
}

func (f *function) zeros(n int) []vec {
	v := f.vecs(n)
	for _, each := range v {
		f.zero(each)
	}
	return v
}

func (f *function) uniform() vec { return vec{id: f.vec().id, uniform: true} }

// arg loads a pointer or a count.
func (f *function) arg(name string) reg {
	r := f.reg()
	f.loadArg(r, f.args[name])
	return r
}

// stride loads a count of floats, as bytes.
func (f *function) stride(name string) reg {
	r := f.arg(name)
	f.shiftLeft(r, 3)
	return r
}

// scalar loads a float64 argument into every lane of dst.
func (f *function) scalar(dst vec, name string) vec {
	address := f.reg()
	f.argAddress(address, f.args[name])
	f.broadcast(dst, address, 0)
	f.regs--
	return dst
}

// broadcasts returns a uniform vector for each of the four values at an argument.
func (f *function) broadcasts(name string) (v [lanes]vec) {
	values := f.arg(name)
	for i := range v {
		v[i] = f.uniform()
		f.broadcast(v[i], values, i*floatBytes)
	}
	return v
}

// rows returns the addresses of n rows, the first of them being first itself.
func (f *function) rows(n int, first, stride reg) []reg {
	rows := []reg{first}
	for i := 1; i < n; i++ {
		rows = append(rows, f.reg())
		f.copyReg(rows[i], rows[i-1])
		f.addReg(rows[i], stride)
	}
	return rows
}

func (f *function) advance(bytes int, pointers ...reg) {
	for _, p := range pointers {
		f.addConst(p, bytes)
	}
}
