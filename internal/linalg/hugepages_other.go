//go:build !linux

package linalg

func adviseHugePages([]float64) {}
