package mcpserver

import (
	"syscall"
	"unsafe"
)

var getMemoryInfo = syscall.NewLazyDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// peakMemory returns the most bytes that the process has had at once.
func peakMemory() int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_              [2]uint32
		peakWorkingSet uintptr
		_              [7]uintptr
	}
	process, _ := syscall.GetCurrentProcess()
	_, _, _ = getMemoryInfo.Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.peakWorkingSet)
}
