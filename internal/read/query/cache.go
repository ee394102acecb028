package query

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Cache keeps files of buckets on the disk, where DuckDB reads them without an extension.
// The least recently used go first.
type Cache struct {
	Dir   string
	Limit int64
	// Progress, if set, is told of the bytes fetched.
	Progress table.Progress

	pinned map[string]int64 // the files that this session's views name
}

// Unpin lets the files that were asked for so far be dropped.
func (c *Cache) Unpin() { c.pinned = nil }

// cacheKey keeps the file's folders, which give its partition. Its name also covers
// size and time, since an archive's summary may be replaced.
func cacheKey(t *table.Snapshot, f table.File) string {
	sum := sha256.Sum256(fmt.Appendln(nil, t.Store.URL(f.Key), f.Size, f.Written.UnixMilli()))
	return path.Join("files", path.Dir(f.Key), fmt.Sprintf("%x.parquet", sum[:16]))
}

// Paths returns a path on the disk for each file.
func (c *Cache) Paths(ctx context.Context, t *table.Snapshot, files []table.File) ([]string, error) {
	paths := make([]string, len(files))
	if root, onDisk := t.Store.LocalPath(""); onDisk {
		for i, f := range files {
			paths[i] = filepath.Join(root, f.Key)
		}
		return paths, nil
	}
	if c.pinned == nil {
		c.pinned = map[string]int64{}
	}
	var missing []table.File
	for i, f := range files {
		key := cacheKey(t, f)
		paths[i], c.pinned[key] = filepath.Join(c.Dir, key), f.Size
		// Touching a file marks it as used, and tells whether it is there.
		if os.Chtimes(paths[i], time.Now(), time.Now()) != nil {
			missing = append(missing, f)
		}
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	disk := store.Local(vfs.OS, c.Dir)
	if err := c.makeRoom(ctx, disk); err != nil {
		return nil, err
	}
	return paths, c.fetch(ctx, disk, t, missing)
}

func (c *Cache) makeRoom(ctx context.Context, disk store.Store) error {
	var used int64
	for _, size := range c.pinned {
		used += size
	}
	if used > c.Limit {
		return fmt.Errorf("the query needs %s of files, and the cache holds %s; "+
			"narrow it with --since and --until, or raise --cache-size",
			humanize.IBytes(uint64(used)), humanize.IBytes(uint64(c.Limit)))
	}
	cached, err := disk.List(ctx, "files/", true)
	if err != nil {
		return err
	}
	slices.SortFunc(cached, func(a, b store.Object) int { return b.Modified.Compare(a.Modified) })
	for _, object := range cached {
		if _, pinned := c.pinned[object.Key]; pinned || !strings.HasSuffix(object.Key, ".parquet") {
			continue
		}
		used += object.Size
		if used <= c.Limit {
			continue
		}
		if err := disk.Delete(ctx, object.Key); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) fetch(ctx context.Context, disk store.Store, t *table.Snapshot, files []table.File) error {
	var mu sync.Mutex
	done, total := int64(0), table.SizeOf(files)
	fetching, ctx := errgroup.WithContext(ctx)
	fetching.SetLimit(8)
	for _, f := range files {
		fetching.Go(func() error {
			content := func(w io.Writer) error { return store.Copy(ctx, w, t.Store, f.Key) }
			err := disk.Put(ctx, cacheKey(t, f), content)
			mu.Lock()
			defer mu.Unlock()
			done += f.Size
			c.Progress.Tell(done, total)
			return err
		})
	}
	return fetching.Wait()
}
