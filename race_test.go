//go:build race

package blr_test

const raceEnabled = true
