//go:build !purego

package kernel

const simdName = "neon"

var useSIMD, useAVX512 = true, false // every arm64 CPU has NEON
