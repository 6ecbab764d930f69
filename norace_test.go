//go:build !race

package blr_test

const raceEnabled = false
