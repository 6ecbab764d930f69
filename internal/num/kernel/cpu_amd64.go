//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

const simdName = "avx2"

var (
	useSIMD = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	// The assembly reads useAVX512. GODEBUG=cpu.avx512f=off clears it.
	useAVX512 = useSIMD && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
)
