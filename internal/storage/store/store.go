// Package store gets, lists, creates and deletes objects on a disk or in a
// bucket, behind one interface. Keys use forward slashes on every system.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = fs.ErrNotExist
	// ErrExists means that a create was turned down. It does not prove that another
	// writer won: the object may be the caller's own, from an attempt whose answer was
	// lost, or not there at all. Read it back before deciding.
	ErrExists = fs.ErrExist
	// ErrUnconditional means that the store lets a create replace an object.
	ErrUnconditional = errors.New("the store ignores conditional writes (If-None-Match), so commits could be lost")
)

// A bucket takes an upload in parts of PartSize bytes, and PartsAtOnce of them may be under way.
const (
	PartSize    = 8 << 20
	PartsAtOnce = 2
)

// ProbeKey is the object with which CheckCreate tries a bucket.
const ProbeKey = "_lakehouse/conditional-write-probe"

// Object describes a stored object, or a folder in a shallow listing.
type Object struct {
	Key      string // ends in "/" for a folder
	Size     int64
	Modified time.Time
}

// SortByKey puts objects in the order of a listing.
func SortByKey(objects []Object) { slices.SortFunc(objects, compareKeys) }

func compareKeys(a, b Object) int { return strings.Compare(a.Key, b.Key) }

// Content writes an object's bytes. If it fails, nothing is stored. It is called again
// when a request is retried, and must then write from the start, or fail.
type Content func(io.Writer) error

// Store is a set of objects. It is safe for concurrent use. An object appears
// whole or not at all, and is durable once the call that wrote it has succeeded.
// A write that returned an error may have happened, or may still happen.
type Store interface {
	// Read streams length bytes from offset; a negative length reads to the end.
	Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
	Stat(ctx context.Context, key string) (Object, error)
	// List returns the objects under a folder ("" or ending in "/") in order of key.
	// Unless deep, it returns sub-folders in place of what they hold.
	List(ctx context.Context, folder string, deep bool) ([]Object, error)
	// ListRange returns the objects of a range in order of key, or ErrNoRange.
	ListRange(ctx context.Context, r Range) ([]Object, error)
	// Create stores an object if the key is free, and returns ErrExists if not.
	Create(ctx context.Context, key string, content Content) error
	// Put stores an object, replacing any other.
	Put(ctx context.Context, key string, content Content) error
	// Replace stores an object in the place of one that was listed, and returns ErrChanged if that one has gone.
	// The new content must differ in size, since that is how a change within a second is told.
	Replace(ctx context.Context, listed Object, content Content) error
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error
	// URL names a key for people and other engines, without options or credentials.
	URL(key string) string
	// LocalPath returns the path of a key, if the store is on this machine's disk.
	LocalPath(key string) (path string, ok bool)
	// Sync makes an object that is visible durable too. On a disk, a writer that died between
	// naming a file and syncing its folder leaves it visible, but not durable.
	Sync(key string) error
	// CheckCreate returns ErrUnconditional if Create could replace an object.
	// The first Create makes this check by itself.
	CheckCreate(ctx context.Context) error
	// Close releases the store's connections.
	Close() error
}

// Bytes is the content of an object that is already in memory.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Get reads a whole object.
func Get(ctx context.Context, s Store, key string) ([]byte, error) {
	r, err := s.Read(ctx, key, 0, -1)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Copy streams a whole object into w.
func Copy(ctx context.Context, w io.Writer, s Store, key string) error {
	r, err := s.Read(ctx, key, 0, -1)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

// RandomAccess reads an object of a known size by ranges.
func RandomAccess(ctx context.Context, s Store, key string, size int64) *io.SectionReader {
	return io.NewSectionReader(ranges{ctx, s, key}, 0, size)
}

type ranges struct {
	ctx   context.Context
	store Store
	key   string
}

func (r ranges) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	body, err := r.store.Read(r.ctx, r.key, offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer body.Close()
	n, err := io.ReadFull(body, p)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s is shorter than expected: %w", r.key, io.ErrUnexpectedEOF)
	}
	return n, err
}

// Sub returns the store under a folder. Closing it leaves its parent open.
func Sub(s Store, folder string) Store {
	if folder == "" {
		return sub{parent: s}
	}
	return sub{s, strings.TrimSuffix(folder, "/") + "/"}
}

type sub struct {
	parent Store
	prefix string
}

func (s sub) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	return s.parent.Read(ctx, s.prefix+key, offset, length)
}

func (s sub) Stat(ctx context.Context, key string) (Object, error) {
	object, err := s.parent.Stat(ctx, s.prefix+key)
	object.Key = key
	return object, err
}

func (s sub) List(ctx context.Context, folder string, deep bool) ([]Object, error) {
	objects, err := s.parent.List(ctx, s.prefix+folder, deep)
	for i := range objects {
		objects[i].Key = objects[i].Key[len(s.prefix):]
	}
	return objects, err
}

func (s sub) ListRange(ctx context.Context, r Range) ([]Object, error) {
	r.Prefix = s.prefix + r.Prefix
	objects, err := s.parent.ListRange(ctx, r)
	for i := range objects {
		objects[i].Key = objects[i].Key[len(s.prefix):]
	}
	return objects, err
}

func (s sub) Create(ctx context.Context, key string, content Content) error {
	return s.parent.Create(ctx, s.prefix+key, content)
}

func (s sub) Put(ctx context.Context, key string, content Content) error {
	return s.parent.Put(ctx, s.prefix+key, content)
}

func (s sub) Replace(ctx context.Context, listed Object, content Content) error {
	listed.Key = s.prefix + listed.Key
	return s.parent.Replace(ctx, listed, content)
}

func (s sub) Delete(ctx context.Context, key string) error { return s.parent.Delete(ctx, s.prefix+key) }

func (s sub) URL(key string) string                 { return s.parent.URL(s.prefix + key) }
func (s sub) LocalPath(key string) (string, bool)   { return s.parent.LocalPath(s.prefix + key) }
func (s sub) Sync(key string) error                 { return s.parent.Sync(s.prefix + key) }
func (s sub) CheckCreate(ctx context.Context) error { return s.parent.CheckCreate(ctx) }
func (sub) Close() error                            { return nil }
