//go:build !purego

package kernel

const simdName = "neon"

var useSIMD = true // every arm64 CPU has NEON
