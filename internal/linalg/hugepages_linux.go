package linalg

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// adviseHugePages asks for 2 MB pages under a large new matrix. Faulting it in
// 4 KB at a time takes a tenth of a wide fit (BenchmarkFit). It is only a hint.
func adviseHugePages(values []float64) {
	if len(values) < 16*hugePage/8 {
		return
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 8*len(values))
	bytes = bytes[-uintptr(unsafe.Pointer(&values[0]))%hugePage:]
	_ = unix.Madvise(bytes[:len(bytes)&^(hugePage-1)], unix.MADV_HUGEPAGE)
}
