//go:build unix

package mcpserver

import (
	"runtime"
	"syscall"
)

// peakMemory returns the most bytes that the process has had at once.
func peakMemory() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
