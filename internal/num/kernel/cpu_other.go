//go:build !(amd64 || arm64) || purego

package kernel

const simdName = ""

var useSIMD, useAVX512 = false, false
