//go:build !unix

package main

import "time"

var started = time.Now()

// cpuSeconds falls back on the clock, which one busy thread on an idle machine keeps up with.
func cpuSeconds() float64 { return time.Since(started).Seconds() }
