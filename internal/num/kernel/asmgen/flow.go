package main

import "fmt"

func (f *function) label(name string) string {
	f.labels++
	return fmt.Sprint(name, f.labels)
}

func (f *function) place(label string) { fmt.Fprintf(f.out, "%s:\n", label) }

// branch emits a path that ends the kernel, unless it jumps to skip. What follows
// has the registers that were free before.
func (f *function) branch(path func(skip string)) {
	before, skip := *f, f.label("skip")
	path(skip)
	f.ret()
	f.place(skip)
	before.labels = f.labels
	*f = before
}

// cases emits body for each value of an argument, from most down to least.
func (f *function) cases(name string, most, least, step int, body func(value int)) {
	for value := most; value > least; value -= step {
		f.branch(func(skip string) {
			f.jumpIfLess(f.arg(name), value, skip)
			f.regs--
			body(value)
		})
	}
	body(least)
}

// loop runs body and takes step from count, for as long as count has that much.
func (f *function) loop(count reg, step int, body func()) {
	top, end := f.label("loop"), f.label("done")
	f.jumpIfLess(count, step, end)
	f.out.line("PCALIGN $32")
	f.place(top)
	body()
	f.addConst(count, -step)
	f.jumpIfAtLeast(count, step, top)
	f.place(end)
}

// sweep runs body for each register's worth of n floats, unroll at a time while it can,
// and moves the pointers along. body gets its place in the unrolled group.
func (f *function) sweep(n reg, unroll int, pointers []reg, body func(i, offset int)) {
	f.reduce(n, unroll, pointers, nil, body)
}

// reduce is sweep for a body that adds up sums. Where a register holds two vectors,
// fold runs before the last single one.
func (f *function) reduce(n reg, unroll int, pointers []reg, fold folding, body func(i, offset int)) {
	bytes := f.span() * vectorBytes
	f.loop(n, unroll*f.span()*lanes, func() {
		for i := range unroll {
			body(i, i*bytes)
		}
		f.advance(unroll*bytes, pointers...)
	})
	if unroll > 1 {
		f.reduce(n, 1, pointers, fold, body)
	} else if wide, ok := f.cpu.(avx512); ok {
		f.cpu = wide.narrow()
		if fold != nil {
			fold(wide.second)
		}
		f.sweep(n, 1, pointers, body)
	}
}

// folding adds the second vector of each sum to its first. second copies one out.
type folding func(second func(dst, src vec))

// adding folds plain sums.
func (f *function) adding(sums []vec, temp vec) folding {
	return func(second func(dst, src vec)) {
		for _, sum := range sums {
			second(temp, sum)
			f.add(sum, sum, temp)
		}
	}
}
