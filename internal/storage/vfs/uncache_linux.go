package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// Uncache tells the kernel that a file's synced bytes will not be read soon. Its pages
// are then reused for the next write, and do not crowd out what others have cached.
func Uncache(f File) {
	if file, ok := f.(*os.File); ok {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // It is only advice.
	}
}
