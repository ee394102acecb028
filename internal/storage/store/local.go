package store

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// Unfinished is the folder, at a local store's root, where objects are written
// before they get their names. Readers of a table never meet a partial file.
const Unfinished = "_unfinished"

// A file in Unfinished that nobody wrote to for this long was left by a crash.
const abandonedAfter = 24 * time.Hour

// Local returns the store in a folder. Nothing is made until the first write.
func Local(fsys vfs.FS, root string) Store { return &local{fs: fsys, root: root} }

type local struct {
	fs    vfs.FS
	root  string
	swept atomic.Bool
}

func (l *local) path(key string) string { return filepath.Join(l.root, filepath.FromSlash(key)) }

func (l *local) URL(key string) string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(l.path(key)), "/")
}

func (l *local) LocalPath(key string) (string, bool) { return l.path(key), l.fs == vfs.OS }
func (l *local) Sync(key string) error               { return l.fs.SyncDir(filepath.Dir(l.path(key))) }
func (*local) CheckCreate(context.Context) error     { return nil }
func (*local) Close() error                          { return nil }

func (l *local) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, err := l.fs.Open(l.path(key))
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = math.MaxInt64 - offset
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, offset, length), f}, nil
}

func (l *local) Stat(_ context.Context, key string) (Object, error) {
	info, err := l.fs.Stat(l.path(key))
	if err != nil {
		return Object{}, err
	}
	return Object{key, info.Size(), info.ModTime()}, nil
}

func (l *local) List(ctx context.Context, folder string, deep bool) ([]Object, error) {
	infos, err := l.fs.ReadDir(l.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, info := range infos {
		key := folder + info.Name()
		switch {
		case key == Unfinished:
		case !info.IsDir():
			objects = append(objects, Object{key, info.Size(), info.ModTime()})
		case !deep:
			objects = append(objects, Object{Key: key + "/"})
		default:
			inside, err := l.List(ctx, key+"/", true)
			if err != nil {
				return nil, err
			}
			objects = append(objects, inside...)
		}
	}
	SortByKey(objects)
	return objects, nil
}

// ListRange reads all the names in the range's folder, but looks up only those in the range.
func (l *local) ListRange(ctx context.Context, r Range) ([]Object, error) {
	folder, _ := path.Split(r.Prefix)
	names, err := l.fs.Names(l.path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var objects []Object
	for _, name := range names {
		key := folder + name
		// The keys in a sub-folder sort as its name and a slash do, and so before its name and a "0".
		if key == Unfinished || !strings.HasPrefix(key, r.Prefix) || !r.Holds(key+"0") {
			continue
		}
		found, err := l.objectsAt(ctx, key)
		if err != nil {
			return nil, err
		}
		objects = append(objects, slices.DeleteFunc(found, func(o Object) bool { return !r.Holds(o.Key) })...)
		// A later name may still give an earlier key: "a-b" comes after "a", but before "a/1".
		if r.IsFull(objects) && objects[len(objects)-1].Key == key && slices.IsSortedFunc(objects, compareKeys) {
			break
		}
	}
	SortByKey(objects)
	if r.IsFull(objects) {
		objects = objects[:r.Limit]
	}
	return objects, nil
}

// objectsAt returns the file of a key, or all that lies in the folder of that name.
func (l *local) objectsAt(ctx context.Context, key string) ([]Object, error) {
	info, err := l.fs.Stat(l.path(key))
	switch {
	case errors.Is(err, fs.ErrNotExist): // It was removed since the names were read.
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return l.List(ctx, key+"/", true)
	}
	return []Object{{key, info.Size(), info.ModTime()}}, nil
}

// Create links the finished file to its name: unlike a rename, a link never replaces.
func (l *local) Create(ctx context.Context, key string, content Content) error {
	return l.write(ctx, key, content, l.fs.Link)
}

func (l *local) Put(ctx context.Context, key string, content Content) error {
	return l.write(ctx, key, content, l.fs.Rename)
}

// write tries again if its unfinished file was deleted, as a purge does, or its folder went with another file.
func (l *local) write(ctx context.Context, key string, content Content, publish func(from, to string) error) error {
	var hasGone bool
	err := l.writeOnce(ctx, key, content, func(from, to string) error {
		err := publish(from, to)
		hasGone = errors.Is(err, fs.ErrNotExist)
		return err
	})
	if hasGone {
		return l.writeOnce(ctx, key, content, publish)
	}
	return err
}

func (l *local) writeOnce(ctx context.Context, key string, content Content, publish func(from, to string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !l.swept.Swap(true) {
		l.removeAbandoned()
	}
	unfinished := l.path(Unfinished + "/" + chance.UUID(ctx).String())
	f, err := l.fs.Create(unfinished)
	if errors.Is(err, fs.ErrNotExist) {
		err = vfs.MkdirAll(l.fs, filepath.Dir(unfinished))
		if err == nil {
			f, err = l.fs.Create(unfinished)
		}
	}
	if err != nil {
		return err
	}
	defer l.fs.Remove(unfinished) //nolint:errcheck // A file that stays is swept later.
	w := bufio.NewWriter(f)
	err = content(w)
	if err == nil {
		err = errors.Join(w.Flush(), f.Sync())
	}
	if err := errors.Join(err, f.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := vfs.MkdirAll(l.fs, filepath.Dir(l.path(key))); err != nil {
		return err
	}
	err = publish(unfinished, l.path(key))
	if errors.Is(err, fs.ErrExist) {
		return err
	}
	// It may have failed and still happened, as on NFS. A caller that then sees the new content takes it for durable.
	return cmp.Or(err, l.Sync(key))
}

func (l *local) removeAbandoned() {
	infos, _ := l.fs.ReadDir(l.path(Unfinished))
	for _, info := range infos {
		if time.Since(info.ModTime()) > abandonedAfter {
			_ = l.fs.Remove(l.path(Unfinished + "/" + info.Name()))
		}
	}
}

func (l *local) Delete(_ context.Context, key string) error {
	err := l.fs.Remove(l.path(key))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	if strings.Contains(filepath.Base(filepath.Dir(l.path(key))), "=") {
		// As in a bucket, a partition's folder goes with its last file. This fails,
		// harmlessly, while it holds another.
		_ = l.fs.Remove(filepath.Dir(l.path(key)))
	}
	return nil
}
