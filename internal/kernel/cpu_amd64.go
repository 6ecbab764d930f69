//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

const simdName = "avx2"

var useSIMD = cpu.X86.HasAVX2 && cpu.X86.HasFMA
