package vfs

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Memory is a file system in memory. It is safe for concurrent use.
type Memory struct {
	mu   sync.Mutex
	root *node
}

type node struct {
	data     []byte
	synced   int // how much of data survives a power cut
	modified time.Time
	locked   bool
	children map[string]*node // nil for a file
	durable  map[string]*node // the children that survive a power cut
}

func newFolder() *node { return &node{children: map[string]*node{}, durable: map[string]*node{}} }

// NewMemory returns an empty file system.
func NewMemory() *Memory { return &Memory{root: newFolder()} }

// AfterPowerCut returns the file system as a power cut would leave it. Names that were not synced
// are gone, and no lock is held. If a file has n bytes that were not synced, keep(n) of them remain.
func (m *Memory) AfterPowerCut(keep func(n int) int) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	var clone func(n *node) *node
	clone = func(n *node) *node {
		if n.children == nil {
			kept := n.synced + keep(len(n.data)-n.synced)
			return &node{data: slices.Clip(n.data[:kept]), synced: kept, modified: n.modified}
		}
		folder := newFolder()
		for _, name := range slices.Sorted(maps.Keys(n.durable)) {
			folder.durable[name] = clone(n.durable[name])
		}
		folder.children = maps.Clone(folder.durable)
		return folder
	}
	return &Memory{root: clone(m.root)}
}

func (m *Memory) find(name string) *node {
	if filepath.Dir(name) == name {
		return m.root
	}
	parent := m.find(filepath.Dir(name))
	if parent != nil {
		return parent.children[filepath.Base(name)]
	}
	return nil
}

// with runs do on an existing file or folder, under the lock.
func (m *Memory) with(op, name string, do func(*node) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.find(filepath.Clean(name))
	if n == nil {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return do(n)
}

func (m *Memory) attach(name string, n *node, replace bool) error {
	parent := m.find(filepath.Dir(name))
	switch {
	case parent == nil || parent.children == nil:
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrNotExist}
	case !replace && parent.children[filepath.Base(name)] != nil:
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	parent.children[filepath.Base(name)] = n
	return nil
}

func (m *Memory) detach(name string) {
	delete(m.find(filepath.Dir(name)).children, filepath.Base(name))
}

// Create implements FS.
func (m *Memory) Create(name string) (File, error) {
	n := &node{modified: time.Now()}
	err := m.with("create", filepath.Dir(name), func(*node) error { return m.attach(name, n, false) })
	return memoryFile{m, n}, err
}

// Append implements FS.
func (m *Memory) Append(name string) (File, error) { return m.Open(name) }

// Open implements FS.
func (m *Memory) Open(name string) (f File, err error) {
	err = m.with("open", name, func(n *node) error { f = memoryFile{m, n}; return nil })
	return f, err
}

// Truncate implements FS.
func (m *Memory) Truncate(name string, size int64) error {
	return m.with("truncate", name, func(n *node) error {
		n.data = slices.Clip(n.data[:min(int(size), len(n.data))])
		n.synced = len(n.data)
		return nil
	})
}

// Link implements FS.
func (m *Memory) Link(from, to string) error {
	return m.with("link", from, func(n *node) error { return m.attach(to, n, false) })
}

// Rename implements FS.
func (m *Memory) Rename(from, to string) error {
	return m.with("rename", from, func(n *node) error {
		m.detach(from)
		return m.attach(to, n, true)
	})
}

// Remove implements FS.
func (m *Memory) Remove(name string) error {
	return m.with("remove", name, func(n *node) error {
		if len(n.children) > 0 {
			return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrExist}
		}
		m.detach(name)
		return nil
	})
}

// Mkdir implements FS.
func (m *Memory) Mkdir(name string) error {
	return m.with("mkdir", filepath.Dir(name), func(*node) error { return m.attach(name, newFolder(), false) })
}

// SyncDir implements FS.
func (m *Memory) SyncDir(name string) error {
	return m.with("sync", name, func(n *node) error { n.durable = maps.Clone(n.children); return nil })
}

// Stat implements FS.
func (m *Memory) Stat(name string) (info fs.FileInfo, err error) {
	err = m.with("stat", name, func(n *node) error { info = n.info(filepath.Base(name)); return nil })
	return info, err
}

// ReadDir implements FS.
func (m *Memory) ReadDir(name string) (infos []fs.FileInfo, err error) {
	err = m.with("list", name, func(n *node) error {
		for _, child := range slices.Sorted(maps.Keys(n.children)) {
			infos = append(infos, n.children[child].info(child))
		}
		return nil
	})
	return infos, err
}

// Names implements FS.
func (m *Memory) Names(name string) (names []string, err error) {
	err = m.with("list", name, func(n *node) error { names = slices.Sorted(maps.Keys(n.children)); return nil })
	return names, err
}

// Lock implements FS. The lock covers the name's folder.
func (m *Memory) Lock(name string) (lock io.Closer, err error) {
	err = m.with("lock", filepath.Dir(name), func(n *node) error {
		if n.locked {
			return ErrLocked
		}
		n.locked = true
		lock = memoryLock{m, n}
		return nil
	})
	return lock, err
}

type memoryLock memoryFile

func (l memoryLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	l.node.locked = false
	return nil
}

type memoryFile struct {
	fs   *Memory
	node *node
}

func (f memoryFile) Write(p []byte) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.node.data = append(f.node.data, p...)
	f.node.modified = time.Now()
	return len(p), nil
}

func (f memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return bytes.NewReader(f.node.data).ReadAt(p, offset)
}

func (f memoryFile) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.node.synced = len(f.node.data)
	return nil
}

func (memoryFile) Close() error { return nil }

type memoryInfo struct {
	name     string
	size     int64
	modified time.Time
	mode     fs.FileMode
}

func (n *node) info(name string) memoryInfo {
	info := memoryInfo{name: name, size: int64(len(n.data)), modified: n.modified}
	if n.children != nil {
		info.mode = fs.ModeDir
	}
	return info
}

func (i memoryInfo) Name() string       { return i.name }
func (i memoryInfo) Size() int64        { return i.size }
func (i memoryInfo) Mode() fs.FileMode  { return i.mode }
func (i memoryInfo) ModTime() time.Time { return i.modified }
func (i memoryInfo) IsDir() bool        { return i.mode.IsDir() }
func (memoryInfo) Sys() any             { return nil }
