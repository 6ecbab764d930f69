package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
)

// procField returns a field of a file in /proc, or "" outside Linux.
func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(name + `\s*:\s*(.*)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func cpuName() string { return cmp.Or(procField("cpuinfo", "model name"), runtime.GOARCH) }

// megabytes returns a size in the status of this process, or NaN outside Linux.
func megabytes(name string) float64 {
	var kibibytes float64
	if _, err := fmt.Sscan(procField("self/status", name), &kibibytes); err != nil {
		return math.NaN()
	}
	return kibibytes * 1024 / 1e6
}

// peakMemory returns the largest resident size since resetPeakMemory.
func peakMemory() string {
	peak := megabytes("VmHWM")
	if math.IsNaN(peak) {
		return "unknown"
	}
	return fmt.Sprintf("%.0f MB", peak)
}

func resetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // absent outside Linux
}
