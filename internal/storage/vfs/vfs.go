// Package vfs is the small file system interface under the journal and the
// local store. OS is the real one. Memory keeps files in memory and can forget
// what was never synced, as a power cut does. A Temporary is a scratch file.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// ErrLocked is returned by Lock when another owner holds the lock.
var ErrLocked = errors.New("locked by another owner")

// FS is a file system. Errors match fs.ErrNotExist and fs.ErrExist where the
// os package's do. A file's content is durable after File.Sync, and its name
// after SyncDir of its folder.
type FS interface {
	// Create makes a new file for appending, and fails if the name is taken.
	Create(name string) (File, error)
	// Append opens a file for appending.
	Append(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Truncate cuts a file to size and syncs it.
	Truncate(name string, size int64) error
	// Link gives a file a second name, and fails if that name is taken.
	Link(from, to string) error
	// Rename moves a file, replacing what is there.
	Rename(from, to string) error
	Remove(name string) error
	Mkdir(name string) error
	SyncDir(name string) error
	Stat(name string) (fs.FileInfo, error)
	// ReadDir lists a folder in order of name.
	ReadDir(name string) ([]fs.FileInfo, error)
	// Names is ReadDir without a look at each file, which is most of the cost in a large folder.
	Names(name string) ([]string, error)
	// Lock takes a lock that ends with the process.
	Lock(name string) (io.Closer, error)
}

// File is an open file.
type File interface {
	io.Writer
	io.ReaderAt
	io.Closer
	Sync() error
}

// MkdirAll makes a folder and its parents, and makes their names durable.
func MkdirAll(fsys FS, dir string) error {
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	if _, err := fsys.Stat(dir); err == nil {
		// Whoever made the folder may have died before syncing its name. A parent
		// that we may not read was not made by us, so its error does not matter.
		if err := fsys.SyncDir(parent); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	if err := MkdirAll(fsys, parent); err != nil {
		return err
	}
	if err := fsys.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(parent)
}
