package distro

import (
	"fmt"
	"os"
	"strings"
)

// These read Linux's /proc, and return 0 where it is missing.

// PeakMiB returns a process's peak resident memory.
func PeakMiB(pid int) float64 { return statusMiB(pid, "VmHWM:") }

// AnonymousMiB returns a process's resident memory, less the pages of its program.
// The kernel may drop those at any time, which would hide a leak.
func AnonymousMiB(pid int) float64 { return statusMiB(pid, "RssAnon:") }

func statusMiB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status"))
	_, rest, _ := strings.Cut(string(status), field)
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// OpenFiles returns how many files and sockets a process has open.
func OpenFiles(pid int) int {
	descriptors, _ := os.ReadDir(fmt.Sprint("/proc/", pid, "/fd"))
	return len(descriptors)
}
